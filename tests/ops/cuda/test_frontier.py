import pytest
from torch.testing import assert_close

from pykeen_gnn.graph import Adjacency, Frontier
from pykeen_gnn.ops import expand_frontier, portable_only
from tests.ops import test_frontier as shared
from tests.ops.cuda.cases import GPU
from tests.ops.suite import GRAPHS
from tests.support import create_random_triples

KERNEL = "expand_frontier"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize("hidden", [None, shared.HIDDEN], ids=["all", "hidden"])
@pytest.mark.parametrize("name", GRAPHS)
def test_against_the_definition(name, hidden):
    shared.test_lists_each_querys_edges_and_numbers_their_targets(name, hidden)


@pytest.mark.parametrize("queries", [0, 200 if GPU else 5])
def test_growing_frontiers_whose_entities_collide(queries):
    nodes = 20_000 if GPU else 500
    triples = create_random_triples(3 * nodes, nodes, 3)
    graph, hidden = Adjacency.from_triples(triples, num_nodes=nodes, num_relations=3), triples[:queries, :2]
    frontier = Frontier.at(hidden[:, 0])
    for _ in range(5 if GPU else 3):
        step = expand_frontier(graph, frontier, hidden)
        with portable_only():
            assert_close(step, expand_frontier(graph, frontier, hidden))
        frontier = step.targets
