"""What PyKEEN expects of a model, for each of ours."""

import pytest
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import uncertainty
from pykeen.stoppers import EarlyStopper
from pykeen.training import training_loop_resolver
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn import contract
from pykeen_gnn.models import HRAN, RGCN, ULTRA, AdaProp, CompGCN, NBFNet, NoEncoder
from pykeen_gnn.nn import lazy_encoded
from tests.support import build_model, create_factory, disable_dropout, perturb_parameters

DISTMULT = {"interaction": "distmult"}
# AdaProp's sampler is a source of noise that `disable_dropout` does not remove.
MODELS = {CompGCN: DISTMULT, RGCN: DISTMULT, HRAN: DISTMULT, AdaProp: {"top_k": None}, NBFNet: {"num_layers": 2}}
COMPGCN = {
    "default": {},
    "sub transe": {"composition": "sub", "interaction": "transe", "negate_inverses": True},
    "corr conve": {"composition": "corr", "interaction": "conve", "interaction_kwargs": {"output_channels": 3}},
    "deep complex": {"dims": [6, 10], "interaction": "complex", "num_bases": 2, "regularizer": "lp"},
    "biased distmult": {"entity_bias": True, "variant": "w-gcn", "batch_norm": False},
    "attention": {"edge_weighting": "attention", "activation": "prelu"},
    "no neighbours": {"neighbours": False, "reciprocal": True},
    "hole": {"interaction": "hole"},
    "rotate": {"interaction": "rotate", "variant": "d-gcn"},
    "reciprocal ermlp": {"interaction": "ermlp", "reciprocal": True},
    "tucker": {"interaction": "tucker"},
}
CONVD = {"interaction": "convd", "interaction_kwargs": {"output_channels": 3}}
SETTINGS = {
    **{f"compgcn {name}": {"model": CompGCN, **settings} for name, settings in COMPGCN.items()},
    "compgcn convd": {"model": CompGCN, **CONVD},
    "rgcn default": {"model": RGCN},
    "rgcn blocks complex": {"model": RGCN, "num_blocks": 4, "interaction": "complex", "decoder_l2": 0.01},
    "rgcn full attention convd": {"model": RGCN, "decomposition": "full", "edge_weighting": "attention", **CONVD},
    "hran default": {"model": HRAN},
    "hran deep max": {"model": HRAN, "dims": [6, 10], "aggregator": "max", "interaction": "distmult"},
    "hran normed mean": {"model": HRAN, "aggregator": "mean", "batch_norm": True, "interaction": "transe"},
    "no encoder convd": {"model": NoEncoder, **CONVD},
    "adaprop default": {"model": AdaProp},
    "adaprop sampling": {"model": AdaProp, "top_k": 2, "activation": "tanh", "sampler": "node-wise"},
    "adaprop variants": {"model": AdaProp, "message": "multiply", "shortcut": True, "degree_prior": True},
}
TRIPLES = create_factory().mapped_triples[::9]
LOOPS = ["slcwa", "lcwa", "one_to_all", "paper"]


@pytest.fixture(autouse=True)
def _receptive_fields(monkeypatch):
    """On a graph this small, training would otherwise never encode just a part."""
    monkeypatch.setattr(lazy_encoded, "FULL_GRAPH_THRESHOLD", 1.9)


@pytest.fixture(params=SETTINGS)
def make(request):
    return lambda triples_factory, **kwargs: build_model(
        triples_factory=triples_factory, **SETTINGS[request.param], **kwargs
    )


@pytest.fixture(params=[False, True], ids=["plain", "inverse"])
def triples(request):
    return create_factory(inverse=request.param)


@pytest.fixture
def model(make, triples):
    return perturb_parameters(make(triples))


def get_loop_name(model, loop):
    if loop != "paper":
        return loop
    return model.own_loop if model.is_inductive else "graph_batch"


def train_model(model, triples, loop, **kwargs):
    trainer = training_loop_resolver.make(
        get_loop_name(model, loop), model=model, triples_factory=triples, automatic_memory_optimization=False
    )
    return trainer.train(triples, **{"num_epochs": 2, "batch_size": 16, "use_tqdm": False, **kwargs})


@pytest.mark.parametrize("check", contract.MODEL_CHECKS)
def test_the_contract_holds(check, make, triples):
    check(make, triples)


@torch.no_grad()
def test_a_reciprocal_model_scores_a_head_as_the_tail_of_the_inverse_relation(model):
    h, r, t = TRIPLES.T
    scores = model.eval().score_h(TRIPLES[:, 1:])[torch.arange(len(h)), h]
    inverse = r ^ 1 if model.use_inverse_triples else 2 * r + 1
    expected = model._score_triples(t, inverse, h, None) if model.reciprocal else model.score_hrt(TRIPLES)[:, 0]
    assert_close(scores, expected)


