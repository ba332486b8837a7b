"""Sends the public ops through the Triton kernels: on a GPU if there is one, and under the interpreter otherwise."""

import numpy as np
import pytest
import torch

from pykeen_gnn.ops import all_kernels, backend, kernels


@pytest.fixture
def launched(monkeypatch):
    """Treat the CPU as the kernels' device, and list the kernels that run. A GPU gets copies of the tensors."""
    cuda = pytest.importorskip("pykeen_gnn.ops.cuda", reason="Triton is not installed")
    device, names = "cuda" if torch.cuda.is_available() else "cpu", []

    def record_calls(name, function):
        def call_op(*arguments):
            names.append(name)
            moved = [x.to(device) if torch.is_tensor(x) else x for x in arguments]
            with np.errstate(all="ignore"):  # the interpreter also computes what masks discard
                result = function(*moved)
            if name in ("label_loss", "fused_gru"):  # they write to their first argument
                arguments[0].copy_(moved[0])
            return result.cpu() if torch.is_tensor(result) else tuple(x.cpu() for x in result)

        return call_op

    for name in cuda.__all__:
        monkeypatch.setattr(cuda, name, record_calls(name, getattr(cuda, name)))
    monkeypatch.setattr(backend, "_use_numba", False)
    monkeypatch.setattr(backend, "_triton_device", "cpu")
    monkeypatch.delenv("PYKEEN_GNN_KERNELS", raising=False)
    assert kernels._can_run_triton(torch.device("cpu"))
    names.clear()
    kernels.create_cuda_backend.cache_clear()
    yield names
    kernels.create_cuda_backend.cache_clear()


@pytest.fixture
def kernel(request, launched):
    """Switch all kernels on, and require that the one that the test's module names has run."""
    with all_kernels():
        yield
    assert request.module.KERNEL in launched
