import json

import pytest
import torch
from click.testing import CliRunner
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn.cli import main
from pykeen_gnn.models import AdaProp, CompGCN, Ensemble
from pykeen_gnn.search import auto
from pykeen_gnn.search.sample import ValidationSample
from pykeen_gnn.search.weights import fit_ensemble, fit_weights
from pykeen_gnn.training import AdaPropTrainingLoop
from tests.support import build_model, create_factory, create_random_triples, perturb_parameters


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    """Run the command without a model, where ULTRA's weights are damaged."""
    root = tmp_path_factory.mktemp("auto")
    (root / "pykeen_gnn").mkdir()
    (root / "pykeen_gnn" / "ultra_4g.pth").write_text("<html>")
    arguments = ["train", "Nations", "--minutes", "0.05", "--out", str(root / "model")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(auto, "_MAX_VALIDATION_FRACTION", 100)  # so that a slow machine skips no candidate for the sample
        result = CliRunner().invoke(main, arguments, env={"PYSTOW_HOME": str(root)}, catch_exceptions=False)
    return result, root / "model"


def test_it_says_what_it_chose_and_does_without_ultra(chosen):
    result, directory = chosen
    metrics = json.loads((directory / "metrics.json").read_text())
    members = {row["model"]: row for row in metrics["members"]}
    assert set(members) == {"CompGCN", "AdaProp", "NBFNet", "ULTRA", "Popularity", "Ensemble"}
    assert "ULTRA: not tried" in result.stdout
    assert metrics["beats_baseline"]
    assert members["Ensemble"]["mrr"] > max(row["mrr"] or 0 for row in metrics["members"][:-1]) - 0.03


def test_the_saved_ensemble_works_in_every_command(chosen):
    directory = chosen[1]
    assert pykeen_gnn.evaluate(directory, progress=False) == json.loads((directory / "metrics.json").read_text())
    predictor = pykeen_gnn.Predictor(directory)
    answers = predictor.predict(head="uk", relation="accusation", top=3)
    assert predictor.score(answers)["score"].tolist() == pytest.approx(answers["score"].tolist(), abs=1e-4)
    assert predictor.explain(head="uk", relation="accusation", tail=answers["tail"][1]).rank == 2
    assert len(predictor.predict(relation="accusation")) == len(predictor.predict(head="uk", tail="china")) == 10
    assert "auroc" in pykeen_gnn.evaluate(directory, target_relations=["embassy"], progress=False)["test"]


def test_a_candidate_whose_evaluation_would_outlast_the_budget_is_not_trained(monkeypatch):
    monkeypatch.setattr(ValidationSample, "measure_query_seconds", lambda *_: 10.0)
    monkeypatch.setattr(auto, "CANDIDATES", ("CompGCN", "AdaProp"))
    run = pykeen_gnn.train("Nations", minutes=0.01, progress=False)
    assert [type(model).__name__ for model in run.model.models] == ["CompGCN", "Popularity"]
    assert run.metrics["members"][1]["reason"].startswith("not tried: too slow")


def test_the_likelihood_recovers_the_weights_that_drew_the_answers(nations):
    sample, inputs = ValidationSample(nations), list(torch.randn(3, 1000, 600))
    answers = (2 * inputs[0] + 0.5 * inputs[1]).softmax(dim=1).multinomial(1)
    sample.rows = torch.cat([torch.full((1000, 2), 999), answers], dim=1)  # queries without known answers
    assert fit_weights(inputs, sample, [None] * 3) == pytest.approx([2, 0.5, 0], abs=0.15)


def test_the_fitted_ensemble_has_the_reported_mrr_and_can_be_saved(nations, saved, tmp_path):
    models, sample = [pykeen_gnn.load(saved(name)) for name in ("CompGCN", "AdaProp")], ValidationSample(nations)
    ensemble, mrr = fit_ensemble(models, [sample.compute_scores(x) for x in models], sample, nations.training)
    assert sample.evaluate_model(ensemble) == pytest.approx(mrr, abs=1e-3)
    pykeen_gnn.save(ensemble, tmp_path / "model", data=nations)
    assert sample.evaluate_model(pykeen_gnn.load(tmp_path / "model")) == pytest.approx(mrr, abs=1e-3)
    assert len(pykeen_gnn.similar(tmp_path / "model", entity="uk")) == 10


@torch.no_grad()
def test_scores_follow_the_formula():
    graph = create_factory(triples=create_random_triples(90, 50, 3).unique(dim=0), nodes=50)
    encoder, inductive = (
        perturb_parameters(build_model(CompGCN, graph, reciprocal=True)),
        build_model(AdaProp, graph, top_k=2),
    )
    weights = {"weights": [2, 3], "reached_weights": [0, 0.5], "reverse_weights": [0.7, 0]}
    ensemble = Ensemble(triples_factory=graph, models=[encoder, inductive], **weights)
    h, r, _ = graph.mapped_triples[0].tolist()
    query = torch.tensor([[h, r]])
    expected = (
        2 * encoder.predict_t(query) + 3 * inductive.predict_t(query) + 0.5 * (inductive.predict_t(query) != 0)
    )[0]
    new = [t for t in expected.argsort(descending=True).tolist() if [h, r, t] not in graph.mapped_triples.tolist()][:32]
    reverse = encoder.predict_h(torch.tensor([[r, t] for t in new]))[:, h]
    expected[new] += 0.7 * (reverse - reverse.min())
    assert_close(ensemble.predict_t(query)[0], expected)
    assert_close(ensemble.predict_hrt(torch.tensor([[h, r, t] for t in range(50)]))[:, 0], expected)


def test_a_candidate_with_a_non_finite_loss_is_left_out(monkeypatch):
    monkeypatch.setattr(auto, "CANDIDATES", ("AdaProp", "CompGCN"))
    monkeypatch.setattr(auto, "_MAX_VALIDATION_FRACTION", 1000)
    monkeypatch.setattr(AdaPropTrainingLoop, "_process_batch", lambda *_: torch.tensor(torch.nan))
    run = pykeen_gnn.train("Nations", minutes=0.02, progress=False)
    assert [type(model).__name__ for model in run.model.models] == ["CompGCN", "Popularity"]
    assert "non-finite" in run.metrics["members"][1]["reason"]
