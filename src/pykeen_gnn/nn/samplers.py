"""Which of a layer's targets AdaProp keeps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.metadata import entry_points

import torch
from torch import Tensor

from ..graph import Adjacency, Expansion, Frontier
from ..graph.keys import pack, unpack
from ..ops import expand_frontier, top_k
from ..validation import resolve_name


class Sampler(ABC):
    """Chooses among the targets of one batch of queries.

    :param graph: the edges
    :param queries: shape (B, 2), entities and directed relations
    :param hidden: as :func:`pykeen_gnn.ops.expand_frontier` takes it
    :param sizes: K for each layer, or ``None`` for no limit
    :param learned: whether the targets' scores decide, or else random numbers
    :param temperature: τ in training. ``None`` is evaluation, in which a query always gets the same sample.
    :param noise: the scale of the Gumbel noise that training adds to learned scores
    """

    def __init__(
        self,
        *,
        graph: Adjacency,
        queries: Tensor,
        hidden: Tensor | None,
        sizes: Sequence[int | None],
        learned: bool,
        temperature: float | None,
        noise: float,
    ) -> None:
        self.graph, self.queries, self.hidden = graph, queries, hidden
        self.sizes, self.learned, self.temperature, self.noise = sizes, learned, temperature, noise

    def __call__(self, layer: int, step: Expansion, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return the kept target rows in ascending order, and a gain of 1 for each, through which the scores learn."""
        if (k := self.sizes[layer]) is None:
            return torch.arange(len(scores), device=scores.device), torch.ones_like(scores)
        rows, probabilities = self.choose(layer, step, scores, k)
        return rows, (probabilities - probabilities.detach()).add_(1)

    @staticmethod
    def bound_kept_count(sources: float, k: int, layers: int) -> float:
        """Return a bound on the targets that a query keeps."""
        return sources + k

    @abstractmethod
    def choose(self, layer: int, step: Expansion, scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """Return the kept rows, and the probability with which each was drawn."""

    def keys(self, layer: int, candidates: Frontier, scores: Tensor, query: Tensor | None = None) -> Tensor:
        """Return what candidates are ranked by. ``query`` gives their queries, if their groups are something else."""
        if not self.learned:
            return self.uniform(candidates.queries() if query is None else query, layer, candidates.entities)
        if self.temperature is None:
            return scores
        if self.noise:
            scores = scores.sub(torch.rand_like(scores).clamp_(min=1e-20).log_().neg_().log_(), alpha=self.noise)
        return scores if self.temperature == 1 else scores / self.temperature

    def uniform(self, query: Tensor, *fields: Tensor | int) -> Tensor:
        """Return numbers in [0, 1): fresh ones in training, and in evaluation a hash of the query and the fields."""
        if self.temperature is not None:
            return torch.rand(len(query), device=query.device)
        bits = torch.zeros_like(query)
        for field in (*self.queries[query].unbind(dim=1), *fields, 0):
            bits = ((bits ^ (bits >> 15)) + field + 1) * 0x2C1B3C6D % 2**31
        return (bits >> 7) / 2**24


class Incremental(Sampler):
    """Keeps every entity reached so far, and K new ones."""

    def choose(self, layer: int, step: Expansion, scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """See :meth:`Sampler.choose`."""
        offsets, entities = step.targets
        return top_k(self.keys(layer, step.targets, scores), entities, offsets, step.sources.offsets.diff(), k)


class LayerWise(Sampler):
    """Keeps K targets, new or not."""

    def choose(self, layer: int, step: Expansion, scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """See :meth:`Sampler.choose`."""
        offsets, entities = step.targets
        return top_k(self.keys(layer, step.targets, scores), entities, offsets, torch.zeros_like(offsets[1:]), k)


class NodeWise(Sampler):
    """Keeps K neighbours of each entity, which is a neighbour of itself."""

    @staticmethod
    def bound_kept_count(sources: float, k: int, layers: int) -> float:
        """See :meth:`Sampler.bound_kept_count`."""
        return sources * k

    def choose(self, layer: int, step: Expansion, scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """See :meth:`Sampler.choose`."""
        source, _, target = step.table[:, step.table[2] >= 0].long()
        source, target = unpack(pack(source, target).unique())
        offsets = torch.searchsorted(source, torch.arange(len(step.sources.entities) + 1, device=source.device))
        neighbours = Frontier(offsets, step.targets.entities[target])
        keys = self.keys(layer, neighbours, scores.index_select(0, target), step.sources.queries()[source])
        kept, probabilities = top_k(keys, neighbours.entities, offsets, torch.zeros_like(offsets[1:]), k)
        rows, indices = target[kept].unique(return_inverse=True)
        return rows, probabilities.new_zeros(len(rows)).index_add(0, indices, probabilities)


class Subgraph(Sampler):
    """Keeps the entities that K random walks from the query's entity visit, with one step for each layer."""

    _visited: Tensor | None = None

    @staticmethod
    def bound_kept_count(sources: float, k: int, layers: int) -> float:
        """See :meth:`Sampler.bound_kept_count`."""
        return 1 + k * layers

    def choose(self, layer: int, step: Expansion, scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """See :meth:`Sampler.choose`."""
        if self._visited is None:
            self._visited = self._run_random_walks(k)
        rows = torch.isin(step.targets.keys(), self._visited).nonzero()[:, 0]
        return rows, scores.new_zeros(len(rows))

    def _run_random_walks(self, count: int) -> Tensor:
        """Return the visited entities, as :meth:`Frontier.keys`."""
        walkers = torch.arange(len(self.queries) * count, device=self.queries.device)
        query, visited = walkers // count, [self.queries[walkers // count, 0]]
        for layer in range(len(self.sizes)):
            # The walkers of a query that stand on one entity share its edges.
            stops, stop = pack(query, visited[-1]).unique(return_inverse=True)
            owners, entities = unpack(stops)
            hidden = None if self.hidden is None else self.hidden[owners]
            step = expand_frontier(self.graph, Frontier.at(entities), hidden)
            visible = (step.table[2] >= 0).nonzero()[:, 0]
            bounds = torch.searchsorted(visible, step.offsets)
            # Fixed point: a float32 product could round up to the degree, and MPS has no float64.
            turn = ((self.uniform(query, layer, walkers % count) * 2**24).long() * bounds.diff()[stop]) >> 24
            visited.append(step.targets.entities[step.table[2, visible[bounds[stop] + turn]]])
        return pack(query, torch.stack(visited)).unique()


#: By name, each class and whether it ranks by the learned scores.
SAMPLERS: dict[str, tuple[type[Sampler], bool]] = {
    "incremental": (Incremental, True),
    "layer-wise": (LayerWise, True),
    "node-wise": (NodeWise, True),
    "random": (Incremental, False),
    "layer-wise-random": (LayerWise, False),
    "node-wise-random": (NodeWise, False),
    "subgraph": (Subgraph, False),
}


def resolve_sampler(hint: str | type[Sampler]) -> tuple[str, type[Sampler], bool]:
    """Return a sampler's name, its class, and whether it is learned, which a class of your own always is."""
    if isinstance(hint, type) and issubclass(hint, Sampler):
        return hint.__name__, hint, True
    if hint not in SAMPLERS:
        for entry in entry_points(group="pykeen_gnn.samplers"):
            cls = entry.load()
            SAMPLERS.setdefault(cls.__name__, (cls, True))
    name = resolve_name("sampler", hint, SAMPLERS)
    return name, *SAMPLERS[name]
