"""What the kernels' tests share. They call the other back ends' tests, with fewer cases under the slow interpreter."""

import itertools

import torch

from pykeen_gnn.ops import portable_only
from tests.ops.suite import GRAPHS
from tests.support import compute_gradients

GPU = torch.cuda.is_available()
SMALL = [name for name, triples in GRAPHS.items() if len(triples) < 9]
LARGE = [name for name in GRAPHS if name not in SMALL]


def list_graphs(large):
    """All graphs on a GPU. Otherwise the small ones, and those named."""
    return list(GRAPHS) if GPU else [*SMALL, *large]


def list_cases(*axes):
    """All combinations on a GPU. Otherwise each value of each axis, at least once."""
    if GPU:
        return list(itertools.product(*axes))
    return [tuple(axis[i % len(axis)] for axis in axes) for i in range(max(map(len, axes)))]


def check_bfloat16(op, *inputs, roundings=2):
    """Compare the output and all gradients with those of the portable op in float64, from the same rounded inputs."""

    def run_op(dtype):
        leaves = [x.bfloat16().to(dtype).requires_grad_() for x in inputs]
        output = op(*leaves)
        return output, *compute_gradients(output, leaves)

    with portable_only():
        expected = run_op(torch.float64)
    for actual, reference in zip(run_op(torch.bfloat16), expected, strict=True):
        assert actual.dtype == torch.bfloat16 or not actual.ndim
        assert (
            actual - reference
        ).norm() <= roundings * 2**-7 * reference.norm()  # the interpreter rounds towards zero
