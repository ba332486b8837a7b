"""The model contract: checks of what PyKEEN and our commands expect of a model class."""

import io
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import optuna
import torch
from pykeen.hpo.hpo import suggest_kwargs
from pykeen.models import Model
from pykeen.training import training_loop_resolver
from pykeen.triples import CoreTriplesFactory
from torch import Tensor
from torch.testing import assert_close

from .models.interface import get_class_interface

#: Builds a model from ``triples_factory`` and ``random_seed``.
type ModelFactory = Callable[..., Model]

_ENTITY_COUNT, _RELATION_COUNT = 12, 3
#: Each method that scores candidates: the columns that it reads, and its keyword for a subset of the candidates.
_SCORING_METHODS = {"score_t": ([0, 1], "tails"), "score_h": ([1, 2], "heads"), "score_r": ([0, 2], "relations")}


def check_model(model_class: type[Model], **model_kwargs: Any) -> None:
    """Run a model class through the contract that all of this package's models satisfy.

    Each check builds the model on a graph of 12 entities, with and without inverse triples. It reseeds torch's
    generator, and takes a few seconds in all.

    :param model_class: a class that takes ``triples_factory``, ``embedding_dim`` and ``random_seed``
    :param model_kwargs: further arguments for it
    :raises AssertionError: for the first violation. A note on the exception names the check.
    """
    create_model: ModelFactory = partial(cast(ModelFactory, model_class), **{"embedding_dim": 8, **model_kwargs})
    own_loop = getattr(model_class, "own_loop", "one_to_all")
    checks: dict[str, Callable[..., None]] = {check.__name__: check for check in MODEL_CHECKS}
    checks |= {f"check_resuming({loop!r})": partial(check_resuming, loop=loop) for loop in ("slcwa", own_loop)}
    for inverse in (False, True):
        for name, check in checks.items():
            try:
                check(create_model, create_graph(inverse))
            except Exception as error:
                error.add_note(f"In {name} of {model_class.__name__}, with create_inverse_triples={inverse}.")
                raise
    check_hpo_default(model_class, **model_kwargs)


