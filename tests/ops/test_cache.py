"""The kernel cache, on a copy of its modules with one small kernel."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest
import torch
from numba.core import config, event

from pykeen_gnn.ops import cpu

HELPER = """
from ..padding import LANES
from .launch import helper

@helper
def get_value():
    return LANES + {offset}
"""
KERNEL = """
from .helpers import get_value
from .launch import sequential_kernel

@sequential_kernel
def write_value(out):
    out[0] = get_value()
"""


@pytest.fixture
def sources(tmp_path, monkeypatch):
    directory = tmp_path / "copied_ops" / "cpu"
    directory.mkdir(parents=True)
    for name in ("cache.py", "launch.py", "team.py"):
        shutil.copy(Path(cpu.__file__).with_name(name), directory)
    (directory.parent / "padding.py").write_text("LANES = 10")
    (directory / "helpers.py").write_text(HELPER.format(offset=1))
    (directory / "example.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(event, "_registered", event._registered.copy())
    monkeypatch.setitem(event._registered, "numba:compile", [])  # each import of launch.py registers a listener
    return directory


def run_kernel(dtype=torch.float32):
    """Import the copy as a new process would. Return the kernel's result, and whether it was compiled."""
    try:
        write_value = importlib.import_module("copied_ops.cpu.example").write_value
        with event.install_recorder("numba:compile") as recorder:
            write_value(out := torch.zeros(1, dtype=dtype))
        return out.item(), bool(recorder.buffer)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "copied_ops"]:
            del sys.modules[name]


def list_cache_files(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_change_to_any_source_recompiles_and_deletes_stale_files(sources, tmp_path):
    assert [run_kernel(), run_kernel()] == [(11, True), (11, False)]
    (sources / "helpers.py").write_text(HELPER.format(offset=2))
    assert run_kernel() == (12, True)
    (sources.parent / "padding.py").write_text("LANES = 20")
    assert run_kernel() == (22, True)
    list_cache_files(tmp_path)[0].with_name("removed.kernel-1.py315.nbi").touch()
    (sources / "example.py").write_text("\n" + KERNEL)  # Numba's file names contain the line number
    assert [run_kernel(), run_kernel()] == [(22, True), (22, False)]
    assert len(list_cache_files(tmp_path)) == 1


def test_signatures_have_separate_files_and_a_truncated_file_is_replaced(sources, tmp_path):
    run_kernel()
    (path,) = list_cache_files(tmp_path)
    assert run_kernel(torch.int64) == (11, True)
    path.write_bytes(path.read_bytes()[:100])
    assert [run_kernel(torch.int64), run_kernel(), run_kernel()] == [(11, False), (11, True), (11, False)]


def test_a_kernel_runs_when_the_disk_is_full(sources, tmp_path, monkeypatch):
    def fail_write(path, data):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail_write)
    assert run_kernel() == (11, True)
    assert not list_cache_files(tmp_path)
