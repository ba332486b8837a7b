"""The metrics of a trained model, beside those of the baseline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pykeen.datasets import Dataset
from pykeen.models import Model

from ..datasets.inference import get_inference_dataset
from ..datasets.splits import select_target_triples
from ..errors import ArgumentError
from ..evaluation import breakdown as compute_breakdown
from ..evaluation.metrics import compute_split_metrics
from ..files.leakage import count_leaked_triples
from ..labels import resolve_relation_ids
from ..models import Popularity
from ..models.builtin import release_caches
from ..prediction.calibration import Calibration
from ..prediction.splits import TypedSplits
from ..recipes.checks import EVALUATION_KEYS
from ..storage.run import Run
from ..validation import to_list
from .data import add_inference_dataset
from .sources import ModelSource, load_run_on_device

#: The keys that each evaluation computes anew.
_RESULT_KEYS = ("valid", "test", "baseline", "beats_baseline", "pipeline")


def evaluate(
    source: ModelSource,
    *,
    target_relations: Sequence[str] = (),
    inductive: str | Path | None = None,
    breakdown: bool = False,
    device: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Rank a model's validation and test triples again, and return the metrics in the form that :func:`train` does.

    :param source: a saved model's directory, a result of :func:`train` or ``pipeline``, or a model that :func:`load`
        gave
    :param target_relations: the relations whose triples are ranked, as in :func:`train`. By default the run's.
    :param inductive: for an inductive model, a directory to test on, as in :func:`train`. By default the run's.
    :param breakdown: whether to add the test split's :func:`pykeen_gnn.evaluation.breakdown`, even if the run had none
    :param device: as in :func:`train`
    :param progress: whether to show progress bars
    :return: the metrics, by split
    :raises SavedModelError: if ``source`` is damaged or unsafe
    """
    run = load_run_on_device(source, device)
    metrics = {key: value for key, value in run.metrics.items() if key not in _RESULT_KEYS}
    if target_relations and to_list(target_relations) != metrics.get("target_relations"):
        metrics["target_relations"] = to_list(target_relations)
        metrics.pop("calibration", None)
    dataset = run.dataset
    if inductive is not None:
        dataset = add_inference_dataset(dataset, inductive, type(run.model))
        metrics["inductive"] = str(inductive)
    if get_inference_dataset(dataset) is None:
        if "inductive" in metrics:
            raise ArgumentError(
                f"This model was tested on {metrics['inductive']}. Name that directory with `inductive`."
            )
        if metrics.get("refit"):
            raise ArgumentError("This model was refitted on all triples, so none is held out. See its metrics.json.")
        if "test" not in run.metrics and not dataset.testing.num_triples:
            raise ArgumentError("This model came without its test triples. Save it with data=.")
    return evaluate_run(run._replace(dataset=dataset, metrics=metrics), breakdown or "breakdown" in metrics, progress)


def get_calibration(run: Run) -> Calibration | None:
    """Return the calibration in a run's metrics, or else fit one on its validation triples."""
    if "calibration" in run.metrics:
        return None if run.metrics["calibration"] is None else Calibration.from_dict(run.metrics["calibration"])
    targets = resolve_relation_ids(run.dataset.training, run.metrics.get("target_relations", ()))
    triple_count = (run.recipe.get("training_loop_kwargs") or {}).get("max_validation_triples")
    return TypedSplits.from_dataset(run.dataset, targets).fit_calibration(run.model, triple_count and 2 * triple_count)


def evaluate_run(run: Run, breakdown: bool, progress: bool) -> dict[str, Any]:
    """Return the run's metrics, preceded by those of its validation and test triples."""
    validation_model, validation_data = test_model, test_data = run.model, run.dataset
    if (inference_dataset := get_inference_dataset(run.dataset)) is not None:
        test_model = run.model.with_graph(inference_dataset.training)
        test_data = inference_dataset
        if test_data.validation is not None and test_data.validation.num_triples:
            validation_model, validation_data = test_model, test_data
    targets = run.metrics.get("target_relations", ())
    target_data = select_target_triples(test_data, targets)
    configured = run.recipe.get("evaluation_kwargs") or {}
    kwargs = {"use_tqdm": progress} | {key: configured[key] for key in EVALUATION_KEYS if key in configured}
    calibration, baseline = get_calibration(run), Popularity.create_baseline(test_data.training).to(test_model.device)
    test_metrics = _compute_test_metrics(test_model, calibration, target_data, targets, **kwargs)
    baseline_calibration = (
        get_calibration(Run(baseline, test_data, {}, {"target_relations": targets})) if targets else None
    )
    baseline_metrics = _compute_test_metrics(baseline, baseline_calibration, target_data, targets, use_tqdm=False)
    criterion = "typed_mrr" if targets else "mrr"
    metrics = {
        "valid": compute_split_metrics(
            validation_model, select_target_triples(validation_data, targets), "validation", **kwargs
        ),
        "test": test_metrics,
        "baseline": baseline_metrics,
        "beats_baseline": test_metrics[criterion] > baseline_metrics[criterion] if test_metrics["triples"] else None,
        **run.metrics,
        "leaked_test_triples": count_leaked_triples(
            *(x.mapped_triples.numpy() for x in (test_data.training, target_data.testing))
        ),
        "calibration": None if calibration is None else calibration.to_dict(),
    }
    if breakdown and target_data.testing.num_triples:
        metrics["breakdown"] = compute_breakdown(test_model, target_data).reset_index().to_dict("records")
    release_caches(run.model)
    return metrics


def _compute_test_metrics(
    model: Model, calibration: Calibration | None, dataset: Dataset, targets: Sequence[str], **kwargs: Any
) -> dict[str, Any]:
    metrics = compute_split_metrics(model, dataset, "testing", **kwargs)
    if not targets:
        return metrics
    splits = TypedSplits.from_dataset(dataset, resolve_relation_ids(dataset.training, targets))
    return {**metrics, **splits.evaluate_targets(model, calibration).to_dict()}
