import sys

import pytest
import torch

from pykeen_gnn.ops import grouped_matmul
from tests.ops.suite import check_op, gradcheck


def mix_bases(coefficients, bases):
    return torch.einsum("gb,bio->gio", coefficients, bases)


@pytest.mark.parametrize("sizes", [[0, 0], [3, 0, 1, 5, 0], [300, 2, 400]])
@pytest.mark.parametrize(("dimension", "output"), [(1, 3), (170, 190)])
@pytest.mark.parametrize("chunk", [1, 1 << 23])
def test_against_dense_formula(sizes, dimension, output, chunk, monkeypatch):
    monkeypatch.setattr(sys.modules[grouped_matmul.__module__], "CHUNK_ELEMENTS", chunk)
    check_op(
        lambda x, *parameters: grouped_matmul(x, sizes, mix_bases, *parameters),
        lambda x, *parameters: torch.cat([a @ b for a, b in zip(x.split(sizes), mix_bases(*parameters), strict=True)]),
        *(torch.randn(sum(sizes), dimension), torch.randn(len(sizes), 2), torch.randn(2, dimension, output)),
    )


def test_gradcheck_and_wrong_sizes():
    x, table = torch.randn(5, 2), torch.randn(3, 2, 4)
    gradcheck(lambda x, table: grouped_matmul(x, [2, 0, 3], lambda rows: rows, table), x, table)
    with pytest.raises(ValueError, match="3 runs that cover x"):
        grouped_matmul(x, [2, 0, 2], lambda rows: rows, table)
