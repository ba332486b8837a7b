"""Working as one of several processes. Without a ``torch.distributed`` group, each function does nothing."""

import os
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, distributed

from .errors import ArgumentError

#: The gloo group that was created for a default group without a CPU back end.
_cpu_groups: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def join_process_group(device_name: str | None = None) -> None:
    """Initialize the process group from ``torchrun``'s environment variables, and select this rank's GPU.

    :param device_name: ``cpu`` uses no GPU, ``cuda:N`` selects GPU N, and ``cuda`` selects GPU ``LOCAL_RANK``.
        The default is ``cuda`` if it is available.
    :raises ValueError: if the GPU does not exist
    """
    if int(os.environ.get("WORLD_SIZE", 1)) <= 1 or distributed.is_initialized():
        return
    device_type, _, index = str(device_name or "cuda").lower().partition(":")
    use_cuda = device_type == "cuda" and torch.cuda.is_available()
    if use_cuda:
        origin = f"device={device_name!r}" if index else f"LOCAL_RANK={os.environ.get('LOCAL_RANK', '0')}"
        index = index or os.environ.get("LOCAL_RANK", "0")
        if not index.isdecimal() or int(index) >= torch.cuda.device_count():
            raise ArgumentError(
                f"{origin} is not the index of a GPU: the GPU count is {torch.cuda.device_count()}. "
                "Start at most one process per GPU, or use the device cpu."
            )
        torch.cuda.set_device(int(index))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if use_cuda else "gloo")


def _has_backend(device_type: str) -> bool:
    """Return whether the default group has a back end for tensors of ``device_type``."""
    return any(pair.partition(":")[0] == device_type for pair in distributed.get_backend_config().split(","))


def _get_cpu_group() -> Any:
    """Return a group of all ranks for CPU tensors and objects. Every rank must make the first call.

    With a GPU, ``init_process_group()`` creates only NCCL, which takes no CPU tensors.
    """
    default_group = distributed.group.WORLD
    if _has_backend("cpu"):
        return default_group
    if default_group not in _cpu_groups:
        _cpu_groups[default_group] = distributed.new_group(backend="gloo")
    return _cpu_groups[default_group]


def _prepare_collective(tensor: Tensor) -> tuple[Tensor, Any]:
    """Return ``tensor`` contiguous and on a device that has a back end (MPS has none), and the group to use."""
    tensor = tensor.detach().contiguous()
    if not tensor.is_cpu and _has_backend(tensor.device.type):
        return tensor, distributed.group.WORLD
    return tensor.cpu(), _get_cpu_group()


def _all_reduce(tensor: Tensor) -> Tensor:
    """Return the sum of ``tensor`` over all ranks. ``tensor`` may be overwritten."""
    total, group = _prepare_collective(tensor)
    distributed.all_reduce(total, group=group)
    return total.to(tensor.device)


def get_world_size() -> int:
    """Return the number of processes."""
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def get_rank() -> int:
    """Return this process's number. Rank 0 writes and prints."""
    return distributed.get_rank() if get_world_size() > 1 else 0


def get_shard(size: int) -> range:
    """Return this rank's share of some rows."""
    return range(size * get_rank() // get_world_size(), size * (get_rank() + 1) // get_world_size())


def broadcast_object[T](value: T) -> T:
    """Return rank 0's value."""
    values = [value]
    if get_world_size() > 1:
        distributed.broadcast_object_list(values, 0, group=_get_cpu_group())
    return values[0]


def all_gather_objects[T](value: T) -> list[T]:
    """Return every rank's value."""
    values = [value] * get_world_size()
    if get_world_size() > 1:
        distributed.all_gather_object(values, value, group=_get_cpu_group())
    return values


def broadcast_tensors(*tensors: Tensor) -> None:
    """Overwrite tensors with rank 0's."""
    if get_world_size() > 1:
        for tensor in tensors:
            shared, group = _prepare_collective(tensor)
            distributed.broadcast(shared, 0, group=group)
            tensor.detach().copy_(shared)


def broadcast_generator_state() -> None:
    """Give all ranks the state of rank 0's generator, so that they draw the same batch."""
    if get_world_size() > 1:
        broadcast_tensors(state := torch.get_rng_state())
        torch.set_rng_state(state)


def sum_gradients(parameters: Sequence[Any]) -> None:
    """Give every rank the sum of all ranks' gradients."""
    if get_world_size() == 1:
        return
    grads = [parameter.grad for parameter in parameters]
    is_dense, is_sparse = ([x is not None and x.is_sparse == sparse for x in grads] for sparse in (False, True))
    found = torch.tensor([*is_dense, *is_sparse], dtype=torch.float32, device="cpu")
    totals = _all_reduce(found).tolist()  # a rank's rows need not touch every parameter
    dense = [x for x, total in zip(parameters, totals, strict=False) if total]
    if dense:
        flat = torch.cat([(torch.zeros_like(x) if x.grad is None else x.grad).flatten() for x in dense])
        flat = _all_reduce(flat)
        for parameter, part in zip(dense, flat.split([x.numel() for x in dense]), strict=True):
            parameter.grad = part.view_as(parameter).to(parameter.dtype)
    for parameter, total in zip(parameters, totals[len(parameters) :], strict=True):
        if total:
            parameter.grad = _sum_rows(parameter)


def _sum_rows(table: Any) -> Tensor:
    """Exchange only the rows that have a gradient."""
    rows = table.new_empty(0, dtype=torch.long)
    values = table.detach()[:0]
    if table.grad is not None:
        grad = table.grad.coalesce()
        rows, values = grad.indices()[0], grad.values()
    sizes, gathered = all_gather_objects(len(rows)), []
    for own in (rows, values):
        padded, group = _prepare_collective(torch.cat([own, own.new_zeros(max(sizes) - len(own), *own.shape[1:])]))
        distributed.all_gather(parts := [torch.empty_like(padded) for _ in sizes], padded, group=group)
        gathered.append(torch.cat([part[:size] for part, size in zip(parts, sizes, strict=True)]).to(own.device))
    return torch.sparse_coo_tensor(gathered[0][None], gathered[1], table.shape, check_invariants=False)
