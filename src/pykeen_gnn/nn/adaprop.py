"""AdaProp's propagation, from a query's entity outwards."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ..errors import ArgumentError
from ..graph import Adjacency, Expansion, Frontier, check_ids
from ..ops import ACTIVATIONS, aggregate_with_attention, expand_frontier, fused_gru, pad_dimensions
from ..validation import check_not_negative, check_positive, resolve_name
from .dropout import Dropout
from .prior import DegreePrior
from .samplers import Sampler, Subgraph, resolve_sampler
from .sparse_scores import SparseScores

#: The memory that a chunk of queries is estimated to take. On WN18RR it takes about a third of that.
CHUNK_BYTES = 1 << 30
#: On a GPU, the fraction of its memory to use instead. A chunk costs hundreds of launches, whatever its size.
_GPU_MEMORY_FRACTION = 0.25


class Layer(NamedTuple):
    """What one layer did."""

    step: Expansion
    #: Shape (edges,), α.
    attention: Tensor
    #: The kept rows of the step's targets, and the next layer's sources, which they form.
    rows: Tensor
    frontier: Frontier
    #: Shape (kept, any), what the next layer needs of the new states. After the last, the first column is the score.
    projected: Tensor

    def reached(self) -> SparseScores:
        """Return the scores, if this is the last layer."""
        return SparseScores(self.frontier, self.projected[:, 0].contiguous())


class AdaPropNetwork(nn.Module):
    r"""The network of AdaProp (Zhang et al., 2023). It has no parameter for any entity, and so takes any graph.

    A query (s, q) starts with the entities V = {s} and the state 0. Each layer follows the edges that leave V:

    .. math::

        \alpha_{uro} = \sigma(w^\top \text{ReLU}(A h_u + B \rho_r + C \rho_q + c) + b) \qquad
        x_o = f\Big(W \sum_{u, r} \alpha_{uro} (h_u + \rho_r)\Big) \qquad
        h_o \leftarrow \text{GRU}(\text{dropout}(x_o), h_o)

    The sampler ranks the targets by θᵀx, and V becomes those that it keeps. A layer takes
    O(\|V\| · d² + edges · d), since W and A are applied to each entity before its edges are followed.

    :param num_relations: R. The table ρ has a row for each directed relation, 2r and 2r + 1, and one for self edges.
    :param embedding_dim: d, the dimension of the states. It costs as much as the next multiple of 16.
    :param attention_dim: the dimension of the attention's hidden layer
    :param num_layers: L. No answer at a greater distance is reached.
    :param top_k: K: one number, or one for each layer. ``None`` keeps every target, which is RED-GNN.
    :param evaluation_top_k: K outside training, if it differs
    :param sampler: ``incremental``, ``layer-wise`` or ``node-wise``, which are learned; their counterparts ``random``,
        ``layer-wise-random`` and ``node-wise-random``; ``subgraph``; or a subclass of
        :class:`~pykeen_gnn.nn.Sampler`
    :param activation: f: ``identity``, ``relu`` or ``tanh``
    :param dropout: the fraction of x that training drops
    :param temperature: τ, of the softmax through which θ learns
    :param noise: the scale of the Gumbel noise on θᵀx in training. At 0, training keeps the best K, as evaluation does.
    :param message: ``add`` is the paper's. ``multiply`` sends (W h_u) ⊙ ρ_r instead of W (h_u + ρ_r), and implies
        ``source_embedding``.
    :param source_embedding: whether s starts with a learned embedding of q, instead of 0
    :param shortcut: whether an entity's previous state is added to the GRU's result
    :param degree_prior: whether every entity's score includes a learned function of its degree within q, so that those
        which a query does not reach do not tie
    :param fan_out: the training graph's mean degree at an edge's end, to which the initial attention is fitted
    """

    def __init__(
        self,
        *,
        num_relations: int,
        embedding_dim: int = 32,
        attention_dim: int = 16,
        num_layers: int = 3,
        top_k: int | Sequence[int | None] | None = 100,
        evaluation_top_k: int | Sequence[int | None] | None = None,
        sampler: str | type[Sampler] = "incremental",
        activation: str = "identity",
        dropout: float = 0.0,
        temperature: float = 1.0,
        noise: float = 1.0,
        message: str = "add",
        source_embedding: bool = False,
        shortcut: bool = False,
        degree_prior: bool = False,
        fan_out: float = 1.0,
    ) -> None:
        super().__init__()
        check_positive(embedding_dim=embedding_dim, attention_dim=attention_dim, num_layers=num_layers)
        self.sampler, self.sampler_class, learned = resolve_sampler(sampler)
        self.top_k = _expand_per_layer("top_k", top_k, num_layers)
        self.evaluation_top_k = self.top_k
        if evaluation_top_k is not None:
            self.evaluation_top_k = _expand_per_layer("evaluation_top_k", evaluation_top_k, num_layers)
        if any(later and not k for k, later in zip(self.top_k, self.evaluation_top_k, strict=True)):
            raise ArgumentError("A layer whose top_k is None trains no sampler, so it can have no evaluation_top_k.")
        if self.sampler_class is Subgraph and max(len(set(self.top_k)), len(set(self.evaluation_top_k))) > 1:
            raise ArgumentError("The subgraph sampler draws once for all layers, so it takes one top_k.")
        if not temperature > 0:
            raise ArgumentError(f"temperature must be above 0, not {temperature!r}.")
        check_not_negative(noise=noise)
        self.activation = resolve_name("activation", activation, ACTIVATIONS)
        self.temperature, self.noise = temperature, noise
        self.learned = learned and any(self.top_k)
        self.fan_out, self.shortcut = fan_out, shortcut
        self.message = resolve_name("message", message, ("add", "multiply"))

        def create_layer_parameter(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(num_layers, *shape))

        self.relations = create_layer_parameter(2 * num_relations + 1, embedding_dim)
        self.source_key, self.relation_key, self.query_key = (
            create_layer_parameter(attention_dim, embedding_dim) for _ in "ABC"
        )
        self.key_bias = create_layer_parameter(attention_dim)
        self.attention_weight = create_layer_parameter(attention_dim)
        self.attention_bias = create_layer_parameter(1)
        self.transform = create_layer_parameter(embedding_dim, embedding_dim)
        self.sampler_weight = create_layer_parameter(embedding_dim) if self.learned else None
        self.gru = nn.GRUCell(embedding_dim, embedding_dim)
        self.output = nn.Parameter(torch.empty(embedding_dim))
        self.dropout = Dropout(dropout)
        has_source = source_embedding or self.message == "multiply"
        self.source_states = nn.Parameter(torch.empty(2 * num_relations, embedding_dim)) if has_source else None
        self.prior = DegreePrior(num_relations) if degree_prior else None
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Start with attention that favours edges of the query's own relation, the more so the denser the graph.

        Messages are summed, not averaged. With even attention, a dense graph would saturate the GRU from the start.
        """
        _, hidden, dimension = self.source_key.shape
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(dimension**-0.5), dimension**-0.5)
        # The part that all relations share lets one weight count the edges of any query's relation.
        self.relations.normal_().add_(torch.randn_like(self.relations[:, :1])).mul_(0.5)
        self.query_key.copy_(-self.relation_key.mul_(2))
        self.key_bias.zero_()
        # The keys now cancel for an edge of that relation. For another, each hidden unit gives a third on average.
        contrast = 2 + math.log(max(1.0, self.fan_out / 8))
        self.attention_weight.uniform_(-6 * contrast / hidden, 0)
        self.attention_bias.fill_(2)
        self.transform.mul_(0.3)
        self.output.mul_(4)
        if self.message == "multiply":
            self.transform.div_(0.3)
        if self.source_states is not None:
            self.source_states.normal_()
        if self.prior is not None:
            self.prior.reset_parameters()

    def extra_repr(self) -> str:
        """Name the settings that no child module shows."""
        names = ("top_k", "evaluation_top_k", "sampler", "activation", "temperature", "noise")
        settings = {name: getattr(self, name) for name in names}
        variants = {"multiply": self.message == "multiply", "source_embedding": self.source_states is not None}
        settings |= {name: True for name, is_set in {**variants, "shortcut": self.shortcut}.items() if is_set}
        return ", ".join(f"{k}={v!r}" for k, v in {"attention_dim": self.key_bias.shape[1], **settings}.items())

    @property
    def sizes(self) -> tuple[int | None, ...]:
        """Each layer's K in the current mode."""
        return self.top_k if self.training else self.evaluation_top_k

    def _get_attention_weights(self, relations: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """Yield each layer's inputs to :func:`aggregate_with_attention`, and the maps to its and the next ``nodes``."""
        maps = (
            pad_dimensions(self.transform.mT),
            pad_dimensions(self.source_key.mT),
            pad_dimensions(self.relation_key.mT),
        )
        if self.message == "multiply":
            types = torch.cat([pad_dimensions(self.relations), self.relations @ maps[2]], dim=2)
        else:
            types = self.relations @ torch.cat([maps[0], maps[2]], dim=2)
        # For all relations first, so that a query's bits do not depend on its batch.
        queries = (self.relations @ self.query_key.mT + self.key_bias[:, None]).index_select(1, relations)
        theta = torch.zeros_like(self.transform[:, 0]) if self.sampler_weight is None else self.sampler_weight
        vectors = torch.cat([pad_dimensions(theta), pad_dimensions(self.attention_weight)], dim=1)
        projections = [
            *pad_dimensions(torch.cat(maps[:2], dim=2), 2).unbind(),
            pad_dimensions(self.output[:, None], 2),
        ]
        parts = (types, pad_dimensions(queries), vectors, self.attention_bias)
        return zip(*(part.unbind() for part in parts), projections[:-1], projections[1:], strict=True)

    def _get_gru_weights(self) -> tuple[Tensor, Tensor]:
        """Return the weights and biases as :func:`fused_gru` takes them."""
        gru, dimension = self.gru, len(self.output)
        biases = pad(gru.bias_ih, (0, dimension)) + torch.cat(
            [pad(gru.bias_hh[:-dimension], (0, dimension)), gru.bias_hh[-dimension:]]
        )
        weights = torch.cat([gru.weight_ih, gru.weight_hh]).view(6, dimension, dimension).mT
        return pad_dimensions(weights, 2).contiguous(), pad_dimensions(biases.view(4, dimension))

    def layers(
        self, graph: Adjacency, queries: Tensor, *, hide: bool = False, top_k_fraction: float = 1.0
    ) -> Iterator[Layer]:
        """Propagate, and yield each layer. The arguments are those of :meth:`forward`."""
        if graph.num_types != self.relations.shape[1]:
            raise ArgumentError(
                f"The graph has {graph.num_types // 2} relations, and the network {self.relations.shape[1] // 2}."
            )
        check_ids(queries[:, 0], graph.num_nodes)
        hidden = queries if hide else None
        temperature = self.temperature if self.training else None
        sampler = self.sampler_class(
            graph=graph,
            queries=queries,
            hidden=hidden,
            sizes=tuple(k and math.ceil(top_k_fraction * k) for k in self.sizes),
            learned=self.learned,
            temperature=temperature,
            noise=self.noise,
        )
        frontier = Frontier.at(queries[:, 0])
        weights, biases = self._get_gru_weights()
        state = weights.new_zeros(len(queries), weights.shape[1])
        if self.source_states is not None:
            state = pad_dimensions(self.source_states).index_select(0, queries[:, 1])
        nodes = None
        for layer, parts in enumerate(self._get_attention_weights(queries[:, 1])):
            types, keys, vector, bias, own_projection, projection = parts
            step = expand_frontier(graph, frontier, hidden)
            nodes = state @ own_projection if nodes is None else nodes
            x, scores, alpha = aggregate_with_attention(
                step, nodes, types, keys, vector, bias, self.activation, self.message == "multiply"
            )
            rows, gain = sampler(layer, step, scores if self.learned else scores.detach())
            mask = self.dropout.mask((len(rows), x.shape[1]), x)
            previous = step.previous.index_select(0, rows)
            new, nodes = fused_gru(x, rows, gain.to(x.dtype), state, previous, weights, biases, projection, mask)
            if self.shortcut:
                old_rows = (previous >= 0).nonzero()[:, 0]
                old = state.index_select(0, previous[old_rows])
                new, nodes = (
                    new.index_add(0, old_rows, old),
                    nodes.index_add(0, old_rows, (old @ projection).to(nodes.dtype)),
                )
            state = new
            frontier = step.targets.take(rows)
            yield Layer(step, alpha, rows, frontier, nodes)

    def forward(
        self, graph: Adjacency, queries: Tensor, *, hide: bool = False, top_k_fraction: float = 1.0
    ) -> SparseScores:
        """Score the entities that each query reaches, without any prior.

        :param graph: edges of this network's relations
        :param queries: shape (B, 2): an entity of the graph, and a directed relation
        :param hide: whether a query (s, q) sees none of s's q-edges, nor their inverses
        :param top_k_fraction: scales each K
        """
        return deque(self.layers(graph, queries, hide=hide, top_k_fraction=top_k_fraction), maxlen=1)[0].reached()

    def chunk_size(self, graph: Adjacency, *, backward: bool) -> int:
        """Return how many queries to propagate at once. Only a backward pass needs every layer's values together."""
        dimension = pad_dimensions(self.output).numel()
        kept, numbers = 1.0, []
        for k in self.sizes:
            edges = min(kept * graph.fan_out, graph.table.shape[1])
            targets = min(edges, graph.num_nodes)
            kept = targets if k is None else min(targets, self.sampler_class.bound_kept_count(kept, k, len(self.top_k)))
            numbers.append(kept * dimension * (7 if backward else 4) + targets * (dimension + 8) + edges * 4)
        per_query = (sum(numbers) if backward else 4 * max(numbers)) * self.output.element_size()
        memory_budget: float = CHUNK_BYTES
        if self.output.is_cuda:
            memory_budget = _GPU_MEMORY_FRACTION * torch.cuda.get_device_properties(self.output.device).total_memory
        return max(1, int(memory_budget / per_query))


def _expand_per_layer(argument: str, value: Any, num_layers: int) -> tuple[int | None, ...]:
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * num_layers
    if len(values) != num_layers:
        raise ArgumentError(f"{argument} has {len(values)} values, but num_layers is {num_layers}.")
    for k in values:
        check_positive(**{argument: k})
    return values
