import pytest
import torch

from pykeen_gnn.ops import Mask, fused_gru
from pykeen_gnn.ops.gru import BLOCK
from tests.ops.suite import check_op, gradcheck, opcheck, with_threads
from tests.support import compute_gradients


def create_inputs(count, d, p, old):
    """Rows with gaps, of which the first `old` have a state. One state is left over."""
    rows = torch.randperm(count + 5)[:count].sort().values
    previous = torch.cat([torch.randperm(old + 1)[:old], torch.full((count - old,), -1)])
    shapes = [(count + 5, d), (count,), (old + 1, d), (6, d, d), (4, d), (d, p)]
    return rows, previous, [torch.randn(shape) / (d**0.5 if len(shape) == 3 else 1) for shape in shapes]


def create_flat_op(rows, previous, mask):
    return lambda x, gain, state, *weights: torch.cat(fused_gru(x, rows, gain, state, previous, *weights, mask), dim=1)


@pytest.mark.parametrize("dropout", [False, True])
@pytest.mark.parametrize(
    ("count", "d", "p", "old"),
    [(0, 16, 16, 0), (1, 16, 32, 0), (BLOCK, 48, 16, BLOCK), (3 * BLOCK + 7, 64, 80, 70), (17 * BLOCK, 16, 16, 999)],
)
def test_matches_torchs_gru(count, d, p, old, dropout):
    rows, previous, inputs = create_inputs(count, d, p, old)
    mask = Mask(torch.rand(count, d) > 0.3, 1.5) if dropout else Mask()

    def apply_formula(x, gain, state, weights, biases, projection):
        u = x[rows] * gain[:, None] * (mask.keep * mask.scale if dropout else 1)
        inner, outer = weights.mT.reshape(2, 3 * d, d)
        offsets = (biases[:3].flatten(), torch.cat([0 * biases[:2].flatten(), biases[3]]))
        new = torch.gru_cell(u, state[previous] * (previous >= 0)[:, None], inner, outer, *offsets)
        return torch.cat([new, new @ projection], dim=1)

    check_op(create_flat_op(rows, previous, mask), apply_formula, *inputs)


def test_gradcheck_and_opcheck():
    rows, previous, (x, gain, state, *weights) = create_inputs(3, 16, 16, 2)
    function = create_flat_op(rows, previous, Mask())
    gradcheck(lambda *rest: function(*rest[:3], weights[0].double(), *rest[3:]), x, gain, state, *weights[1:])
    rows, previous, inputs = create_inputs(BLOCK, 16, 16, 2)
    opcheck("fused_gru", *(x.requires_grad_() for x in inputs), rows, previous, None, 1.0, True)


def test_wrong_shapes_are_rejected():
    rows, previous, inputs = create_inputs(3, 16, 16, 2)
    with pytest.raises(ValueError, match="dimension 16"):
        create_flat_op(rows, previous[1:], Mask())(*inputs)


def test_threads_change_no_bits():
    rows, previous, inputs = create_inputs(40 * BLOCK, 16, 16, 999)
    leaves, function = [x.requires_grad_() for x in inputs], create_flat_op(rows, previous, Mask())
    one, two = (with_threads(n, lambda: compute_gradients(function(*leaves), leaves)) for n in (1, 2))
    torch.testing.assert_close(one, two, rtol=0, atol=0)