def test_an_inductive_mode_without_an_inference_graph_raises(model):
    for score, columns in ((model.score_t, [0, 1]), (model.score_h, [1, 2]), (model.score_r, [0, 2])):
        with pytest.raises(ValueError, match="mode"):
            score(TRIPLES[:, columns], mode="testing")


# Each of the settings trains in two loops, once with inverse triples and once without.
@pytest.mark.parametrize(
    ("make", "loop", "triples"),
    [(name, LOOPS[(i + j) % len(LOOPS)], j == 1) for i, name in enumerate(SETTINGS) for j in range(2)],
    indirect=["make", "triples"],
)
def test_a_checkpoint_resumes_exactly(make, triples, loop):
    model = make(triples)
    if loop == "lcwa" and model.reciprocal and not triples.create_inverse_triples:
        with pytest.raises(ValueError, match=r"(one_to_all|adaprop).*create_inverse_triples"):
            train_model(model, triples, loop)
    else:
        contract.check_resuming(make, triples, get_loop_name(model, loop))


@pytest.mark.parametrize(
    ("cls", "loop", "triples"),
    [(cls, loop, (i + j) % 2 == 1) for i, cls in enumerate(MODELS) for j, loop in enumerate(LOOPS)],
    indirect=["triples"],
)
def test_sub_batches_leave_the_loss_unchanged(cls, loop, triples):
    if cls.is_inductive and loop == "lcwa":  # which needs inverse triples
        triples = create_factory(inverse=True)
    whole, parts = (
        train_model(disable_dropout(build_model(cls, triples, **MODELS[cls])), triples, loop, sub_batch_size=size)
        for size in (None, 5)
    )
    assert parts == pytest.approx(whole, rel=1e-4)


@pytest.mark.parametrize("loop", ["slcwa", "lcwa", "one_to_all"])
@pytest.mark.parametrize("cls", MODELS)
def test_after_early_stopping_the_reported_metric_is_the_models(cls, loop, nations, tmp_path):
    loop = cls.own_loop if cls.is_inductive and loop == "lcwa" else loop
    model, evaluator = build_model(cls, nations.training, **MODELS[cls]), RankBasedEvaluator()
    stopper = EarlyStopper(
        *(model, evaluator, nations.training, nations.validation),
        **{"frequency": 1, "patience": 1, "relative_delta": 0.5, "metric": "mrr", "best_model_path": tmp_path / "b.pt"},
    )
    assert len(train_model(model, nations.training, loop, num_epochs=9, batch_size=256, stopper=stopper)) == 2
    known = [nations.training.mapped_triples]
    result = evaluator.evaluate(model, nations.validation.mapped_triples, additional_filter_triples=known)
    assert result.get_metric("mrr") == stopper.best_metric != stopper.results[-1]


@pytest.mark.parametrize(
    ("predict", "columns"),
    [
        (uncertainty.predict_hrt_uncertain, [0, 1, 2]),
        (uncertainty.predict_t_uncertain, [0, 1]),
        (uncertainty.predict_h_uncertain, [1, 2]),
    ],
)
@torch.no_grad()
def test_monte_carlo_dropout(model, predict, columns):
    batch, plain = TRIPLES[:, columns], getattr(model, predict.__name__.removesuffix("_uncertain"))
    expected = plain(batch)
    assert predict(model, batch, num_samples=4).uncertainty.max() > 0
    assert torch.equal(plain(batch), expected)
    disable_dropout(model)
    assert_close(predict(model, batch, num_samples=2).score, expected)  # of the same relations
    assert torch.equal(batch, TRIPLES[:, columns])


@pytest.mark.parametrize("cls", [*MODELS, NoEncoder])
def test_hpo_ranges_are_json_and_build(cls):
    contract.check_hpo_default(cls)


@pytest.mark.parametrize(
    ("cls", "settings"),
    [(NBFNet, {"aggregator": "pna", "relation_embedding": "dependent"}), (ULTRA, {"checkpoint_path": None})],
)
def test_the_models_without_dropout_pass_check_model(cls, settings):
    pykeen_gnn.check_model(cls, num_layers=2, **settings)


def test_check_model_names_the_violated_check():
    class WithUnusedParameter(NoEncoder):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.unused = torch.nn.Linear(2, 2)

    with pytest.raises(AssertionError, match=r"(?s)no finite gradient: unused\.weight.*In check_gradients"):
        pykeen_gnn.check_model(WithUnusedParameter)
