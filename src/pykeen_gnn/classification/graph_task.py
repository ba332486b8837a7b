"""Cross-validation of graph classification."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .fitting import Batch, fit, get_stratified_order, split_stratified
from .graph_model import GraphClassifier, Graphs
from .metrics import compute_confusion_matrix
from .settings import Settings


class GraphTask(NamedTuple):
    """Graphs with labels."""

    graphs: Graphs
    classes: Tensor
    #: The numbers of node kinds, node attributes, relations and classes.
    sizes: tuple[int, int, int, int]


class Fold(NamedTuple):
    """The result of one fold."""

    #: The confusion matrix of its test graphs.
    counts: Tensor
    #: Each epoch's accuracy on the graphs that chose the epoch.
    accuracies: Sequence[float]


def train_graph_classifier(
    task: GraphTask,
    settings: Settings,
    chosen: Tensor,
    seed: int,
    device: torch.device,
    after_epoch: Callable[[], object],
    choosing: Tensor | None = None,
) -> tuple[GraphClassifier, Sequence[float]]:
    """Train on some graphs. The epoch is chosen on a part of them, unless ``choosing`` names other graphs."""
    if choosing is None:
        chosen, choosing = (chosen[part] for part in split_stratified(task.classes[chosen], settings.validation, seed))

    def get_batch(part: Tensor) -> Batch:
        return model.inputs(task.graphs.take(part)), task.classes[part]

    def iterate_batches() -> Iterator[Batch]:
        count = -(-len(chosen) // settings.batch_size)
        return iter([whole]) if whole else map(get_batch, chosen[torch.randperm(len(chosen))].tensor_split(count))

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = GraphClassifier(settings, task.sizes).to(device)
        whole = get_batch(chosen) if len(chosen) <= settings.batch_size else None
        return model, fit(model, settings, iterate_batches, get_batch(choosing) if len(choosing) else None, after_epoch)


def cross_validate(
    task: GraphTask,
    settings: Settings,
    seed: int,
    select_epoch_on_test: bool,
    device: torch.device,
    after_epoch: Callable[[], object],
) -> Iterator[Fold]:
    """Test on each of the stratified folds in turn. With ``select_epoch_on_test``, it also selects the epoch."""
    order = get_stratified_order(task.classes, seed)
    for number in range(settings.folds):
        is_tested = torch.arange(len(order)) % settings.folds == number
        tested = order[is_tested]
        rest = order[~is_tested].sort().values
        fold_seed = seed * settings.folds + number
        model, accuracies = train_graph_classifier(
            task, settings, rest, fold_seed, device, after_epoch, tested if select_epoch_on_test else None
        )
        predicted = model.probabilities(task.graphs.take(tested)).argmax(dim=1).cpu()
        yield Fold(compute_confusion_matrix(task.classes[tested], predicted, task.sizes[3]), accuracies)
