"""A saved model is untrusted input."""

import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner
from pykeen.models import NodePiece, model_resolver
from pykeen.pipeline import pipeline
from safetensors.torch import load_file, save_file

import pykeen_gnn
from pykeen_gnn.cli import main
from pykeen_gnn.recipes.catalog import get_general_experiment
from pykeen_gnn.storage.allowlist import check_settings
from tests.support import CreatesDirectory, LargestTensor

FIXTURES = Path(__file__).parent.parent / "workflows" / "saved"


@pytest.fixture
def directory(saved, tmp_path):
    return shutil.copytree(saved("CompGCN"), tmp_path / "model")


def edit_recipe(directory, *, format_version=2, **changes):
    """Format 2 has no checksums, so any file can claim it."""
    manifest = json.loads((directory / "model.json").read_text())
    manifest["recipe"] |= changes
    (directory / "model.json").write_text(json.dumps({**manifest, "format": format_version}))


@pytest.mark.parametrize("route", ["model", "wrapped", "member", "representation", "nested representation"])
def test_loading_never_unpickles(directory, tmp_path, route):
    payload = tmp_path / "pool.pkl"
    payload.write_bytes(pickle.dumps(CreatesDirectory(tmp_path / "executed")))
    pool = {"tokenizers": "PrecomputedPool", "tokenizers_kwargs": {"path": str(payload), "loader": "galkin"}}
    member = {"model": "NodePiece", "model_kwargs": pool}
    model, arguments = {
        "model": ("NodePiece", pool),
        "wrapped": ("CooccurrenceFilteredModel", {"base": "NodePiece", **pool}),
        "member": ("RGCNPlus", {"models": [member, member]}),
        "representation": ("RGCN", {"entity_representations": "NodePiece", "entity_representations_kwargs": pool}),
        "nested representation": ("HRAN", {"entity_representations_kwargs": {"base_kwargs": [pool]}}),
    }[route]
    edit_recipe(directory, model=model, model_kwargs=arguments, dataset_kwargs={"create_inverse_triples": True})
    with pytest.raises(ValueError, match="tokenizers='PrecomputedPool' is not among those"):
        pykeen_gnn.load(directory)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        {"entity_representations": "WikidataText"},
        {"entity_representations": "lowrank", "entity_representations_kwargs": {"weight": "visual"}},
        {"entity_representations": "combined", "entity_representations_kwargs": {"base": ["embedding", "text"]}},
        {"encoder_kwargs": {"path": "weights.pt"}},
        {"anything": {"interaction": "distmult"}},
    ],
)
def test_unknown_strings_and_sections_are_rejected(arguments):
    with pytest.raises(ValueError, match="is not among those"):
        check_settings({"model": "CompGCN", "model_kwargs": arguments})


def test_every_general_recipe_is_allowed(nations):
    names = [cls.__name__ for cls in model_resolver.lookup_dict.values()]
    recipes = [get_general_experiment(name, False, lambda: nations)["pipeline"] for name in names]
    assert [check_settings(recipe) for recipe in recipes] == [None] * len(names)


