import pytest
import torch

from pykeen_gnn.ops import portable_only, relational_max
from pykeen_gnn.ops.portable import chunks
from tests.ops.suite import GRAPHS, NODES, RELATIONS, check_op, gradcheck, opcheck, with_threads
from tests.support import compute_gradients, create_graph


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("dimension", [1, 16, 131])
@pytest.mark.parametrize("hidden", [0, 0.5, 1])
def test_against_dense_formula(name, dimension, hidden):
    triples = GRAPHS[name]
    visible = torch.rand(len(triples)) >= hidden
    graph, kept = create_graph(triples, NODES, RELATIONS).filter_edges(visible), triples[visible]
    present = torch.zeros(RELATIONS, NODES, 1, dtype=torch.bool).index_put_(tuple(kept.T[1:]), torch.tensor(True))

    def apply_formula(x, weight):
        dense = x.new_zeros(NODES, RELATIONS, NODES).index_put(tuple(kept.T), weight[visible], accumulate=True)
        sums = torch.einsum("urv,ud->rvd", dense, x).masked_fill(~present, -torch.inf)
        return torch.where(present.any(dim=0), sums.amax(dim=0), 0)

    check_op(
        lambda x, w: relational_max(x, graph, w), apply_formula, torch.randn(NODES, dimension), torch.rand(len(triples))
    )


def test_a_tie_goes_to_the_lower_relation():
    graph = create_graph(torch.tensor([[0, 3, 2], [1, 1, 2]]), NODES, RELATIONS)

    def compute_gradient():
        x = torch.full((NODES, 1), -1.0, requires_grad=True)
        return torch.autograd.grad(relational_max(x, graph, torch.ones(2)).sum(), x)[0][:2, 0].tolist()

    with portable_only():
        assert compute_gradient() == [0, 1]
    assert compute_gradient() == [0, 1]


def test_gradcheck_opcheck_and_threads():
    triples = GRAPHS["whole tasks"][:40]
    graph = create_graph(triples, NODES, RELATIONS)
    x, weight = torch.randn(NODES, 3, requires_grad=True), torch.rand(len(triples), requires_grad=True)
    gradcheck(lambda x, weight: relational_max(x, graph, weight), x, weight)
    opcheck("relational_max", x, weight, graph.get_visibility(torch.bool), [*graph.by_target, *graph.by_source])

    def run_op():
        out = relational_max(x, graph, weight)
        return out, *compute_gradients(out, [x, weight])

    torch.testing.assert_close(with_threads(1, run_op), with_threads(2, run_op), rtol=0, atol=0)


def test_portable_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ELEMENTS", 100)
    test_against_dense_formula("one hub", 7, 0.5)


def test_rejects_wrong_shapes():
    with pytest.raises(ValueError, match="Expected x"):
        relational_max(torch.ones(NODES - 1, 2), create_graph(GRAPHS["no edges"], NODES, RELATIONS), torch.ones(0))
