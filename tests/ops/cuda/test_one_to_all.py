import math

import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.graph import Answers
from pykeen_gnn.ops import one_to_all, portable
from pykeen_gnn.ops.backend import get_backend
from tests.ops import test_one_to_all as shared
from tests.ops.cuda.cases import list_cases

KERNEL = "label_loss"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize(
    ("softmax", "labels", "shape", "chunk_bytes"),
    list_cases(
        [True, False],
        [(0.1, "mean"), (0.2, "sum"), (0.0, "mean")],
        [(9, 301, 9), (5, 40, 3), (1, 2, 1)],
        [1 << 20, 900],
    ),
)
def test_against_pykeen_losses(softmax, labels, shape, chunk_bytes, monkeypatch):
    shared.test_against_pykeen_losses(softmax, *labels, shape, chunk_bytes, monkeypatch)


@pytest.mark.parametrize("softmax", [True, False])
def test_huge_scores_and_nan(softmax):
    shared.test_huge_scores_stay_finite_and_nan_shows(softmax)


@pytest.mark.parametrize("softmax", [True, False])
@pytest.mark.parametrize(("shape", "dtype"), [((2, 4500), torch.bfloat16), ((70, 33), torch.float32)])
def test_long_rows_many_rows_and_bfloat16(shape, dtype, softmax):
    _, answers, (_, _, bias) = shared.create_problem(*shape, 1)
    scores, rest = torch.randn(shape).to(dtype), (bias, *answers, torch.rand(shape[0]), 1e-4, softmax, 0.5)
    expected = scores.float().clone()
    assert_close(
        get_backend(scores).label_loss(scores, *rest), portable.label_loss(expected, *rest), rtol=1e-4, atol=1e-5
    )
    assert_close(scores.float(), expected, rtol=1e-5 + torch.finfo(dtype).eps, atol=1e-6)


def test_tiny_probabilities_count_in_the_loss():
    scores, nothing = torch.full((1, 100), -18.0), Answers(torch.tensor([0, 0]), torch.empty(0, dtype=torch.long))
    loss, _ = one_to_all._label_loss(scores, None, *nothing, torch.ones(1), 0.0, False, 1.0)
    assert loss.item() == pytest.approx(100 * math.exp(-18), rel=1e-4)
