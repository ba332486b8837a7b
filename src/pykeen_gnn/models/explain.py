"""Explaining an answer by label, from the paths that a model has found by id."""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from ..explanations import Explanation, Path, Step
from ..explanations.search import TraversedEdge
from ..labels import Labels
from ..validation import check_positive, resolve_name


class FoundPath(NamedTuple):
    """A :class:`~pykeen_gnn.explanations.Path` by ids, with directed relations."""

    edges: tuple[TraversedEdge, ...]
    confidence: float | None = None
    support: int | None = None


class FoundPaths(NamedTuple):
    """The fields of :class:`~pykeen_gnn.explanations.Explanation` by ids."""

    method: str
    #: Shape (entities,). The query's scores, with -inf for the entities that it does not reach.
    scores: Tensor
    #: The strongest first.
    paths: Iterable[FoundPath]
    entities: tuple[int, ...] = ()
    subgraph: Iterable[TraversedEdge] = ()


def explain_answer(
    find_paths: Callable[[int, int, int], FoundPaths],
    labels: tuple[Labels, Labels],
    triple: tuple[str | int, ...],
    side: str,
    top: int,
    known: Tensor,
) -> Explanation:
    """See :meth:`pykeen_gnn.models.InductiveModel.explain`.

    :param find_paths: takes the query's entity, its directed relation and the answer
    :param labels: the entities' and the relations'
    """
    check_positive(top=top)
    entities, relations = labels
    side = resolve_name("side", side, ("tail", "head"))
    h = entities.id(triple[0])
    r = relations.id(triple[1])
    t = entities.id(triple[2])
    source, directed, answer = (h, 2 * r, t) if side == "tail" else (t, 2 * r + 1, h)
    found = find_paths(source, directed, answer)

    def label_steps(edges: Iterable[TraversedEdge]) -> tuple[Step, ...]:
        return tuple(
            Step(entities.label(u), relations.label(kind // 2), kind % 2 == 1, entities.label(v), layer, strength)
            for u, kind, v, layer, strength in edges
        )

    scores = found.scores.cpu()
    is_reached = bool(scores[answer] > -torch.inf)
    known = known.cpu() if side == "tail" else known.cpu().flip(1)
    known_answers = known[(known[:, 0] == source) & (known[:, 1] == r), 2]
    return Explanation(
        head=entities.label(h),
        relation=relations.label(r),
        tail=entities.label(t),
        side=side,
        score=float(scores[answer]) if is_reached else 0.0,
        rank=_compute_rank(scores, answer, known_answers) if is_reached else None,
        paths=tuple(Path(label_steps(x.edges), x.confidence, x.support) for x in itertools.islice(found.paths, top)),
        entities=found.entities,
        subgraph=label_steps(found.subgraph),
        method=found.method,
    )


def _compute_rank(scores: Tensor, answer: int, known_answers: Tensor) -> int:
    """Return the answer's rank in one query's predictions, where a tie goes to the lower id."""
    is_ahead = scores > scores[answer]
    is_ahead[:answer] |= scores[:answer] == scores[answer]
    return 1 + int(is_ahead.index_fill_(0, known_answers, False).sum())
