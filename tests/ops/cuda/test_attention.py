import pytest

from tests.ops import test_attention as shared
from tests.ops.cuda.cases import check_bfloat16, list_cases, list_graphs

KERNEL = "aggregate_with_attention"
pytestmark = pytest.mark.usefixtures("kernel")


@pytest.mark.parametrize(
    ("name", "layer"),
    list_cases(
        list_graphs(["whole tasks"]), [("identity", 16, 16), ("relu", 80, 16), ("tanh", 16, 32), ("relu", 48, 16)]
    ),
)
def test_against_the_formula(name, layer):
    shared.test_matches_the_formula(name, *layer)


def test_bfloat16_is_summed_in_float32():
    step, inputs = shared.create_inputs("one hub")
    check_bfloat16(shared.create_flat_op(step, "identity"), *inputs, roundings=4)
