"""Which kernels run."""

import inspect

import pytest
import torch

from pykeen_gnn.ops import all_kernels, kernels, moments, portable, portable_only, relational_product
from pykeen_gnn.ops.protocol import Backend
from tests.ops.suite import GRAPHS, NODES, RELATIONS
from tests.ops.test_relational_product import create_operands
from tests.support import create_graph

cuda = pytest.importorskip("pykeen_gnn.ops.cuda", reason="Triton is not installed")
CPU = torch.device("cpu")


def test_the_lists_name_every_kernel():
    assert sorted(name for names in kernels.KERNELS.values() for name in names) == sorted(cuda.__all__)
    assert set(kernels.VERIFIED) <= set(kernels.KERNELS)


@pytest.mark.parametrize("dtype", kernels.DTYPES)
def test_only_verified_kernels_are_the_default(dtype, launched):
    chosen = kernels.create_cuda_backend(CPU, dtype, False)
    for kernel, names in kernels.KERNELS.items():
        for name in names:
            assert (getattr(chosen, name) is getattr(cuda, name)) == (dtype in kernels.VERIFIED.get(kernel, ()))
    assert chosen.matmul is portable.matmul


def test_the_switch(launched, monkeypatch):
    def runs_kernel(dtype=torch.float32):
        launched.clear()
        moments(torch.ones(2, 2, dtype=dtype))
        return launched == ["moments"]

    monkeypatch.setattr(kernels, "VERIFIED", {})
    assert not runs_kernel()
    with all_kernels():
        assert runs_kernel()
        assert not runs_kernel(torch.float16)
        with portable_only():
            assert not runs_kernel()
    assert not runs_kernel()
    monkeypatch.setenv("PYKEEN_GNN_KERNELS", "all")
    assert runs_kernel()
    monkeypatch.setenv("PYKEEN_GNN_KERNELS", "yes")
    with pytest.raises(ValueError, match="Invalid PYKEEN_GNN_KERNELS 'yes'"):
        runs_kernel()


def test_bfloat16_is_widened_for_a_kernel_that_is_verified_in_float32_only(launched, monkeypatch):
    seen, kernel, triples = [], cuda.segment_product, GRAPHS["duplicates and self-loops"]
    monkeypatch.setattr(kernels, "VERIFIED", {"segment_product": (torch.float32,)})
    monkeypatch.setattr(cuda, "segment_product", lambda *xs: seen.append(xs[0].dtype) or kernel(*xs))
    x, blocks, weight = (t.bfloat16() for t in create_operands(triples, 1, 1, 4))
    graph = create_graph(triples, NODES, RELATIONS)
    result = relational_product(x, blocks, graph, weight)
    assert seen == [torch.float32]
    with portable_only():
        torch.testing.assert_close(result, relational_product(x, blocks, graph, weight))


def test_without_a_working_triton_all_is_portable(launched, monkeypatch, caplog):
    def fail_compilation(*_):
        raise RuntimeError("Failed to find C compiler")

    monkeypatch.setattr(cuda, "segment_product", fail_compilation)
    monkeypatch.setattr(kernels, "_can_run_triton", kernels._can_run_triton.__wrapped__)
    assert kernels.create_cuda_backend(CPU, torch.float32, True) is portable
    assert "C compiler" in caplog.text


@pytest.mark.parametrize("name", cuda.__all__)
def test_kernel_signature_matches_the_backend_protocol(name):
    _, *expected = inspect.signature(getattr(Backend, name)).parameters.values()
    actual = inspect.signature(getattr(cuda, name)).parameters.values()
    assert [x.annotation for x in actual] == [x.annotation for x in expected]
