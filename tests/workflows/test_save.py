import json

import pytest
import torch
from pykeen.datasets.inductive import EagerInductiveDataset
from pykeen.losses import NSSALoss
from pykeen.models import DistMult, TransE
from pykeen.nn.init import PretrainedInitializer
from pykeen.nn.modules import TransEInteraction
from pykeen.pipeline import pipeline
from pykeen.triples import TriplesFactory

import pykeen_gnn
from pykeen_gnn.models import CompGCN, RGCNPlus
from pykeen_gnn.storage import directory
from tests.support import perturb_parameters

TRIPLES = torch.tensor([[0, 0, 5], [3, 41, 2]])
INVERSE = {"dataset_kwargs": {"create_inverse_triples": True}}


def run_pipeline(model, **options):
    return pipeline(model=model, dataset="Nations", epochs=1, random_seed=1, use_tqdm=False, **options)


def assert_same(loaded, model):
    for side in ("head", "tail"):
        assert torch.equal(loaded.predict(TRIPLES.clone(), side), model.predict(TRIPLES.clone(), side))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("DistMult", {"regularizer": "lp", "regularizer_kwargs": {"p": 1.0, "weight": 0.3}}),
        ("TransE", {"model_kwargs": {"scoring_fct_norm": 2}, "loss": NSSALoss(margin=3.0)}),
        ("RotatE", {}),
        ("ConvE", {"model_kwargs": {"embedding_dim": 16}, **INVERSE}),
        ("BuiltinCompGCN", INVERSE),
        ("BuiltinRGCN", {"model_kwargs": {"embedding_dim": 4, "num_layers": 1}}),
        ("CompGCN", {"model_kwargs": {"interaction": TransEInteraction(p=2)}, **INVERSE}),
        ("HRAN", {"model_kwargs": {"entity_initializer": PretrainedInitializer(torch.ones(14, 6).tril())}}),
        ("AdaProp", {"training_loop": "adaprop"}),
    ],
)
def test_a_pipeline_result_comes_back_with_its_splits(tmp_path, model, options):
    result = run_pipeline(model, **options)
    pykeen_gnn.save(result, tmp_path / "model")
    loaded = pykeen_gnn.load(tmp_path / "model")
    assert_same(loaded, result.model)
    assert (type(loaded), type(loaded.loss)) == (type(result.model), type(result.model.loss))
    metrics = pykeen_gnn.evaluate(tmp_path / "model", progress=False)
    assert metrics["test"]["mrr"] == pytest.approx(result.get_metric("mrr"), abs=1e-3)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}


def test_a_bare_model_of_ours_knows_its_settings_and_labels(nations, tmp_path):
    model = CompGCN(triples_factory=nations.training, dims=[6, 4], composition="corr", interaction="complex")
    pykeen_gnn.save(model, tmp_path / "model")
    assert_same(loaded := pykeen_gnn.load(tmp_path / "model"), model)
    assert loaded.entity_to_id == nations.entity_to_id
    with pytest.raises(ValueError, match="without its test triples"):
        pykeen_gnn.evaluate(loaded)


def test_a_bare_baseline_takes_its_data(nations, tmp_path):
    model = DistMult(triples_factory=nations.training, embedding_dim=6)
    pykeen_gnn.save(model, tmp_path / "bare")
    assert_same(pykeen_gnn.load(tmp_path / "bare"), model)
    with pytest.raises(ValueError, match="known facts cannot be left out"):
        pykeen_gnn.predict(tmp_path / "bare", head="0", relation="0")
    pykeen_gnn.save(model, tmp_path / "whole", data=nations)
    assert len(pykeen_gnn.predict(tmp_path / "whole", head="uk", relation="accusation", top=3)) == 3


def test_a_model_that_would_come_back_different_is_rejected(nations, tmp_path):
    with pytest.raises(ValueError, match="score differently"):
        pykeen_gnn.save(TransE(triples_factory=nations.training, scoring_fct_norm=2), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["AdaProp", "DistMult"])
def test_a_loaded_model_is_saved_with_all_its_splits(saved, tmp_path, name):
    pykeen_gnn.save(pykeen_gnn.load(saved(name)), tmp_path / "again")
    metrics = json.loads((saved(name) / "metrics.json").read_text())
    assert pykeen_gnn.evaluate(saved(name), progress=False) == metrics
    assert pykeen_gnn.evaluate(tmp_path / "again", progress=False)["test"] == metrics["test"]


