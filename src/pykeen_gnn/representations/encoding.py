"""An encoder joined to its inputs and its graph, with the only cache of encoded embeddings."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

import torch
from pykeen.nn import Representation
from pykeen.triples import CoreTriplesFactory
from torch import Tensor, nn

from ..errors import ArgumentError
from ..graph import RelationalGraph, create_directed_edges
from ..nn import Encoded, Encoder, StepCache
from ..nn.cache import Watch, compute_fingerprint
from ..nn.dropout import is_sampling
from ..nn.eager import run_eagerly
from ..nn.encoded import EncodedPart
from ..nn.receptive_field import MessageBlock, ReceptiveField, extract_receptive_field

#: From this many triples and entities, evaluation encodes the nodes in chunks.
CHUNKED_ENCODING_THRESHOLD = 2_000_000


class GraphEncoding(nn.Module):
    """Computes the embeddings of all entities and directed relations, once per training step or evaluation.

    :param triples_factory: the graph
    :param entities: the encoder's input for each entity
    :param relations: its input for each directed relation; or for each relation, which its inverse gets negated
    :param encoder: maps (entity embeddings, relation embeddings, graph) to new entity and relation embeddings
    """

    triples: Tensor
    #: What :meth:`hiding` or :meth:`using` has put in the place of :attr:`graph`.
    _substitute: RelationalGraph | None = None
    #: What :meth:`sampling` has asked for: sorted nodes, the fan-out, and the hidden rows.
    _sample: tuple[Tensor, int | None, Tensor | None] | None = None
    _full_block: tuple[object, MessageBlock] | None = None

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        entities: Representation,
        relations: Representation,
        encoder: nn.Module,
    ) -> None:
        super().__init__()
        self.num_entities = triples_factory.num_entities
        self.num_relations = triples_factory.real_num_relations
        self.entities = entities
        self.relations = relations
        self.encoder: Any = encoder
        self.register_buffer("triples", triples_factory.mapped_triples.clone())
        self._cache: StepCache[Encoded] = StepCache()
        self._graph: tuple[object, RelationalGraph] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_graph": None, "_substitute": None, "_sample": None, "_full_block": None}

    @property
    def graph(self) -> RelationalGraph:
        """The graph of :attr:`triples`, which is sorted again only when they are moved or replaced."""
        state = compute_fingerprint([self.triples])
        if self._graph is None or self._graph[0] != state:
            with torch.inference_mode(False):  # training must be able to use a graph built during an evaluation
                self._graph = state, self._create_graph(self.triples.clone())
        return self._graph[1]

    def _create_graph(self, triples: Tensor) -> RelationalGraph:
        return RelationalGraph.from_triples(triples, num_nodes=self.num_entities, num_relations=self.num_relations)

    def hiding(self, triples: Tensor) -> AbstractContextManager[None]:
        """Encode as if the graph lacked these (head, relation, tail) rows and their inverses."""
        return self._override_attribute(
            "_substitute", (self._substitute or self.graph).without(triples.to(self.triples.device))
        )

    def using(self, triples: Tensor) -> AbstractContextManager[None]:
        """Encode as if the graph had only these (head, relation, tail) rows and their inverses."""
        return self._override_attribute("_substitute", self._create_graph(triples.to(self.triples.device)))

    def sampling(
        self, nodes: Tensor, fan_out: int | None, hidden: Tensor | None = None
    ) -> AbstractContextManager[None]:
        """Encode only these entities, following at most ``fan_out`` random edges into each node in each layer.

        ``hidden`` are (entity, directed relation, entity) rows whose edges are left out, in both directions.
        """
        return self._override_attribute("_sample", (nodes.unique().to(self.triples.device), fan_out, hidden))

    @contextmanager
    def _override_attribute(self, name: str, value: object) -> Iterator[None]:
        before = getattr(self, name)
        setattr(self, name, value)
        self._cache.clear()
        try:
            yield
        finally:
            setattr(self, name, before)
            self._cache.clear()

    @run_eagerly
    def forward(self) -> tuple[Tensor, Tensor]:
        """Return the shared entity and relation tables, shapes (N, d) and (2R, d). Do not write to them."""
        encoded = self.get_encoded()
        return encoded.get_table(), encoded.relations

    @run_eagerly
    def get_encoded(self) -> Encoded:
        """Return the current step's or evaluation's result. In training it may compute only what it is asked for."""
        if is_sampling(self):
            return self._encode(lambda *_: None)
        return self._cache.get(self._encode, self._get_state, shared=not self.training)

    def get_relation_inputs(self) -> Tensor:
        """Return the encoder's input for the 2R directed relations."""
        z = self.relations()
        return torch.stack([z, -z], dim=1).flatten(0, 1) if len(z) == self.num_relations else z

    def _encode(self, watch: Watch) -> Encoded:
        z = self.get_relation_inputs()
        if self._sample is not None:
            return self._encode_sample(*self._sample, z, watch)
        if self._needs_chunks():
            x, z = self.encoder.encode_in_chunks(self.entities(), z, self._get_full_block(z.dtype))
            return Encoded(x, z, watch)
        arguments = (self.entities(), z, self._substitute or self.graph)
        if isinstance(self.encoder, Encoder) and self.encoder.is_lazy and (self.training or is_sampling(self)):
            return self.encoder.encode(*arguments, watch)
        x, z = self.encoder(*arguments)
        return Encoded(x, z, watch)

    def _needs_chunks(self) -> bool:
        is_large = len(self.triples) + self.num_entities >= CHUNKED_ENCODING_THRESHOLD
        if not (is_large and isinstance(self.encoder, Encoder) and self.encoder.supports_chunks):
            return False
        return not (self.training or torch.is_grad_enabled() or self._substitute or is_sampling(self))

    def _get_full_block(self, dtype: torch.dtype) -> MessageBlock:
        """Return both directions' weighted edges. Only blocks are extracted from them, which needs one order."""
        state = compute_fingerprint([self.triples]), dtype
        if self._full_block is None or self._full_block[0] != state:
            with torch.inference_mode(False):
                edges = create_directed_edges(self.triples, self.num_entities, self.num_relations)
                self._full_block = state, MessageBlock(edges, self.encoder.layers[0].compute_edge_weights(edges, dtype))
                edges.structure_memo.clear()
        return self._full_block[1]

    def _encode_sample(
        self, nodes: Tensor, fan_out: int | None, hidden: Tensor | None, z: Tensor, watch: Watch
    ) -> Encoded:
        if not isinstance(self.encoder, Encoder):
            raise ArgumentError("fan_out needs an encoder that is a pykeen_gnn.nn.Encoder of MessageLayer objects.")
        field = ReceptiveField(nodes, ())
        if depth := len(self.encoder.layers):
            field = extract_receptive_field(self._get_full_block(z.dtype), nodes, depth, fan_out)
        if hidden is not None:
            field = field.hide_edges(hidden)
        return EncodedPart(nodes, *self.encoder.encode_blocks(self.entities(field.nodes), z, field.blocks), watch)

    def _get_state(self) -> object:
        modules = list(self.modules())  # one traversal, since this runs in every scoring call
        tensors = [x for m in modules for x in (*m._parameters.values(), *m._buffers.values()) if x is not None]
        # Fused optimisers and writes through `.data` leave no trace in a tensor's version. In training, the backward
        # pass has released the cache by then. In evaluation, a sum over each tensor notices.
        sums = [] if self.training else [x.detach().sum().item() for x in tensors if x.is_floating_point()]
        return compute_fingerprint(tensors), [module.training for module in modules], sums

    def post_parameter_update(self) -> None:
        """Release the cache."""
        self._cache.clear()

    def train(self, mode: bool = True) -> Self:
        """Set the mode. A change releases the cache."""
        if mode != self.training:
            self._cache.clear()
        return super().train(mode)
