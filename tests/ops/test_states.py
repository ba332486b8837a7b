import pytest
import torch
from torch.nn.functional import pad, rms_norm

from pykeen_gnn.ops import score_states, update_states
from pykeen_gnn.ops.cpu.blocks import BLOCK_ROWS
from tests.ops.suite import check_op, gradcheck, with_threads
from tests.support import compute_gradients


def create_inputs(state_count, row_count, dimension):
    shapes = [
        (state_count, dimension),
        (row_count, 32),
        (dimension + 32, dimension),
        (2, dimension),
        *[(5, dimension)] * 2,
    ]
    return [torch.randn(shape) for shape in shapes]


@pytest.mark.parametrize(("state_count", "row_count"), [(0, 1), (3, 3), (BLOCK_ROWS + 5, 20 * BLOCK_ROWS + 1)])
@pytest.mark.parametrize("has_rows", [False, True])
def test_the_update_follows_its_formula(state_count, row_count, has_rows):
    rows = torch.randint(5, (row_count,))

    def apply_op(x, sums, weights, norm, biases, baselines):
        gathered = (biases, rows, baselines) if has_rows else (biases[:1] + baselines[:1],)
        return torch.cat(update_states(x, sums, weights, norm, 48, *gathered, with_terms=not has_rows))

    def apply_formula(x, sums, weights, norm, biases, baselines):
        x = pad(x, (0, 0, 0, row_count - state_count))
        linear = torch.cat([x, sums], dim=1) @ weights + (biases[rows] if has_rows else biases[0] + baselines[0])
        updates = (rms_norm(linear, [48], norm[0], eps=1e-5) + norm[1]).relu()
        return x + updates - baselines[rows] if has_rows else torch.cat([x + updates, linear, updates])

    check_op(apply_op, apply_formula, *create_inputs(state_count, row_count, 48))


@pytest.mark.parametrize("row_count", [1, 20 * BLOCK_ROWS + 1])
def test_the_score_follows_its_formula(row_count):
    rows, inputs = torch.randint(3, (row_count,)), [torch.randn(x) for x in ((row_count, 16), (16, 32), (3, 32), (32,))]
    check_op(
        lambda x, w, b, v: score_states(x, w, b, rows, v), lambda x, w, b, v: (x @ w + b[rows]).relu() @ v, *inputs
    )


def test_gradients_are_numerically_right_and_independent_of_the_threads():
    def apply_op(x, sums, weights, norm, biases, baselines):
        return update_states(x, sums, weights, norm, 16, biases, torch.arange(len(sums)) % 5, baselines)[0]

    gradcheck(apply_op, *create_inputs(1, 2, 16))
    inputs = [x.requires_grad_() for x in create_inputs(300, 2000, 16)]
    one, two = (with_threads(count, lambda: compute_gradients(apply_op(*inputs), inputs)) for count in (1, 2))
    torch.testing.assert_close(one, two, rtol=0, atol=0)


def test_rows_outside_the_table_are_rejected():
    x, sums, weights, norm, biases, baselines = create_inputs(1, 2, 16)
    with pytest.raises(ValueError, match="Ids must lie"):
        update_states(x, sums, weights, norm, 16, biases, torch.tensor([0, 5]), baselines)