def create_graph(inverse: bool = False) -> CoreTriplesFactory:
    """Return the random graph that the checks use, which is the same at every call."""
    generator = torch.Generator().manual_seed(0)
    bounds = (_ENTITY_COUNT, _RELATION_COUNT, _ENTITY_COUNT)
    triples = torch.stack([torch.randint(bound, (60,), generator=generator) for bound in bounds], dim=1).unique(dim=0)
    return CoreTriplesFactory(triples, _ENTITY_COUNT, _RELATION_COUNT, create_inverse_triples=inverse)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _create_perturbed_model(create_model: ModelFactory, graph: CoreTriplesFactory) -> tuple[Model, Tensor]:
    """Return a model with noise on each parameter, so that no initial zero hides an error, and a batch of triples."""
    model = create_model(triples_factory=graph, random_seed=0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model, graph.mapped_triples[::9]


def check_reset(create_model: ModelFactory, graph: CoreTriplesFactory) -> None:
    """Check that ``reset_parameters_`` changes every value, and keeps the parameter objects."""
    model, _ = _create_perturbed_model(create_model, graph)
    before = {name: (parameter, parameter.detach().clone()) for name, parameter in model.named_parameters()}
    model.reset_parameters_()
    after = dict(model.named_parameters())
    _require(after.keys() == before.keys(), "reset_parameters_ added or removed parameters.")
    for name, (parameter, values) in before.items():
        _require(after[name] is parameter, f"reset_parameters_ replaced {name}, which an optimizer would miss.")
        _require((parameter != values).all(), f"reset_parameters_ left values of {name} unchanged.")


def check_seed(create_model: ModelFactory, graph: CoreTriplesFactory) -> None:
    """Check that ``random_seed`` determines the initial state."""
    first, second = (create_model(triples_factory=graph, random_seed=0).state_dict() for _ in range(2))
    assert_close(first, second, rtol=0, atol=0)


@torch.no_grad()
def check_scoring_methods_agree(create_model: ModelFactory, graph: CoreTriplesFactory) -> None:
    """Check that ``score_hrt``, ``score_t``, ``score_r`` and, unless it is reciprocal, ``score_h`` give one score."""
    model, triples = _create_perturbed_model(create_model, graph)
    expected = model.eval().score_hrt(triples, mode=None)
    _require(expected.shape == (len(triples), 1), f"score_hrt must have shape (B, 1), got {tuple(expected.shape)}.")
    for method, (columns, _) in _SCORING_METHODS.items():
        if method != "score_h" or not getattr(model, "reciprocal", False):
            answers = triples[:, [3 - sum(columns)]]
            assert_close(getattr(model, method)(triples[:, columns]).gather(1, answers), expected)


@torch.no_grad()
def check_candidates(create_model: ModelFactory, graph: CoreTriplesFactory) -> None:
    """Check that scores are finite and newly allocated, and the same for slices and for subsets of the candidates."""
    model, triples = _create_perturbed_model(create_model, graph)
    for method, (columns, keyword) in _SCORING_METHODS.items():
        score = partial(getattr(model.eval(), method), triples[:, columns])
        count = model.num_relations if keyword == "relations" else model.num_entities
        score().fill_(torch.nan)  # as the evaluator does to filter
        scores = score(mode=None)
        _require(scores.shape == (len(triples), count), f"{method} must have shape (B, {count}), got {scores.shape}.")
        _require(scores.isfinite().all(), f"{method} returned non-finite scores, or a tensor that it reuses.")
        shared = torch.tensor([2, 0])
        per_row = torch.randint(count, (len(triples), 5))
        for slice_size in (None, 2):
            assert_close(score(slice_size=slice_size), scores)
            assert_close(score(slice_size=slice_size, **{keyword: shared}), scores[:, shared])
            assert_close(score(slice_size=slice_size, **{keyword: per_row}), scores.gather(1, per_row))


def check_gradients(create_model: ModelFactory, graph: CoreTriplesFactory) -> None:
    """Check that every parameter gets a finite gradient."""
    model, triples = _create_perturbed_model(create_model, graph)
    (model.train().score_hrt(triples).square().sum() + model.collect_regularization_term()).backward()
    names = [name for name, x in model.named_parameters() if x.grad is None or not x.grad.isfinite().all()]
    _require(not names, f"These parameters got no finite gradient: {', '.join(names)}.")


@torch.no_grad()
def check_reloading(create_model: ModelFactory, graph: CoreTriplesFactory) -> None:
    """Check that a pickle of the model, and another model with its ``state_dict``, give the same scores."""
    model, triples = _create_perturbed_model(create_model, graph)
    model.train().score_hrt(triples)  # updates any running statistics
    expected = model.predict_t(triples[:, :2])
    file = io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    other = create_model(triples_factory=graph, random_seed=5)
    other.load_state_dict(model.state_dict())
    for reloaded in (torch.load(file, weights_only=False), other):
        assert_close(reloaded.predict_t(triples[:, :2]), expected, rtol=0, atol=0)


def check_resuming(create_model: ModelFactory, graph: CoreTriplesFactory, loop: str) -> None:
    """Check that two epochs, a checkpoint and two more give exactly the losses of four, under a training loop."""

    def train_model(epochs: int, **kwargs: Any) -> list[float]:
        model = create_model(triples_factory=graph, random_seed=0)
        trainer = training_loop_resolver.make(
            loop, model=model, triples_factory=graph, automatic_memory_optimization=False
        )
        return trainer.train(graph, num_epochs=epochs, batch_size=25, use_tqdm=False, pin_memory=False, **kwargs)

    with tempfile.TemporaryDirectory() as directory:
        checkpoint = {"checkpoint_directory": Path(directory), "checkpoint_name": "run.pt"}
        train_model(2, **checkpoint)
        resumed = train_model(4, **checkpoint)
    expected = train_model(4)
    _require(resumed == expected, f"A resumed run has the losses {resumed}, but an uninterrupted one {expected}.")


def check_hpo_default(model_class: type[Model], **model_kwargs: Any) -> None:
    """Check that ``hpo_default`` is valid JSON, and that samples from it can be built."""
    ranges = json.loads(json.dumps(model_class.hpo_default))
    fixed = {
        key: model_kwargs[key] for key in get_class_interface(model_class).restoring_arguments if key in model_kwargs
    }
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for _ in range(8):
        kwargs = suggest_kwargs(study.ask(), "model", ranges, {})
        model = model_class(triples_factory=create_graph(), random_seed=0, **{**fixed, **kwargs})
        dimension = kwargs.get("embedding_dim")
        is_used = dimension is None or any(length % dimension == 0 for x in model.parameters() for length in x.shape)
        _require(is_used, f"No parameter has the size embedding_dim={dimension}.")


#: The checks that need no training.
MODEL_CHECKS = (
    check_reset,
    check_seed,
    check_scoring_methods_agree,
    check_candidates,
    check_gradients,
    check_reloading,
)
