"""The checks that every op gets."""

import torch
from torch.testing import assert_close

from pykeen_gnn.ops import portable_only
from pykeen_gnn.ops.cpu.relational_product import TASK_EDGES
from tests.support import compute_gradients, create_random_triples, make_strided

NODES, RELATIONS = 9, 4
GRAPHS = {
    "no edges": torch.empty(0, 3, dtype=torch.long),
    "isolated nodes and unused relations": torch.tensor([[1, 2, 3], [3, 2, 5]]),
    "duplicates and self-loops": torch.tensor([[0, 0, 1], [0, 0, 1], [2, 1, 2], [2, 1, 2], [8, 3, 8], [1, 0, 0]]),
    "one hub": create_random_triples(3 * TASK_EDGES + 7, NODES, RELATIONS) * torch.tensor([1, 1, 0])
    + torch.tensor([0, 0, 4]),
    "whole tasks": create_random_triples(2 * TASK_EDGES, NODES - 2, RELATIONS),
    "groups that end with their task": torch.tensor([[0, 0, 1], [2, 1, 3]]).repeat_interleave(TASK_EDGES, dim=0),
}


def _run_op(function, inputs, dtype, layout=lambda x: x):
    leaves = [x.detach().to(dtype).requires_grad_() for x in inputs]
    output = function(*map(layout, leaves))
    return [output.detach(), *compute_gradients(output, leaves)]


def check_op(op, formula, *inputs, tolerance=2e-5):
    """Compare the output and all gradients of both back ends with a dense formula, and require repeatable bits."""
    expected = _run_op(formula, inputs, torch.float64)
    with portable_only():
        assert_close(_run_op(op, inputs, torch.float64), expected)
    assert_close(_run_op(op, inputs, torch.float64), expected)
    assert_close(_run_op(op, inputs, torch.float64, make_strided), expected)
    single = _run_op(op, inputs, torch.float32)
    for actual, reference in zip(single, expected, strict=True):
        scale = max(1.0, reference.abs().max().item()) if reference.numel() else 1.0
        assert_close(actual.double(), reference, rtol=0, atol=tolerance * scale)
    assert_close(_run_op(op, inputs, torch.float32), single, rtol=0, atol=0)


def gradcheck(op, *inputs):
    assert torch.autograd.gradcheck(op, [x.detach().double().requires_grad_() for x in inputs])


def opcheck(name, *arguments):
    results = torch.library.opcheck(getattr(torch.ops.pykeen_gnn, name).default, arguments)
    assert set(results.values()) == {"SUCCESS"}


def with_threads(count, function):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        return function()
    finally:
        torch.set_num_threads(before)
