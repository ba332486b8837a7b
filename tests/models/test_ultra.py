"""ULTRA with its published weights."""

import json
import os

import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from pykeen.pipeline import pipeline
from pystow.utils import DownloadError
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn.cli import main
from pykeen_gnn.errors import ArgumentError, SavedModelError
from pykeen_gnn.files import downloads
from pykeen_gnn.models import ULTRA
from tests.support import CreatesDirectory, create_factory, perturb_parameters

#: Each parent's sibling is an aunt, except that the last family lacks that triple.
FAMILIES = pd.DataFrame(
    [
        row
        for i in range(8)
        for row in ([f"c{i}", "parent", f"p{i}"], [f"p{i}", "sibling", f"a{i}"], [f"c{i}", "aunt", f"a{i}"])
    ][:-1]
)


def test_the_published_figure_is_reproduced(data, ultra_weights):
    directory = data / "grail" / "WN18RR_v1_ind"
    parts = [pd.read_csv(directory / f"{x}.txt", sep="\t", header=None, dtype=str) for x in ("train", "valid", "test")]
    splits = {"train": parts[0], "valid": parts[1], "test": parts[2]}
    settings = {"checkpoint_path": str(ultra_weights / "ultra_3g.pth")}
    metrics = pykeen_gnn.train(splits, "ULTRA", epochs=0, settings=settings, progress=False).metrics
    mrr = sum(metrics[name]["mrr"] * metrics[name]["triples"] for name in ("valid", "test")) / 373
    assert mrr == pytest.approx(0.5929, abs=0.002)


def test_the_pretrained_model_answers_and_explains_on_a_new_graph(ultra_weights, tmp_path):
    FAMILIES.to_csv(tmp_path / "edges.tsv", sep="\t", header=False, index=False)
    arguments = ["predict", "pretrained:ultra-4g", "--head", "c7", "--relation", "aunt", "--json"]
    rows = json.loads(CliRunner().invoke(main, [*arguments, "--graph", str(tmp_path / "edges.tsv")]).stdout)
    assert rows[0]["tail"] == "a7"
    assert "Give --graph" in CliRunner().invoke(main, arguments).stderr
    why = pykeen_gnn.explain("pretrained:ultra-4g", graph=FAMILIES, head="c7", relation="aunt", tail="a7")
    assert (why.method, why.rank, why.score) == ("gradient", 1, pytest.approx(rows[0]["score"], abs=1e-4))
    assert [(step.relation, step.target) for step in why.paths[0].steps] == [("parent", "p7"), ("sibling", "a7")]


def test_a_reset_returns_to_the_pretrained_weights(ultra_weights):
    model = ULTRA(triples_factory=create_factory())
    expected = {name: x.clone() for name, x in model.state_dict().items()}
    assert sum(x.numel() for x in model.parameters()) == 168_705
    assert_close(perturb_parameters(model).reset_parameters_().state_dict(), expected, rtol=0, atol=0)


def test_fine_tuning_keeps_the_start_if_no_epoch_beats_it(ultra_weights):
    start = pykeen_gnn.train("Nations", "ULTRA", epochs=0, progress=False)
    settings = {"lr": 0.3, "queries_per_epoch": 48}
    tuned = pykeen_gnn.train("Nations", "ULTRA", epochs=1, settings=settings, progress=False)
    assert (tuned.metrics["epochs"], tuned.metrics["valid"]) == (1, start.metrics["valid"])


def test_a_saved_model_holds_its_weights_and_takes_new_relations(ultra_weights, tmp_path):
    settings = {"checkpoint_path": str(ultra_weights / "ultra_4g.pth")}
    run = pykeen_gnn.train("Nations", "ULTRA", epochs=0, settings=settings, out=tmp_path / "model", progress=False)
    (ultra_weights / "ultra_4g.pth").unlink()
    assert_close(pykeen_gnn.load(tmp_path / "model").state_dict(), run.model.state_dict(), rtol=0, atol=0)
    assert pykeen_gnn.predict(tmp_path / "model", graph=FAMILIES, head="c7", relation="aunt")["tail"][0] == "a7"


def test_pipeline_fine_tunes_it(ultra_weights):
    loop = {"training_loop": "nbfnet", "training_loop_kwargs": {"queries_per_epoch": 16}}
    result = pipeline(model="ULTRA", dataset="Nations", epochs=1, optimizer_kwargs={"lr": 1e-5}, **loop)
    start = ULTRA(triples_factory=result.training).state_dict()
    assert 0 < max((x - start[name]).abs().max() for name, x in result.model.state_dict().items()) < 1e-4


def test_weights_that_cannot_be_had_say_where_to_put_them(tmp_path, monkeypatch):
    def fail_download(url, path):
        raise DownloadError("urllib", url, path, OSError())

    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    monkeypatch.setattr(downloads, "download", fail_download)
    with pytest.raises(OSError, match=f"Put a copy at {tmp_path}{os.sep}pykeen_gnn{os.sep}ultra_4g.pth"):
        ULTRA(triples_factory=create_factory())
    monkeypatch.setattr(downloads, "download", lambda url, path: path.write_text("<html>"))
    with pytest.raises(SavedModelError, match="published checksum"):
        ULTRA(triples_factory=create_factory())


def test_a_checkpoint_runs_no_code_and_must_fit(ultra_weights, tmp_path):
    torch.save({"model": CreatesDirectory(tmp_path / "created")}, tmp_path / "code.pth")
    with pytest.raises(SavedModelError, match="tensors alone"):
        ULTRA(triples_factory=create_factory(), checkpoint_path=tmp_path / "code.pth")
    assert not (tmp_path / "created").exists()
    with pytest.raises(ArgumentError, match="embedding_dim=64 and num_layers=6"):
        ULTRA(triples_factory=create_factory(), embedding_dim=8)
    with pytest.raises(ArgumentError, match="initial weights are random"):
        pykeen_gnn.train("Nations", "ULTRA", epochs=0, settings={"checkpoint_path": None})
