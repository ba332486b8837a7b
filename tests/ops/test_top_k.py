import contextlib

import pytest
import torch

from pykeen_gnn.ops import portable_only, top_k
from tests.ops.suite import check_op, gradcheck, opcheck

OFFSETS, FIXED = torch.tensor([0, 0, 3, 8, 10, 310]), torch.tensor([0, 1, 0, 2, 40])
IDS = torch.randperm(310, generator=torch.Generator().manual_seed(0))
GROUPS = [(a, a + f, b) for a, f, b in zip(OFFSETS.tolist(), FIXED.tolist(), OFFSETS[1:].tolist(), strict=False)]
KEYS = {
    "distinct": lambda: torch.randn(310),
    "few values": lambda: torch.randint(4, (310,)).float(),
    "all equal": lambda: torch.zeros(310),
    "sorted": lambda: torch.arange(310.0),
    "not finite": lambda: torch.tensor([torch.nan, torch.inf, -torch.inf, 0.0])[torch.randint(4, (310,))],
}


def select_expected_rows(keys, k):
    rank = keys.nan_to_num(nan=-torch.inf, posinf=torch.inf, neginf=-torch.inf).neg().tolist()
    best = [sorted(range(m, b), key=lambda i: (rank[i], IDS[i]))[:k] for _, m, b in GROUPS]
    return sorted(i for (a, m, _), own in zip(GROUPS, best, strict=True) for i in (*range(a, m), *own))


@pytest.mark.parametrize("backend", [contextlib.nullcontext, portable_only])
@pytest.mark.parametrize("k", [1, 4, 200, 10**12])
@pytest.mark.parametrize("name", KEYS)
def test_keeps_the_largest_and_gives_ties_to_the_lower_id(name, k, backend):
    keys = KEYS[name]()
    with backend():
        assert top_k(keys, IDS, OFFSETS, FIXED, k)[0].tolist() == select_expected_rows(keys, k)


def test_shares_are_the_softmax_over_the_competitors():
    def apply_formula(keys):
        parts = [torch.cat([keys[a:m] * 0, keys[m:b].softmax(0)]) for a, m, b in GROUPS]
        return torch.cat(parts)[select_expected_rows(keys.detach(), 4)]

    keys = 3 * torch.randn(310)
    check_op(lambda x: top_k(x, IDS, OFFSETS, FIXED, 4)[1], apply_formula, keys)
    gradcheck(lambda x: top_k(x, IDS, OFFSETS, FIXED, 4)[1] if x.requires_grad else apply_formula(x), keys)
    opcheck("top_k", keys.requires_grad_(), IDS, OFFSETS, FIXED, 4, True)
