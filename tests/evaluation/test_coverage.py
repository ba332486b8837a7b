import math

import pytest
import torch

from pykeen_gnn.evaluation import answer_distances, coverage
from pykeen_gnn.models import AdaProp
from tests.support import build_compgcn, build_model, create_factory

CHAIN = create_factory(triples=torch.tensor([[i, 0, i + 1] for i in range(5)]))
#: Their ends lie 1, 2 and 5 edges apart, and the last has no path.
TRIPLES = torch.tensor([[0, 1, 1], [0, 1, 2], [0, 1, 5], [0, 1, 9]])


def test_coverage_on_a_chain():
    table = coverage(build_model(AdaProp, CHAIN, num_layers=2), TRIPLES)
    assert table["TC"].to_dict() == {1: 2 / 8, 2: 4 / 8}
    assert table["EI"].tolist() == [(4 * 2 + 3 + 3 + 2 + 1) / 8, (4 * 3 + 4 + 5 + 3 + 1) / 8]
    assert table["ToE"].tolist() == (table["TC"] / table["EI"]).tolist()


def test_entities_that_a_layer_drops_stay_involved():
    table = coverage(build_model(AdaProp, CHAIN, num_layers=6, top_k=1, sampler="layer-wise-random"), TRIPLES)
    assert table["EI"].is_monotonic_increasing
    assert table["EI"].iloc[-1] > 2


def test_distances_ignore_the_sampler_but_say_what_it_reached():
    table = answer_distances(build_model(AdaProp, CHAIN, num_layers=2), TRIPLES)
    assert table["queries"].to_dict() == {0: 0, 1: 2, 2: 2, math.inf: 4}
    assert table["reached"].dropna().to_dict() == {1: 1, 2: 1, math.inf: 0}
    narrow = answer_distances(build_model(AdaProp, CHAIN, num_layers=2, top_k=1, sampler="layer-wise"), TRIPLES)
    assert narrow["share"].tolist() == [0, 0.25, 0.25, 0.5]
    assert narrow["reached"].sum() < 2


@pytest.mark.parametrize("report", [coverage, answer_distances])
def test_other_models_are_rejected(report):
    with pytest.raises(ValueError, match="not CompGCN"):
        report(build_compgcn(), TRIPLES)
