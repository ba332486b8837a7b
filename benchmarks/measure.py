"""Timing in processes of their own, and the hardware's best rates."""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple


class Result(NamedTuple):
    """What a measured function returned, and its process's peak memory."""

    value: Any
    gigabytes: float


def _measure_peak_memory(function: Callable[..., Any], *arguments: Any) -> Result:
    value = function(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Result(value, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def run_in_process(function: Callable[..., Any], *arguments: Any) -> Result:
    """Run a function in a new process, with the default allocator."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_peak_memory, function, *arguments).result()


def time_calls(function: Callable[[], Any], *, seconds: float, warm_up: int = 1) -> list[float]:
    """Time calls for about this long, and at least three."""
    for _ in range(warm_up):
        function()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return times


def measure_median_time(function: Callable[[], Any], *, seconds: float = 6.0) -> float:
    """Return the median time of a call."""
    return statistics.median(time_calls(function, seconds=seconds))


class Hardware(NamedTuple):
    """The rates from which a floor follows."""

    name: str
    threads: int
    #: Each library's float32 product rate, in FLOP/s.
    rates: dict[str, float]
    #: Bytes read plus bytes written per second, in a large copy.
    bandwidth: float

    def compute_floor(self, *, flops: float, traffic: float) -> float:
        """Return the seconds that the products take at the best rate and the passes at the bandwidth."""
        return flops / max(self.rates.values()) + traffic / self.bandwidth

    def __str__(self) -> str:
        rates = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in self.rates.items())
        return f"{self.name}, {self.threads} threads; float32 GFLOP/s: {rates}; memory {self.bandwidth / 1e9:.0f} GB/s"


def measure_hardware() -> Hardware:
    """Measure the best rates. Run it through :func:`run_in_process`."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they would hold NumPy below its best
        os.environ.pop(name, None)
    import numpy as np
    import torch

    size = 2048
    a, b, out = torch.randn(3, size, size)
    products = {"torch.mm": lambda: torch.mm(a, b, out=out)}
    if torch.backends.mkldnn.is_available():
        products["oneDNN"] = lambda: torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")
    source, target = torch.from_numpy(np.ones((2, 1 << 26), dtype=np.float32))  # NumPy asks for huge pages
    bandwidth = 2 * source.nbytes / min(time_calls(lambda: target.copy_(source), seconds=4))
    products["NumPy"] = lambda: np.matmul(a.numpy(), b.numpy(), out=out.numpy())  # last: its threads keep spinning
    rates = {name: 2 * size**3 / min(time_calls(product, seconds=1)) for name, product in products.items()}
    return Hardware(torch.cpu.get_capabilities().get("cpu_name", "CPU"), torch.get_num_threads(), rates, bandwidth)
