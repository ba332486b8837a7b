"""From a model's ``interaction`` argument to a decoder."""

import inspect
from collections.abc import Mapping
from typing import Any

from class_resolver import HintOrType
from pykeen.nn import modules
from torch import nn

from ..errors import ArgumentError
from ..nn import BatchNorm
from ..validation import check_keys
from .base import QueryInteraction
from .complex import FastComplExInteraction
from .conve import InterleavedConvEInteraction
from .distmult import FastDistMultInteraction
from .transe import FastTransEInteraction

#: What replaces PyKEEN's interactions in our models.
_OURS: dict[type[modules.Interaction], type[modules.Interaction]] = {
    modules.DistMultInteraction: FastDistMultInteraction,
    modules.ComplExInteraction: FastComplExInteraction,
    modules.TransEInteraction: FastTransEInteraction,
    modules.ConvEInteraction: InterleavedConvEInteraction,
}


def make_decoder(
    interaction: HintOrType[modules.Interaction], kwargs: Mapping[str, Any] | None, *, dimension: int
) -> modules.Interaction:
    """Build a decoder for vectors of the given dimension. The default is DistMult.

    DistMult, ComplEx, TransE and ConvE become our versions with a one-to-all path.
    """
    kwargs = dict(kwargs or {})
    if type(interaction) is modules.TransEInteraction:
        interaction, kwargs = "transe", {"p": interaction.p, "power_norm": interaction.power_norm}
    elif type(interaction) in (modules.DistMultInteraction, modules.ComplExInteraction):
        interaction = type(interaction)
    cls = modules.interaction_resolver.lookup(interaction, default=FastDistMultInteraction)
    if isinstance(interaction, modules.Interaction):
        decoder = interaction
    else:
        cls = _OURS.get(cls, cls)
        _check_shapes(cls)
        parameters = inspect.signature(cls).parameters
        if "embedding_dim" in parameters:
            kwargs.setdefault("embedding_dim", dimension)
        if cls.__init__ is nn.Module.__init__:
            check_keys(cls.__name__, kwargs, ())
        elif not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            check_keys(cls.__name__, kwargs, parameters)
        decoder = cls(**kwargs)
    _check_shapes(decoder)
    if decoder.is_complex and dimension % 2:
        raise ArgumentError(
            f"{cls.__name__} reads pairs of coordinates as complex numbers, so dimension {dimension} is not valid."
        )
    _share_batch_statistics(decoder)
    return decoder


def matches_relations(interaction: HintOrType[modules.Interaction]) -> bool:
    """Return whether the decoder of this name or class has a :meth:`~.QueryInteraction.relation_query`."""
    cls = modules.interaction_resolver.lookup(interaction, default=FastDistMultInteraction)
    own = getattr(_OURS.get(cls, cls), "relation_query", QueryInteraction.relation_query)
    return own is not QueryInteraction.relation_query


def _takes_single_vectors(interaction: modules.Interaction | type[modules.Interaction]) -> bool:
    if issubclass(modules.interaction_resolver.lookup(interaction), QueryInteraction):
        return True
    shapes = (interaction.entity_shape, interaction.relation_shape)
    return all(isinstance(shape, tuple | list) and [len(axes) for axes in shape] == [1] for shape in shapes)


def _check_shapes(interaction: modules.Interaction | type[modules.Interaction]) -> None:
    if not _takes_single_vectors(interaction):
        known = modules.interaction_resolver.lookup_dict
        valid = sorted(name for name, cls in known.items() if _takes_single_vectors(_OURS.get(cls, cls)))
        raise ArgumentError(
            f"{modules.interaction_resolver.lookup(interaction).__name__} does not take one vector per entity and one "
            f"per relation, which is what an encoder gives. Valid choices: {', '.join(valid)}."
        )


def _share_batch_statistics(decoder: nn.Module) -> None:
    """Replace torch's batch norms, which would tell a call with positives from one with negatives."""
    for parent in list(decoder.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.BatchNorm1d and child.affine and child.track_running_stats:
                setattr(parent, name, BatchNorm(child.num_features, eps=child.eps))
