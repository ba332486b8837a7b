"""One model of a comparison, over its seeds. It runs as a process of its own, whose argument is a job file."""

import json
import logging
import os
import pickle
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from pykeen.datasets import Dataset

from .. import process
from ..datasets.splits import select_target_triples
from ..evaluation.breakdown import rank_table, summarize_ranks
from ..labels import resolve_relation_ids
from ..prediction.splits import TypedSplits
from ..recipes import apply_settings
from ..recipes.runner import create_initial_model, run_recipe
from ..registration import register
from ..search.auto import is_auto, select_ensemble
from ..search.curve import LearningCurve
from ..search.sample import ValidationSample
from ..storage.reader import DirectoryReader
from ..storage.serialization import read_dataset

#: Beside the job file: the directory of the data set, and a pickle of the classes that the parent has registered.
DATASET, CLASSES = "dataset", "classes.pickle"
#: The fractions of the budget after which the validation sample is ranked, apart from the end.
_POINTS = (0.05, 0.1, 0.2, 0.4, 0.6, 0.8)


def run_seed(recipe: dict[str, Any], dataset: Dataset, seed: int) -> dict[str, Any]:
    """Train once, and rank the test split."""
    loop_kwargs = recipe["training_loop_kwargs"]
    targets = loop_kwargs.get("target_relations", ())
    target_data = select_target_triples(dataset, targets)
    if is_auto(recipe["model"]):
        options = {"minutes": loop_kwargs["minutes"], "device": recipe["device"]}
        model, _, points = select_ensemble(dataset, targets=targets, seed=seed, **options)
        epochs = None
    else:
        curve = LearningCurve(ValidationSample(target_data, loop_kwargs.get("max_validation_triples")), _POINTS)
        recipe = apply_settings(recipe, {"random_seed": seed, "callbacks": curve})
        result = run_recipe(recipe, dataset, create_initial_model(recipe, dataset), progress=False)
        model, points, epochs = result.model, curve.points, len(result.losses)
    ranks = rank_table(model, target_data)
    record = {
        "seed": seed,
        "seconds": points[-1][0],
        "epochs": epochs,
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "valid_mrr": max(mrr for _, mrr in points),
        "curve": points,
        "breakdown": summarize_ranks(ranks, dataset).reset_index().to_dict("records"),
        "reciprocal_ranks": (1 / ranks["rank"].to_numpy()).reshape(2, -1).mean(axis=0).tolist(),
    }
    if not targets:
        return record
    splits = TypedSplits.from_dataset(dataset, resolve_relation_ids(dataset.training, targets))
    results = splits.evaluate_targets(model, splits.fit_calibration(model))
    return {**record, **results.to_dict(), "reciprocal_ranks": results.reciprocal_ranks.tolist()}


def _exit_with_parent(parent: int) -> None:
    """End this process after another. A comparison that is killed cannot end its trial."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)


def main() -> None:
    """Add a line of JSON to the job's results after each seed, or one with the error that ended it."""
    logging.disable(logging.WARNING)
    process.finish_imports()
    job_path = Path(sys.argv[1])
    job = json.loads(job_path.read_bytes())
    threading.Thread(target=_exit_with_parent, args=[job["parent"]], daemon=True).start()
    with Path(job["results"]).open("w", buffering=1) as results:
        try:
            sys.path += [path for path in job["sys_path"] if path not in sys.path]
            for cls in pickle.loads(job_path.with_name(CLASSES).read_bytes()):
                register(cls)
            dataset = read_dataset(DirectoryReader(job_path.with_name(DATASET)))
            for seed in job["seeds"]:
                print(json.dumps(run_seed(job["recipe"], dataset, seed)), file=results)
        except Exception as error:  # whatever a model raises, the comparison goes on
            print(json.dumps({"error": " ".join(str(error).split()) or type(error).__name__}), file=results)
