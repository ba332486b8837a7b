"""Profile a training step on a GPU: ``python benchmarks/gpu_steps.py [MODEL:DATA[:paper] ...] [--kernels N]``.

It prints a step's time, its time on the device, its kernel launches and its host synchronisations.
"""

import argparse
import time
from contextlib import suppress
from typing import Any

import steps
import torch
from clock import SharedCallback
from torch.profiler import DeviceType, profile

import pykeen_gnn
from pykeen_gnn.datasets import make_dataset
from pykeen_gnn.recipes import apply_settings
from pykeen_gnn.recipes.runner import create_initial_model, run_recipe

CASES = (
    *("CompGCN:FB15k237:paper", "CompGCN:WN18RR", "CompGCN:FB15k237", "HRAN:FB15k237", "RGCN:FB15k237"),
    *("AdaProp:WN18RR:paper", "AdaProp:FB15k237", "NBFNet:WN18RR", "NBFNet:FB15k237:paper"),
)
#: The steps of each phase: warming up, timing, and profiling.
PHASE_STEPS = 10


class StepProfiler(SharedCallback):
    """Times some steps, profiles as many, and then raises :class:`InterruptedError`."""

    def __init__(self) -> None:
        super().__init__()
        self.profiler, self.phase_ends, self._step_count = profile(), [], 0

    def post_batch(self, **_: Any) -> None:
        """Begin the next phase if one has ended."""
        self._step_count += 1
        if self._step_count % PHASE_STEPS:
            return
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.phase_ends.append(time.perf_counter())
        if len(self.phase_ends) == 2:
            self.profiler.start()
        elif len(self.phase_ends) == 3:
            self.profiler.stop()
            raise InterruptedError


def profile_case(case: str, kernel_count: int) -> None:
    """Print a recipe's row, and its slowest kernels."""
    model, data, *paper = case.split(":")
    clock = StepProfiler()
    recipe = apply_settings(pykeen_gnn.recipe(model, data, paper=bool(paper)), {"stopper": None, "callbacks": clock})
    dataset = make_dataset(recipe)
    with suppress(InterruptedError):
        run_recipe(recipe, dataset, create_initial_model(recipe, dataset), progress=False)
    events = clock.profiler.key_averages()
    kernels = [x for x in events if x.device_type == DeviceType.CUDA and "#" not in x.key[:40]]
    totals = (
        1000 * (clock.phase_ends[1] - clock.phase_ends[0]),
        sum(x.device_time_total for x in kernels) / 1000,
        sum(x.count for x in kernels),
        sum(x.count for x in events if x.key == "cudaStreamSynchronize"),
    )
    print(f"{case:<24}", *(f"{total / PHASE_STEPS:>10.1f}" for total in totals), flush=True)
    for kernel in sorted(kernels, key=lambda x: -x.device_time_total)[:kernel_count]:
        milliseconds, launches = kernel.device_time_total / 1000 / PHASE_STEPS, kernel.count / PHASE_STEPS
        print(f"{'':<35} {milliseconds:>10.2f} {launches:>10.1f}  {kernel.key[:110]}")


def main() -> None:
    """Profile each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="MODEL:DATA[:paper]", default=CASES)
    parser.add_argument("--kernels", type=int, default=0, metavar="N", help="also list the N slowest kernels")
    arguments = parser.parse_args()
    steps.disable_logging()
    print(f"{'':<24}", *(f"{title:>10}" for title in ("step ms", "device ms", "launches", "waits")))
    for case in arguments.cases:
        profile_case(case, arguments.kernels)


if __name__ == "__main__":
    main()
