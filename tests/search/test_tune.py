import json

import optuna
import pytest
import yaml
from click.testing import CliRunner
from pykeen.datasets import Nations
from pykeen.hpo import hpo_pipeline
from pykeen.pipeline import pipeline_from_path

import pykeen_gnn
from pykeen_gnn.cli import main
from pykeen_gnn.search.sample import ValidationSample
from pykeen_gnn.search.space import get_search_ranges
from pykeen_gnn.workflows.tune import _evaluate_trial

#: Each call runs one trial, since no second starts after this time.
ONE_TRIAL = {"minutes": 1e-4, "trial_minutes": 1.0, "settings": {"epochs": 1, "embedding_dim": 8}, "progress": False}


def test_a_study_starts_from_the_recipe_and_resumes(tmp_path):
    out = tmp_path / "tuned.yaml"
    first = pykeen_gnn.tune("Nations", "NoEncoder", out=out, **ONE_TRIAL)
    initial = first.study.best_params
    assert initial["optimizer_kwargs.lr"] == pykeen_gnn.recipe("NoEncoder", "Nations")["optimizer_kwargs"]["lr"]
    assert "model_kwargs.embedding_dim" not in initial
    with pytest.raises(FileExistsError):
        pykeen_gnn.tune("Nations", "NoEncoder", out=out, **ONE_TRIAL)
    with pytest.raises(ValueError, match="other data or settings"):
        pykeen_gnn.tune("UMLS", "NoEncoder", out=out, resume=True, **ONE_TRIAL)
    second = pykeen_gnn.tune("Nations", "NoEncoder", out=out, resume=True, **ONE_TRIAL)
    assert [trial.params == initial for trial in second.study.trials] == [True, False]
    assert second.mrr >= second.initial_mrr == first.mrr

    assert yaml.safe_load(out.read_text())["pipeline"] == second.recipe
    arguments = ["train", "Nations", "--recipe", str(out), "--out", str(tmp_path / "model"), "--json"]
    metrics = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)
    assert pykeen_gnn.load(tmp_path / "model").arguments["embedding_dim"] == 8
    assert pipeline_from_path(out, use_tqdm=False).get_metric("mrr") == pytest.approx(metrics["test"]["mrr"])


def test_commands_share_a_study_through_a_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = (
        "tune Nations --model NoEncoder --minutes 0.0001 --trial-minutes 1 --set epochs=1 --storage sqlite:///s.db"
    )
    CliRunner().invoke(main, command.split(), catch_exceptions=False)
    output = json.loads(CliRunner().invoke(main, f"{command} --out other.yaml --json".split()).stdout)
    assert output["trials"] == {"complete": 2}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other.yaml", "s.db", "tuned.yaml"]


def test_a_trial_that_trails_is_pruned():
    dataset = pykeen_gnn.train("Nations", "Popularity").dataset
    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(lower=0.99))
    recipe = pykeen_gnn.recipe("NoEncoder", "Nations")
    study.optimize(lambda trial: _evaluate_trial(trial, recipe, dataset, ValidationSample(dataset)), n_trials=1)
    assert (study.trials[0].state.name, list(study.trials[0].intermediate_values)) == ("PRUNED", [1])


@pytest.mark.parametrize("name", ["CompGCN", "AdaProp", "DistMult"])
def test_hpo_pipeline_searches_those_settings_alone(name):
    study = hpo_pipeline(**pykeen_gnn.get_hpo_arguments(name, "Nations"), epochs=1, n_trials=1).study
    ranges = get_search_ranges(pykeen_gnn.recipe(name, "Nations"))
    expected = {f"{section.removesuffix('_kwargs')}.{key}" for section, own in ranges.items() for key in own}
    assert set(study.best_params) == expected - {"training_loop.layer_rate"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "not valid YAML"),
        ("model: CompGCN", "no recipe"),
        ("pipeline: {model: CompGCN, epoch: 1}", "Unknown key"),
        ("pipeline: {model: CompGCN, dataset_kwargs: [a]}", "must be a mapping"),
        ("pipeline: {model: CompGCN, evaluation_kwargs: {restrict_entities_to: [1]}}", "no effect"),
    ],
)
def test_a_file_that_is_no_recipe_is_rejected(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        pykeen_gnn.train("Nations", recipe=tmp_path / "recipe.yaml")


def test_a_short_recipe_trains(tmp_path):
    text = "pipeline:\n  model: NoEncoder\n  epochs: 1\n  training_loop_kwargs:\n  optimizer_kwargs: {lr: 1e-3}\n"
    (tmp_path / "recipe.yaml").write_text(text)
    run = pykeen_gnn.train("Nations", recipe=tmp_path / "recipe.yaml", progress=False)
    assert (run.recipe["optimizer_kwargs"]["lr"], run.metrics["test"]["triples"]) == (0.001, 201)


def test_a_tuned_recipe_keeps_its_split_and_its_settings_and_a_failed_call_keeps_the_study(tmp_path):
    triples, out = Nations().training.triples, tmp_path / "tuned.yaml"
    options = {**ONE_TRIAL, "settings": {"epochs": 1, "evaluation_top_k": 500}, "out": out}
    assert (
        pykeen_gnn.tune(triples, "AdaProp", split_seed=3, **options).recipe["model_kwargs"]["evaluation_top_k"] == 500
    )
    assert pykeen_gnn.train(triples, recipe=out, progress=False).recipe["dataset_kwargs"]["seed"] == 3
    study = (tmp_path / "tuned.yaml.study").read_bytes()
    with pytest.raises(ValueError, match="must be"):
        pykeen_gnn.tune(triples, "AdaProp", **{**options, "settings": {"lr": "x"}}, overwrite=True)
    assert (tmp_path / "tuned.yaml.study").read_bytes() == study
