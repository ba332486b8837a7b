import json
import logging
import pickle

import pandas as pd
import pytest
import torch
from pykeen.pipeline import pipeline

import pykeen_gnn
from pykeen_gnn.recipes import apply_settings, runner
from pykeen_gnn.training import ScheduledTrainingLoop
from tests.support import CreatesDirectory


def train_model(out, model="CompGCN", **options):
    settings = {"checkpoint_frequency": 0, **options.pop("settings", {})}
    return pykeen_gnn.train("Nations", model, epochs=4, out=out, settings=settings, progress=False, **options)


@pytest.fixture
def interrupt(monkeypatch):
    """Run something until its third epoch, and return a list that then collects the epochs that are trained."""
    run_epoch, epochs = ScheduledTrainingLoop._run_epoch, []

    def count_epoch(self, *arguments):
        epochs.append(self.epoch + 1)
        loss = run_epoch(self, *arguments)
        if epochs == [1, 2, 3]:
            raise KeyboardInterrupt
        return loss

    def interrupt_training(*arguments):
        monkeypatch.setattr(ScheduledTrainingLoop, "_run_epoch", count_epoch)
        with pytest.raises(KeyboardInterrupt):
            train_model(*arguments)
        return epochs

    return interrupt_training


@pytest.mark.parametrize("model", ["CompGCN", "AdaProp", "DistMult", "BuiltinCompGCN"])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, interrupt, model):
    whole = train_model(tmp_path / "whole", model)
    epochs = interrupt(tmp_path / "cut", model)
    assert not (tmp_path / "cut").exists()
    for _ in range(2):  # the second finds it finished
        assert train_model(tmp_path / "cut", model, resume=True).metrics["test"] == whole.metrics["test"]
    assert epochs == [1, 2, 3, 3, 4]
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in ("whole", "cut")}) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]
    assert pykeen_gnn.evaluate(tmp_path / "whole", progress=False) == whole.metrics


def test_an_interrupted_run_is_neither_lost_nor_mixed_with_another(tmp_path, interrupt):
    epochs = interrupt(tmp_path / "out")
    with pytest.raises(FileExistsError, match="`resume"):
        train_model(tmp_path / "out")
    with pytest.raises(ValueError, match="differs in random_seed"):
        train_model(tmp_path / "out", seed=9, resume=True)
    train_model(tmp_path / "out", seed=9, overwrite=True)
    assert epochs[3:] == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="differs in random_seed"):
        train_model(tmp_path / "out", resume=True)


@pytest.mark.parametrize(
    ("model", "settings", "advice"),
    [
        ("CompGCN", {"embedding_dim": 10**10}, "embedding_dim"),
        ("RGCN", {"embedding_dim": 4000}, "embedding_dim"),
        ("BuiltinCompGCN", {"embedding_dim": 2000}, "embedding_dim"),
        ("DistMult", {"num_negatives": 10**6}, "batch_size"),
    ],
)
def test_what_cannot_fit_is_rejected_before_training(tmp_path, monkeypatch, model, settings, advice):
    monkeypatch.setattr(runner, "get_free_memory", lambda: 10**8)
    with pytest.raises(ValueError, match=f"GB.*free.*{advice}"):
        train_model(tmp_path / "out", model, settings=settings)
    assert not list(tmp_path.iterdir())


def test_a_frame_is_trained_on_and_saved(nations, tmp_path):
    run = pykeen_gnn.train(pd.DataFrame(nations.training.triples), "NoEncoder", epochs=1, out=tmp_path, progress=False)
    assert (run.metrics["valid"]["triples"], run.metrics["test"]["triples"]) == (75, 75)
    assert pykeen_gnn.load(tmp_path).entity_to_id == nations.entity_to_id


@pytest.mark.parametrize(("metric", "few"), [("mrr", True), ("hits@3", True), ("amri", False)])
def test_validation_computes_pykeens_other_metrics_only_for_a_stopper_that_needs_one(nations, metric, few):
    recipe = apply_settings(pykeen_gnn.recipe("NoEncoder", "Nations"), {"epochs": 3, "metric": metric})
    stopper = runner.run_recipe(recipe, nations, runner.create_initial_model(recipe, nations), progress=False).stopper
    assert stopper.results
    assert (len(stopper.evaluator.metrics) == 5) is few


def test_only_the_split_seed_selects_the_test_triples(nations):
    def get_test_triples(**seeds):
        run = pykeen_gnn.train(pd.DataFrame(nations.training.triples), "NoEncoder", epochs=1, progress=False, **seeds)
        return run.dataset.testing.mapped_triples.tolist()

    assert get_test_triples(seed=1) == get_test_triples(seed=2) != get_test_triples(seed=1, split_seed=1)


def test_a_users_file_in_the_checkpoint_directory_is_kept(tmp_path, interrupt):
    interrupt(tmp_path / "out")
    (tmp_path / "out.checkpoint" / "notes.txt").write_text("mine")
    train_model(tmp_path / "out", resume=True)
    assert [path.name for path in (tmp_path / "out.checkpoint").iterdir()] == ["notes.txt"]


