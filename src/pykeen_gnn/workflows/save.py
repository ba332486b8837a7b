"""Saving and loading from Python."""

import logging
from pathlib import Path

import torch
from pykeen.models import Model

from ..errors import ArgumentError
from ..models import get_interface
from ..models.builtin import release_caches
from ..nn.modes import evaluation_mode
from ..storage.config import get_recipe
from ..storage.directory import check_writable, write_directory
from ..storage.run import Run
from ..storage.serialization import check_recipe, read_run, serialize_run
from ..storage.weights import get_weights, restore_model
from ..validation import to_path
from .classifier import Classifier, load_classifier, serialize_classifier
from .sources import ModelData, ModelSource, lacks_splits, load_run

logger = logging.getLogger(__name__)


def save(source: ModelSource, folder: str | Path, *, data: ModelData = None, overwrite: bool = False) -> None:
    """Write a trained model as a directory without pickles, whole or not at all.

    The model is first rebuilt from what would be written, and rejected unless it then scores the same.

    :param source: a result of ``pipeline`` or :func:`train`, a model of ours or of PyKEEN's, or a classifier
    :param folder: a new or empty one
    :param data: the model's data set, where ``source`` lacks its labels or its validation and test triples. Of an
        inductive data set, the inference graph is saved too.
    :param overwrite: whether to replace a model that the directory holds
    :raises FileExistsError: if the directory is in use
    :raises WriteError: if a file cannot be written
    """
    folder = to_path(folder)
    check_writable(folder, overwrite)
    if (classifier := load_classifier(source)) is not None:
        write_directory(folder, serialize_classifier(classifier), overwrite=overwrite)
        return
    run = load_run(source, data)
    run = run._replace(recipe=get_recipe(source if hasattr(source, "configuration") else run.model))
    _check_loadable(run)
    _check_rebuilds(run)
    if not run.dataset.training.num_triples:
        logger.warning("This model holds no labels or triples, so none are saved. Give its pipeline result, or data=.")
    elif lacks_splits(run) and data is None:
        logger.warning("Only the training triples are known, so only they are saved. Give data= for the other splits.")
    write_directory(folder, serialize_run(run), overwrite=overwrite)


def load(folder: str | Path) -> Model | Classifier:
    """Return a saved model, on the CPU and in evaluation mode. Our functions also know its labels and splits.

    :param folder: a directory that :func:`save`, :func:`train` or a ``classify`` function wrote
    :raises SavedModelError: if it is damaged, unsafe, or of a newer format
    """
    return load_classifier(folder) or read_run(to_path(folder)).model


def _check_loadable(run: Run) -> None:
    largest_axis = max((length for x in get_weights(run.model).values() if x.numel() for length in x.shape), default=0)
    try:
        check_recipe(run.recipe, largest_axis)
    except ValueError as error:
        raise ArgumentError(f"Nothing was saved, because load would reject this model: {error}.") from error


def _check_rebuilds(run: Run) -> None:
    try:
        rebuilt = restore_model(run.recipe, run.dataset.training, get_weights(run.model))
        for actual, expected in zip(_compute_probe_scores(rebuilt), _compute_probe_scores(run.model), strict=True):
            if not torch.allclose(actual, expected, rtol=1e-3, atol=1e-3, equal_nan=True):
                raise ArgumentError("it would score differently")
    except (ValueError, KeyError, TypeError, RuntimeError, AssertionError, AttributeError) as error:
        raise ArgumentError(
            f"This {type(run.model).__name__} cannot be rebuilt from plain settings, so nothing was saved ({error}). "
            "Save the result of a pipeline call that names the model and its parts."
        ) from error


def _compute_probe_scores(model: Model) -> list[torch.Tensor]:
    """Score a few fixed triples from both sides."""
    steps = torch.arange(8)[:, None] * torch.tensor([7919, 31, 104729]) + torch.tensor([0, 0, 1])
    triples = steps % torch.tensor([model.num_entities, model.num_real_relations, model.num_entities])
    mode = get_interface(model).training_mode
    release_caches(model)
    with torch.no_grad(), evaluation_mode(model):
        scores = [model.predict(triples.clone(), side, mode=mode).cpu() for side in ("head", "tail")]
    release_caches(model)
    return scores
