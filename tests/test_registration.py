"""A user's own classes work in every workflow."""

import runpy
from pathlib import Path

import pytest
import torch
from pykeen.nn.compositions import CompositionModule
from pykeen.pipeline import pipeline

import pykeen_gnn
from pykeen_gnn import registration
from pykeen_gnn.errors import ArgumentError, SavedModelError
from pykeen_gnn.interactions import FastDistMultInteraction
from pykeen_gnn.models import InductiveModel
from pykeen_gnn.nn.samplers import Incremental

GatedGNN = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "custom_layer.py"))["GatedGNN"]
pytestmark = pytest.mark.usefixtures("_isolate_registrations")
PAIRS = torch.tensor([[0, 0], [3, 1]])


class Addition(CompositionModule):
    def forward(self, a, b):
        return a + b


class ScaledDistMult(FastDistMultInteraction):
    def query(self, x, z):
        return 2 * super().query(x, z)


class LowestFirst(Incremental):
    def choose(self, layer, step, scores, k):
        return super().choose(layer, step, -scores, k)


class DegreeModel(InductiveModel):
    """Scores an entity by its degree, with a weight for each directed relation."""

    def __init__(self, *, triples_factory, embedding_dim=None, **kwargs):
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.scale = torch.nn.Embedding(2 * self.num_real_relations, 1)

    def score_queries(self, facts, queries, candidates):
        scores = self.scale(queries[:, 1]) * facts.offsets.diff().log()
        return scores if candidates is None else scores.gather(1, candidates)

    def _reset_parameters_(self):
        self.scale.reset_parameters()


@pytest.mark.parametrize(
    ("model", "settings", "cls"),
    [
        (GatedGNN, {}, GatedGNN),
        (GatedGNN, {"training_loop": "sampled", "fan_out": 2, "num_layers": 2, "hide_edges": True}, GatedGNN),
        (GatedGNN, {"training_loop": "graph_batch"}, GatedGNN),
        (GatedGNN, {"training_loop": "slcwa", "label_smoothing": 0}, GatedGNN),
        ("CompGCN", {"composition": Addition, "training_loop": "sampled", "fan_out": 2}, Addition),
        ("NoEncoder", {"interaction": ScaledDistMult}, ScaledDistMult),
        (DegreeModel, {}, DegreeModel),
    ],
)
def test_a_class_trains_saves_and_loads(tmp_path, model, settings, cls):
    run = pykeen_gnn.train("Nations", model, epochs=1, settings=settings, out=tmp_path, progress=False)
    loaded = pykeen_gnn.load(tmp_path)
    assert cls in map(type, loaded.modules())
    assert torch.equal(loaded.predict_t(PAIRS), run.model.predict_t(PAIRS))


def test_adaprop_takes_a_sampler_class(tmp_path):
    settings = {"sampler": LowestFirst, "top_k": 2}
    run = pykeen_gnn.train("Nations", "AdaProp", epochs=1, settings=settings, out=tmp_path, progress=False)
    loaded = pykeen_gnn.load(tmp_path)
    assert loaded.network.sampler_class is LowestFirst
    assert torch.equal(loaded.predict_t(PAIRS), run.model.predict_t(PAIRS))


def test_a_new_inductive_model_answers_on_another_graph():
    pykeen_gnn.check_model(DegreeModel)
    run = pykeen_gnn.train("Nations", DegreeModel, epochs=1, progress=False)
    answers = pykeen_gnn.predict(
        run, head="a", relation="embassy", graph=[("a", "embassy", "b"), ("b", "embassy", "c")]
    )
    assert answers["tail"].tolist() == ["c"]


def test_a_saved_model_names_a_registered_class(tmp_path):
    options = {"model_kwargs": {"interaction": ScaledDistMult}, "epochs": 1, "use_tqdm": False}
    pykeen_gnn.save(pipeline(model=GatedGNN, dataset="Nations", **options), tmp_path)
    assert '"model": "GatedGNN"' in (tmp_path / "model.json").read_text()
    del registration.model_resolver.lookup_dict["gatedgnn"]
    with pytest.raises(SavedModelError, match=r"'GatedGNN' is not registered.*pykeen_gnn\.register"):
        pykeen_gnn.load(tmp_path)
    assert pykeen_gnn.register(GatedGNN) == "GatedGNN"
    assert type(pykeen_gnn.load(tmp_path).interaction) is ScaledDistMult


def test_an_installed_name_cannot_be_taken():
    with pytest.raises(ArgumentError, match="already installed under the name CompGCN"):
        pykeen_gnn.register(type("CompGCN", (GatedGNN,), {}))
    with pytest.raises(ArgumentError, match="dict is no model"):
        pykeen_gnn.register(dict)