def test_a_changed_checkpoint_is_not_resumed(tmp_path, interrupt):
    interrupt(tmp_path / "out")
    path = tmp_path / "out.checkpoint" / "checkpoint.pt"
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = b"\x01" * 500
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"checkpoint\.pt is damaged"):
        train_model(tmp_path / "out", resume=True)
    torch.save({"random_seed": CreatesDirectory(tmp_path / "executed")}, path)
    with pytest.raises(ValueError, match=r"refers to code .*mkdir"):
        train_model(tmp_path / "out", resume=True)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evaluation_kwargs.restrict_relations_to": [0]}, "no effect.*`breakdown=True`"),
        ({"evaluation_kwargs": {"targets": ["tail"]}}, "no effect"),
        ({"filter_validation_when_testing": False}, "no effect"),
        ({"lr_scheduler_kwargs.gamma": 0.5}, "has no lr_scheduler"),
        ({"stopper": None, "patience": 3}, "has no stopper"),
        ({"stopper": None, "evaluator_kwargs.filtered": False}, "only the stopper"),
        ({"num_workers": 2}, "no effect"),
        ({"epochs": 0}, "`epochs` must be above 0 for CompGCN"),
        ({"epochs": 2, "num_epochs": 3}, "conflict"),
        ({"random_seed": 1}, "conflicts with its option"),
        ({"lr": "abc"}, "lr must be a number, not 'abc'"),
        ({"lr": float("nan")}, "lr must be 0 or more"),
        ({"optimizer_kwargs": {"lr": "abc"}}, "lr must be a number"),
        ({"dropout": "abc"}, "dropout must be a number"),
        ({"batch_size": 0.5}, "batch_size must be an integer"),
        ({"hide_edges": "flase"}, "hide_edges must be true or false"),
        ({"use_bias": "flase"}, "use_bias must be true or false"),
        ({"reciprocal": "flase"}, "reciprocal must be true or false"),
    ],
)
def test_an_invalid_or_ineffective_setting_is_rejected(settings, message):
    with pytest.raises(ValueError, match=message):
        pykeen_gnn.train("Nations", "CompGCN", seed=0, settings=settings)


def test_a_models_own_loss_and_regularizer_replace_the_recipes():
    settings = {"model_kwargs.loss": "BCEWithLogits", "model_kwargs.regularizer": "lp"}
    model = pykeen_gnn.train("Nations", "NoEncoder", epochs=1, settings=settings, progress=False).model
    assert (type(model.loss).__name__, type(model.regularizer).__name__) == ("BCEWithLogitsLoss", "LpRegularizer")


def test_a_result_tracker_gets_the_test_metrics(tmp_path):
    settings = {"result_tracker": "csv", "result_tracker_kwargs": {"path": str(tmp_path / "log.csv")}}
    run = pykeen_gnn.train("Nations", "NoEncoder", epochs=1, settings=settings, progress=False)
    logged = pd.read_csv(tmp_path / "log.csv").set_index("key")["value"]
    logged_mrr = float(logged["testing.both.realistic.inverse_harmonic_mean_rank"])
    assert logged_mrr == pytest.approx(run.metrics["test"]["mrr"])


def test_leaked_test_triples_are_counted_in_the_metrics(tmp_path):
    edges = [f"e{i}\tparent\te{i + 1}\n" for i in range(20)]
    inverses = [f"e{i + 1}\tchild\te{i}\n" for i in range(20)]
    splits = {"train": edges + inverses[4:], "valid": inverses[:1], "test": [*inverses[1:4], "e0\tparent\te9\n"]}
    for name, rows in splits.items():
        (tmp_path / f"{name}.txt").write_text("".join(rows))
    run = pykeen_gnn.train(tmp_path, "NoEncoder", epochs=1, out=tmp_path / "model", progress=False)
    saved_metrics = json.loads((tmp_path / "model" / "metrics.json").read_text())
    reports = (run.metrics, saved_metrics, pykeen_gnn.evaluate(tmp_path / "model", progress=False))
    assert [metrics["leaked_test_triples"] for metrics in reports] == [3, 3, 3]


@pytest.mark.parametrize("model", ["CompGCN", "AdaProp", "DistMult"])
def test_train_gives_the_same_weights_as_pipeline(model):
    expected = pipeline(**apply_settings(pykeen_gnn.recipe(model, "Nations"), {"epochs": 1}), use_tqdm=False).model
    actual = pykeen_gnn.train("Nations", model, epochs=1, progress=False).model
    torch.testing.assert_close(list(actual.parameters()), list(expected.parameters()), rtol=0, atol=0)


def test_a_pickled_model_holds_no_data_set(saved):
    model = pykeen_gnn.load(saved("DistMult"))
    assert b"accusation" not in pickle.dumps(model)
    assert pickle.loads(pickle.dumps(model)).pykeen_gnn_provenance is None


def test_training_adds_no_handler_to_the_root_logger(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    pykeen_gnn.train("Nations", "CompGCN", epochs=1, progress=False)
    assert logging.root.handlers == []


def test_a_run_is_displayed_in_one_line():
    run = pykeen_gnn.train("Nations", "CompGCN", epochs=1, progress=False)
    valid, test, baseline = (f"{name}_mrr={run.metrics[name]['mrr']:.4f}" for name in ("valid", "test", "baseline"))
    assert repr(run) == f"<Run of CompGCN, {valid}, {test}, {baseline}>"
    assert repr(run._replace(metrics={"valid": None})) == "<Run of CompGCN>"
