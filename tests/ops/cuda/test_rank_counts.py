from contextlib import nullcontext

import pytest
import torch

from pykeen_gnn.ops import portable, rank_counts
from tests.ops import test_rank_counts as shared

KERNEL = "rank_counts"
pytestmark = pytest.mark.usefixtures("kernel")


def test_against_pykeen():
    shared.test_against_pykeen_with_ties_and_filtered_scores(nullcontext)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(0, 5), (2, 0), (2, 9001)])
def test_empty_and_long_rows(shape, dtype):
    scores, true = torch.randn(shape).round().to(dtype), torch.randn(shape[0]).round().to(dtype)
    assert torch.equal(rank_counts(scores, true), portable.rank_counts(scores, true))
