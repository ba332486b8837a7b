"""A trained model with its data, recipe and metrics."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pykeen.datasets import Dataset
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory

from ..labels import Labels


class Run(NamedTuple):
    """The result of :func:`pykeen_gnn.train`."""

    model: Model
    dataset: Dataset
    #: The arguments that ``pipeline`` got.
    recipe: dict[str, Any]
    #: ``valid``, ``test`` and ``baseline`` metrics, ``beats_baseline``, ``model``, ``seed``, ``epochs``,
    #: ``train_seconds``, ``leaked_test_triples``, and the ``calibration`` of the probabilities.
    metrics: dict[str, Any]

    def __repr__(self) -> str:
        """Summarize the run in one line, since a notebook displays it."""
        mrrs = {name: (self.metrics.get(name) or {}).get("mrr") for name in ("valid", "test", "baseline")}
        fields = [f"{name}_mrr={mrr:.4f}" for name, mrr in mrrs.items() if mrr is not None]
        return f"<Run of {', '.join([type(self.model).__name__, *fields])}>"


@dataclass(frozen=True)
class _Provenance:
    """The rest of a run, kept on its model. In a pickle or a deep copy of the model, it becomes ``None``."""

    dataset: Dataset
    recipe: dict[str, Any]
    metrics: dict[str, Any]
    #: Of the parameters that gave the metrics.
    checksum: int

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def register_run(run: Run) -> Run:
    """Attach the run to its model, so that a caller can pass the model alone."""
    run.model.pykeen_gnn_provenance = _Provenance(run.dataset, run.recipe, run.metrics, _compute_checksum(run.model))
    return run


def get_registered_run(model: Model) -> Run | None:
    """Return the run of a model that we trained or loaded. It has no metrics if the parameters have changed since."""
    provenance = getattr(model, "pykeen_gnn_provenance", None)
    if provenance is None:
        return None
    is_unchanged = provenance.checksum == _compute_checksum(model)
    metrics = provenance.metrics if is_unchanged else {"model": type(model).__name__}
    return Run(model, provenance.dataset, provenance.recipe, metrics)


def _compute_checksum(model: Model) -> int:
    return hash(tuple(zlib.crc32(x.detach().cpu().contiguous().numpy().data) for x in model.parameters() if x.numel()))


def get_labels(factory: CoreTriplesFactory, names: Mapping[str, str] | None = None) -> tuple[Labels, Labels]:
    """Return the entities' and the relations' labels."""
    entities = Labels("entity", getattr(factory, "entity_to_id", None), factory.num_entities, names)
    return entities, get_relation_labels(factory, names)


def get_relation_labels(factory: CoreTriplesFactory, names: Mapping[str, str] | None = None) -> Labels:
    """Return the relations' labels."""
    return Labels("relation", getattr(factory, "relation_to_id", None), factory.real_num_relations, names)
