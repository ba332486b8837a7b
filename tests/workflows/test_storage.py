import json
from pathlib import Path

import pytest
import torch

import pykeen_gnn
from pykeen_gnn.training import OneToAllTrainingLoop

SAVED = Path(__file__).parent / "saved"
PAIRS = torch.tensor([[0, 0], [3, 1]])


def train_model(directory, out, model="CompGCN", **kwargs):
    return pykeen_gnn.train(directory, model, epochs=2, out=out, progress=False, **kwargs)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"paper": True},
        {"settings": {"num_bases": 2, "interaction": "tucker", "regularizer": "lp"}},
        *({"model": name, "paper": paper} for name in ("RGCN", "HRAN", "AdaProp") for paper in (False, True)),
        {"model": "NBFNet", "paper": True},
    ],
)
def test_a_saved_model_comes_back_whole(directory, tmp_path, options):
    run = train_model(directory, tmp_path / "new" / "model", **options)
    state = torch.get_rng_state()
    model = pykeen_gnn.load(tmp_path / "new" / "model")
    assert torch.equal(torch.get_rng_state(), state)
    assert (model.entity_to_id, model.relation_to_id) == (run.dataset.entity_to_id, run.dataset.relation_to_id)
    assert torch.equal(model.predict_t(PAIRS), run.model.predict_t(PAIRS))
    assert json.loads((tmp_path / "new" / "model" / "metrics.json").read_text()) == run.metrics
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["model"]


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.json")))
def test_models_of_released_formats_still_score_the_same(name):
    """Never regenerate these directories: they stand for what users have on disk."""
    model, expected = pykeen_gnn.load(SAVED / name), json.loads((SAVED / f"{name}.json").read_text())
    torch.testing.assert_close(model.predict_t(PAIRS.clone()), torch.tensor(expected["tails"]), rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(model.predict_h(PAIRS.flip(1)), torch.tensor(expected["heads"]), rtol=1e-4, atol=1e-4)


def test_nothing_is_overwritten(directory):
    with pytest.raises(FileExistsError, match="nothing is overwritten"):
        train_model(directory, directory)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", '{"format": 99}', "newer"),
        ("model.json", "[]", "Cannot load"),
        ("weights.safetensors", "x", "Cannot load"),
    ],
)
def test_damaged_and_newer_directories_are_rejected(directory, tmp_path, name, content, message):
    train_model(directory, tmp_path / "model")
    (tmp_path / "model" / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        pykeen_gnn.load(tmp_path / "model")


def test_a_loaded_model_trains_on(directory, tmp_path):
    triples = train_model(directory, tmp_path / "model").dataset.training
    loop = OneToAllTrainingLoop(model=pykeen_gnn.load(tmp_path / "model"), triples_factory=triples)
    assert len(loop.train(triples, continue_training=True, use_tqdm=False)) == 1