def test_save_and_train_reject_what_load_would(tmp_path):
    options = {"dataset": "Nations", "dataset_kwargs": {"create_inverse_triples": True}, "use_tqdm": False}
    result = pipeline(model="NodePiece", model_kwargs={"tokenizers": "relation"}, epochs=1, **options)
    pykeen_gnn.save(result, tmp_path / "safe")
    assert type(pykeen_gnn.load(tmp_path / "safe")) is NodePiece
    result.configuration["model_kwargs"]["tokenizers"] = "PrecomputedPool"
    with pytest.raises(ValueError, match="load would reject"):
        pykeen_gnn.save(result, tmp_path / "unsafe")
    with pytest.raises(ValueError, match="could not be loaded again"):
        pykeen_gnn.train("Nations", "NodePiece", settings={"tokenizers": "PrecomputedPool"}, out=tmp_path / "unsafe")
    assert [path.name for path in tmp_path.iterdir()] == ["safe"]


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("CompGCN", {"embedding_dim": 30000}, "embedding_dim=30000 does not match"),
        ("CompGCN", {"num_layers": 10**9}, "num_layers=1000000000 does not match"),
        ("CompGCN", {"embedding_dim": 1000, "num_layers": 4000}, "far above"),
        ("TuckER", {"embedding_dim": 4000}, "far above"),
    ],
)
def test_sizes_are_checked_before_allocation(directory, model, arguments, message):
    edit_recipe(directory, model=model, model_kwargs=arguments, regularizer=None, regularizer_kwargs=None)
    with LargestTensor() as largest, pytest.raises(ValueError, match=message):
        pykeen_gnn.load(directory)
    assert largest.elements <= 10**6


def test_a_classifiers_sizes_are_checked(tmp_path):
    directory = shutil.copytree(FIXTURES / "classifiers" / "format-2-graphs-hran", tmp_path / "model")
    edit_recipe(directory, settings={"model": "HRAN", "embedding_dim": 30000})
    with pytest.raises(ValueError, match="embedding_dim=30000 does not match"):
        pykeen_gnn.load(directory)


@pytest.mark.parametrize("name", ["weights.safetensors", "triples.safetensors", "labels.json"])
def test_changed_bytes_are_detected(directory, name):
    content = bytearray((directory / name).read_bytes())
    content[-20] ^= 1
    (directory / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} does not match its checksum"):
        pykeen_gnn.load(directory)


def test_a_changed_recipe_is_detected(directory):
    edit_recipe(directory, format_version=3, loss="Softplus")
    with pytest.raises(ValueError, match=r"recipe in model\.json does not match"):
        pykeen_gnn.load(directory)


def test_ids_outside_the_labels_are_rejected(directory):
    edit_recipe(directory)
    triples = load_file(directory / "triples.safetensors", backend="pread")
    triples["testing"][0, 2] = 10**9
    save_file(triples, directory / "triples.safetensors")
    with pytest.raises(ValueError, match=r"must lie in \[0, 14\)"):
        pykeen_gnn.load(directory)


def test_only_regular_files_in_the_directory_are_opened(directory, tmp_path):
    (tmp_path / "link").symlink_to(directory)
    assert pykeen_gnn.load(tmp_path / "link").num_entities == 14
    (directory / "metrics.json").rename(tmp_path / "private.json")
    (directory / "metrics.json").symlink_to(tmp_path / "private.json")
    with pytest.raises(ValueError, match="outside the directory"):
        pykeen_gnn.load(directory)
    (directory / "metrics.json").unlink()
    os.mkfifo(directory / "metrics.json")
    with pytest.raises(ValueError, match=r"has no metrics\.json"):
        pykeen_gnn.load(directory)


def test_a_loaded_model_does_not_depend_on_its_files(saved, tmp_path):
    directory = shutil.copytree(saved("AdaProp"), tmp_path / "model")
    model = pykeen_gnn.load(directory)
    expected = pykeen_gnn.evaluate(model, progress=False)
    for path in directory.glob("*.safetensors"):
        with path.open("r+b") as file:  # in place, as `cp` does
            file.write(bytes(path.stat().st_size))
    assert pykeen_gnn.evaluate(model, progress=False) == expected
    assert torch.count_nonzero(model.facts.triples)


def test_escape_sequences_do_not_reach_the_terminal(directory):
    metrics = json.loads((directory / "metrics.json").read_text())
    metrics |= dict.fromkeys(("model", "epochs", "seed", "train_seconds"), "\x1b]0;title\x07")
    (directory / "metrics.json").write_text(json.dumps(metrics))
    output = CliRunner().invoke(main, ["evaluate", str(directory)], color=True).output
    assert r"\x1b]0;title" in output
    assert "\x1b" not in output
