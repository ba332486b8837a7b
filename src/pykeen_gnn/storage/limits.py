"""Bounds on the memory that building a saved model may allocate, derived from the size of its files."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from ..errors import SavedModelError
from .manifest import WEIGHTS

_SIZE_KEY = re.compile(r"num_\w+|(\w+_)?(dims?|channels|heads|height|width|size|ranks?|shape|id)")
#: A size up to this needs no axis of that length in the weights, since an unused default may remain in a recipe.
_MIN_SIZE_LIMIT = 4096
#: Constructors allocate temporaries and shared tensors, and a small model's need not be proportional to its files.
_BYTE_FACTOR, _BYTE_ALLOWANCE = 4, 64 << 20
_FACTORY_FUNCTIONS = {torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn}


def check_sizes(settings: Iterable[tuple[str, Any]], largest_axis: int) -> None:
    """Raise SavedModelError for a size among the (key, value) ``settings`` that exceeds every axis of the weights."""
    for key, value in settings:
        if _SIZE_KEY.fullmatch(key) and isinstance(value, int | float) and value > max(largest_axis, _MIN_SIZE_LIMIT):
            raise SavedModelError(f"{key}={value} does not match {WEIGHTS}, whose longest axis is {largest_axis}")


def _check_byte_count(byte_count: int, limit: int) -> None:
    if byte_count > limit:
        raise SavedModelError(
            f"its recipe describes a model of {byte_count / 1e6:,.0f} MB or more, far above {WEIGHTS}"
        )


class _TensorLimit(TorchFunctionMode):
    """Checks the size of each new tensor before it is allocated."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in _FACTORY_FUNCTIONS:
            shape = kwargs.get("size", args[0] if args and isinstance(args[0], list | tuple) else args)
            _check_byte_count(4 * math.prod(shape), self._limit)
        elif function is torch.eye:
            _check_byte_count(4 * args[0] * args[-1], self._limit)
        return function(*args, **kwargs)


@contextmanager
def limit_allocations(file_bytes: int) -> Iterator[None]:
    """Raise SavedModelError once the block allocates a tensor, or parameters in total, far above ``file_bytes``."""
    limit = _BYTE_FACTOR * file_bytes + _BYTE_ALLOWANCE
    thread_id = threading.get_ident()
    total = 0

    def count_parameter(module: nn.Module, name: str, parameter: nn.Parameter | None) -> None:
        nonlocal total
        if parameter is not None and threading.get_ident() == thread_id:
            total += parameter.nbytes
            _check_byte_count(total, limit)

    with nn.modules.module.register_module_parameter_registration_hook(count_parameter), _TensorLimit(limit):
        yield
