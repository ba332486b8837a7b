import random

import pytest
import torch

from pykeen_gnn.ops import Mask, matmul
from pykeen_gnn.ops.cpu import gemm as kernel
from tests.ops.suite import check_op, gradcheck, opcheck, with_threads


def transpose_layout(x):
    return x.T.contiguous().T


@pytest.mark.parametrize("shape", [(0, 3, 2), (1, 1, 1), (5, 7, 3), (1201, 101, 77), (33, 9001, 51), (40, 99, 3001)])
@pytest.mark.parametrize("layout", [lambda x: x, transpose_layout], ids=["rows", "columns"])
def test_against_dense_formula(shape, layout):
    m, k, n = shape
    a, b, base, keep = torch.randn(m, k), torch.randn(k, n), torch.randn(m, n), torch.rand(m, n) > 0.3
    check_op(lambda a, b: matmul(a, layout(b)), torch.mm, a, b)
    check_op(lambda a, b, base: matmul(layout(a), b, base=base), lambda a, b, base: base + a @ b, a, b, base)
    check_op(lambda a, b: matmul(a, b, mask=Mask(keep, 2.0)), lambda a, b: a @ b * keep * 2, a, b)
    check_op(
        lambda a, b, base: matmul(a, b, base=base, mask=Mask(keep, 1.5)),
        lambda a, b, base: base + a @ b * keep * 1.5,
        *(a, b, base),
    )


def gemm(a, b, *rest):
    kernel.gemm(out := torch.empty(len(a), b.shape[1]), a, b, *rest)
    return out


def test_own_kernel_at_every_edge_of_its_tiles():
    """It is called directly, so this runs on processors where `matmul` would not choose it."""
    rng = random.Random(0)
    sizes = [1, 2, 5, 6, 8, 15, 16, 17, 24, 25, 47, 48, 49, 64, 65, 80, 81, 200, 255, 256, 257, 385, 600]
    for _ in range(200):
        m, k, n = rng.choice(sizes), rng.choice([*sizes, 2100]), rng.choice(sizes)
        a, b = (rng.choice([transpose_layout, torch.clone])(torch.randint(-4, 5, s).float()) for s in ((m, k), (k, n)))
        base, keep = rng.choice([None, torch.randint(9, (m, n)).float()]), rng.choice([None, torch.rand(m, n) > 0.5])
        expected = a @ b * (1 if keep is None else keep * 2) + (0 if base is None else base)
        assert torch.equal(gemm(a, b, base, keep, 2.0), expected), (m, k, n)


def test_own_kernel_gives_the_same_bits_for_any_threads_and_batch():
    a, b = torch.randn(100, 5000), torch.randn(5000, 70)
    assert torch.equal(*(with_threads(count, lambda: gemm(a, b, None, None, 1.0)) for count in (1, 2)))
    queries, table = torch.randn(500, 200), torch.randn(900, 200)
    assert torch.equal(gemm(queries, table.T, None, None, 1.0)[:32], gemm(queries[:32], table.T, None, None, 1.0))


def test_bfloat16_with_a_transposed_left_factor():
    a, b = torch.randint(-1, 2, (200, 1001)).float().T, torch.randint(-1, 2, (200, 50)).float()
    assert torch.equal(matmul(a.bfloat16(), b.bfloat16()).float(), a @ b)


def test_gradcheck_and_opcheck():
    a, b, base, keep = torch.randn(4, 3), torch.randn(3, 5), torch.randn(4, 5), torch.rand(4, 5) > 0.5
    gradcheck(lambda a, b, base: matmul(a, b, base=base, mask=Mask(keep, 2.0)), a, b, base)
    opcheck("matmul", a.requires_grad_(), b.requires_grad_(), base.requires_grad_(), keep, 2.0)


def test_rejects_wrong_shapes():
    a = torch.ones(2, 3)
    with pytest.raises(ValueError, match="Cannot multiply"):
        matmul(a, a)
    with pytest.raises(ValueError, match="mask"):
        matmul(a, a.T, mask=Mask(torch.ones(2, 3, dtype=torch.bool)))
