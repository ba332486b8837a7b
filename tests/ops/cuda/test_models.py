"""Whole models through the kernels, and how often the host waits for the device in them."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from pykeen_gnn.models import HRAN, AdaProp
from pykeen_gnn.ops import all_kernels, portable_only
from tests.ops.test_autocast import compute_scores_and_gradient
from tests.support import build_model, disable_dropout, perturb_parameters

cuda = pytest.importorskip("pykeen_gnn.ops.cuda", reason="Triton is not installed")


class Waits(TorchDispatchMode):
    """Counts the calls that need a value from the device."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs, tags = kwargs or {}, {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        if function is torch.ops.aten.index.Tensor:
            self.count += any(index is not None and index.dtype == torch.bool for index in args[1])
        elif "output_size" not in kwargs:
            self.count += bool(tags & set(function.tags))
        return function(*args, **kwargs)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"model": HRAN, "aggregator": "max", "batch_norm": True},
            {"relational_max", "relational_max_gradients", "moments", "affine", "affine_gradients", "label_loss"},
        ),
        (
            {"model": AdaProp, "top_k": 3, "num_layers": 2},
            {
                "expand_frontier",
                "aggregate_with_attention",
                "aggregate_with_attention_gradients",
                "top_k",
                "top_k_gradient",
                "fused_gru",
                "fused_gru_gradients",
            },
        ),
    ],
    ids=["HRAN", "AdaProp"],
)
def test_kernels_equal_the_portable_ops_and_seldom_wait(settings, expected, launched, monkeypatch):
    waits = {}

    def count_calls(name, function):
        def call_op(*arguments):
            with Waits() as mode:
                result = function(*arguments)
            waits[name] = max(waits.get(name, 0), mode.count)
            return result

        return call_op

    for name in cuda.__all__:
        monkeypatch.setattr(cuda, name, count_calls(name, getattr(cuda, name)))
    model = disable_dropout(perturb_parameters(build_model(**settings))).double().train()
    with portable_only():
        reference = compute_scores_and_gradient(model, autocast=False)
    with all_kernels():
        assert_close(compute_scores_and_gradient(model, autocast=False), reference)
    assert expected <= set(launched)
    assert waits == {name: {"expand_frontier": 2, "top_k": 1}.get(name, 0) for name in launched}
