"""Explaining a predicted answer of any model."""

from collections.abc import Sequence

import numpy as np
import torch

from ..explanations import Explanation
from ..explanations.evidence import find_evidence
from ..labels import Labels
from ..models import get_interface
from ..models.explain import FoundPath, FoundPaths, explain_answer
from ..validation import resolve_name
from .known import Ids
from .scoring import Scorer


def explain_prediction(
    scorer: Scorer, training: Ids, labels: tuple[Labels, Labels], triple: Sequence[int], side: str, top: int
) -> Explanation:
    """Return the model's own paths, or else evidence from ``training``. The rank is among the default candidates."""
    model, is_head = scorer.model, resolve_name("side", side, ("tail", "head")) == "head"
    role, source = 2 * triple[1] + is_head, triple[2 * is_head]
    (batch,) = scorer.iterate_batches(role, np.array([source]), all_entities=True)
    excluded = np.setdiff1d(np.arange(model.num_entities), batch.entities[batch.scores[0] > -np.inf])
    filtered = torch.tensor(triple).repeat(len(excluded), 1)
    filtered[:, 0 if is_head else 2] = torch.from_numpy(excluded)
    if get_interface(model).has_own_paths:
        return model.explain(*triple, side=side, top=top, known=filtered)

    def find_paths(source: int, relation: int, answer: int) -> FoundPaths:
        scores = np.full(model.num_entities, -np.inf, np.float32)
        scores[batch.entities] = batch.raw_scores[0]
        evidence = find_evidence(torch.from_numpy(training), model.num_entities, source, relation, answer)
        return FoundPaths("graph", torch.from_numpy(scores), [FoundPath(*path) for path in evidence])

    return explain_answer(find_paths, labels, tuple(triple), side, top, filtered)
