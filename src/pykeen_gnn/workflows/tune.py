"""Searching for a better recipe on one graph."""

import copy
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import optuna
import yaml
from optuna.storages.journal import JournalFileBackend
from pykeen.datasets import Dataset
from pykeen.hpo.hpo import suggest_kwargs
from pykeen.models import Model
from pykeen.training import NonFiniteLossError
from sqlalchemy.exc import SQLAlchemyError

from ..datasets import resolve_dataset_arguments
from ..datasets.splits import select_target_triples
from ..errors import ArgumentError, TooLargeError
from ..files import Columns, Source
from ..files.writing import check_output_file, replace_atomically
from ..ops import resolve_device_name
from ..recipes.catalog import get_experiment, resolve_model_name
from ..recipes.overrides import apply_overrides, apply_settings
from ..recipes.runner import create_initial_model, run_recipe
from ..search.curve import LearningCurve
from ..search.sample import ValidationSample
from ..search.space import get_search_ranges
from ..storage.directory import translate_write_errors
from ..storage.resume import get_identity
from ..validation import to_list
from .data import load_dataset, remove_in_memory_data

#: By default a trial may take this fraction of the first call's time.
_TRIAL_FRACTION = 0.1
#: The fractions of a trial's time at which it may be pruned, and the trials that finish before any is.
_PRUNING_POINTS, _UNPRUNED_TRIALS = (0.25, 0.5), 3


class TuningResult(NamedTuple):
    """The result of :func:`pykeen_gnn.tune`."""

    #: The best trial's arguments for ``pipeline``.
    recipe: dict[str, Any]
    #: Its MRR on the validation sample, and that of the recipe from which the search started.
    mrr: float
    initial_mrr: float | None
    study: optuna.Study


def tune(
    data: Source,
    model: str | type[Model],
    *,
    minutes: float = 10.0,
    trial_minutes: float | None = None,
    target_relations: Sequence[str] = (),
    settings: dict[str, Any] | None = None,
    out: str | Path | None = None,
    storage: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    split_seed: int = 0,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
    device: str | None = None,
    progress: bool = True,
) -> TuningResult:
    """Search around a model's recipe with Optuna, on a sample of the validation triples. The test split is not read.

    The arguments that are not listed are those of :func:`train`.

    :param minutes: no trial starts after this time
    :param trial_minutes: the most training time of a trial, which the resulting recipe keeps. By default it is a tenth
        of ``minutes`` in the study's first call.
    :param settings: changes to the recipe. These settings are not searched.
    :param out: a ``.yaml`` file for the best recipe, written after each trial that improves on it. Without a
        ``storage``, the study is kept beside it, with the suffix ``.study``.
    :param storage: the URL of an Optuna database. Calls with the same data, model and settings share one study there.
    :param resume: whether to continue the study beside ``out``
    :param overwrite: whether to replace ``out`` and that study
    :raises InputError: if the data or a setting is invalid, or no trial finishes
    """
    if not (0 < minutes < float("inf") and 0 < (trial_minutes or 1) < float("inf")):
        raise ArgumentError(f"`minutes` and `trial_minutes` must be above 0, not {minutes!r} and {trial_minutes!r}.")
    model, targets, settings = resolve_model_name(model), to_list(target_relations), settings or {}
    torch_device = resolve_device_name(device)
    file = None if out is None else check_output_file(out, (".yaml", ".yml"), overwrite or resume)
    reading: dict[str, Any] = {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows}
    data_arguments = resolve_dataset_arguments(data, seed=split_seed, target_relations=targets, **reading)
    dataset = load_dataset(data_arguments, split_seed)
    start = get_experiment(model, remove_in_memory_data(data_arguments), False, lambda: dataset, targets)["pipeline"]
    start = apply_overrides(start, settings, dataset, seed=None, epochs=None, minutes=None, targets=targets)
    fixed = {key.rpartition(".")[2] for key in settings}
    ranges = {
        section: {k: x for k, x in own.items() if k not in fixed} for section, own in get_search_ranges(start).items()
    }
    if not (any(ranges.values()) and select_target_triples(dataset, targets).validation.num_triples):
        raise ArgumentError(f"Tuning needs validation triples, and a setting of {model} that is not fixed.")

    initial = {f"{section}.{name}": start[section][name] for section, own in ranges.items() for name in own}
    journal = None if storage is not None else _open_journal(file, resume, overwrite)
    study = _open_study(storage or journal, get_identity(start, dataset), must_exist=resume and storage is None)
    stored_minutes = study.user_attrs.get("trial_minutes")
    if stored_minutes is None:
        study.set_user_attr("trial_minutes", trial_minutes or _TRIAL_FRACTION * minutes)
    elif trial_minutes not in (None, stored_minutes):
        raise ArgumentError(f"This study's trials take {stored_minutes} minutes. Leave out `trial_minutes`.")
    study.enqueue_trial(initial, skip_if_exists=True)
    start = apply_settings(start, {"minutes": study.user_attrs["trial_minutes"]})
    sample = ValidationSample(
        select_target_triples(dataset, targets), start["training_loop_kwargs"].get("max_validation_triples")
    )

    def run_trial(trial: optuna.Trial) -> float:
        for section, own in ranges.items():
            suggest_kwargs(trial, section, own)
        return _evaluate_trial(
            trial, {**_apply_parameters(start, trial.params), "device": torch_device}, dataset, sample
        )

    def write_best(study: optuna.Study, _: object) -> None:
        if file is not None and _has_result(study):
            _write_recipe(file, _apply_parameters(start, study.best_params), study.best_value)

    failures = (NonFiniteLossError, TooLargeError)
    study.optimize(run_trial, timeout=60 * minutes, catch=failures, callbacks=[write_best], show_progress_bar=progress)
    if not _has_result(study):
        raise ArgumentError("No trial finished. Lower the learning rate or the dimension with `settings`.")
    return TuningResult(_apply_parameters(start, study.best_params), study.best_value, study.trials[0].value, study)


