from importlib.resources import files
from types import SimpleNamespace

import pytest
import torch
import yaml
from pykeen.evaluation import RankBasedMetricResults
from pykeen.pipeline import pipeline

import pykeen_gnn
from pykeen_gnn.datasets import resolve_dataset_arguments
from pykeen_gnn.recipes import MODELS, apply_settings, experiment
from pykeen_gnn.recipes.catalog import get_general_experiment

FILES = [file for model in MODELS for file in sorted((files("pykeen_gnn.recipes") / model.lower()).iterdir())]


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_every_recipe_file_trains(file):
    config = yaml.safe_load(file.read_text())
    if config["pipeline"]["training_loop"] == "nbfnet":
        settings = {"checkpoint_path": None} if config["pipeline"]["model"] == "ULTRA" else {}
        config["pipeline"] = apply_settings(config["pipeline"], {"queries_per_epoch": 16, "num_layers": 1, **settings})
    result = pipeline(
        **{**config["pipeline"], "dataset": "Nations", "dataset_kwargs": None, "epochs": 1, "use_tqdm": False}
    )
    assert len(result.losses) == 1
    assert not result.model.use_inverse_triples
    assert all(RankBasedMetricResults.key_from_string(key).side == "both" for key in config.get("results", ()))


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(
    ("name", "full"), [("wn18rr", "WN18RRFull"), ("FB15k-237", "FB15k237Full"), ("WN18RRFull",) * 2]
)
def test_benchmarks_use_the_full_splits_and_carry_the_published_figures(name, full, paper):
    config = experiment("compgcn", name, paper=paper)
    assert config["pipeline"] == pykeen_gnn.recipe("CompGCN", name, paper=paper)
    assert config["pipeline"]["dataset"] == full
    assert "mrr" in config["results"]


def test_the_papers_settings_on_other_data_claim_no_results():
    config = experiment("CompGCN", "Nations", paper=True)
    assert "results" not in config
    assert config["pipeline"]["dataset_kwargs"] == {"name": "Nations"}


def test_the_general_default_is_sized_to_the_graph(directory):
    small, larger = (pykeen_gnn.recipe("CompGCN", data)["training_kwargs"] for data in (directory, "Kinships"))
    assert small["batch_size"] < larger["batch_size"]


def get_general_recipe(model, entities, triples, degree=1):
    star = torch.arange(degree)[:, None] * torch.tensor([0, 0, 1])
    sizes = SimpleNamespace(num_entities=entities, num_triples=triples, mapped_triples=star)
    return get_general_experiment(model, False, lambda: SimpleNamespace(training=sizes, validation=None))["pipeline"]


@pytest.mark.parametrize(
    ("sizes", "layers", "limit"),
    [
        ((2000, 9000, 300), 6, None),
        ((100, 9000), 3, None),
        ((2000, 40_000), 3, 200),
        ((60_000, 90_000), 6, 200),
        ((60_000, 90_000, 300), 4, 100),
        ((60_000, 900_000, 300), 3, 200),
    ],
    ids=str,
)
def test_adaprop_is_shallower_among_many_edges_and_limits_its_hubs(sizes, layers, limit):
    settings = get_general_recipe("AdaProp", *sizes)["model_kwargs"]
    assert (settings["num_layers"], settings.get("max_degree")) == (layers, limit)


@pytest.mark.parametrize(("valid", "removes"), [("", True), ("1\tother\t0\n", False)])
def test_adaprop_removes_linked_pairs_if_validation_has_none(valid, removes, tmp_path):
    for name, step, more in (("train", 1, ""), ("valid", 2, valid), ("test", 1, "")):
        (tmp_path / f"{name}.txt").write_text("".join(f"{i}\t{name}\t{i + step}\n" for i in range(150)) + more)
    assert pykeen_gnn.recipe("AdaProp", tmp_path)["training_loop_kwargs"].get("remove_pairs", False) is removes


@pytest.mark.parametrize("model", ["RGCN", "CompGCN", "HRAN", "NoEncoder"])
@pytest.mark.parametrize(("entities", "triples"), [(20_000, 50_000), (2000, 10**6), (10**6, 10**7)])
def test_large_graphs_get_a_sampled_recipe_that_learns(model, entities, triples):
    recipe = get_general_recipe(model, entities, triples)
    assert (recipe["training_loop"], "stopper" in recipe) == ("sampled", entities < 10**6)
    result = pipeline(**apply_settings(recipe, {"epochs": 4, "embedding_dim": 32}), dataset="UMLS", use_tqdm=False)
    assert result.get_metric("mrr") > 0.3  # chance is 0.04


def test_a_sized_recipe_takes_another_loop_or_variant():
    recipe = get_general_recipe("CompGCN", 10**6, 10**7)
    assert apply_settings(recipe, {"training_loop": "one_to_all"})["training_loop_kwargs"]["batch_by"] == "triple"
    assert "composition" not in apply_settings(recipe, {"variant": "gcn"})["model_kwargs"]
    assert (
        apply_settings(get_general_recipe("RGCN", 99, 999), {"training_loop": "slcwa"})["optimizer_kwargs"]["lr"] < 0.02
    )


