"""A trained classifier with its labels, and its directory."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..classification import EntityClassifier, GraphClassifier, Settings
from ..classification.graph_model import Graphs
from ..errors import DataError
from ..files.tu import TUGraphs, read_tu
from ..labels import Labels
from ..storage.directory import Contents
from ..storage.limits import check_sizes, limit_allocations
from ..storage.manifest import LABELS, METRICS, TRIPLES, WEIGHTS
from ..storage.reader import DirectoryReader, open_directory
from ..validation import to_path


@dataclass(frozen=True)
class Classifier:
    """What :func:`pykeen_gnn.classify_entities` or :func:`pykeen_gnn.classify_graphs` made."""

    model: EntityClassifier | GraphClassifier = field(repr=False)
    #: ``classes`` and ``relations``, and ``entities`` or the nodes' ``kinds``, in the order of their ids.
    labels: dict[str, list[str]] = field(repr=False)
    #: ``task``, which is ``entities`` or ``graphs``, ``data``, ``seed`` and ``settings``.
    recipe: dict[str, Any]
    metrics: dict[str, Any]
    #: For entities: the graph as ``training``, and the (entity, class) rows ``training_labels`` and ``testing_labels``.
    tensors: dict[str, torch.Tensor] = field(repr=False)

    def predict(self, data: Any = None) -> pd.DataFrame:
        """Return ``entity`` or ``graph``, the likeliest ``class``, its ``probability``, and each ``p(CLASS)``.

        :param data: a list of entities, by default all that had no label; or a TU directory, whose graphs count from 1
        """
        if isinstance(self.model, GraphClassifier):
            if data is None:
                raise DataError("This model classifies graphs. Give `graph`, in the TU format.")
            graphs = encode_graphs(read_tu(data), self.labels)
            expected = self.recipe["attributes"]
            if graphs.attributes.shape[1] != expected:
                raise DataError(f"The model takes {expected} node attributes, not {graphs.attributes.shape[1]}.")
            first = {"graph": np.arange(graphs.count_graphs) + 1}
            values = self.model.probabilities(graphs)
        else:
            texts = self.labels["entities"]
            if data is None:
                labelled = torch.cat([self.tensors[name][:, 0] for name in ("training_labels", "testing_labels")])
                ids = np.delete(np.arange(len(texts)), labelled.numpy())
            else:
                ids = np.array(list(map(self.entities().id, [data] if isinstance(data, str) else data)), np.int64)
            first = {"entity": np.array(texts, object)[ids]}
            values = self.model.probabilities(torch.from_numpy(ids))
        classes = np.array(self.labels["classes"], object)
        table = values.cpu().numpy()
        best = {"class": classes[table.argmax(axis=1)], "probability": table.max(axis=1)}
        return pd.DataFrame({**first, **best, **{f"p({name})": x for name, x in zip(classes, table.T, strict=True)}})

    def entities(self, names: dict[str, str] | None = None) -> Labels:
        """Return the entities' labels."""
        texts = self.labels["entities"]
        return Labels("entity", {label: i for i, label in enumerate(texts)}, len(texts), names)


def encode_graphs(read: TUGraphs, labels: dict[str, list[str]]) -> Graphs:
    """Sort the nodes and edges by graph, and give their labels the model's ids."""
    for part, known in {"node_labels": labels["kinds"], "edge_labels": labels["relations"]}.items():
        if part in read.absent and known != ["0"]:
            raise FileNotFoundError(
                f"The directory lacks {read.name}_{part}.txt, and the model was trained with those."
            )
    kinds = pd.Index(labels["kinds"]).get_indexer(read.node_labels)
    types = pd.Index(labels["relations"]).get_indexer(read.edge_labels)
    if (types < 0).any():
        raise DataError(f"The model was not trained on the edge label {read.edge_labels[types.argmin()].item()!r}.")
    nodes = read.graph_of_node.argsort(kind="stable")
    graph_of_edge = read.graph_of_node[read.edges[:, 0]]
    ends = nodes.argsort()[read.edges]
    bounds = np.arange(read.graph_of_node.max() + 2)
    edges = graph_of_edge.argsort(kind="stable")
    offsets = read.graph_of_node[nodes].searchsorted(bounds), graph_of_edge[edges].searchsorted(bounds)
    kinds = np.where(kinds < 0, len(labels["kinds"]), kinds)
    triples = np.stack([ends[:, 0], types, ends[:, 1]], axis=1)
    return Graphs(*map(torch.from_numpy, (*offsets, kinds[nodes], read.attributes[nodes], triples[edges])))


def serialize_classifier(classifier: Classifier) -> Contents:
    """Return the directory contents of a classifier."""
    files = {
        METRICS: classifier.metrics,
        LABELS: classifier.labels,
        TRIPLES: classifier.tensors,
        WEIGHTS: classifier.model.state_dict(),
    }
    return Contents(classifier.recipe, files)


def load_classifier(source: Any) -> Classifier | None:
    """Return a classifier as it is or from its directory, and ``None`` for any other model."""
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, Classifier) else None
    with open_directory(to_path(source)) as reader:
        return _read_classifier(reader) if "task" in reader.recipe else None


def _read_classifier(reader: DirectoryReader) -> Classifier:
    """Read a classifier, on the CPU and in evaluation mode."""
    recipe = reader.recipe
    # The batch size determines no weight's shape.
    sizes_by_key = {**recipe["settings"], "batch_size": None, "attributes_dim": recipe.get("attributes")}
    check_sizes(sizes_by_key.items(), reader.read_largest_axis())
    labels = reader.read_labels(LABELS)
    tensors = reader.read_tensors(TRIPLES)
    weights = reader.read_tensors(WEIGHTS)
    settings = Settings(**recipe["settings"])
    sizes = (len(labels["relations"]), len(labels["classes"]))
    model: EntityClassifier | GraphClassifier
    with torch.random.fork_rng(devices=[]), limit_allocations(reader.count_tensor_bytes()):
        if recipe["task"] == "graphs":
            model = GraphClassifier(settings, (len(labels["kinds"]), recipe["attributes"], *sizes))
        else:
            graph = tensors["training"], (len(labels["entities"]), *sizes)
            model = EntityClassifier(settings, *graph, weights["keys"], weights.get("features"))
    model.load_state_dict(weights)
    return Classifier(model.eval(), labels, recipe, reader.read_metrics(), tensors)
