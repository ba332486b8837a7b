"""The family of models with an embedding per entity: any graph encoder, joined to any decoder."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from class_resolver import HintOrType
from pykeen.models import ERModel
from pykeen.nn.init import PretrainedInitializer
from pykeen.nn.modules import Interaction
from pykeen.regularizers import Regularizer, regularizer_resolver
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import InductiveMode
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..errors import ArgumentError
from ..interactions import QueryInteraction, make_decoder
from ..nn import BatchNorm, Encoded
from ..ops import get_full_table, lookup
from ..representations import GraphEncoding, GraphRepresentation, RelationParameters
from ..representations.features import FeatureRepresentation
from ..validation import check_positive
from .base import DirectedModel
from .data_checks import check_id_space
from .interface import MemoryEstimate
from .scoring import Candidates, score_candidates, score_triples

#: A measured lower bound on the (entities, dimension) tables that a layer holds for the backward pass.
_TABLES_PER_LAYER = 4


class GraphModel(DirectedModel, ERModel[Tensor, Tensor, Tensor]):
    """A graph encoder and a decoder.

    :param triples_factory: the training triples
    :param representation: the encoder
    :param interaction: the decoder: ``distmult`` (the default), ``complex``, ``transe``, ``conve``, ``convd``, or any
        PyKEEN interaction that takes one embedding per entity and one per relation
    :param interaction_kwargs: its arguments. ``embedding_dim`` is filled in.
    :param reciprocal: whether a head query is the tail query of the inverse relation, with that relation's own
        vector. By default only where the decoder or an entity bias needs it.
    :param entity_bias: whether each answer's score gets a learned bias. By default only with ConvE and ConvD.
    :param regularizer: applied to the encoded embeddings of the entities and relations that a scoring call names
    :param regularizer_kwargs: its arguments
    :param num_features: if given, a linear map of this many features is added to each entity's input. Store them with
        :meth:`set_entity_features`.
    :param kwargs: ``loss``, ``loss_kwargs``, ``predict_with_sigmoid``, ``random_seed`` and ``skip_checks``
    """

    recipe_name: ClassVar[str | None] = "GraphModel"
    takes_features: ClassVar[bool] = True

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        representation: GraphRepresentation,
        interaction: HintOrType[Interaction] = None,
        interaction_kwargs: Mapping[str, Any] | None = None,
        reciprocal: bool | None = None,
        entity_bias: bool | None = None,
        regularizer: HintOrType[Regularizer] = None,
        regularizer_kwargs: Mapping[str, Any] | None = None,
        num_features: int | None = None,
        **kwargs: Any,
    ) -> None:
        check_positive(num_features=num_features)
        if num_features is not None:
            representation.encoding.entities = FeatureRepresentation(representation.encoding.entities, num_features)
        if representation.normalizer is not None or representation.regularizer is not None:
            raise ArgumentError(
                "This model scores the encoder's own output. Give it the regularizer, and no normalizer."
            )
        if representation.dropout is not None and representation.dropout.p:
            raise ArgumentError(
                "GraphModel scores the encoder's own output, so the representation's dropout would have no effect. "
                "Use the encoder's dropout arguments, or pykeen.models.ERModel."
            )
        decoder = make_decoder(interaction, interaction_kwargs, dimension=representation.shape[0])
        if entity_bias is None:
            entity_bias = isinstance(decoder, QueryInteraction) and decoder.entity_bias
        one_way = entity_bias or (isinstance(decoder, QueryInteraction) and not decoder.invertible)
        if one_way and reciprocal is False:
            raise ArgumentError("This decoder, or its entity bias, scores tails only, so it needs reciprocal=True.")
        relations: list[nn.Module] = [representation.relations()]
        if isinstance(decoder, QueryInteraction) and (dimension := decoder.relation_parameters):
            count = triples_factory.real_num_relations
            relations.append(RelationParameters(count, dimension=dimension, directed=representation.directed))
        super().__init__(
            triples_factory=triples_factory,
            interaction=decoder,
            entity_representations=representation,
            relation_representations=relations,
            **kwargs,
        )
        self.reciprocal = bool(one_way or reciprocal)
        self.entity_bias = _EntityBias(self.num_entities) if entity_bias else None
        self.regularizer = regularizer_resolver.make_safe(regularizer, regularizer_kwargs)
        self._copy_labels(triples_factory)

    def extra_repr(self) -> str:
        """Name the setting that no child module shows."""
        return f"reciprocal={self.reciprocal}"

    @property
    def encoding(self) -> GraphEncoding:
        """The encoder with its inputs and its graph."""
        return self.entity_representations[0].encoding

    @property
    def bias(self) -> Tensor | None:
        """The bias of each entity as an answer, or ``None``."""
        return None if self.entity_bias is None else self.entity_bias.weight

    def with_graph(self, triples_factory: CoreTriplesFactory) -> Self:
        """Return a model that shares these parameters, and passes messages along the triples of another factory.

        :raises ValueError: unless the factory has the model's entities and relations, with the same ids
        """
        check_id_space(self, triples_factory)
        triples = triples_factory.mapped_triples.to(self.encoding.triples.device, copy=True)
        shared = {id(parameter): parameter for parameter in self.parameters()}
        return copy.deepcopy(self, {**shared, id(self.encoding.triples): triples})

    def set_entity_features(self, features: Tensor, entities: Tensor | None = None) -> None:
        """Store a row of ``num_features`` values for each of ``entities``, by default all. They are saved too."""
        entities = torch.arange(self.num_entities) if entities is None else entities
        stored = getattr(self.encoding.entities, "features", None)
        if stored is None or features.shape != (len(entities), stored.shape[1]):
            raise ArgumentError(
                f"features has the shape {tuple(features.shape)}. It needs {len(entities)} rows, and a model that was "
                f"built with num_features={features.shape[-1]}."
            )
        stored[entities] = features.to(stored)

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments, with the dimension of any pretrained embeddings."""
        config = super().get_config()
        for value in self.arguments.values():
            if isinstance(value, PretrainedInitializer):
                config["embedding_dim"] = value.tensor.shape[-1]
        return config

    def get_graph_triples(self) -> Tensor:
        """Return the encoder's graph."""
        return self.encoding.triples.cpu()

    def get_query_decoder(self) -> QueryInteraction | None:
        """Return the decoder, if it is a :class:`~pykeen_gnn.interactions.QueryInteraction`."""
        return self.interaction if isinstance(self.interaction, QueryInteraction) else None

    def get_embeddings(self) -> dict[str, Tensor]:
        """Return the encoder's outputs and inputs."""
        entities, relations = self.encoding()
        inputs = {"entities-input": self.encoding.entities(), "relations-input": self.encoding.get_relation_inputs()}
        return {"entities": entities, "relations": relations, **inputs}

    def estimate_memory(self, triple_count: int, *, is_sampled: bool) -> MemoryEstimate:
        """Add the tables that each layer holds. With sampled neighbours, only evaluation holds one."""
        table_bytes = 4 * self.num_entities * self.entity_representations[0].shape[0]
        table_count = (1 if is_sampled else _TABLES_PER_LAYER) * len(getattr(self.encoding.encoder, "layers", ()))
        estimate = super().estimate_memory(triple_count, is_sampled=is_sampled)
        return estimate._replace(activations=table_bytes * table_count)

    def _look_up_embeddings(
        self, table: Tensor, rows: Tensor, directed: Tensor, relations: Tensor
    ) -> tuple[Tensor, Any]:
        """Look up entities and directed relations. The latter come with the decoder's own values, if it has any."""
        relations = relations.to(table.device)
        x, z = lookup(table, rows), embedding(relations, directed)
        if self.regularizer is not None:
            self.regularizer.update(x, z)
        own = [embedding(relations, extra.table()) for extra in list(self.relation_representations)[1:]]
        return x, (z, *own) if own else z

    def compute_query_vectors(self, queries: Tensor, candidates: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return what to match: a vector for each (entity, directed relation) row, and all or some entities."""
        encoded = self.encoding.get_encoded()
        entities, relations = queries.unbind(dim=1)
        if candidates is None:
            table = encoded.get_table()
            pool = get_full_table(table)
        else:
            table, (entities, rows) = encoded.get_partial_table(entities, candidates)
            pool = lookup(table, rows)
        x, z = self._look_up_embeddings(table, entities, self._get_query_relations(encoded), relations)
        return self.interaction.query(x, z), pool

    def compute_relation_query_vectors(self, sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return what to match to find relations: a vector for each pair of entities, and the 2R directed relations."""
        encoded = self.encoding.get_encoded()
        table, rows = encoded.get_partial_table(sources, targets)
        return self.interaction.relation_query(*lookup(table, torch.stack(list(rows)))), self._get_query_relations(
            encoded
        )

    def _get_query_relations(self, encoded: Encoded) -> Tensor:
        """Return the 2R embeddings with which to ask for tails. Unless an inverse has its own, the decoder makes it."""
        z = encoded.relations
        if self.reciprocal or self.use_inverse_triples:
            return z
        return torch.stack([z[::2], self.interaction.invert(z[::2])], dim=1).flatten(0, 1)

    def _score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor, mode: InductiveMode | None) -> Tensor:
        _check_transductive(mode)
        encoded = self.encoding.get_encoded()
        table, (head_rows, tail_rows) = encoded.get_partial_table(heads, tails)
        h, r = self._look_up_embeddings(table, head_rows, encoded.relations, relations)
        t = lookup(table, tail_rows)
        if self.regularizer is not None:
            self.regularizer.update(t)
        scores = score_triples(self.interaction, h, r, t)
        if self.bias is not None:
            scores = scores + embedding(tails, self.bias[:, None])[..., 0]
        return scores

    def _score_entities(
        self,
        query_entities: Tensor,
        relations: Tensor,
        heads: bool,
        candidates: Tensor | None,
        slice_size: int | None,
        mode: InductiveMode | None,
    ) -> Tensor:
        _check_transductive(mode)
        encoded = self.encoding.get_encoded()
        if candidates is None:
            table, rows = encoded.get_table(), None
        else:
            table, (query_entities, rows) = encoded.get_partial_table(query_entities, candidates)
        pool = Candidates.of(self.interaction, table, rows)
        x, z = self._look_up_embeddings(table, query_entities, encoded.relations, relations)
        scores = score_candidates(self.interaction, x, z, pool, heads=heads, slice_size=slice_size)
        if self.bias is not None:
            scores += self.bias if candidates is None else embedding(candidates, self.bias[:, None])[..., 0]
        return scores

    def post_forward_pass(self) -> None:
        """End the step."""
        for module in self.modules():
            if isinstance(module, GraphEncoding | BatchNorm):
                module.post_parameter_update()
        super().post_forward_pass()


class _EntityBias(nn.Module):
    """A module, since PyKEEN resets no parameter that a model holds directly."""

    def __init__(self, num_entities: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(num_entities))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)


def _check_transductive(mode: InductiveMode | None) -> None:
    if mode is not None:
        raise ArgumentError(f"This model has an embedding for each training entity, so it cannot run in mode {mode!r}.")
