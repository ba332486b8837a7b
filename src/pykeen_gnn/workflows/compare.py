"""Several models on one split, with equal time."""

import logging
import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pykeen.models import Model
from tqdm.auto import tqdm

from ..comparison.runner import run_worker, write_shared_inputs
from ..comparison.worker import run_seed
from ..datasets import resolve_dataset_arguments
from ..datasets.splits import select_target_triples
from ..errors import ArgumentError, WriteError
from ..files import Columns, Source
from ..files.writing import check_output_file, replace_atomically
from ..ops import resolve_device_name
from ..recipes.catalog import get_general_experiment, resolve_model_name
from ..recipes.overrides import apply_overrides
from ..reports import Comparison, Entry
from ..reports.entry import BASELINE
from ..search.auto import AUTO, is_auto
from ..storage.directory import translate_write_errors
from ..validation import check_positive, parse_settings, to_list
from .data import load_dataset

logger = logging.getLogger(__name__)


def compare(
    data: Source,
    models: Sequence[str | type[Model]] = (AUTO,),
    *,
    target_relations: Sequence[str] = (),
    minutes: float = 1.0,
    seeds: int = 3,
    seed: int = 0,
    split_seed: int = 0,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
    device: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Comparison:
    """Train models by their general recipes on one split, each for the same time, and rank its test triples.

    Each model runs in a process of its own, so one that fails leaves the others' results. ``Popularity`` is
    always among them.

    :param data: as in :func:`train`, like ``target_relations``, ``split_seed``, ``columns``, ``encoding``,
        ``skip_invalid_rows`` and ``device``
    :param models: names, such as ``auto``, or classes. A name may be followed by settings, as in
        ``"CompGCN composition=corr lr=0.01"``.
    :param minutes: the training time of each model and seed
    :param seeds: the number of runs of each model
    :param seed: the first run's.
    :param out: an ``.html`` file for the report, which is written again after each model
    :param overwrite: whether to replace that file
    :param progress: whether to show a progress bar
    :return: each model's metrics, or its error
    :raises InputError: before any training, if the data, a model or a setting is invalid
    """
    check_positive(seeds=seeds)
    if not 0 < minutes < float("inf"):
        raise ArgumentError(f"minutes must be above 0, not {minutes!r}.")
    specified = dict(map(_parse_model, [models] if isinstance(models, str | type) else models))
    if not specified:
        raise ArgumentError("Name at least one model.")
    specified.setdefault(BASELINE, (BASELINE, {}))
    targets = to_list(target_relations)
    device_name = str(resolve_device_name(device))
    report = None if out is None else check_output_file(out, (".html",), overwrite)
    dataset = load_dataset(
        resolve_dataset_arguments(
            data,
            seed=split_seed,
            target_relations=targets,
            columns=columns,
            encoding=encoding,
            skip_invalid_rows=skip_invalid_rows,
        ),
        split_seed,
    )
    if not select_target_triples(dataset, targets).validation.num_triples:
        raise ArgumentError("This graph is too small to compare models on: it has no validation triples.")
    recipes = {}
    for title, (model, settings) in specified.items():
        if is_auto(model):
            loop_kwargs = {"minutes": minutes, **({"target_relations": targets} if targets else {})}
            recipes[title] = {"model": AUTO, "training_loop_kwargs": loop_kwargs, "device": device_name}
            continue
        recipe = get_general_experiment(model, False, lambda: dataset, targets)["pipeline"]
        recipe = {key: value for key, value in recipe.items() if not key.startswith("stopper")}
        recipe["device"] = device_name
        recipes[title] = apply_overrides(
            recipe, settings, dataset, seed=seed, epochs=None, minutes=minutes, targets=targets
        )
    name = Path(data).name if isinstance(data, str | os.PathLike) else "in-memory data"
    comparison = Comparison(name, dataset.splits.summary(), minutes, list(range(seed, seed + seeds)), [], targets)
    bar = tqdm(total=(len(recipes) - 1) * seeds, unit=" runs", disable=not progress)
    with bar, tempfile.TemporaryDirectory() as directory:
        write_shared_inputs(Path(directory), dataset)
        baseline_recipe = recipes.pop(BASELINE)
        comparison.entries.append(
            Entry(BASELINE, baseline_recipe, [run_seed(baseline_recipe, dataset, seed)], None, None)
        )
        write_error = None if report is None else _write_report(comparison, report)
        for title, recipe in recipes.items():
            bar.set_description(title)
            entry = run_worker(title, recipe, comparison.seeds, Path(directory), bar)
            comparison.entries.insert(-1, entry)
            if entry.error:
                logger.warning("%s failed: %s", title, entry.error)
            write_error = None if report is None else _write_report(comparison, report)
    if write_error is not None:
        raise write_error
    return comparison


def _write_report(comparison: Comparison, path: Path) -> WriteError | None:
    """Return the error of a failed write, so that the remaining models are still trained."""
    try:
        with translate_write_errors(path), replace_atomically(path) as partial:
            partial.write_text(comparison.html(), encoding="utf-8")
    except WriteError as error:
        error.result = comparison
        return error
    return None


def _parse_model(model: str | type[Model]) -> tuple[str, tuple[str, dict[str, Any]]]:
    """Return the title of a compared model, and its name with its settings."""
    if isinstance(model, type):
        model = resolve_model_name(model)
    try:
        name, *pairs = shlex.split(model) or [""]
    except ValueError as error:
        raise ArgumentError(f"The model {model!r} has an unclosed quote.") from error
    if is_auto(name) and pairs:
        raise ArgumentError(f"The model {AUTO} takes no settings, but got {' '.join(pairs)}.")
    name = AUTO if is_auto(name) else resolve_model_name(name)
    return " ".join([name, *pairs]), (name, parse_settings(pairs))
