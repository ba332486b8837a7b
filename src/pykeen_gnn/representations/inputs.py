"""The tables that an encoder starts from."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from class_resolver import Hint, HintOrType
from pykeen.nn import Embedding, LowRankRepresentation, Representation, representation_resolver
from pykeen.nn.init import PretrainedInitializer
from pykeen.triples import KGInfo
from pykeen.typing import Initializer
from torch import Tensor
from torch.nn.init import xavier_normal_

from ..errors import ArgumentError


class InputSettings(NamedTuple):
    """What a user has said about an input table."""

    #: Any PyKEEN representation of vectors, and its arguments.
    representation: HintOrType[Representation] = None
    kwargs: Mapping[str, Any] | None = None
    #: For an embedding, or for the bases.
    initializer: Hint[Initializer] = None
    initializer_kwargs: Mapping[str, Any] | None = None
    #: If given, each row is a learned mix of this many shared embeddings.
    num_bases: int | None = None


def make_inputs(
    graph: KGInfo, dimension: int, entity: InputSettings, relation: InputSettings, *, directed: bool = True
) -> tuple[Representation, Representation]:
    """Build tables of one dimension for the entities and for the 2R directed relations, or else the R relations."""
    entities = make_input("entity", entity, rows=graph.num_entities, dimension=dimension)
    rows = graph.real_num_relations * (2 if directed else 1)
    relations = make_input("relation", relation, rows=rows, dimension=entities.shape[0])
    if relations.shape != entities.shape:
        raise ArgumentError(
            f"Entity and relation inputs need one dimension, not {entities.shape} and {relations.shape}."
        )
    return entities, relations


def make_input(name: str, settings: InputSettings, *, rows: int, dimension: int) -> Representation:
    """Build an input table: by default a Xavier-normal embedding.

    :param name: ``entity`` or ``relation``, for errors
    :param settings: what to build
    :param rows: the number of embeddings
    :param dimension: their dimension, unless the representation, its arguments or pretrained embeddings set another
    """
    representation, user_kwargs, initializer, initializer_kwargs, num_bases = settings
    kwargs = dict(user_kwargs or {})
    is_embedding = not isinstance(representation, Representation) and issubclass(
        representation_resolver.lookup(representation), Embedding
    )
    if not is_embedding and (initializer is not None or num_bases is not None):
        argument = "num_bases" if initializer is None else f"{name}_initializer"
        raise ArgumentError(f"{argument} cannot be combined with {name}_representations.")
    if is_embedding:
        initializer = kwargs.setdefault("initializer", initializer or xavier_normal_)
        kwargs.setdefault("initializer_kwargs", initializer_kwargs)
        if isinstance(initializer, PretrainedInitializer):
            dimension = initializer.tensor.shape[-1]
        if "embedding_dim" not in kwargs:
            kwargs.setdefault("shape", dimension)
    if num_bases is None:
        table = representation_resolver.make(representation, {"max_id": rows, **kwargs})
    else:
        table = LowRankRepresentation(
            max_id=rows,
            num_bases=num_bases,
            shape=None,
            base=Embedding(max_id=num_bases, **kwargs),
            weight_kwargs={"initializer": xavier_normal_},
        )
    if table.max_id != rows or len(table.shape) != 1:
        raise ArgumentError(f"Expected {rows} {name} embeddings, but got {table.max_id} of shape {table.shape}.")
    for module in table.modules():
        if isinstance(module, Embedding):
            if isinstance(module.initializer, PretrainedInitializer):
                module.initializer = partial(_copy_of, module.initializer)
            module.reset_parameters()  # PyKEEN applies an initialiser only here
    return table


def _copy_of(initializer: PretrainedInitializer, like: Tensor) -> Tensor:
    """Copy pretrained embeddings. PyKEEN would use the caller's tensor, which resets and training overwrite."""
    return initializer(like).detach().clone(memory_format=torch.contiguous_format)
