"""What a training step asks of the host: ``python benchmarks/dispatch.py [CASE ...] [--sources]``.

It counts the ops that torch dispatches and the host reads, each of which would wait for a GPU. The portable back end
runs on the CPU, so no device is needed. A second count takes each function that has a Triton kernel as one op.
``--sources`` lists the lines that read.
"""

import argparse
import itertools
import os
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from unittest.mock import patch

import steps
import torch
from clock import SharedCallback
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import pykeen_gnn
from pykeen_gnn.datasets import make_dataset
from pykeen_gnn.ops import all_kernels, portable, portable_only
from pykeen_gnn.ops.kernels import KERNELS
from pykeen_gnn.recipes import apply_settings
from pykeen_gnn.recipes.runner import create_initial_model, run_recipe

#: A model and changes to its general recipe.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "one_to_all": ("CompGCN", {}),
    "one_to_all-rgcn": ("RGCN", {}),
    "one_to_all-hran": ("HRAN", {}),
    "one_to_all-hidden": ("CompGCN", {"batch_by": "query", "hide_edges": True}),
    "sampled": ("CompGCN", {"training_loop": "sampled"}),
    "sampled-fan_out": ("CompGCN", {"training_loop": "sampled", "fan_out": 8, "sparse_updates": True}),
    "graph_batch": ("RGCN", {"training_loop": "graph_batch", "batch_size": 1000}),
    "adaprop": ("AdaProp", {}),
    "nbfnet": ("NBFNet", {}),
}
_CODEX = os.path.join(os.environ.get("PYKEEN_GNN_DATA", ""), "codex-s")
WARM_UP_STEPS, COUNTED_STEPS = 2, 4
#: Ops whose result, or whose result's shape, depends on the data in a tensor.
_READING_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
#: These read only tensors that are on the host, whatever the model's device.
_HOST_FUNCTIONS = {("relational_product.py", "segment_product"), ("one_to_all.py", "backward")}
_INDEXING_OPS = ("aten::index", "aten::index_put", "aten::index_put_", "aten::_index_put_impl_")


def _reads_data(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    if op._schema.name in _INDEXING_OPS:
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    return not _READING_TAGS.isdisjoint(op.tags) and kwargs.get("output_size") is None


class StepCounter(SharedCallback):
    """Counts from the end of the warm-up steps, and raises :class:`InterruptedError` after the counted ones."""

    def __init__(self) -> None:
        super().__init__()
        self.op_count, self.step_count = 0, 0
        #: How many of ``op_count`` the Triton kernels would save.
        self.fused_op_count = 0
        self.reads: Counter[str] = Counter()
        #: The ops and their results' shapes, for each counted step.
        self.traces: list[list[Any]] = [[]]

    def record_read(self) -> None:
        """Count a host read under the innermost line of the package or of PyKEEN."""
        if self.step_count >= WARM_UP_STEPS:
            frames = [x for x in traceback.extract_stack() if "/pykeen" in x.filename and x.filename != __file__]
            if (os.path.basename(frames[-1].filename), frames[-1].name) not in _HOST_FUNCTIONS:
                self.reads[f"{frames[-1].filename.rpartition('/pykeen_gnn/')[2]}:{frames[-1].lineno}"] += 1

    def record_op(self, op: Any, result: Any) -> None:
        """Count an op, unless it only creates a view."""
        if self.step_count >= WARM_UP_STEPS and not op.is_view:
            self.op_count += 1
            self.traces[-1].append((op, getattr(result, "shape", None)))

    def count_as_kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a portable function, so that all its ops but one count as fused."""

        def wrapper(*arguments: Any) -> Any:
            op_count, fused_op_count = self.op_count, self.fused_op_count
            result = function(*arguments)
            self.fused_op_count = fused_op_count + max(0, self.op_count - op_count - 1)
            return result

        return wrapper

    def post_batch(self, **_: Any) -> None:
        """End a step."""
        self.step_count += 1
        if self.step_count == WARM_UP_STEPS + COUNTED_STEPS:
            raise InterruptedError
        if self.step_count > WARM_UP_STEPS:
            self.traces.append([])


class _OpMode(TorchDispatchMode):
    def __init__(self, counter: StepCounter) -> None:
        super().__init__()
        self._counter = counter

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op.namespace == "pykeen_gnn":  # count the ops that it consists of
            with self, _ConversionMode(self._counter):
                return op.redispatch(torch.DispatchKeySet(torch.DispatchKey.CPU), *args, **kwargs)
        if _reads_data(op, args, kwargs):
            self._counter.record_read()
        result = op(*args, **kwargs)
        self._counter.record_op(op, result)
        return result


class _ConversionMode(TorchFunctionMode):
    """Counts the conversions that dispatch no op on the CPU, and makes code take its branch for other devices."""

    def __init__(self, counter: StepCounter) -> None:
        super().__init__()
        self._counter = counter

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function == torch.Tensor.is_cpu.__get__:
            return False
        if function in (torch.Tensor.tolist, torch.Tensor.numpy):
            self._counter.record_read()
        return function(*args, **(kwargs or {}))


def count_step(model: str, settings: dict[str, Any], data: str) -> StepCounter:
    """Run the first steps of a general recipe."""
    counter = StepCounter()
    recipe = apply_settings(pykeen_gnn.recipe(model, data), {**settings, "stopper": None, "callbacks": counter})
    dataset = make_dataset(recipe)
    initial = create_initial_model(recipe, dataset)
    with ExitStack() as stack:
        stack.enter_context(all_kernels())
        for name in itertools.chain(*KERNELS.values()):
            stack.enter_context(patch.object(portable, name, counter.count_as_kernel(getattr(portable, name))))
        for context in (portable_only(), _ConversionMode(counter), _OpMode(counter), suppress(InterruptedError)):
            stack.enter_context(context)
        run_recipe(recipe, dataset, initial, progress=False)
    return counter


def main() -> None:
    """Print the mean counts of a step."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=f"any of {', '.join(CASES)}")
    parser.add_argument("--data", default=_CODEX, help="a PyKEEN name or a directory of splits; by default CoDEx-S")
    parser.add_argument("--sources", action="store_true", help="list the lines that read")
    arguments = parser.parse_args()
    steps.disable_logging()
    print(f"{'case':<20}{'ops':>7}{'with kernels':>14}{'host reads':>12}  fixed shapes")
    for name in arguments.cases:
        counter = count_step(*CASES[name], arguments.data)
        is_fixed = all(trace == counter.traces[0] for trace in counter.traces)
        op_count, read_count = counter.op_count / COUNTED_STEPS, counter.reads.total() / COUNTED_STEPS
        kernel_op_count = op_count - counter.fused_op_count / COUNTED_STEPS
        counts = f"{op_count:>7.0f}{kernel_op_count:>14.0f}{read_count:>12.0f}"
        print(f"{name:<20}{counts}  {'yes' if is_fixed else 'no'}", flush=True)
        for source, count in counter.reads.most_common() if arguments.sources else ():
            print(f"{count / COUNTED_STEPS:>53.1f}  {source}")


if __name__ == "__main__":
    main()
