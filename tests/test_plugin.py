"""Registration, in fresh processes that do not import our package first unless they say so."""

import json
import os
import pickle
import subprocess
import sys

import pytest
import torch
from click.testing import CliRunner
from pykeen.cli import main
from pykeen.hpo import hpo_pipeline
from pykeen.models import model_resolver
from pykeen.pipeline import pipeline

from tests.support import build_compgcn, create_factory, run_python

CHECK = """
import sys, pykeen.datasets, pykeen.evaluation, pykeen.models, pykeen.nn, pykeen.optimizers, pykeen.training
for resolver, name in [
    (pykeen.models.model_resolver, "CompGCN"),
    (pykeen.models.model_resolver, "BuiltinCompGCN"),
    (pykeen.models.model_resolver, "R-GCN"),
    (pykeen.models.model_resolver, "BuiltinRGCN"),
    (pykeen.models.model_resolver, "R-GCN+"),
    (pykeen.models.model_resolver, "HRAN"),
    (pykeen.models.model_resolver, "NoEncoder"),
    (pykeen.models.model_resolver, "AdaProp"),
    (pykeen.models.model_resolver, "NBFNet"),
    (pykeen.models.model_resolver, "ULTRA"),
    (pykeen.models.model_resolver, "Popularity"),
    (pykeen.training.training_loop_resolver, "adaprop"),
    (pykeen.training.training_loop_resolver, "nbfnet"),
    (pykeen.datasets.dataset_resolver, "NELL-995"),
    (pykeen.nn.interaction_resolver, "ConvD"),
    (pykeen.nn.representation_resolver, "RGCN"),
    (pykeen.nn.representation_resolver, "BuiltinRGCN"),
    (pykeen.nn.representation_resolver, "HRAN"),
    (pykeen.training.training_loop_resolver, "graph_batch"),
    (pykeen.nn.interaction_resolver, "InterleavedConvE"),
    (pykeen.nn.representation_resolver, "CompGCN"),
    (pykeen.training.training_loop_resolver, "one_to_all"),
    (pykeen.optimizers.optimizer_resolver, "SOAP"),
    (pykeen.evaluation.evaluator_resolver, "indexed"),
    (pykeen.datasets.dataset_resolver, "WN18RRFull"),
    (pykeen.datasets.dataset_resolver, "Folder"),
]:
    cls = resolver.lookup(name)
    assert cls.__module__.startswith("pykeen_gnn."), name
    assert resolver.lookup(cls.__name__) is cls, name
assert "pykeen_gnn.ops.cpu" not in sys.modules
"""


# A forked child for each first import, so that the libraries which do not know this package are imported once.
FORKING = """
import os, sys, optuna, pandas, scipy.stats, sklearn.metrics, torch, torch._dynamo
assert not any(name.startswith("pykeen") for name in sys.modules)
for first in sys.argv[2:]:
    if not os.fork():
        exec(f"import {first}\\n{sys.argv[1]}", {})
        os._exit(0)
    assert os.wait()[1] == 0, first
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.parametrize(
    ("package", "parts"),
    [
        ("pykeen", ("pipeline", "triples", "nn", "training", "datasets", "evaluation", "cli")),
        ("pykeen_gnn", ("plugin", "models", "training", "datasets.full", "interactions", "recipes")),
    ],
)
def test_names_resolve_in_any_import_order(package, parts):
    messages = run_python(FORKING, CHECK, *(f"{package}.{part}" for part in parts)).stderr.splitlines()
    names = ("CompGCN", "RGCN", "RGCNRepresentation") * len(parts)
    assert [x for x in messages if "fork" not in x] == [
        f"{name} is pykeen-gnn's model. PyKEEN's own is Builtin{name}." for name in names
    ]


def test_other_models_are_untouched_and_ours_announces_itself_once():
    code = """
import sys
from pykeen.pipeline import pipeline
def run(model):
    return pipeline(model=model, dataset="Nations", epochs=1, random_seed=0, use_tqdm=False)
