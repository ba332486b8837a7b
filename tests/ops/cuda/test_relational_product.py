"""The Triton kernel: on a GPU if there is one, and under Triton's interpreter otherwise."""

import pytest
import torch

from pykeen_gnn.ops import portable, relational_product
from pykeen_gnn.ops.relational_product import _build_terms
from tests.ops import test_relational_product as shared
from tests.ops.cuda.cases import GPU, SMALL, check_bfloat16, list_cases
from tests.ops.suite import GRAPHS, NODES, RELATIONS
from tests.support import create_graph, create_random_triples, make_strided

KERNEL, DEVICE = "segment_product", "cuda" if GPU else "cpu"
kernels = pytest.importorskip("pykeen_gnn.ops.cuda", reason="Triton is not installed")
CASES = {**GRAPHS, "a hub of many tasks": create_random_triples(2400, NODES, 1) * torch.tensor([1, 1, 0])}
SHAPES = [(1, 1, 1), (1, 1, 131), (2, 3, 7)]


@pytest.mark.parametrize(
    ("name", "shape"),  # the interpreter is slow, so it gets each shape on the small graphs only
    [(name, shape) for name, x in CASES.items() for shape in SHAPES[: 3 if DEVICE == "cuda" or len(x) < 9 else 1]],
)
def test_the_product_and_both_gradients_equal_the_portable_ones(name, shape):
    graph, (rows, columns, dimension) = create_graph(CASES[name].to(DEVICE), NODES, RELATIONS), shape
    for dtype in (torch.float64, torch.float32) if DEVICE == "cuda" else (torch.float64,):
        sizes = ((RELATIONS, *shape), (NODES, columns * dimension), (NODES, rows * dimension), (len(graph.source),))
        blocks, x, y, weight = (make_strided(torch.randn(size, dtype=dtype, device=DEVICE)) for size in sizes)
        for result, left, right, order in [
            ("out", blocks.flatten(1), x, graph.by_target),
            ("x", blocks.flatten(1), y, graph.by_source),
            ("blocks", y, x, graph.by_relation),
        ]:
            rest = (*order, _build_terms(blocks, result), dimension)
            actual = kernels.segment_product(left, right, weight, *rest)
            expected = portable.segment_product(left.double(), right.double(), weight.double(), *rest)
            torch.testing.assert_close(actual.double(), expected, rtol=0, atol=5000 * torch.finfo(dtype).eps)
            assert DEVICE == "cpu" or torch.equal(actual, kernels.segment_product(left, right, weight, *rest))


@pytest.mark.usefixtures("kernel")
@pytest.mark.parametrize(
    ("name", "shape"), list_cases(list(GRAPHS) if GPU else SMALL, [(2, 2, 50), (1, 1, 16), (1, 1, 1)])
)
def test_against_dense_formula(name, shape):
    shared.test_against_dense_formula(name, shape)


@pytest.mark.usefixtures("kernel")
def test_bfloat16_is_summed_in_float32():
    triples = GRAPHS["one hub"]
    graph, inputs = create_graph(triples, NODES, RELATIONS), shared.create_operands(triples, 1, 1, 5)
    check_bfloat16(lambda x, blocks, weight: relational_product(x, blocks, graph, weight), *(x.abs() for x in inputs))
