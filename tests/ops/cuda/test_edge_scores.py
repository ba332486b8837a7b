import pytest
import torch

from pykeen_gnn.ops import edge_scores, portable
from tests.ops import test_relational_product as shared
from tests.ops.cuda.cases import GPU, check_bfloat16, list_cases
from tests.ops.suite import GRAPHS, NODES, RELATIONS
from tests.support import create_graph

KERNEL = "edge_scores"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize(("name", "shape"), list_cases(list(GRAPHS), [(1, 1, 131), (2, 3, 17), (1, 1, 1)]))
def test_against_dense_formula(name, shape, monkeypatch):
    if not GPU:  # the gradients are the relational product's, which has its own tests
        monkeypatch.setattr("pykeen_gnn.ops.cuda.segment_product", portable.segment_product)
    shared.test_edge_scores_against_dense_formula(name, shape)


def test_bfloat16_is_summed_in_float32():
    triples = GRAPHS["duplicates and self-loops"]
    graph, (x, blocks, _) = create_graph(triples, NODES, RELATIONS), shared.create_operands(triples, 1, 1, 70)
    check_bfloat16(lambda x, blocks, y: edge_scores(x, blocks, graph, y), x.abs(), blocks.abs(), torch.rand(NODES, 70))
