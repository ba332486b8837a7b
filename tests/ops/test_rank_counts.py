from contextlib import nullcontext

import pytest
import torch
from pykeen.evaluation.ranks import Ranks

from pykeen_gnn.ops import portable_only, rank_counts
from tests.ops.suite import opcheck
from tests.support import make_strided


@pytest.mark.parametrize("backend", [nullcontext, portable_only])
def test_against_pykeen_with_ties_and_filtered_scores(backend):
    scores = torch.randn(7, 131).round()
    scores[torch.rand(7, 131) < 0.2] = torch.nan
    scores[0, :2] = torch.tensor([torch.inf, -torch.inf])
    true = torch.randn(7).round()
    expected = Ranks.from_scores(true[:, None], scores)
    with backend():
        counts = rank_counts(make_strided(scores), true)
    assert torch.equal(counts, torch.stack([expected.optimistic - 1, expected.pessimistic, expected.number_of_options]))


def test_opcheck():
    opcheck("rank_counts", torch.randn(3, 4), torch.randn(3))
