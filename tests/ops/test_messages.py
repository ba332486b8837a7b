import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.graph import create_directed_edges
from pykeen_gnn.ops import add_gathered_rows, find_balls, max_messages, sum_messages
from tests.ops.suite import GRAPHS, NODES, RELATIONS, check_op, with_threads
from tests.support import compute_gradients, create_random_triples

SOURCES = torch.tensor([1, 4, 8])


def create_inputs(dimension, row_count=3 * NODES):
    return [torch.randn(shape) for shape in ((row_count, dimension), (3, 2 * RELATIONS, dimension), (3, dimension))]


def list_messages(x, relations, boundary, graph, additive=False):
    """Return each query's messages with its boundary values in front, and their targets."""
    states, embeddings = x.view(3, graph.num_sources, -1)[:, graph.source], relations[:, graph.relation]
    nodes = torch.arange(graph.num_sources)
    own = (nodes == SOURCES[:, None])[..., None] * boundary[:, None]
    return torch.cat([own, states + embeddings if additive else states * embeddings], dim=1), torch.cat(
        [nodes, graph.target]
    )


def sum_densely(x, relations, boundary, graph):
    messages, targets = list_messages(x, relations, boundary, graph)
    return x.new_zeros(3, graph.num_sources, x.shape[1]).index_add(1, targets, messages).flatten(0, 1)


@pytest.mark.parametrize("name", GRAPHS)
def test_the_sum_follows_its_formula(name):
    graph = create_directed_edges(GRAPHS[name], NODES, RELATIONS)
    check_op(lambda *x: sum_messages(*x, SOURCES, graph), lambda *x: sum_densely(*x, graph), *create_inputs(16))


@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_maximum_follows_its_formula(name, additive):
    graph = create_directed_edges(GRAPHS[name], NODES, RELATIONS)

    def take_maxima(*inputs):
        messages, targets = list_messages(*inputs, graph, additive)
        return torch.stack([messages[:, targets == v].max(dim=1).values for v in range(NODES)], dim=1).flatten(0, 1)

    def apply_op(*inputs):
        return max_messages(*inputs, SOURCES, graph, torch.full((3,), -1), additive=additive)[0]

    check_op(apply_op, take_maxima, *create_inputs(16))


def test_balls_hold_the_near_entities_and_give_the_same_sums_on_any_threads():
    graph = create_directed_edges(create_random_triples(900, 700, RELATIONS), 700, RELATIONS)
    balls, is_near = find_balls(graph, SOURCES, 4), torch.arange(700) == SOURCES[:, None]
    for count in balls.count_rows():
        assert torch.equal(balls.rows < count, is_near)
        is_near = is_near.float().index_add(1, graph.target, is_near[:, graph.source].float()) > 0
    inputs = [x.requires_grad_() for x in create_inputs(64, balls.count_rows()[-2])]
    x = add_gathered_rows(torch.zeros(1, 64), torch.zeros(2100).long(), inputs[0], balls.rows.flatten())
    expected = sum_densely(x, *inputs[1:], graph)[balls.expand_query_values(700 * torch.arange(3)) + balls.entities]

    def apply_op():
        sums = sum_messages(*inputs, SOURCES, graph, balls)
        return [sums, *compute_gradients(sums, inputs)]

    assert_close(apply_op(), [expected, *compute_gradients(expected, inputs)], atol=1e-4, rtol=1e-4)
    assert_close(with_threads(1, apply_op), with_threads(2, apply_op), rtol=0, atol=0)


def test_operands_of_the_wrong_shape_are_rejected():
    graph = create_directed_edges(GRAPHS["one hub"], NODES, RELATIONS)
    with pytest.raises(ValueError, match="must have the shapes"):
        sum_messages(*create_inputs(16, 5), SOURCES, graph)