def test_a_model_that_is_not_reciprocal_loses_the_entity_bias():
    recipe = experiment("HRAN", "WN18RR")["pipeline"]
    assert apply_settings(recipe, {"reciprocal": True})["model_kwargs"]["entity_bias"]
    assert "entity_bias" not in apply_settings(recipe, {"reciprocal": False})["model_kwargs"]


def test_settings_find_their_sections():
    recipe = experiment("CompGCN", "WN18RR", paper=True)["pipeline"]
    settings = {"lr": 1, "epochs": 2, "hide_edges": True, "patience": 3, "num_layers": 4, "loss": "nssa"}
    changed = apply_settings(recipe, {**settings, "interaction_kwargs.p": 2, "interaction": "transe"})
    assert changed["optimizer_kwargs"]["lr"] == 1 != recipe["optimizer_kwargs"]["lr"]
    assert (changed["training_kwargs"]["num_epochs"], changed["stopper_kwargs"]["patience"]) == (2, 3)
    assert (changed["training_loop_kwargs"], changed["loss"]) == ({"hide_edges": True}, "nssa")
    assert (changed["model_kwargs"]["num_layers"], changed["model_kwargs"]["interaction_kwargs"]) == (4, {"p": 2})


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("optimiser.lr", "Valid choices"),
        ("loss.margin", "single value"),
        ("dataset", "cannot be changed"),
        ("num_negatives", "Valid choices: batch_by"),
    ],
)
def test_bad_settings_are_explained(key, message):
    with pytest.raises(ValueError, match=message):
        apply_settings(pykeen_gnn.recipe("CompGCN", "WN18RR"), {key: 1})


@pytest.mark.parametrize(
    "settings",
    [
        {"training_loop": "graph_batch", "num_negatives": 3, "label_smoothing": 0.0},
        {"training_loop": "slcwa", "optimizer": "Adam", "label_smoothing": 0.0},
        {"num_blocks": 4},
        {"decomposition": "full"},
    ],
    ids=str,
)
def test_a_new_part_drops_the_old_ones_settings(settings):
    run = pykeen_gnn.train("Nations", "RGCN", epochs=1, settings={"embedding_dim": 8, **settings}, progress=False)
    assert run.metrics["epochs"] == 1


@pytest.mark.parametrize("name", ["FB15k-237", "WN18", "WN18RR", "FB15k"])
@pytest.mark.parametrize("paper", [False, True])
def test_rgcn_has_a_recipe_for_each_benchmark(name, paper):
    config = experiment("R-GCN", name, paper=paper)
    assert name in config["metadata"]["title"].split()
    assert resolve_dataset_arguments(name).items() <= config["pipeline"].items()
    assert ("results" in config) == (name != "WN18RR")


@pytest.mark.parametrize("name", ["Family", "AdaPropUMLS", "WN18RR", "FB15k-237", "NELL-995", "YAGO3-10"])
def test_adaprop_has_a_recipe_for_each_published_row(name):
    config = experiment("AdaProp", name, paper=True)
    assert resolve_dataset_arguments(name).items() <= config["pipeline"].items()
    assert config["pipeline"]["training_loop_kwargs"]["remove_pairs"] == (name == "FB15k-237")
    assert "mrr" in config["results"]


@pytest.mark.parametrize(("triples", "ratio", "epochs"), [(3, 0.9, 80), (10_000, 0.9, 50), (1_000_000, 0.995, 30)])
def test_adaprops_epochs_ask_a_bounded_number_of_queries(triples, ratio, epochs):
    recipe = get_general_recipe("AdaProp", 100, triples)
    assert (recipe["training_loop_kwargs"]["fact_ratio"], recipe["training_kwargs"]["num_epochs"]) == (ratio, epochs)


def test_adaprops_sampler_is_the_models():
    assert (
        apply_settings(get_general_recipe("AdaProp", 99, 999), {"sampler": "random"})["model_kwargs"]["sampler"]
        == "random"
    )


def test_a_new_top_k_holds_in_evaluation_too():
    recipe = pykeen_gnn.recipe("AdaProp", "WN18RR")
    assert "evaluation_top_k" in recipe["model_kwargs"]
    assert "evaluation_top_k" not in apply_settings(recipe, {"top_k": None})["model_kwargs"]
    assert apply_settings(recipe, {"top_k": [5] * 7})["model_kwargs"]["top_k"] == [5] * 7


def test_a_layer_wise_sampler_pays_for_dropping_the_answer():
    recipe = get_general_recipe("AdaProp", 99, 999)
    assert recipe["training_loop_kwargs"]["skip_unreached"]
    assert "skip_unreached" not in apply_settings(recipe, {"sampler": "layer-wise"})["training_loop_kwargs"]


@pytest.mark.parametrize("name", ["compgcn-conve", "hran-convd", "rgcn-blocks"])
def test_a_shipped_recipe_has_its_papers_architecture(name):
    run = pykeen_gnn.train("Nations", recipe=name, epochs=1, progress=False)
    paper = pykeen_gnn.recipe(run.recipe["model"], "FB15k-237", paper=True)["model_kwargs"]
    architecture = {key: value for key, value in paper.items() if "dropout" not in key and key != "decoder_l2"}
    architecture.pop("interaction_kwargs", None)
    assert architecture.items() <= run.recipe["model_kwargs"].items()
    assert run.recipe["training_loop_kwargs"]["schedule"] == "one_cycle"
