"""Adjusting the optimiser that PyKEEN has made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from ..ops.fused_adam import find_fusable_groups


def prefer_fused(optimizer: torch.optim.Optimizer) -> None:
    """Use Adam's one-pass version unless the caller chose another."""
    if isinstance(optimizer, torch.optim.Adam) and not optimizer.state:
        for index in find_fusable_groups(optimizer, ("cpu", "cuda")):
            optimizer.param_groups[index]["fused"] = True


@contextmanager
def scale_update(parameters: Sequence[Tensor], lr_scale: float) -> Iterator[None]:
    """Scale the optimizer's update of ``parameters`` by ``lr_scale``. This works with an existing scheduler."""
    before = [x.detach().clone() for x in parameters]
    yield
    for now, old in zip(parameters, before, strict=True):
        now.detach().lerp_(old, 1 - lr_scale)
