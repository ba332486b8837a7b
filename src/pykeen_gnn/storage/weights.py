"""Moving a model's weights to and from a mapping of tensors."""

from collections.abc import Mapping
from typing import Any

import torch
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from torch import Tensor, nn

from ..errors import SavedModelError
from ..recipes.building import apply_restoring_arguments, build_model
from .limits import limit_allocations


def get_weights(model: nn.Module) -> dict[str, Tensor]:
    """Return the model's state, with a tensor that several modules share under its first name only."""
    first_names = {name for name, _ in (*model.named_parameters(), *model.named_buffers())}
    return {name: x for name, x in model.state_dict().items() if name in first_names}


def restore_model(recipe: Mapping[str, Any], training: CoreTriplesFactory, weights: Mapping[str, Tensor]) -> Model:
    """Build a recipe's model in bounded memory, and copy in ``weights``. torch's generator is left unchanged."""
    byte_count = sum(x.nbytes for x in weights.values()) + training.mapped_triples.nbytes
    with torch.random.fork_rng(devices=[]), limit_allocations(byte_count):
        model = build_model(apply_restoring_arguments(recipe), training)
    targets = get_weights(model)
    if {name: x.shape for name, x in weights.items()} != {name: x.shape for name, x in targets.items()}:
        raise SavedModelError("the names or shapes of its weights do not match its recipe")
    for name, target in targets.items():
        target.copy_(weights[name])
    return model
