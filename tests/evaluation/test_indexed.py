import numpy as np
import pytest
import torch
from pykeen.datasets import Kinships, Nations
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult, FixedModel

from pykeen_gnn.datasets import WN18RRFull
from pykeen_gnn.evaluation import IndexedRankBasedEvaluator
from tests.support import build_compgcn


def assert_same_ranks(model, dataset, triples=None, **kwargs):
    known = [dataset.training.mapped_triples, dataset.validation.mapped_triples]
    kwargs = {"additional_filter_triples": known, "use_tqdm": False, **kwargs}
    triples = dataset.testing.mapped_triples if triples is None else triples
    ours, theirs = (cls(clear_on_finalize=False) for cls in (IndexedRankBasedEvaluator, RankBasedEvaluator))
    results = [evaluator.evaluate(model, triples, **kwargs).to_flat_dict() for evaluator in (ours, theirs)]
    for name in ("ranks", "num_candidates"):
        actual, expected = ({k: np.concatenate(v) for k, v in getattr(e, name).items()} for e in (ours, theirs))
        np.testing.assert_equal(actual, expected)
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(
    "build",
    [
        build_compgcn,
        lambda triples: build_compgcn(triples, interaction="transe"),
        lambda triples: DistMult(triples_factory=triples, random_seed=0),
    ],
)
def test_ranks_equal_pykeens(build, inverse, monkeypatch):
    monkeypatch.setattr("pykeen_gnn.models.interface._SLICE_SIZE", 40)
    dataset = Kinships(create_inverse_triples=inverse)
    assert_same_ranks(build(dataset.training), dataset, batch_size=100)


@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"targets": ["tail"]},
        {"slice_size": 5, "batch_size": 7},
        {"additional_filter_triples": None},
        {"additional_filter_triples": Nations().training.mapped_triples},
        {"restrict_relations_to": [1, 2, 3], "pre_filtered_triples": False},
    ],
)
def test_options_and_ties(kwargs, nations):
    class Tied(FixedModel):
        def predict(self, *args, **kwargs):
            return super().predict(*args, **kwargs) % 3

    assert_same_ranks(Tied(triples_factory=nations.training), nations, **kwargs)


def test_ranks_equal_pykeens_on_wn18rr_with_each_ones_own_batch_size(data):
    dataset = WN18RRFull()
    assert_same_ranks(build_compgcn(dataset.training, embedding_dim=64), dataset, dataset.testing.mapped_triples[:320])


def test_raw_ranks(nations):
    model, triples = build_compgcn(nations.training), nations.testing.mapped_triples
    raw = IndexedRankBasedEvaluator(filtered=False, clear_on_finalize=False)
    raw.evaluate(model, triples, targets=["tail"], use_tqdm=False)
    scores = model.predict_t(triples[:, :2])
    expected = (scores > scores.gather(1, triples[:, 2:])).sum(dim=1) + 1
    assert np.concatenate(raw.ranks["tail", "optimistic"]).tolist() == expected.tolist()


def test_nan_does_not_rank_first(nations):
    model = build_compgcn(nations.training)
    next(model.parameters()).data.fill_(torch.nan)
    with pytest.raises(ValueError, match="NaN"):
        IndexedRankBasedEvaluator().evaluate(model, nations.testing.mapped_triples, additional_filter_triples=[])
