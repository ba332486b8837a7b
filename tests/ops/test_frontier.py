import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.graph import Adjacency, Frontier
from pykeen_gnn.ops import expand_frontier, portable_only
from tests.ops.suite import GRAPHS, NODES, RELATIONS, opcheck, with_threads
from tests.support import make_strided

FRONTIER = Frontier(torch.tensor([0, 1, 1, 4, 6]), torch.tensor([0, 4, 2, 1, 3, 8]))
HIDDEN = torch.tensor([[0, 0], [5, 1], [2, 2], [3, 5]])


def list_edges(triples, hidden):
    """Each query's targets and its visible edges, from the definition."""
    edges = [(h, 2 * r, t) for h, r, t in triples.tolist()]
    edges += [(t, r + 1, h) for h, r, t in edges] + [(v, 2 * RELATIONS, v) for v in range(NODES)]
    for query, own in enumerate(FRONTIER.entities.tensor_split(FRONTIER.offsets[1:-1])):
        s, q = (None, -1) if hidden is None else hidden[query].tolist()
        seen = [(u, r, v) for u, r, v in edges if u in own and (u, r) != (s, q) and (v, r ^ 1) != (s, q)]
        yield own.tolist(), sorted(seen)


@pytest.mark.parametrize("hidden", [None, HIDDEN], ids=["all", "hidden"])
@pytest.mark.parametrize("name", GRAPHS)
def test_lists_each_querys_edges_and_numbers_their_targets(name, hidden):
    graph = Adjacency.from_triples(GRAPHS[name], num_nodes=NODES, num_relations=RELATIONS)
    step = expand_frontier(graph, FRONTIER, hidden)
    for query, (sources, edges) in enumerate(list_edges(GRAPHS[name], hidden)):
        rows = slice(*step.targets.offsets[query : query + 2].tolist())
        table = step.table[:, step.offsets[query] : step.offsets[query + 1]]
        source, relation, target = table[:, table[2] >= 0]
        result = torch.stack([FRONTIER.entities[source], relation, step.targets.entities[target]], dim=1).tolist()
        assert sorted(map(tuple, result)) == edges
        assert ((rows.start <= target) & (target < rows.stop)).all()
        assert step.targets.entities[rows].tolist() == list(dict.fromkeys([*sources, *(v for _, _, v in result)]))
        previous = step.previous[rows]
        assert FRONTIER.entities[previous[: len(sources)]].tolist() == sources
        assert (previous[len(sources) :] == -1).all()
    with portable_only():
        assert_close(expand_frontier(graph, FRONTIER, hidden), step)
    assert_close(with_threads(1, lambda: expand_frontier(graph, Frontier(*map(make_strided, FRONTIER)), hidden)), step)


def test_opcheck():
    graph = Adjacency.from_triples(GRAPHS["duplicates and self-loops"], num_nodes=NODES, num_relations=RELATIONS)
    opcheck("expand_frontier", graph.offsets, graph.table, *FRONTIER, HIDDEN)
