"""Concurrent downloads from ``file:`` URLs. A barrier makes both callers finish a step before either renames."""

import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pykeen_gnn.files import downloads


def run_concurrently(monkeypatch, step_name, function, *arguments):
    step, barrier = getattr(downloads, step_name), threading.Barrier(2, timeout=60)

    def run_step(*step_arguments):
        result = step(*step_arguments)
        barrier.wait()
        return result

    monkeypatch.setattr(downloads, step_name, run_step)
    with ThreadPoolExecutor(2) as pool:
        return [future.result() for future in [pool.submit(function, *arguments) for _ in range(2)]]


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    monkeypatch.delenv("PYKEEN_GNN_HOME", raising=False)
    (tmp_path / "pykeen_gnn").mkdir()
    return tmp_path / "pykeen_gnn"


def test_concurrent_downloads_of_one_file_both_succeed(tmp_path, cache_directory, monkeypatch):
    (source := tmp_path / "source.txt").write_text("a\tr\tb\n")
    run_concurrently(monkeypatch, "download", downloads.fetch, source.as_uri(), cache_directory / "train.txt")
    assert {path.name: path.read_text() for path in cache_directory.iterdir()} == {"train.txt": "a\tr\tb\n"}


def test_concurrent_extractions_of_one_archive_both_succeed(tmp_path, cache_directory, monkeypatch):
    with zipfile.ZipFile(source := tmp_path / "graph.zip", "w") as archive:
        archive.writestr("nested/edges.txt", "1, 2\n")
    results = run_concurrently(
        monkeypatch, "_read_members", downloads.fetch_archive, source.as_uri(), "graph", ["edges.txt"]
    )
    assert results == [cache_directory / "graph"] * 2
    assert (results[0] / "edges.txt").read_text() == "1, 2\n"
    assert sorted(path.name for path in cache_directory.iterdir()) == ["graph", "graph.zip"]


def test_a_failed_download_leaves_no_file(tmp_path, cache_directory):
    with pytest.raises(OSError, match="Could not download"):
        downloads.fetch((tmp_path / "absent.txt").as_uri(), cache_directory / "train.txt")
    assert not list(cache_directory.iterdir())
