import sys
from types import SimpleNamespace

import numba
import pytest
import torch

from pykeen_gnn.ops import cpu, portable, portable_only, resolve_device_name
from pykeen_gnn.ops.backend import get_backend
from pykeen_gnn.ops.cpu import launch
from tests.support import run_python


def test_choice():
    assert get_backend(torch.empty(0)) is cpu
    assert get_backend(torch.empty(0, device="meta")) is get_backend(torch.empty(0).half()) is portable
    with portable_only():
        assert get_backend(torch.empty(0)) is portable


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_thread_count_survives_and_a_forked_child_works():
    code = """
import os, torch
from pykeen_gnn.ops import moments
torch.set_num_threads(1)
moments(torch.ones(3, 2))
print(torch.get_num_threads(), flush=True)
if not os.fork():
    os._exit(int(moments(torch.full((3, 2), 7.0))[0][0]))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code).stdout.split() == ["1", "7"]


def test_works_without_a_writable_cache():
    code = """
import numba.core.caching, torch
numba.core.caching.CacheImpl._locator_classes = []
from pykeen_gnn.ops import rank_counts
print(rank_counts(torch.tensor([[1.0, 2.0, 3.0]]), torch.tensor([2.0])).flatten().tolist())
"""
    result = run_python(code)
    assert result.stdout.strip() == "[1, 2, 3]"
    assert result.stderr.count("Compiling CPU kernels") == 1


def test_macos_uses_workqueue_and_concurrent_launches_succeed(monkeypatch):
    for name in ("NUMBA_THREADING_LAYER", "NUMBA_THREADING_LAYER_PRIORITY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    code = """
import types, numba, torch
from concurrent.futures import ThreadPoolExecutor
from pykeen_gnn.ops import moments
from pykeen_gnn.ops.cpu import launch
launch.sys = types.SimpleNamespace(platform="darwin")
torch.set_num_threads(2)
with ThreadPoolExecutor(4) as pool:
    means = pool.map(lambda value: moments(torch.full((1024, 2), float(value)))[0][0].item(), range(40))
print(list(means) == list(range(40)), numba.threading_layer())
"""
    assert run_python(code).stdout.split() == ["True", "workqueue"]


@pytest.mark.parametrize(
    ("platform", "layer", "priority"),
    [("linux", "default", None), ("darwin", "omp", None), ("darwin", "default", "omp tbb workqueue")],
)
def test_other_platforms_and_configured_threading_layers_are_unchanged(platform, layer, priority, monkeypatch):
    monkeypatch.setattr(launch, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(numba.config, "THREADING_LAYER", layer)
    if priority:
        monkeypatch.setenv("NUMBA_THREADING_LAYER_PRIORITY", priority)
    launch._select_threading_layer.__wrapped__()
    assert layer == numba.config.THREADING_LAYER


def test_mps_is_neither_the_default_device_nor_accepted(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert resolve_device_name(None).type != "mps"
    with pytest.raises(ValueError, match="mps"):
        resolve_device_name("mps")
