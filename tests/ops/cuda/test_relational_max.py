import sys

import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.ops import portable_only, relational_max
from tests.ops import test_relational_max as shared
from tests.ops.cuda.cases import check_bfloat16, list_cases, list_graphs
from tests.ops.suite import GRAPHS, NODES, RELATIONS
from tests.support import compute_gradients, create_graph

KERNEL = "relational_max"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize(
    ("name", "dimension", "hidden"),
    list_cases(list_graphs(["groups that end with their task"]), [16, 1, 131, 1], [1, 0.5, 0, 0]),
)
def test_against_dense_formula(name, dimension, hidden):
    shared.test_against_dense_formula(name, dimension, hidden)


def test_ties():
    shared.test_a_tie_goes_to_the_lower_relation()


def test_hubs_at_both_ends_with_a_pair_that_shows_only_in_its_last_task(monkeypatch):
    for module in ("relational_max", "relational_max_gradients"):  # so that few edges make many tasks
        monkeypatch.setattr(sys.modules[f"pykeen_gnn.ops.cuda.{module}"], "TASK_EDGES", 4)
    sizes = torch.tensor([3, 45, 9, 6, 2])
    triples = torch.tensor([[1, 0, 0], [2, 0, 1], [2, 1, 1], [3, 2, 1], [2, 3, 1]]).repeat_interleave(sizes, dim=0)
    position = torch.arange(len(triples))
    graph = create_graph(triples, 4, RELATIONS).filter_edges((position < 3) | (position == 47) | (position >= 57))
    inputs = [torch.randn(4, 20, requires_grad=True), torch.rand(len(triples), requires_grad=True)]

    def run_op():
        out = relational_max(inputs[0], graph, inputs[1])
        return out, *compute_gradients(out, inputs)

    with portable_only():
        expected = run_op()
    assert_close(run_op(), expected)


def test_bfloat16_is_summed_in_float32():
    triples = GRAPHS["groups that end with their task"]
    graph, inputs = create_graph(triples, NODES, RELATIONS), (torch.rand(NODES, 5), torch.rand(len(triples)))
    check_bfloat16(lambda x, weight: relational_max(x, graph, weight), *inputs)
