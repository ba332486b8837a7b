"""Writing deletes only our own files, and a failed write loses no training."""

import json
import re
import shutil
import tempfile
from contextlib import contextmanager

import pandas as pd
import pytest
from click.testing import CliRunner

import pykeen_gnn
from pykeen_gnn.cli import main
from pykeen_gnn.errors import WriteError
from pykeen_gnn.storage import directory as storage_directory


def read_tree(directory):
    return {str(x.relative_to(directory)): x.read_bytes() for x in directory.rglob("*") if x.is_file()}


@contextmanager
def limit_file_size(byte_count):
    resource = pytest.importorskip("resource")
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


@pytest.mark.parametrize("is_link", [False, True])
def test_overwrite_keeps_a_users_inductive_directory(saved, tmp_path, is_link):
    target = shutil.copytree(saved("DistMult"), tmp_path / "model")
    other = shutil.copytree(saved("DistMult"), tmp_path / "other" if is_link else target / "inductive")
    if is_link:
        (target / "inductive").symlink_to(other)
    expected = read_tree(other)
    pykeen_gnn.save(saved("CompGCN"), target, overwrite=True)
    assert (read_tree(other), (target / "inductive").is_symlink()) == (expected, is_link)


def test_overwrite_keeps_an_entry_that_collides_with_the_new_model(saved, directory, tmp_path, caplog):
    target = shutil.copytree(saved("DistMult"), tmp_path / "model")
    (target / "inductive").write_text("notes")
    pykeen_gnn.train(directory, "AdaProp", inductive=directory, epochs=1, out=target, overwrite=True, progress=False)
    (kept,) = tmp_path.glob("model.*.replaced")
    assert read_tree(kept) == {"inductive": b"notes"}
    assert str(kept) in caplog.text
    pykeen_gnn.save(saved("DistMult"), target, overwrite=True)
    assert not (target / "inductive").exists()


def test_overwrite_rejects_another_tools_directory(saved, tmp_path):
    for name in ("model.json", "labels.json", "weights.safetensors"):
        (tmp_path / name).write_text('{"format": 1}')
    expected = read_tree(tmp_path)
    with pytest.raises(FileExistsError, match="nor a model of pykeen-gnn's"):
        pykeen_gnn.save(saved("DistMult"), tmp_path, overwrite=True)
    assert read_tree(tmp_path) == expected


def test_a_full_disk_still_prints_the_metrics(saved, tmp_path):
    expected = json.loads((saved("CompGCN") / "metrics.json").read_text())["test"]
    arguments = ["train", "Nations", "--model", "CompGCN", "--epochs", "1", "--out", str(tmp_path / "model"), "--json"]
    with limit_file_size(20_000):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (result.exit_code, json.loads(result.stdout)["test"]) == (1, expected)
    assert re.search(r"Error: Could not write .*model/triples\.safetensors: .*File too large", result.stderr)
    assert not list(tmp_path.iterdir())


def test_early_stopping_needs_no_disk():
    settings = {"epochs": 50, "frequency": 1, "patience": 1, "relative_delta": 0.9}
    with limit_file_size(1000):
        run = pykeen_gnn.train("Nations", "NoEncoder", settings=settings, progress=False)
    assert run.metrics["epochs"] < 50


def test_a_classifier_that_cannot_be_written_is_attached_to_the_error(tmp_path):
    graph = pd.DataFrame([(f"p{i}", "knows", f"p{(i + 1) % 40}") for i in range(40)])
    options = {"labels": pd.DataFrame({"id": graph[0], "class": ["a", "b"] * 20}), "settings": {"epochs": 1}}
    expected = pykeen_gnn.classify_entities(graph, "RGCN", **options).metrics["test"]
    with limit_file_size(2000), pytest.raises(WriteError, match=r"model/.*\.safetensors") as caught:
        pykeen_gnn.classify_entities(graph, "RGCN", out=tmp_path / "model", **options)
    assert caught.value.result.metrics["test"] == expected


def test_a_model_is_recovered_from_the_temporary_directory_or_the_checkpoint(tmp_path, monkeypatch):
    save_file = storage_directory.save_file

    def fail_outside_temporary_directory(tensors, path):
        if "temporary" not in path.parts:
            raise OSError(28, "No space left on device")
        save_file(tensors, path)

    (tmp_path / "temporary").mkdir()
    options = {"epochs": 2, "out": tmp_path / "model", "progress": False}
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
        patch.setattr(storage_directory, "save_file", fail_outside_temporary_directory)
        with pytest.raises(WriteError, match=r"No space left.*saved in .*temporary.*`resume=True`") as caught:
            pykeen_gnn.train("Nations", "NoEncoder", **options)
    expected = caught.value.result.metrics["test"]
    (fallback,) = (tmp_path / "temporary").glob("model-*")
    assert pykeen_gnn.evaluate(fallback, progress=False)["test"] == expected
    assert pykeen_gnn.train("Nations", "NoEncoder", resume=True, **options).metrics["test"] == expected
