"""Scoring a mix of head and tail queries through the methods that every PyKEEN model has."""

from typing import Any

import torch
from pykeen.models import Model
from torch import Tensor

from ..models import get_interface


def score_queries(model: Model, queries: Tensor, candidates: Tensor | None = None, **options: Any) -> Tensor:
    """Score (entity, directed relation) rows against all entities, or against (k,) or (B, k) ``candidates``."""
    entities, relations = queries.unbind(dim=1)
    if model.use_inverse_triples:
        return model.score_t(queries, tails=candidates, **options)
    pairs = torch.stack([entities, relations // 2], dim=1)
    is_head_query = relations % 2 == 1
    order = is_head_query.argsort(stable=True)
    tail_rows, head_rows = order.tensor_split([len(order) - int(is_head_query.sum())])
    sides = ((model.score_t, "tails", pairs, tail_rows), (model.score_h, "heads", pairs.flip(1), head_rows))
    parts = []
    for score, keyword, batch, rows in sides:
        if count := len(rows):
            rows = rows.expand(max(2, count))  # a lone row is scored twice, since torch's batch norm rejects it
            own = candidates if candidates is None or candidates.ndim == 1 else candidates[rows]
            parts.append(score(batch[rows], **{keyword: own}, **options)[:count])
    get_interface(model).mark_both_sides_trained()
    return torch.cat(parts).index_select(0, order.argsort())
