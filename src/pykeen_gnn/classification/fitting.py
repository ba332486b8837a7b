"""Training a classifier, and holding out labels."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..errors import ArgumentError
from .settings import Settings

#: What a model takes, and the classes that it should give.
Batch = tuple[Any, Tensor]


def get_stratified_order(classes: Tensor, seed: int) -> Tensor:
    """Shuffle, and then sort by class. Every n-th of the result is a fair sample of the classes."""
    order = torch.randperm(len(classes), generator=torch.Generator().manual_seed(seed))
    return order[classes[order].argsort(stable=True)]


def split_stratified(classes: Tensor, fraction: float, seed: int) -> tuple[Tensor, Tensor]:
    """Return the training and the held-out indices. About ``fraction`` of each class is held out, never all."""
    order = get_stratified_order(classes, seed)
    steps = (torch.arange(len(classes) + 1) * fraction + 0.5).floor()
    is_first = classes[order].diff(prepend=classes.new_full((1,), -1)) != 0
    held = steps.diff() > 0
    held = (held & ~is_first) | ((held & is_first).roll(1) & ~is_first)
    return order[~held].sort().values, order[held].sort().values


def fit(
    model: nn.Module,
    settings: Settings,
    batches: Callable[[], Iterable[Batch]],
    validation: Batch | None,
    after_epoch: Callable[[], object],
) -> Sequence[float]:
    """Train with Adam. With validation data, end with its best epoch's weights, and return each epoch's accuracy."""
    table = next(model.get_submodule("input").parameters())
    others = [parameter for parameter in model.parameters() if parameter is not table and parameter.numel()]
    groups = [{"params": [table], "weight_decay": 2 * settings.input_l2}, {"params": others}]
    optimizer = torch.optim.Adam(groups, lr=settings.lr, weight_decay=2 * settings.l2, fused=True)  # type: ignore[arg-type]
    accuracies, best, weights = [], (-1.0, 0.0), None
    for _ in range(settings.epochs):
        model.train()
        for inputs, classes in batches():
            loss = cross_entropy(model(inputs), classes.to(table.device))
            if not loss.isfinite():
                raise ArgumentError(
                    "The loss is no longer finite. Try a lower learning rate, with `settings={'lr': ...}`"
                )
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if validation is not None:
            scores = predict_scores(model, validation[0])
            classes = validation[1]
            accuracies.append((scores.argmax(dim=1) == classes).double().mean().item())
            if (merit := (accuracies[-1], -cross_entropy(scores, classes).item())) > best:
                best, weights = merit, copy.deepcopy(model.state_dict())
        after_epoch()
    if weights is not None:
        model.load_state_dict(weights)
    model.eval()
    return accuracies


@torch.no_grad()
def predict_scores(model: nn.Module, inputs: Any) -> Tensor:
    """Return a model's scores in evaluation, on the CPU."""
    return model.eval()(inputs).cpu()
