"""Training a recipe through PyKEEN's ``pipeline``, as ``train`` and ``compare`` do."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from pykeen.datasets import Dataset
from pykeen.models import Model
from pykeen.pipeline import PipelineResult, pipeline
from pykeen.stoppers import EarlyStopper, stopper_resolver
from pykeen.training import TrainingCallback, TrainingLoop
from pykeen.training.callbacks import MultiTrainingCallback
from pykeen.utils import random_non_negative_int, resolve_device, set_random_seed
from torch import Tensor

from ..datasets.splits import copy_factory
from ..errors import ArgumentError, InputError
from ..evaluation.metrics import EVALUATOR_KWARGS, METRICS
from ..memory import get_free_memory, require_memory
from ..pykeen_internals import get_seed
from ..training.best import InMemoryFile
from .building import build_model, has_inverses
from .capacity import estimate_memory, limit_parameters
from .checks import uses_scheduled_loop

#: What PyKEEN, its resolvers and torch raise for an invalid argument.
_ARGUMENT_ERRORS = (KeyError, TypeError, ValueError)


class InitialModel(NamedTuple):
    """An untrained model, and the state of torch's generator after its construction."""

    model: Model
    generator_state: Tensor


class _StartHook(TrainingCallback):
    """Records that training has started, and restores any state of torch's generator.

    That undoes the second seeding by ``pipeline``, so that a run equals one in which ``pipeline`` builds the model.
    """

    def __init__(self, generator_state: Tensor | None) -> None:
        super().__init__()
        self._generator_state = generator_state
        self.has_started = False

    def register_training_loop(self, training_loop: TrainingLoop) -> None:
        """Start. Our loops call this before they reset the model or load a checkpoint."""
        super().register_training_loop(training_loop)
        self.has_started = True
        if self._generator_state is not None:
            torch.set_rng_state(self._generator_state)


def create_initial_model(recipe: Mapping[str, Any], dataset: Dataset) -> InitialModel:
    """Seed the generators and build the model. Raise InputError for invalid settings or too little memory."""
    job = f"Training {recipe['model']} on this graph"
    device = resolve_device(recipe.get("device"))
    free_bytes = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else get_free_memory()
    seed = random_non_negative_int() if recipe.get("random_seed") is None else recipe["random_seed"]
    set_random_seed(seed)
    try:
        with limit_parameters(recipe, job, free_bytes):
            model = build_model(recipe, dataset.training, seed)
    except InputError:
        raise
    except (*_ARGUMENT_ERRORS, ArithmeticError, AssertionError, RuntimeError) as error:
        raise ArgumentError(f"{recipe['model']} cannot be built with {recipe['model_kwargs']}: {error}") from error
    needs = estimate_memory(model, recipe, dataset.training)
    require_memory(sum(needs.values()), job, max(needs, key=needs.__getitem__), free_bytes)
    return InitialModel(model, torch.get_rng_state())


def run_recipe(recipe: Mapping[str, Any], dataset: Dataset, initial: InitialModel, progress: bool) -> PipelineResult:
    """Train the model. The test triples are read only if a result tracker is to log their metrics."""
    kwargs = {"use_tqdm": progress, **_get_pipeline_kwargs(recipe, dataset), "random_seed": get_seed(initial.model)}
    # PyKEEN's own loops have no hook before their reset, so for them `pipeline` builds the model again.
    is_own_loop = uses_scheduled_loop(recipe)
    if is_own_loop:
        kwargs["model"] = initial.model
    hook = _StartHook(initial.generator_state if is_own_loop else None)
    try:
        kwargs["training_kwargs"] = _add_callback(recipe["training_kwargs"], hook)
        with _preserve_root_logger():
            return pipeline(**kwargs)
    except _ARGUMENT_ERRORS as error:
        if hook.has_started or isinstance(error, InputError):
            raise
        raise ArgumentError(f"PyKEEN rejects these settings: {error}") from error


@contextmanager
def _preserve_root_logger() -> Iterator[None]:
    """Prevent the implicit ``basicConfig`` of ``pipeline``, after which PyKEEN's INFO records would be printed."""
    handler = None if logging.root.handlers else logging.lastResort
    if handler is not None:
        logging.root.addHandler(handler)
    try:
        yield
    finally:
        if handler is not None:
            logging.root.removeHandler(handler)


def _get_pipeline_kwargs(recipe: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Return the recipe with the data set's factories instead of its name."""
    training = copy_factory(dataset.training, inverse=has_inverses(recipe))
    kwargs = {**recipe, "dataset": None, "dataset_kwargs": None, "training": training}
    if dataset.validation.num_triples and recipe.get("stopper"):
        kwargs["validation"] = dataset.validation
        if issubclass(stopper_resolver.lookup(recipe["stopper"]), EarlyStopper):
            kwargs["stopper_kwargs"] = {"best_model_path": InMemoryFile(), **(recipe.get("stopper_kwargs") or {})}
    else:
        kwargs |= {"stopper": None, "stopper_kwargs": None}
    if recipe.get("result_tracker") is not None and dataset.testing.num_triples:
        return {**kwargs, "validation": dataset.validation, "testing": dataset.testing}
    if kwargs["stopper"] is None:
        # For a filtered evaluator, `pipeline` would convert all triples to text to hash them.
        kwargs |= {"evaluator": "indexed", "evaluator_kwargs": {"filtered": False}}
    if _needs_only_reported_metrics(kwargs):
        kwargs["evaluator_kwargs"] = {**EVALUATOR_KWARGS, **(kwargs.get("evaluator_kwargs") or {})}
    # `pipeline` always ends with an evaluation, for which one training triple is enough.
    return {**kwargs, "testing": copy_factory(training, training.mapped_triples[:1])}


def _add_callback(training_kwargs: Mapping[str, Any], callback: TrainingCallback) -> dict[str, Any]:
    """Return the arguments with the user's callbacks, which may be hints with their own arguments, and one more."""
    user_callbacks = MultiTrainingCallback(training_kwargs.get("callbacks"), training_kwargs.get("callbacks_kwargs"))
    return {**training_kwargs, "callbacks": [*user_callbacks.callbacks, callback], "callbacks_kwargs": None}


def _needs_only_reported_metrics(kwargs: Mapping[str, Any]) -> bool:
    has_own_metrics = "metrics" in (kwargs.get("evaluator_kwargs") or ())
    stopper_metric = (kwargs.get("stopper_kwargs") or {}).get("metric", "hits@10")
    return kwargs.get("evaluator") == "indexed" and stopper_metric in METRICS and not has_own_metrics
