"""What a GPU computes, against the CPU."""

import copy
import os

import pytest
import torch
from pykeen.pipeline import pipeline
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn.evaluation import breakdown, choose_weights
from pykeen_gnn.models import HRAN, RGCN, ULTRA, AdaProp, CompGCN, NBFNet, RGCNPlus
from pykeen_gnn.ops import edge_scores, relational_max, relational_product
from tests.ops.test_autocast import MODELS, check_model
from tests.support import (
    build_model,
    create_factory,
    create_graph,
    create_random_triples,
    disable_dropout,
    perturb_parameters,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
FACTORY = create_factory(triples=create_random_triples(600, 300, 3), nodes=300)


@pytest.fixture(autouse=True, params=["verified", "all"])
def _kernels(request, monkeypatch):
    monkeypatch.setenv("PYKEEN_GNN_KERNELS", request.param)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": CompGCN, "composition": "corr", "interaction": "conve"},
        {"model": CompGCN, "composition": "sub", "interaction": "transe", "edge_weighting": "attention"},
        {"model": RGCN, "interaction": "complex", "edge_weighting": "symmetric"},
        {"model": RGCN, "num_blocks": 4, "edge_weighting": "attention"},
        {"model": RGCN, "decomposition": "full", "edge_weighting": "per_direction"},
        {"model": HRAN, "aggregator": "max", "num_layers": 2},
        {"model": HRAN, "aggregator": "mean", "batch_norm": True},
    ],
    ids=str,
)
def test_scores_and_gradients_equal_the_cpus(settings):
    def run_model(model):
        triples = model.encoding.triples[:6]
        with model.encoding.hiding(triples[:3]):
            scores = torch.cat([model.score_hrt(triples), model.score_t(triples[:, :2])], dim=1)
        return scores, *torch.autograd.grad(scores.square().sum(), list(model.parameters()))

    model = disable_dropout(perturb_parameters(build_model(triples_factory=FACTORY, **settings))).double().train()
    assert_close(run_model(copy.deepcopy(model).cuda()), run_model(model), check_device=False)


@pytest.mark.parametrize("settings", MODELS, ids=str)
def test_autocast_follows_float32(settings):
    check_model(disable_dropout(perturb_parameters(build_model(**settings))).cuda().train())


def test_rows_beyond_32_bit_offsets():
    if torch.cuda.mem_get_info()[0] < 40 << 30:
        pytest.skip("the GPU has less than 40 GiB free")
    nodes, dimension = 2**21 + 2, 1024
    x, blocks = torch.zeros(nodes, dimension, device="cuda"), torch.ones(1, 1, 1, dimension, device="cuda")
    x[-2], x[-1] = 2, 3
    graph = create_graph(torch.tensor([[nodes - 1, 0, nodes - 2]], device="cuda"), nodes, 1)
    weight = x.new_ones(1)
    assert (relational_product(x, blocks, graph, weight)[-2] == 3).all()
    assert edge_scores(x, blocks, graph, x).item() == 6 * dimension
    if os.environ["PYKEEN_GNN_KERNELS"] == "all":  # the portable maximum would need several times the memory
        assert (relational_max(x, graph, weight)[-2] == 3).all()


@pytest.mark.parametrize("sampler", ["incremental", "node-wise", "subgraph"])
def test_adaprop_scores_as_on_the_cpu_and_trains(sampler):
    model, pairs = build_model(AdaProp, FACTORY, top_k=5, sampler=sampler).double(), FACTORY.mapped_triples[:6, :2]
    assert_close(copy.deepcopy(model).cuda().predict_t(pairs), model.predict_t(pairs), check_device=False)
    run = pykeen_gnn.train("Nations", "AdaProp", epochs=8, settings={"sampler": sampler}, progress=False)
    assert run.metrics["test"]["mrr"] > 0.4


@pytest.mark.parametrize(("cls", "settings"), [(NBFNet, {"aggregator": "pna"}), (ULTRA, {"checkpoint_path": None})])
def test_nbfnet_and_ultra_score_as_on_the_cpu_and_train(cls, settings):
    model, pairs = build_model(cls, FACTORY, num_layers=2, **settings).double(), FACTORY.mapped_triples[:6, :2]
    assert_close(copy.deepcopy(model).cuda().predict_t(pairs), model.predict_t(pairs), check_device=False)
    run = pykeen_gnn.train("Nations", cls, epochs=2, settings={"num_layers": 2, **settings}, progress=False)
    assert run.metrics["beats_baseline"]


@pytest.mark.parametrize("loop", ["slcwa", "one_to_all", "graph_batch"])
@pytest.mark.parametrize("model", ["RGCN", "CompGCN", "HRAN"])
def test_every_loop_learns(model, loop):
    options = {"model_kwargs": {"embedding_dim": 32}, "optimizer_kwargs": {"lr": 0.01}, "use_tqdm": False}
    result = pipeline(
        model=model, dataset="Nations", training_loop=loop, epochs=8, device="cuda", random_seed=0, **options
    )
    assert result.losses[-1] < result.losses[0]


def test_recipes_reports_mixtures_and_saving(tmp_path):
    runs = [
        pykeen_gnn.train("Nations", name, epochs=2, out=tmp_path / name, progress=False) for name in ("RGCN", "HRAN")
    ]
    dataset = runs[0].dataset
    for run in runs:
        assert run.model.device.type == "cuda"
        on_cpu = breakdown(pykeen_gnn.load(tmp_path / run.metrics["model"]), dataset)
        assert on_cpu["mrr"].iloc[0] == pytest.approx(run.metrics["test"]["mrr"], abs=0.003)
    mixed = RGCNPlus(triples_factory=dataset.training, models=runs, weights=choose_weights(runs, dataset))
    assert breakdown(mixed, dataset)["mrr"].iloc[0] > 0.4


@pytest.mark.parametrize("model", ["CompGCN", "AdaProp", "NBFNet", "auto"])
def test_predictions_equal_the_cpus(model, tmp_path, ultra_weights):
    length = {"minutes": 0.1} if model == "auto" else {"epochs": 1}
    pykeen_gnn.train("UMLS", model, target_relations=["affects"], out=tmp_path / "model", progress=False, **length)
    on_gpu, on_cpu = (pykeen_gnn.Predictor(tmp_path / "model", device=device) for device in ("cuda", "cpu"))
    for query in ({"head": "virus", "relation": "affects"}, {"relation": "affects"}):
        actual, expected = (predictor.predict(**query, top=3)["probability"] for predictor in (on_gpu, on_cpu))
        assert actual.tolist() == pytest.approx(expected.tolist(), abs=0.01)
    assert on_gpu.explain(head="virus", relation="affects", tail="cell_function").paths
