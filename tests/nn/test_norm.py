import pytest
import torch
from torch.testing import assert_close

from pykeen_gnn.nn import BatchNorm, NodeNorm


@pytest.mark.parametrize("cls", [BatchNorm, NodeNorm])
def test_running_statistics_start_as_an_average_and_then_follow_torch(cls):
    norm, theirs = cls(3), torch.nn.BatchNorm1d(3)
    for step in range(1, 14):
        theirs.momentum = max(0.1, 1 / step)
        x = torch.randn(20, 3) * 0.01 + step / 100
        assert_close(norm.train()(x), theirs.train()(x))
        assert_close(norm.eval()(x), theirs.eval()(x))


def test_later_calls_of_a_step_use_the_first_calls_statistics():
    norm = BatchNorm(3)
    first, second = torch.randn(2, 20, 3, requires_grad=True)
    norm(first)
    result, expected = norm(second + 5), (second + 5 - first.mean(0)) / (first.var(0, correction=0) + norm.eps).sqrt()
    assert_close(result, expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), first)[0] for y in (result, expected)), rtol=1e-4, atol=1e-4)
    assert norm(second + 5).mean().abs() < 1e-4  # the backward pass ended the step