def _apply_parameters(recipe: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the recipe with a trial's values. Unlike :func:`apply_settings`, this drops no other setting."""
    result = copy.deepcopy(recipe)
    for key, value in parameters.items():
        section, name = key.split(".")
        result[section][name] = value
    return result


def _has_result(study: optuna.Study) -> bool:
    return bool(study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE]))


def _open_journal(file: Path | None, resume: bool, overwrite: bool) -> optuna.storages.JournalStorage | None:
    if file is None:
        if resume:
            raise ArgumentError("`resume=True` needs the `out` of the study to continue.")
        return None
    path = file.with_name(f"{file.name}.study")
    if resume and not path.exists():
        raise FileNotFoundError(f"There is no study {path} to continue. Leave out `resume=True`.")
    if path.exists() and not resume:
        if not overwrite:
            raise FileExistsError(f"{path} holds a study. Give `resume=True` to continue it, or `overwrite=True`.")
        path.unlink()
    return optuna.storages.JournalStorage(JournalFileBackend(str(path)))


def _open_study(storage: Any, identity: dict[str, Any], *, must_exist: bool) -> optuna.Study:
    name = f"{identity['model']}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]}"
    if isinstance(storage, str):
        try:
            storage = optuna.storages.RDBStorage(storage)
        except (ImportError, SQLAlchemyError) as error:  # the URL may hold a password, so it is not repeated
            raise ArgumentError(
                f"Cannot open `storage` ({type(error).__name__}). An example is sqlite:///study.db."
            ) from None
    if must_exist and (names := optuna.get_all_study_names(storage)) and name not in names:
        raise ArgumentError(
            "That study has other data or settings. Repeat its command, or give `overwrite=True` alone."
        )
    pruner = optuna.pruners.MedianPruner(n_startup_trials=_UNPRUNED_TRIALS)
    sampler = optuna.samplers.TPESampler(n_startup_trials=2 * _UNPRUNED_TRIALS)
    options: dict[str, Any] = {"direction": "maximize", "load_if_exists": True}
    return optuna.create_study(storage=storage, study_name=name, sampler=sampler, pruner=pruner, **options)


def _evaluate_trial(trial: optuna.Trial, recipe: dict[str, Any], dataset: Dataset, sample: ValidationSample) -> float:
    def report_point(step: int, mrr: float) -> None:
        trial.report(mrr, step)
        if trial.should_prune():
            raise optuna.TrialPruned

    curve = LearningCurve(sample, _PRUNING_POINTS, report_point)
    recipe = apply_settings(
        {key: x for key, x in recipe.items() if not key.startswith("stopper")}, {"callbacks": curve}
    )
    run_recipe(recipe, dataset, create_initial_model(recipe, dataset), progress=False)
    return curve.best_mrr


def _write_recipe(file: Path, recipe: dict[str, Any], mrr: float) -> None:
    metadata = {
        "title": f"{recipe['model']}, tuned",
        "comment": f"MRR {mrr:.4f} on a sample of the validation triples.",
    }
    with translate_write_errors(file), replace_atomically(file) as partial:
        partial.write_text(
            yaml.safe_dump({"metadata": metadata, "pipeline": recipe}, sort_keys=False), encoding="utf-8"
        )
