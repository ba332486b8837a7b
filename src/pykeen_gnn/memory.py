"""Refusing a job that the memory cannot hold."""

import psutil

from .cgroups import read_memory_limits
from .errors import TooLargeError


def get_free_memory() -> int:
    """Return the bytes that this process can still take."""
    process = psutil.Process()
    bounds = [psutil.virtual_memory().available]
    used = process.memory_info()
    bounds += [limit - (used.rss if usage is None else usage) for limit, usage in read_memory_limits()]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        bounds.append(limit - used.vms)
    return max(0, min(bounds))


def require_memory(needed: float, job: str, advice: str, free: int | None = None) -> None:
    """Reject a job that needs more bytes than are free, and say what helps."""
    free = get_free_memory() if free is None else free
    if needed > free:
        raise TooLargeError(f"{job} needs at least {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB are free. {advice}")
