"""What the code outside this package asks of a model, with defaults that suit any PyKEEN model."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import torch
from pykeen import models
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import InductiveMode
from torch import Tensor

from ..errors import ArgumentError
from ..interactions import QueryInteraction

#: PyKEEN's own default on a CPU, and a bound for large graphs. Its models build a (batch, entities, dimension) tensor.
_BROADCAST_BATCH_SIZE, _BROADCAST_SCORES = 32, 1 << 21
#: These models of PyKEEN's gain from slices that stay in the cache: on WN18RR, DistMult 12x and HolE 7x. Those that use
#: matrix products, or would repeat much work for each slice, lose.
_SLICED_MODELS = (models.DistMult, models.HolE, models.TransE, models.RotatE, models.CompGCN, models.RGCN)
_SLICE_SIZE = 512


class MemoryEstimate(NamedTuple):
    """Lower bounds, in bytes, on what a training step holds besides the parameters."""

    #: What grows with the embedding dimension.
    activations: float = 0
    #: What grows with the number of triples alone.
    graph: float = 0
    #: Whether all of a batch's scores exist at once.
    has_dense_scores: bool = True


class ModelInterface:
    """The methods through which training, evaluation, storage and the workflows use a model.

    All of our models inherit it. :func:`get_interface` provides it for any other.
    """

    #: Whether the model has no parameters per entity, and so takes any graph.
    is_inductive: ClassVar[bool] = False
    #: Whether it has no parameters per relation either.
    takes_new_relations: ClassVar[bool] = False
    #: Whether it takes ``num_features`` and :meth:`set_entity_features`.
    takes_features: ClassVar[bool] = False
    #: Whether it has a method ``explain``, which ranks paths by its own computation.
    has_own_paths: ClassVar[bool] = False
    #: Whether a query costs a pass over the entities within its reach, with no bound on their number.
    scans_graph: ClassVar[bool] = False
    #: Whether a batch of queries is faster if they share their relation.
    prefers_sorted_queries: ClassVar[bool] = False
    #: Constructor arguments that apply when saved weights will replace the initial ones.
    restoring_arguments: ClassVar[Mapping[str, Any]] = {}
    #: Whether :meth:`get_config` has all of the constructor's arguments.
    records_arguments: ClassVar[bool] = False
    #: The model whose general recipe suits this class, if any.
    recipe_name: ClassVar[str | None] = None
    #: Whether the baseline recipe may use inverse triples, and sparse updates of the entity embeddings.
    supports_inverse_triples: ClassVar[bool] = True
    supports_sparse_updates: ClassVar[bool] = True
    #: The ``mode`` in which the model scores on its training graph.
    training_mode: ClassVar[InductiveMode | None] = None

    @property
    def _model(self) -> Any:
        return self

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments. PyKEEN's models record none, so only the dimension is inferred."""
        tables = list(getattr(self._model, "entity_representations", ()))
        has_dimension = tables and "embedding_dim" in inspect.signature(type(self._model)).parameters
        return {"embedding_dim": tables[0].shape[-1]} if has_dimension else {}

    def is_usable_untrained(self) -> bool:
        """Return whether the model's initial state is meant to be evaluated, as pretrained weights are."""
        return False

    def get_members(self) -> Sequence[Model]:
        """Return the trained models whose scores this one combines."""
        return ()

    def get_transferred_relations(self) -> frozenset[str]:
        """Return the labels of relations that were learned on the constructor's graph, and carry over to any other."""
        return frozenset()

    def get_graph_triples(self) -> Tensor:
        """Return the triples along which the model passes messages, on the CPU."""
        return torch.empty(0, 3, dtype=torch.long)

    def get_filter_triples(self, mode: InductiveMode | None, triples: list[Tensor] | None) -> list[Tensor] | None:
        """Return the triples that filter the ranks in ``mode``, given those that the evaluator's caller passed."""
        return triples

    def get_batch_size(self, candidate_count: int | None = None) -> int:
        """Return how many queries can be scored at once in bounded memory, by default against all entities."""
        return max(1, min(_BROADCAST_BATCH_SIZE, _BROADCAST_SCORES // self._model.num_entities))

    def get_slice_size(self) -> int | None:
        """Return how many entities to score at once, or ``None`` for all."""
        return _SLICE_SIZE if isinstance(self._model, _SLICED_MODELS) and self._model.device.type == "cpu" else None

    def predict_entities(self, triples: Tensor, side: str, candidates: Tensor | None) -> Tensor:
        """Return the predictions for the ``head`` or the ``tail`` of (B, 3) triples, for all or (k,) candidates."""
        model = self._model
        ids = None if candidates is None else candidates.to(model.device)
        return model.predict(triples.to(model.device), side, ids=ids, slice_size=self.get_slice_size())

    def set_entity_features(self, features: Tensor, entities: Tensor | None = None) -> None:
        """Store a row of ``num_features`` values for each of ``entities``, by default all."""
        raise ArgumentError(f"{type(self._model).__name__} takes no `features`.")

    def get_unreached_score(self) -> float | None:
        """Return the constant that is predicted for an entity that a query does not reach, if there is one."""
        return None

    def get_query_decoder(self) -> QueryInteraction | None:
        """Return the decoder, if a loop can fuse scoring and loss through ``compute_query_vectors``."""
        return None

    def estimate_memory(self, triple_count: int, *, is_sampled: bool) -> MemoryEstimate:
        """Estimate a training step's memory, with or without sampled neighbours."""
        return MemoryEstimate()

    def get_embeddings(self) -> dict[str, Tensor]:
        """Return tables whose names begin with ``entities`` or ``relations``, with a row for each id."""
        tables = {}
        for name, attribute in (("entities", "entity_representations"), ("relations", "relation_representations")):
            parts = [representation(indices=None) for representation in getattr(self._model, attribute, ())]
            parts = [torch.view_as_real(x) if x.is_complex() else x for x in parts]
            if parts:
                tables[name] = torch.cat([x.reshape(len(x), -1) for x in parts], dim=1)
        if "entities" not in tables:
            name = type(self._model).__name__
            raise ArgumentError(f"{name} has no embedding for each entity. CompGCN, RGCN and HRAN have.")
        return tables

    def mark_both_sides_trained(self) -> None:
        """Declare that the loop trains head and tail queries, even if the current batch has only one kind."""

    def with_graph(self, triples_factory: CoreTriplesFactory) -> Self:
        """Return a model that shares these parameters, and passes messages along another factory's triples."""
        raise ArgumentError(f"{type(self._model).__name__} cannot take another graph.")


class _Adapter(ModelInterface):
    def __init__(self, model: Model) -> None:
        self._wrapped = model

    @property
    def _model(self) -> Any:
        return self._wrapped


def get_interface(model: Model) -> ModelInterface:
    """Return the model itself if it is one of ours, and otherwise an adapter with the defaults."""
    return model if isinstance(model, ModelInterface) else _Adapter(model)


def get_class_interface(model_class: type[Model]) -> type[ModelInterface]:
    """Return the class whose class attributes describe ``model_class``."""
    return model_class if issubclass(model_class, ModelInterface) else ModelInterface


def require_inductive(model_class: type[Model]) -> None:
    """Raise ArgumentError unless the model can answer on a graph with other entities."""
    if not get_class_interface(model_class).is_inductive:
        raise ArgumentError(
            f"{model_class.__name__} has an embedding for each training entity, so it cannot answer on a new graph. "
            "An inductive model can, such as AdaProp, NBFNet or ULTRA."
        )
