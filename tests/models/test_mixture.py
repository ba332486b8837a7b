import copy
import pickle

import pytest
import torch
from pykeen.models import DistMult, uncertainty
from pykeen.pipeline import pipeline
from pykeen.triples import TriplesFactory
from torch.testing import assert_close

from pykeen_gnn.models import HRAN, RGCN, RGCNPlus
from tests.support import build_model, create_factory

TRIPLES = create_factory().mapped_triples[::9]


@pytest.fixture
def members():
    return [build_model(RGCN), build_model(DistMult, create_factory(inverse=True)), build_model(HRAN)]


def test_every_score_is_the_weighted_sum(members):
    weights, before = [0.5, 2.0, -1.0], TRIPLES.clone()
    model = pickle.loads(pickle.dumps(RGCNPlus(triples_factory=create_factory(), models=members, weights=weights)))
    for method, batch, kwargs in [
        ("predict_hrt", TRIPLES, {}),
        ("predict_t", TRIPLES[:, :2], {"tails": torch.tensor([3, 1])}),
        ("predict_h", TRIPLES[:, 1:], {"slice_size": 5}),
    ]:
        expected = sum(w * getattr(m, method)(batch.clone(), **kwargs) for w, m in zip(weights, members, strict=True))
        assert_close(getattr(model, method)(batch, **kwargs), expected)
    assert_close(model.predict_r(TRIPLES[:, ::2]).gather(1, TRIPLES[:, 1:2]), model.predict_hrt(TRIPLES))
    assert_close(model.predict_r(TRIPLES[:, ::2], relations=TRIPLES[:, 1:2]), model.predict_hrt(TRIPLES))
    assert torch.equal(TRIPLES, before)


def test_default_weights(members):
    two, three = (RGCNPlus(triples_factory=create_factory(), models=members[:n]).weights.tolist() for n in (2, 3))
    assert (two, three) == (pytest.approx([0.4, 0.6]), pytest.approx([1 / 3] * 3))


@pytest.mark.parametrize("loop", ["slcwa", "one_to_all"])
def test_pipeline_neither_resets_nor_trains_the_models(loop):
    options = {"dataset": "Nations", "use_tqdm": False, "random_seed": 0}
    results = [
        pipeline(model=name, model_kwargs={"embedding_dim": 8}, epochs=1, **options) for name in ("RGCN", "DistMult")
    ]
    before = copy.deepcopy([result.model.state_dict() for result in results])
    mixed = pipeline(model="R-GCN+", model_kwargs={"models": results, "weights": [1, 0]}, training_loop=loop, **options)
    assert_close([result.model.state_dict() for result in results], before, rtol=0, atol=0)
    assert mixed.model.log_scale != 0
    assert mixed.get_metric("mrr") == pytest.approx(results[0].get_metric("mrr"))


def test_invalid_arguments_raise(members, nations):
    renamed = {label.upper(): i for label, i in nations.entity_to_id.items()}
    other = TriplesFactory(nations.training.mapped_triples, renamed, nations.relation_to_id)
    for kwargs, message in [
        ({"models": None}, "two or more"),
        ({"models": members[:1]}, "two or more"),
        ({"models": ["RGCN", "DistMult"]}, "two or more trained"),
        ({"weights": [1, 2]}, "Expected 3 finite"),
        ({"weights": [0, 0, 0]}, "not all 0"),
        ({"triples_factory": create_factory(nodes=13)}, "one graph"),
        ({"triples_factory": create_factory(inverse=True)}, "create_inverse_triples"),
        ({"triples_factory": other, "models": [build_model(RGCN, nations.training)] * 2}, "entity_to_id differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            RGCNPlus(**{"triples_factory": create_factory(), "models": members, **kwargs})


def test_uncertainty_is_rejected_rather_than_zero(members):
    model = RGCNPlus(triples_factory=create_factory(), models=members)
    expected = model.predict_hrt(TRIPLES)
    with pytest.raises(ValueError, match="no Monte-Carlo"):
        uncertainty.predict_hrt_uncertain(model, TRIPLES)
    assert torch.equal(model.predict_hrt(TRIPLES), expected)
