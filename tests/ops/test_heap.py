import os
import platform
from pathlib import Path

import pytest
import torch

from pykeen_gnn.ops import heap
from tests.support import build_compgcn


def get_resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc can trim its heap")
def test_a_prediction_releases_free_blocks_between_kept_ones(monkeypatch):
    model, pair = build_compgcn(), torch.tensor([[0, 0]])
    model.predict_t(pair)
    blocks = [b"x" * 100_000 for _ in range(2000)]
    del blocks[::2]
    before = get_resident_bytes()
    monkeypatch.setattr(heap, "_last", 0.0)
    model.predict_t(pair)
    assert get_resident_bytes() < before - 50e6
