"""Training and testing classifiers of entities and of graphs."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from ..classification import MODELS
from ..classification.entity_data import create_entity_data
from ..classification.entity_task import run_entity_task
from ..classification.graph_task import GraphTask, cross_validate, train_graph_classifier
from ..classification.metrics import summarize
from ..classification.settings import Settings, resolve_settings
from ..errors import ArgumentError
from ..files import Columns, Source
from ..files.labelled import BENCHMARKS, LabelledGraph, read_labelled, read_labels
from ..files.tu import read_tu
from ..ops import resolve_device_name
from ..storage.directory import check_writable, write_result
from ..validation import check_positive, resolve_name, to_path
from .classifier import Classifier, encode_graphs, serialize_classifier
lazy from ..datasets import make_dataset, resolve_dataset_arguments  # importing PyKEEN takes seconds

_PROTOCOLS = {
    False: "The epoch is chosen on an inner validation split.",
    True: "The paper's protocol, which is optimistically biased: each test fold chooses its own epoch.",
}


def classify_entities(
    data: Source,
    model: str,
    *,
    labels: Source = None,
    test_labels: Source = None,
    features: Source = None,
    drop_relations: Sequence[str] = (),
    keep_relations: Sequence[str] = (),
    columns: Columns = None,
    label_columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
    paper: bool = False,
    runs: int = 1,
    seed: int = 0,
    split_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Classifier:
    """Learn the classes of a graph's entities from some labelled ones. The result has the first run's model.

    :param data: ``AIFB``, ``MUTAG``, ``BGS``, ``AM``, a directory in their layout, or any graph that :func:`train`
        takes
    :param model: ``RGCN``, ``CompGCN`` or ``HRAN``
    :param labels: a table of entities and their classes. A fifth of each class is held out, unless there are
        ``test_labels``.
    :param features: a table with an ``id`` column and columns of numbers
    :param drop_relations: relations to leave out, by label or by the last part of an IRI
    :param keep_relations: relations to use even if they leak the class, which are otherwise dropped
    :param label_columns: the entity and class columns, by name or by position from 1
    :param paper: whether to take the paper's settings, or else our default
    :param runs: how often to train, with the seeds from ``seed`` on
    :param split_seed: selects the held-out labels
    :param settings: changes to the :class:`~pykeen_gnn.classification.Settings`
    :return: the classifier, with the metrics of all runs
    :raises InputError: if the graph, the labels or a setting is invalid

    The other arguments are those of :func:`train`.
    """
    directory = _check_arguments(model, runs, out, overwrite)
    target = resolve_device_name(device)
    if labels is None and test_labels is not None:
        raise ArgumentError("`test_labels` needs `labels`.")
    tables = [table for table in (labels, test_labels) if table is not None]
    read = read_labelled(data, tables, columns, label_columns, encoding, skip_invalid_rows=skip_invalid_rows)
    read = read or _read_named_graph(data, tables, label_columns, encoding)
    chosen = resolve_settings("entities", model, read.benchmark, paper, settings or {})
    drop = [drop_relations] if isinstance(drop_relations, str) else drop_relations
    keep = [keep_relations] if isinstance(keep_relations, str) else keep_relations
    if split_seed and len(read.tables) > 1:
        raise ArgumentError(f"split_seed={split_seed} has no effect, because the test labels are given.")
    task, texts, findings = create_entity_data(read, drop, features, encoding, split_seed, keep)
    del read
    start, counts, first = time.perf_counter(), [], None
    with tqdm(total=runs * chosen.epochs, desc="Training", unit=" epochs", delay=1, disable=not progress) as bar:
        for trained, matrices in run_entity_task(task, chosen, range(seed, seed + runs), target, bar.update):
            first = first or trained
            counts.append(matrices)
            del trained
    assert first is not None
    metrics: dict[str, Any] = {
        name: summarize([x[name] for x in counts]) for name in ("valid", "test") if name in counts[0]
    }
    tensors = {
        "training": task.triples,
        **{f"{x}_labels": torch.stack(getattr(task, x), 1) for x in ("training", "testing")},
    }
    metrics = {**metrics, **_summarize_run(chosen, texts, seed, runs, start), **findings}
    return _save_if_requested(
        Classifier(first, texts, _build_recipe("entities", data, chosen, seed), metrics, tensors), directory, overwrite
    )


def _read_named_graph(data: Source, tables: Sequence[Source], columns: Columns, encoding: str | None) -> LabelledGraph:
    if not tables:
        raise ArgumentError(
            f"{str(data)!r} is no file, directory or benchmark. The benchmarks are {', '.join(BENCHMARKS)}."
        )
    return LabelledGraph(
        make_dataset(resolve_dataset_arguments(data)).splits.merge_parts(), read_labels(tables, columns, encoding), None
    )


def classify_graphs(
    data: str | Path,
    model: str,
    *,
    paper: bool = False,
    runs: int = 1,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Classifier:
    """Cross-validate a classifier of whole graphs. The result has one more model, for which no fold is left out.

    :param data: ``MUTAG``, ``PTC``, or a directory in the TU format
    :param paper: whether each test fold chooses its own epoch, as in the CompGCN paper. That estimate is
        optimistically biased.
    :param runs: how often to repeat the cross-validation, with other folds

    The other arguments are those of :func:`classify_entities`.
    """
    directory = _check_arguments(model, runs, out, overwrite)
    target = resolve_device_name(device)
    read = read_tu(data)
    chosen = resolve_settings("graphs", model, read.name, paper, settings or {})
    if read.graph_labels is None:
        raise FileNotFoundError(f"{data} lacks {read.name}_graph_labels.txt.")
    names, classes = np.unique(read.graph_labels, return_inverse=True)
    if len(names) < 2 or len(classes) < chosen.folds:
        raise ArgumentError(
            f"Cross-validation needs two classes and {chosen.folds} graphs. Try `settings={'folds': 2}`."
        )
    kinds = np.unique(read.node_labels).tolist()
    relations = np.unique(read.edge_labels).tolist() or ["0"]
    texts = {"kinds": kinds, "relations": relations, "classes": names.tolist()}
    sizes = (len(kinds), read.attributes.shape[1], len(relations), len(names))
    task = GraphTask(encode_graphs(read, texts), torch.from_numpy(classes), sizes)
    start = time.perf_counter()
    total = (runs * chosen.folds + 1) * chosen.epochs
    with tqdm(total=total, desc="Training", unit=" epochs", delay=1, disable=not progress) as bar:
        folds = [list(cross_validate(task, chosen, i, paper, target, bar.update)) for i in range(seed, seed + runs)]
        trained, _ = train_graph_classifier(task, chosen, torch.arange(len(classes)), seed, target, bar.update)
    test = summarize([torch.stack([fold.counts for fold in run]).sum(dim=0) for run in folds])
    test["fold_std"] = fmean(stdev(int(x.counts.trace()) / int(x.counts.sum()) for x in run) for run in folds)
    if paper:
        test["shared_epoch_accuracy"] = fmean(np.mean([x.accuracies for x in run], axis=0).max() for run in folds)
    metrics = {"test": test, "protocol": _PROTOCOLS[paper], **_summarize_run(chosen, texts, seed, runs, start)}
    recipe = {**_build_recipe("graphs", data, chosen, seed), "attributes": sizes[1]}
    return _save_if_requested(Classifier(trained, texts, recipe, metrics, {}), directory, overwrite)


def _check_arguments(model: str, runs: int, out: str | Path | None, overwrite: bool) -> Path | None:
    resolve_name("model", model, MODELS)
    check_positive(runs=runs)
    if out is None:
        return None
    check_writable(directory := to_path(out), overwrite)
    return directory


def _summarize_run(
    settings: Settings, labels: dict[str, list[str]], seed: int, runs: int, start: float
) -> dict[str, Any]:
    seconds = round(time.perf_counter() - start, 1)
    return {"classes": labels["classes"], "model": settings.model, "seed": seed, "runs": runs, "train_seconds": seconds}


def _build_recipe(task: str, data: Source, settings: Settings, seed: int) -> dict[str, Any]:
    name = str(data) if isinstance(data, str | os.PathLike) else None
    return {"task": task, "data": name, "seed": seed, "settings": asdict(settings)}


def _save_if_requested(classifier: Classifier, directory: Path | None, overwrite: bool) -> Classifier:
    if directory is not None:
        write_result(directory, serialize_classifier(classifier), classifier, overwrite=overwrite)
    return classifier
