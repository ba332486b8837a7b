"""Changing a module's mode for a while."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from torch import nn


def get_modes(module: nn.Module) -> dict[nn.Module, bool]:
    """Record which of a module's parts are in training mode."""
    return {part: part.training for part in module.modules()}


@contextmanager
def use_modes(modes: Mapping[nn.Module, bool]) -> Iterator[None]:
    """Put modules in recorded modes, and afterwards back."""
    before = {part: part.training for part in modes}
    try:
        for part, training in modes.items():
            part.training = training
        yield
    finally:
        for part, training in before.items():
            part.training = training


def evaluation_mode(module: nn.Module) -> AbstractContextManager[None]:
    """Put a module in evaluation mode, and afterwards back."""
    return use_modes(dict.fromkeys(module.modules(), False))
