import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.graph import Adjacency, get_group_ids
from pykeen_gnn.ops import aggregate_with_attention, expand_frontier
from tests.ops.suite import GRAPHS, NODES, RELATIONS, check_op, gradcheck, opcheck, with_threads
from tests.ops.test_frontier import FRONTIER, HIDDEN
from tests.support import compute_gradients

FUNCTIONS = {"identity": lambda x: x, "relu": torch.relu, "tanh": torch.tanh}


def create_inputs(name, d=16, a=16):
    step = expand_frontier(
        Adjacency.from_triples(GRAPHS[name], num_nodes=NODES, num_relations=RELATIONS), FRONTIER, HIDDEN
    )
    shapes = [(6, d + a), (2 * RELATIONS + 1, d + a), (4, a), (d + a,), (1,)]
    return step, [0.3 * torch.randn(shape) for shape in shapes]


def create_flat_op(step, activation, multiply=False):
    return lambda *inputs: torch.cat(
        [x.flatten() for x in aggregate_with_attention(step, *inputs, activation, multiply)[:2]]
    )


@pytest.mark.parametrize(("activation", "d", "a"), [("identity", 16, 16), ("relu", 48, 16), ("tanh", 16, 32)])
@pytest.mark.parametrize("name", GRAPHS)
def test_matches_the_formula(name, activation, d, a):
    multiply = activation == "tanh"  # each activation has one kind of message
    step, inputs = create_inputs(name, d, a)
    (source, relation, target), query = step.table, get_group_ids(step.offsets, step.table.shape[1])

    def compute_attention(nodes, types, queries, vector, bias):
        return (((nodes[source] + types[relation])[:, d:] + queries[query]).relu() @ vector[d:] + bias).sigmoid()

    def apply_formula(nodes, types, queries, vector, bias):
        into = (torch.arange(len(step.previous))[:, None] == target) * compute_attention(
            nodes, types, queries, vector, bias
        )
        messages = nodes[source] * types[relation] if multiply else nodes[source] + types[relation]
        x = FUNCTIONS[activation](into @ messages[:, :d])
        return torch.cat([x.flatten(), x @ vector[:d]])

    check_op(create_flat_op(step, activation, multiply), apply_formula, *inputs, tolerance=1e-4)
    assert_close(
        aggregate_with_attention(step, *inputs, activation)[2][target >= 0], compute_attention(*inputs)[target >= 0]
    )


def test_gradcheck_and_opcheck():
    step, inputs = create_inputs("duplicates and self-loops")
    gradcheck(create_flat_op(step, "tanh"), *inputs)
    layout = (step.sources.offsets, step.targets.offsets, step.offsets, step.table, len(step.previous))
    opcheck("aggregate_with_attention", *(x.requires_grad_() for x in inputs), *layout, "relu", True)


def test_threads_change_no_bits():
    step, inputs = create_inputs("whole tasks")
    leaves = [x.requires_grad_() for x in inputs]
    one, two = (
        with_threads(n, lambda: compute_gradients(create_flat_op(step, "relu")(*leaves), leaves)) for n in (1, 2)
    )
    assert_close(one, two, rtol=0, atol=0)


def test_wrong_shapes_are_rejected():
    step, (nodes, *others) = create_inputs("no edges")
    with pytest.raises(ValueError, match="row of dimension 32"):
        aggregate_with_attention(step, nodes[1:], *others, "relu")
    step, inputs = create_inputs("no edges", d=5)
    with pytest.raises(ValueError, match="multiples of 16"):
        aggregate_with_attention(step, *inputs, "relu")