def test_a_mixture_is_saved_with_its_members(saved, nations, tmp_path):
    members = [pykeen_gnn.load(saved(name)) for name in ("CompGCN", "DistMult")]
    model = RGCNPlus(triples_factory=nations.training, models=members, weights=[0.3, 0.7])
    pykeen_gnn.save(model, tmp_path / "model")
    assert_same(pykeen_gnn.load(tmp_path / "model"), model)
    assert pykeen_gnn.evaluate(tmp_path / "model", progress=False)["test"]["triples"] == 201


def test_an_inductive_run_is_evaluated_again_without_its_files(directory, tmp_path):
    options = {"inductive": directory, "breakdown": True, "epochs": 1, "progress": False}
    run = pykeen_gnn.train(directory, "AdaProp", out=tmp_path / "model", **options)
    directory.rename(tmp_path / "gone")
    assert pykeen_gnn.evaluate(tmp_path / "model", progress=False) == run.metrics


def test_overwriting_is_asked_for_and_atomic(saved, tmp_path, monkeypatch):
    target = tmp_path / "model"
    pykeen_gnn.save(saved("DistMult"), target)
    (target / "inductive").mkdir()
    (target / "inductive" / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="`overwrite"):
        pykeen_gnn.save(saved("CompGCN"), target)
    with monkeypatch.context() as patch:
        patch.setattr(directory, "save_file", lambda *_: (_ for _ in ()).throw(OSError("The disk is full")))
        with pytest.raises(OSError, match="full"):
            pykeen_gnn.save(saved("CompGCN"), target, overwrite=True)
    assert type(pykeen_gnn.load(target)) is DistMult
    pykeen_gnn.save(saved("CompGCN"), target, overwrite=True)
    assert (type(pykeen_gnn.load(target)), (target / "inductive" / "notes.txt").read_text()) == (CompGCN, "mine")
    assert list(tmp_path.iterdir()) == [target]
    with pytest.raises(FileExistsError, match="neither an empty directory"):
        pykeen_gnn.save(target, tmp_path, overwrite=True)


def test_a_result_on_factories_is_saved_with_what_it_has(nations, tmp_path, caplog):
    result = pipeline(model="DistMult", training=nations.training, testing=nations.testing, epochs=1, use_tqdm=False)
    pykeen_gnn.save(result, tmp_path / "model")
    assert len(pykeen_gnn.predict(tmp_path / "model", head="uk", relation="accusation", top=2)) == 2
    assert caplog.text.count("training triples are known") == 2
    reversed_ids = {label: 54 - i for label, i in nations.relation_to_id.items()}
    other = TriplesFactory(nations.training.mapped_triples, nations.entity_to_id, reversed_ids)
    with pytest.raises(ValueError, match="other entities or relations"):
        pykeen_gnn.save(result, tmp_path / "other", data=other)


def test_metrics_stay_with_a_model_until_it_changes(saved, tmp_path):
    model = pykeen_gnn.load(saved("DistMult"))
    pykeen_gnn.save(model, tmp_path / "same")
    assert (tmp_path / "same" / "metrics.json").read_text() == (saved("DistMult") / "metrics.json").read_text()
    pykeen_gnn.save(perturb_parameters(model), tmp_path / "changed")
    assert "test" not in json.loads((tmp_path / "changed" / "metrics.json").read_text())


def test_an_inductive_data_set_is_saved_with_its_inference_graph(nations, tmp_path):
    inference = TriplesFactory.from_labeled_triples(
        nations.training.triples[::2], relation_to_id=nations.relation_to_id, compact_id=False
    )
    maps = {"entity_to_id": inference.entity_to_id, "relation_to_id": inference.relation_to_id}
    held_out = [TriplesFactory(x.mapped_triples, **maps) for x in (nations.testing, nations.validation)]
    data = EagerInductiveDataset(nations.training, inference, *held_out)
    arguments = pykeen_gnn.recipe("AdaProp", data)
    arguments["training_kwargs"]["num_epochs"] = 1
    result = pipeline(**arguments, use_tqdm=False)
    pykeen_gnn.save(result, tmp_path / "model", data=data)
    metrics = pykeen_gnn.evaluate(tmp_path / "model", progress=False)
    assert metrics["test"]["mrr"] == pytest.approx(result.get_metric("mrr"), abs=1e-3)
    assert metrics["valid"]["triples"] == 199
