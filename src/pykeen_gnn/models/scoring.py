"""Running a decoder on encoded embeddings: one-to-all for ours, by broadcasting for any other."""

from typing import Any, NamedTuple

import torch
from pykeen.nn.modules import Interaction, RotatEInteraction
from torch import Tensor

from ..graph import Edges
from ..interactions import QueryInteraction
from ..ops import edge_scores, get_full_table, lookup

#: The size of a (batch x candidates x dimension) tensor that broadcasting may build.
_BROADCAST_ELEMENTS = 1 << 23


class Candidates(NamedTuple):
    """The entities that queries are scored against."""

    #: Shape (k, d), or (B, k, d); or a table, if there are ``rows``.
    vectors: Tensor
    #: Shape (B, k).
    rows: Tensor | None = None

    @classmethod
    def of(cls, decoder: Interaction, table: Tensor, rows: Tensor | None) -> Candidates:
        """Take all of an encoded table, or its ``rows`` of shape (k,) or (B, k). Many are not copied out."""
        if rows is None:
            return cls(get_full_table(table))
        is_product = isinstance(decoder, QueryInteraction) and decoder.is_product
        if is_product and rows.ndim == 2 and len(rows) > 1 and rows.numel() * table.shape[1] > _BROADCAST_ELEMENTS:
            return cls(get_full_table(table), rows.to(table.device))
        return cls(lookup(table, rows))


def score_triples(decoder: Interaction, h: Tensor, r: Any, t: Tensor) -> Tensor:
    """Score embeddings of shape (..., d), which broadcast. A complex decoder reads them as pairs."""
    if decoder.is_complex:
        h, r, t = (torch.view_as_complex(x.unflatten(-1, (-1, 2)).contiguous()) for x in (h, r, t))
    if isinstance(decoder, RotatEInteraction):  # it takes r to be a rotation, which an encoder does not ensure
        r = r.sgn()
    return decoder(h=h, r=r, t=t)


def score_candidates(
    decoder: Interaction, query_entities: Tensor, r: Any, pool: Candidates, *, heads: bool, slice_size: int | None
) -> Tensor:
    """Score candidates for the missing entity of each query.

    :param decoder: the decoder
    :param query_entities: shape (B, d), the known entities
    :param r: shape (B, d), the relations
    :param pool: the candidates
    :param heads: whether the candidates are heads
    :param slice_size: the most candidates to broadcast against at once
    :return: a new tensor of shape (B, k)
    """
    fast = isinstance(decoder, QueryInteraction)
    candidates = pool.vectors
    if fast:
        query = decoder.query(query_entities, decoder.invert(r) if heads else r)
        if pool.rows is not None:
            return _dot_rows(query, candidates, pool.rows)
        if candidates.ndim == 2:
            return decoder.match_all(query, candidates)

    def score(part: Tensor) -> Tensor:
        if fast:
            return decoder.match(query[:, None], part)
        h, t = (part, query_entities[:, None]) if heads else (query_entities[:, None], part)
        return score_triples(decoder, h, r[:, None], t)

    step = min(slice_size or _BROADCAST_ELEMENTS, max(1, _BROADCAST_ELEMENTS // max(1, query_entities.numel())))
    parts = (candidates if candidates.ndim == 3 else candidates[None]).split(step, dim=1)
    return torch.cat([score(part) for part in parts], dim=1)


def _dot_rows(queries: Tensor, table: Tensor, rows: Tensor) -> Tensor:
    """Return each query's dot product with its own rows of the table."""
    query_ids = torch.arange(len(rows), device=rows.device).repeat_interleave(rows.shape[1])
    edges = Edges.create_untyped(rows.flatten(), query_ids, num_sources=len(table), num_targets=len(rows))
    return edge_scores(table, table.new_ones(1, 1, 1, table.shape[1]), edges, queries).view(rows.shape)
