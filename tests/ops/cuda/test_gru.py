import pytest

from pykeen_gnn.ops import Mask
from tests.ops import test_gru as shared
from tests.ops.cuda.cases import check_bfloat16, list_cases

KERNEL = "fused_gru"
pytestmark = pytest.mark.usefixtures("kernel")
SIZES = [(0, 16, 16, 0), (1, 16, 32, 0), (64, 48, 16, 64), (135, 80, 96, 70)]


@pytest.mark.parametrize(("sizes", "dropout"), list_cases(SIZES, [False, True]))
def test_against_torchs_gru(sizes, dropout):
    shared.test_matches_torchs_gru(*sizes, dropout)


def test_bfloat16():
    rows, previous, inputs = shared.create_inputs(70, 32, 16, 40)
    check_bfloat16(shared.create_flat_op(rows, previous, Mask()), *inputs, roundings=4)
