"""Training a model by its recipe."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from pykeen.datasets import Dataset
from pykeen.models import Model, model_resolver
from pykeen.pipeline import PipelineResult

from .. import distributed
from ..datasets import resolve_dataset_arguments
from ..datasets.splits import select_target_triples
from ..errors import ArgumentError
from ..files import Columns, Source
from ..models import get_interface
from ..ops import resolve_device_name
from ..recipes.catalog import get_experiment, resolve_model_name
from ..recipes.overrides import apply_overrides, apply_settings
from ..recipes.runner import InitialModel, create_initial_model, run_recipe
from ..recipes.user_files import read_recipe_file
from ..search.auto import AUTO, DEFAULT_MINUTES, is_auto, select_ensemble
from ..storage.allowlist import check_settings
from ..storage.config import get_recipe
from ..storage.directory import check_writable, contains_model, write_result
from ..storage.resume import check_same_run, get_identity, manage_checkpoint
from ..storage.run import Run, register_run
from ..storage.serialization import read_run, serialize_run
from ..storage.weights import get_weights
from ..validation import check_positive, to_list, to_path
from .data import add_inference_dataset, load_dataset, merge_splits, remove_in_memory_data
from .evaluate import evaluate_run
from .features import SCALING_KEY, ModelFeatures, get_feature_scaling, read_model_features
from .sources import ModelSource, load_run
from .transfer import get_continued_recipe, transfer_weights


def train(
    data: Source,
    model: str | type[Model] | None = None,
    *,
    recipe: str | Path | None = None,
    target_relations: Sequence[str] = (),
    features: Source = None,
    from_model: ModelSource | None = None,
    refit: bool = False,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
    inductive: str | Path | None = None,
    paper: bool = False,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    split_seed: int | None = None,
    settings: dict[str, Any] | None = None,
    device: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    breakdown: bool = False,
    progress: bool = True,
) -> Run:
    """Train a model by its recipe, and evaluate it on the whole validation and test splits.

    Under ``torchrun``, the processes share the work, and the first writes ``out``.

    :param data: a PyKEEN name, a directory of splits, a file, or :doc:`data in memory </data>`
    :param model: a name, or a class, which is :func:`registered <register>` under its name. The default, ``auto``,
        :doc:`chooses an ensemble </searching>` within ``minutes``, by default 5.
    :param recipe: an experiment file, such as :func:`tune` writes, whose model and settings are used on ``data``
    :param target_relations: the relations to predict. They decide the split of a single file, the training queries,
        the best epoch and the metrics. The other relations are context.
    :param features: for a model with an embedding per entity, a table with an ``id`` column and numeric columns
    :param from_model: a trained model to continue briefly on this graph, which may have new entities and relations
    :param refit: whether the returned and saved model is then trained again on all triples, up to the best epoch.
        The metrics are those of the first model.
    :param columns: the head, relation and tail columns, by name or by position from 1
    :param encoding: of TSV and CSV files; by default UTF-8
    :param skip_invalid_rows: whether to skip and count the triples that have an empty cell, or else raise an error
    :param inductive: for an inductive model, another directory. The test metrics are then those of its ``valid.txt``
        and ``test.txt`` together, with its ``train.txt`` as the graph. It has no part in choosing the epoch.
    :param paper: whether to take the paper's settings, or else our default
    :param epochs: overrides the recipe's number of epochs. With 0, a pretrained model is only evaluated.
    :param minutes: stretches or shrinks the schedule to this training time. With ``epochs``, the nearer limit holds.
    :param seed: overrides the recipe's random seed
    :param split_seed: selects the validation and test triples of data that has no splits of its own. By default it
        is that of ``recipe``, or else 0.
    :param settings: changes to the recipe, as :func:`pykeen_gnn.recipes.apply_settings` takes them
    :param device: ``cpu``, ``cuda`` or ``cuda:N``; by default a GPU if there is one
    :param out: a new or empty directory for the trained model, which :func:`pykeen_gnn.load` reads
    :param resume: whether to continue the same call into ``out`` where it was interrupted
    :param overwrite: whether to replace a model in ``out``, or an interrupted run into it
    :param breakdown: whether the metrics also hold the test split's :func:`pykeen_gnn.evaluation.breakdown`
    :param progress: whether to show progress bars
    :return: the trained model, with its recipe, data set and metrics
    :raises InputError: if the data or a setting is invalid, or the job cannot fit in memory
    :raises FileExistsError: if ``out`` is in use
    :raises WriteError: if saving fails. Its ``result`` is the run.

    >>> run = pykeen_gnn.train("Nations", "CompGCN", epochs=2, settings={"composition": "sub"})
    >>> run.metrics["test"]["triples"]
    201
    """
    previous = None if from_model is None else load_run(from_model)
    own_recipe = None if recipe is None else read_recipe_file(recipe)
    model = _select_model(model, previous, own_recipe, paper)
    if is_auto(model):
        options = {"features": features, "inductive": inductive, "epochs": epochs, "settings": settings or None}
        _check_auto_options({**options, "refit": refit or None, "resume": resume or None, "paper": paper or None})
    inherited = (own_recipe or {}).get("training_loop_kwargs") or ({} if previous is None else previous.metrics)
    targets = to_list(target_relations or inherited.get("target_relations", ()))
    check_positive(epochs=epochs or None)
    if out is None and resume:
        raise ArgumentError("`resume=True` needs the `out` of the run to continue.")
    distributed.join_process_group(device)
    torch_device = resolve_device_name(device)
    output_directory = None if out is None else to_path(out)
    # Only the main process writes.
    writable_directory = output_directory if distributed.get_rank() == 0 else None
    if writable_directory is not None:
        check_writable(writable_directory, overwrite or resume)

    reading: dict[str, Any] = {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows}
    recipe_seed = None if own_recipe is None else own_recipe["dataset_kwargs"].pop("seed", None)
    data_seed = recipe_seed if split_seed is None else split_seed
    data_arguments = resolve_dataset_arguments(data, seed=data_seed, target_relations=targets, **reading)
    dataset = load_dataset(data_arguments, split_seed or 0, previous)
    select_target_triples(dataset, targets)  # raises before training, not after it
    if is_auto(model):
        run = _train_ensemble(dataset, targets, minutes or DEFAULT_MINUTES, seed or 0, torch_device, progress)
        run = register_run(run._replace(metrics=evaluate_run(run, breakdown, progress)))
        if writable_directory is not None:
            write_result(writable_directory, serialize_run(run), run, overwrite=overwrite)
        return run
    if inductive is not None:
        dataset = add_inference_dataset(dataset, inductive, model_resolver.lookup(model), targets)
    model_features = None if features is None else read_model_features(features, dataset, model, previous, encoding)

    source = remove_in_memory_data(data_arguments)
    resolved = get_experiment(model, source, paper, lambda: dataset, targets)["pipeline"]
    if own_recipe is not None:
        data_kwargs = {**source.get("dataset_kwargs", {}), **own_recipe["dataset_kwargs"]}
        resolved = {**own_recipe, "dataset": data_arguments["dataset"], "dataset_kwargs": data_kwargs}
    elif previous is not None:
        resolved = get_continued_recipe(previous, resolved, has_epochs=epochs is not None)
    settings = {**(settings or {}), **({"num_features": len(model_features.scaling)} if model_features else {})}
    resolved = apply_overrides(resolved, settings, dataset, seed=seed, epochs=epochs, minutes=minutes, targets=targets)
    resolved = _record_inputs(resolved, previous, model_features, refit)
    if output_directory is not None:
        _check_savable(resolved)
        if resume and not overwrite and distributed.broadcast_object(contains_model(output_directory)):
            return _read_finished_run(output_directory, resolved, merge_splits(dataset) if refit else dataset)

    runtime_recipe = {"device": torch_device, **resolved}  # the saved recipe names no device and no checkpoint
    initial_model = _initialize_model(runtime_recipe, dataset, previous, model_features)
    with ExitStack() as stack:
        checkpoint_settings = {}
        if writable_directory is not None:
            checkpoint = manage_checkpoint(writable_directory, resolved, dataset, resume=resume, overwrite=overwrite)
            checkpoint_settings = stack.enter_context(checkpoint)
        result = run_recipe(apply_settings(runtime_recipe, checkpoint_settings), dataset, initial_model, progress)

        run = Run(result.model, dataset, resolved, _get_training_metrics(result, inductive, targets))
        run = run._replace(metrics=evaluate_run(run, breakdown, progress))

        if refit:
            dataset = merge_splits(dataset)
            runtime_recipe = apply_settings(runtime_recipe, {"num_epochs": _get_best_epoch(result)})
            initial_model = _initialize_model(runtime_recipe, dataset, previous, model_features)
            refitted = run_recipe(runtime_recipe, dataset, initial_model, progress).model
            run = Run(refitted, dataset, resolved, {**run.metrics, "refit": True})

        run = register_run(run)
        if writable_directory is not None:
            write_result(writable_directory, serialize_run(run), run, overwrite=overwrite)
    return run


def _select_model(
    model: str | type[Model] | None, previous: Run | None, recipe: dict[str, Any] | None, paper: bool
) -> str:
    if previous is None and recipe is None:
        return AUTO if model is None or is_auto(model) else resolve_model_name(model)
    if previous is not None and (recipe is not None or get_interface(previous.model).get_members()):
        raise ArgumentError("`from_model` takes no `recipe`, and no ensemble. Train again instead.")
    name = recipe["model"] if recipe else resolve_model_name(type(previous and previous.model).__name__)
    if paper or (model is not None and (is_auto(model) or resolve_model_name(model) != name)):
        source = "`recipe` trains" if recipe else "`from_model` continues"
        raise ArgumentError(f"{source} a {name} with its own settings. Leave out `model` and `paper=True`.")
    return name


def _check_auto_options(options: dict[str, Any]) -> None:
    if names := [f"`{name}`" for name, value in options.items() if value is not None]:
        raise ArgumentError(f"The model {AUTO} takes no {' and no '.join(names)}. Name a `model`.")


def _train_ensemble(
    dataset: Dataset, targets: list[str], minutes: float, seed: int, device: torch.device, progress: bool
) -> Run:
    model, members, curve = select_ensemble(
        dataset, minutes=minutes, targets=targets, seed=seed, device=device, progress=progress
    )
    metrics = {"model": type(model).__name__, "seed": seed, "train_seconds": round(curve[-1][0], 1), "members": members}
    return Run(model, dataset, get_recipe(model), {**metrics, **({"target_relations": targets} if targets else {})})


def _record_inputs(
    recipe: dict[str, Any], previous: Run | None, features: ModelFeatures | None, refit: bool
) -> dict[str, Any]:
    """Return the recipe with what else determines the result, so that another call cannot resume this one."""
    inputs: dict[str, Any] = {"refit": True} if refit else {}
    if scaling := features.scaling if features else get_feature_scaling(previous):
        inputs[SCALING_KEY] = [list(column) for column in scaling]
    tensors = {
        "features": features and [features.entities, features.values],
        "from_model": previous and get_weights(previous.model).values(),
    }
    for name, values in tensors.items():
        if values is not None:
            inputs[name] = hashlib.sha256(b"".join(x.detach().cpu().numpy().tobytes() for x in values)).hexdigest()
    return {**recipe, "metadata": {**(recipe.get("metadata") or {}), **inputs}} if inputs else recipe


def _initialize_model(
    recipe: dict[str, Any], dataset: Dataset, previous: Run | None, features: ModelFeatures | None
) -> InitialModel:
    initial = create_initial_model(recipe, dataset)
    interface = get_interface(initial.model)
    if previous is not None:
        transfer_weights(previous, initial.model, recipe, dataset.training)
    elif recipe["training_kwargs"]["num_epochs"] == 0 and not interface.is_usable_untrained():
        raise ArgumentError(f"`epochs` must be above 0 for {recipe['model']}, whose initial weights are random.")
    if features is not None:
        interface.set_entity_features(features.values, features.entities)
    return initial


def _get_best_epoch(result: PipelineResult) -> int:
    best_epoch = getattr(result.stopper, "best_epoch", None)
    return len(result.losses) if best_epoch is None else best_epoch


def _read_finished_run(directory: Path, recipe: dict[str, Any], dataset: Dataset) -> Run:
    run = read_run(directory)
    check_same_run(directory, get_identity(run.recipe, run.dataset), get_identity(recipe, dataset))
    return run


def _get_training_metrics(result: PipelineResult, inductive: str | Path | None, targets: list[str]) -> dict[str, Any]:
    seconds = result.train_seconds + getattr(result.training_loop, "resumed_seconds", 0.0)
    metrics = {
        "model": type(result.model).__name__,
        "seed": result.random_seed,
        "epochs": len(result.losses),
        "train_seconds": round(seconds, 1),
    }
    options = {"inductive": inductive and str(inductive), "target_relations": targets}
    return {**metrics, **{name: value for name, value in options.items() if value}}


def _check_savable(recipe: dict[str, Any]) -> None:
    try:
        json.dumps(recipe)
    except TypeError as error:
        raise ArgumentError(f"A saved model's settings must be plain values: {error}.") from None
    try:
        check_settings(recipe)
    except ValueError as error:
        raise ArgumentError(f"This model could not be loaded again: {error}. Change it, or leave out `out`.") from None
