import pytest
import torch

from pykeen_gnn.graph import Edges
from pykeen_gnn.ops import edge_scores, relational_product
from pykeen_gnn.ops.portable import chunks
from tests.ops.suite import GRAPHS, NODES, RELATIONS, check_op, gradcheck, opcheck, with_threads
from tests.support import compute_gradients, create_graph, create_random_triples


def create_operands(triples, rows, columns, dimension):
    return (
        torch.randn(NODES, columns * dimension),
        torch.randn(RELATIONS, rows, columns, dimension),
        torch.rand(len(triples)),
    )


def compute_messages(triples, x, blocks):
    return torch.einsum(
        "eijd,ejd->eid", blocks[triples[:, 1]], x.unflatten(1, blocks.shape[2:])[triples[:, 0]]
    ).flatten(1)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 16), (1, 1, 131), (2, 2, 50), (3, 1, 17), (2, 5, 7), (4, 3, 70)])
def test_against_dense_formula(name, shape):
    triples = GRAPHS[name]
    graph = create_graph(triples, NODES, RELATIONS)

    def apply_formula(x, blocks, weight):
        dense = x.new_zeros(NODES, RELATIONS, NODES).index_put(tuple(triples.T), weight, accumulate=True)
        return torch.einsum("urv,rijd,ujd->vid", dense, blocks, x.unflatten(1, shape[1:])).flatten(1)

    check_op(
        lambda x, blocks, weight: relational_product(x, blocks, graph, weight),
        apply_formula,
        *create_operands(triples, *shape),
    )


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 131), (2, 3, 17)])
def test_edge_scores_against_dense_formula(name, shape):
    triples = GRAPHS[name]
    graph, (x, blocks, _) = create_graph(triples, NODES, RELATIONS), create_operands(triples, *shape)
    check_op(
        lambda x, blocks, y: edge_scores(x, blocks, graph, y),
        lambda x, blocks, y: (compute_messages(triples, x, blocks) * y[triples[:, 2]]).sum(dim=1),
        *(x, blocks, torch.randn(NODES, shape[0] * shape[2])),
    )


def test_fewer_targets_than_sources():
    triples = create_random_triples(30, NODES, RELATIONS) % torch.tensor([NODES, RELATIONS, 3])
    edges = Edges(source=triples[:, 0], relation=triples[:, 1], target=triples[:, 2], sizes=(NODES, RELATIONS, 4))
    check_op(
        lambda x, blocks, weight: relational_product(x, blocks, edges, weight),
        lambda x, blocks, w: x.new_zeros(4, 10).index_add(
            0, triples[:, 2], compute_messages(triples, x, blocks) * w[:, None]
        ),
        *create_operands(triples, 2, 3, 5),
    )


def test_gradcheck_and_opcheck():
    triples = GRAPHS["duplicates and self-loops"]
    graph = create_graph(triples, NODES, RELATIONS)
    x, blocks, weight, y = (t.requires_grad_() for t in (*create_operands(triples, 2, 2, 3), torch.randn(NODES, 6)))
    gradcheck(lambda x, blocks, weight: relational_product(x, blocks, graph.reversed(), weight), x, blocks, weight)
    gradcheck(lambda x, blocks, y: edge_scores(x, blocks, graph, y), x, blocks, y)
    orders = [*graph.by_target, *graph.by_source, *graph.by_relation]
    opcheck("relational_product", x, blocks, weight, orders)
    opcheck("edge_scores", x, blocks, y, orders)


def test_threads_do_not_change_bits():
    triples = create_random_triples(5000, NODES, RELATIONS)
    graph, (x, blocks, weight) = create_graph(triples, NODES, RELATIONS), create_operands(triples, 2, 2, 40)

    def run_op():
        out = relational_product(x.requires_grad_(), blocks.requires_grad_(), graph, weight)
        return out, *compute_gradients(out, [x, blocks])

    torch.testing.assert_close(with_threads(1, run_op), with_threads(2, run_op), rtol=0, atol=0)


def test_portable_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ELEMENTS", 100)
    test_against_dense_formula("one hub", (2, 2, 5))
    test_edge_scores_against_dense_formula("one hub", (2, 2, 5))


def test_rejects_wrong_shapes():
    triples = GRAPHS["one hub"]
    graph, (x, blocks, weight) = create_graph(triples, NODES, RELATIONS), create_operands(triples, 1, 1, 4)
    for wrong in ((x[1:], blocks, graph, weight), (x, blocks[1:], graph, weight), (x, blocks, graph, weight[1:])):
        with pytest.raises(ValueError, match="Expected x"):
            relational_product(*wrong)
    with pytest.raises(ValueError, match="Expected x"):
        edge_scores(x, blocks, graph, x[1:])