other = run("DistMult")
assert type(other.model.interaction).__module__.startswith("pykeen.") and "pykeen_gnn.ops.cpu" not in sys.modules
print("now ours", file=sys.stderr)
print(type(run("CompGCN").model).__module__, type(run("compgcn").model).__module__)
"""
    result = run_python(code)
    assert result.stdout.split() == ["pykeen_gnn.models.compgcn"] * 2
    assert [part.count("BuiltinCompGCN") for part in result.stderr.split("now ours")] == [0, 1]


def test_another_packages_entry_points_load_and_a_broken_one_is_one_warning(tmp_path):
    (tmp_path / "other.py").write_text("from pykeen.models import TransE\nclass Other(TransE): pass\n")
    (info := tmp_path / "other-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pykeen.models]\nbroken = missing:Model\nother = other:Other\n")
    code = f"import sys; sys.path.append(sys.argv[1])\n{CHECK}\npykeen.models.model_resolver.lookup('other')"
    assert run_python(code, tmp_path).stderr.count("Skipped the entry point broken") == 1


def test_models_unpickle_in_a_fresh_process(tmp_path):
    builtin = model_resolver.make("BuiltinCompGCN", triples_factory=create_factory(inverse=True), random_seed=0)
    (path := tmp_path / "models.pkl").write_bytes(pickle.dumps([build_compgcn(), builtin]))
    code = """
import pickle, sys, torch
for model in pickle.load(open(sys.argv[1], "rb")):
    print(type(model).__name__, *model.predict_t(torch.tensor([[0, 1]])).shape)
"""
    assert run_python(code, path).stdout.split() == ["CompGCN", "1", "12", "BuiltinCompGCN", "1", "12"]


@pytest.mark.parametrize(("name", "inverse"), [("BuiltinCompGCN", True), ("BuiltinRGCN", False)])
def test_a_builtin_trains_and_records_its_own_name(name, inverse):
    options = {"dataset_kwargs": {"create_inverse_triples": inverse}, "model_kwargs": {"embedding_dim": 8}}
    assert pipeline(model=name, dataset="Nations", epochs=1, **options).configuration["model"] == name


@pytest.mark.parametrize("name", ["NBFNet", "ULTRA"])
def test_hpo_searches_the_models_that_propagate(name):
    model_kwargs = {"num_layers": 1, **({"checkpoint_path": None} if name == "ULTRA" else {})}
    loop = {"training_loop": "nbfnet", "training_loop_kwargs": {"queries_per_epoch": 8}, "evaluator": "indexed"}
    study = hpo_pipeline(model=name, model_kwargs=model_kwargs, dataset="Nations", epochs=1, n_trials=2, **loop).study
    assert [trial.value > 0 for trial in study.trials] == [True, True]


def test_hpo_pipeline_and_its_best_configuration(tmp_path):
    result = hpo_pipeline(
        **{"model": "CompGCN", "dataset": "Nations", "training_loop": "one_to_all", "evaluator": "indexed"},
        **{"loss": "crossentropy", "epochs": 1, "n_trials": 2},
        model_kwargs_ranges={"composition": {"type": "categorical", "choices": ["sub", "corr"]}},
    )
    result.save_to_directory(tmp_path)
    best = json.loads((tmp_path / "best_pipeline" / "pipeline_config.json").read_text())["pipeline"]
    assert type(pipeline(**best).model).__module__ == "pykeen_gnn.models.compgcn"


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("compgcn --training-loop onetoall --composition corr --num-layers 2", "Correlation()"),
        ("rgcn --training-loop graphbatch --num-blocks 5 --edge-dropout 0.3", "num_blocks=5"),
        ("hran --aggregator max --beta 0.25", "aggregator=max, beta=0.25"),
        ("adaprop --training-loop adaprop --top-k 3 --num-layers 2 --activation tanh", "evaluation_top_k=(3, 3)"),
        ("nbfnet --training-loop nbfnet --num-layers 1 --aggregator mean", "aggregator=mean"),
    ],
)
def test_pykeen_train(options, shown, tmp_path):
    options += " --dataset nations -n 1 --evaluator indexed"
    arguments = ["train", *options.split(), "--output-directory", str(tmp_path)]
    if options.startswith("compgcn"):  # once in a process that has not imported this package
        subprocess.run([sys.executable, "-m", "pykeen", *arguments], check=True)
    else:
        assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    assert shown in str(torch.load(tmp_path / "trained_model.pkl", weights_only=False))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("models", "BuiltinCompGCN"),
        ("training-loops", "onetoall"),
        ("evaluators", "indexedrankbased"),
        ("datasets", "WN18RRFull"),
        ("importers", "nt"),
    ],
)
def test_pykeen_ls(kind, name):
    result = CliRunner().invoke(main, ["ls", kind], catch_exceptions=False)
    assert name in result.stdout
    assert "pykeen_gnn" not in result.stderr
