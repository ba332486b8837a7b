"""Missing links, the scores of given ones, and similar entities, in one call each."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..errors import ArgumentError
from ..files import Columns, Source
from ..ops import resolve_device_name
from .classifier import Classifier, load_classifier
from .lookup import read_candidates, read_names
from .predictor import Predictor
from .sources import ModelSource, is_pretrained


def predict(
    source: ModelSource,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    queries: Source = None,
    top: int = 10,
    max_per_entity: int | None = None,
    include_known: bool = False,
    all_candidates: bool = False,
    candidates: Source = None,
    skip_unknown: bool = False,
    entities: Sequence[str] = (),
    graph: Source = None,
    add_triples: Source = None,
    names: Source = None,
    types: Source = None,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
    device: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Load a model, and return the best new answers to one query, to many, or for a whole relation.

    :class:`Predictor` and its :meth:`~Predictor.predict` describe the arguments and the result. ``columns`` are those
    of ``graph`` and ``add_triples``, or without these of ``queries``.

    For a classifier, it returns the classes of ``entities`` and ``candidates``, or else of all entities that had no
    label; or of the graphs in the TU directory ``graph``.

    :raises InputError: if a query is malformed or has an unknown label

    >>> run = pykeen_gnn.train("Nations", "NoEncoder", epochs=2)
    >>> pykeen_gnn.predict(run, head="brazil", relation="embassy", top=2, include_known=True)["rank"].tolist()
    [1, 2]
    """
    query: dict[str, Any] = {"head": head, "relation": relation, "tail": tail, "queries": queries}
    inputs: dict[str, Any] = {"add_triples": add_triples, "types": types}
    if not is_pretrained(source) and (classifier := load_classifier(source)) is not None:
        if any(x is not None for x in (*query.values(), *inputs.values(), max_per_entity)):
            raise ArgumentError("This model is a classifier. Give it `entities`, `candidates`, `graph`, or nothing.")
        classifier.model.to(resolve_device_name(device))
        named = read_names(names, encoding)[0]
        return _predict_classes(classifier, entities, candidates, graph, named, encoding, skip_unknown)
    if entities:
        raise ArgumentError("`entities` is for classifiers. Give two of `head`, `relation` and `tail`.")
    inputs |= {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows}
    return Predictor(source, graph=graph, names=names, device=device, **inputs).predict(
        **query,
        top=top,
        max_per_entity=max_per_entity,
        include_known=include_known,
        all_candidates=all_candidates,
        candidates=candidates,
        skip_unknown=skip_unknown,
        columns=columns if graph is None and add_triples is None else None,
        progress=progress,
    )


def _predict_classes(
    classifier: Classifier,
    entities: Sequence[str],
    candidates: Source,
    graph: Source,
    names: dict[str, str] | None,
    encoding: str | None,
    skip_unknown: bool,
) -> pd.DataFrame:
    if classifier.recipe["task"] == "graphs":
        return classifier.predict(None if entities or candidates is not None else graph)
    if graph is not None:
        raise ArgumentError("This model classifies the entities of its own graph, so it takes no `graph`.")
    labels = classifier.entities(names)
    ids = [labels.id(str(label)) for label in ([entities] if isinstance(entities, str) else entities)]
    ids += [] if candidates is None else read_candidates(candidates, labels, encoding, skip_unknown).tolist()
    frame = classifier.predict(ids or None)
    return frame if names is None else frame.assign(name=frame["entity"].map(labels.name))


def score(
    source: ModelSource,
    triples: Source,
    *,
    columns: Columns = None,
    skip_unknown: bool = False,
    progress: bool = True,
    **kwargs: Any,
) -> pd.DataFrame:
    """Load a model, and return what :meth:`Predictor.score` does for ``triples``.

    :param columns: the head, relation and tail columns of ``triples``, and of any other triples
    :param kwargs: for :class:`Predictor`, such as ``graph`` and ``names``
    """
    predictor = Predictor(source, columns=columns, **kwargs)
    return predictor.score(triples, columns=columns, skip_unknown=skip_unknown, progress=progress)


def similar(
    source: ModelSource, *, entity: str, top: int = 10, all_candidates: bool = False, **kwargs: Any
) -> pd.DataFrame:
    """Load a model, and return what :meth:`Predictor.similar` does.

    :param kwargs: for :class:`Predictor`, such as ``names`` and ``types``
    """
    return Predictor(source, **kwargs).similar(entity, top=top, all_candidates=all_candidates)
