from contextlib import nullcontext

import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.ops import portable_only, top_k
from tests.ops import test_top_k as shared
from tests.ops.cuda.cases import check_bfloat16, list_cases
from tests.ops.suite import check_op

KERNEL = "top_k"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize(("name", "k"), list_cases([*shared.KEYS, "distinct"], [1, 4, 200, 10**12, 200, 4]))
def test_against_sorting(name, k):
    shared.test_keeps_the_largest_and_gives_ties_to_the_lower_id(name, k, nullcontext)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
def test_a_long_group_with_signed_zeros_and_any_ids(dtype):
    keys = torch.tensor([0.0, -0.0, -1.0, 1e-30], dtype=dtype)[torch.randint(4, (700,))]
    arguments = (keys, (torch.randperm(700) - 300) * 2**40, torch.tensor([0, 700]), torch.tensor([3]), 300)
    with portable_only():
        expected = top_k(*arguments)
    assert_close(top_k(*arguments), expected)


def test_shares_and_their_gradient():
    def apply_formula(keys):
        parts = [torch.cat([keys[a:m] * 0, keys[m:b].softmax(0)]) for a, m, b in shared.GROUPS]
        return torch.cat(parts)[shared.select_expected_rows(keys.detach(), 4)]

    def compute_probabilities(keys):
        return top_k(keys, shared.IDS, shared.OFFSETS, shared.FIXED, 4)[1]

    check_op(compute_probabilities, apply_formula, 3 * torch.randn(310))
    check_bfloat16(compute_probabilities, torch.randn(310), roundings=4)
