import pytest
import torch
from pykeen.datasets import EagerDataset
from pykeen.models import FixedModel

from pykeen_gnn.evaluation import IndexedRankBasedEvaluator, choose_weights
from pykeen_gnn.models import RGCNPlus
from tests.support import create_factory, create_random_triples

NODES = 40
TRIPLES = create_random_triples(600, NODES, 3).unique(dim=0)
DATASET = EagerDataset(*(create_factory(triples=TRIPLES[part::3], nodes=NODES) for part in range(3)))


class Noisy(FixedModel):
    """Scores the truth, scaled, under noise of its own."""

    def __init__(self, signal, scale):
        super().__init__(triples_factory=DATASET.training)
        truth = torch.zeros(NODES, 3, NODES).index_put_(tuple(TRIPLES.T), torch.tensor(float(signal)))
        self.scores = scale * (truth + torch.randn_like(truth))

    def score_t(self, hr_batch, **_):
        return self.scores[hr_batch[:, 0], hr_batch[:, 1]]

    def score_h(self, rt_batch, **_):
        return self.scores[:, rt_batch[:, 0], rt_batch[:, 1]].T.contiguous()


def compute_mrr(model):
    known = [DATASET.training.mapped_triples]
    triples = DATASET.validation.mapped_triples
    return (
        IndexedRankBasedEvaluator()
        .evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
        .get_metric("mrr")
    )


@pytest.mark.parametrize("settings", [[(2, 1), (2, 1000)], [(2, 1), (0, 5), (2, 0.01)], [(2, 1), (2, 1), (0, 0)]])
def test_the_mix_beats_each_model_at_any_scale(settings):
    models = [Noisy(*pair) for pair in settings]
    weights = choose_weights(models, DATASET)
    assert sum(weights) == pytest.approx(1)
    assert (
        compute_mrr(RGCNPlus(triples_factory=DATASET.training, models=models, weights=weights))
        > max(map(compute_mrr, models)) + 0.05
    )


def test_the_test_split_plays_no_part():
    models = [Noisy(2, 1), Noisy(1, 1)]
    other = EagerDataset(
        DATASET.training,
        create_factory(triples=TRIPLES.flip(1) % torch.tensor([NODES, 3, NODES]), nodes=NODES),
        DATASET.validation,
    )
    assert choose_weights(models, other) == choose_weights(models, DATASET)
    with pytest.raises(ValueError, match="validation split"):
        choose_weights(models, EagerDataset(DATASET.training, DATASET.testing))
