import math
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from pykeen.triples import TriplesFactory

from pykeen_gnn.evaluation import coverage
from pykeen_gnn.models import AdaProp
from tests.support import build_model, create_factory, create_random_triples

ODD = "<script>&\x00 $x$"
ROWS = [("ann", "parent", "bob"), ("bob", "parent", ODD), ("dan", "<b>", "ann"), ("dan", "<b>", ODD), ("x", "<b>", "y")]


@pytest.fixture
def model():
    return build_model(AdaProp, TriplesFactory.from_labeled_triples(np.array(ROWS)))


def enumerate_paths(model, s, q, answer):
    """Walk all edges of all layers, and keep each simple path's best timing."""
    walks = [(0, (), 1.0)]
    for step, attention, rows, *_ in model.eval().network.layers(model.facts.graph, torch.tensor([[s, q]])):
        kept, names, longer = {row: i for i, row in enumerate(rows.tolist())}, step.targets.entities.tolist(), []
        for (u, r, v), alpha in zip(step.table.T.tolist(), attention.tolist(), strict=True):
            for _, hops, weight in (walk for walk in walks if walk[0] == u and v in kept):
                longer.append((kept[v], hops, weight) if r == 6 else (kept[v], (*hops, (r, names[v])), weight * alpha))
        walks = longer
    best = {}
    for _, hops, weight in walks:
        ends = [v for _, v in hops]
        if ends and ends[-1] == answer and len(set(ends)) == len(ends) and s not in ends[:-1]:
            best[hops] = max(weight, best.get(hops, 0))
    return best


@pytest.mark.parametrize("settings", [{"top_k": None}, {"top_k": 2}, {"top_k": 4, "sampler": "layer-wise"}], ids=str)
def test_paths_are_the_strongest_of_all(settings):
    model, result = (
        build_model(
            AdaProp, create_factory(triples=create_random_triples(20, 8, 3).unique(dim=0), nodes=8), **settings
        ),
        0,
    )
    for answer in range(8):
        expected = sorted(enumerate_paths(model, 1, 2, answer).items(), key=lambda item: -item[1])[:6]
        explanation = model.explain(1, 1, answer, top=6)
        assert [path.weight for path in explanation.paths] == pytest.approx([weight for _, weight in expected])
        for path in explanation.paths:
            hops = tuple((2 * int(step.relation) + step.inverse, int(step.target)) for step in path.steps)
            assert path.weight == pytest.approx(enumerate_paths(model, 1, 2, answer)[hops])
            assert sorted({step.layer for step in path.steps}) == [step.layer for step in path.steps]
        assert explanation.score == model.predict_hrt(torch.tensor([[1, 1, answer]])).item()
        result += len(expected)
    involved = coverage(model, torch.tensor([[1, 1, 1]]))  # a head query and a tail query, both from entity 1
    joined = [model.explain(1, 1, 1, side=side).subgraph for side in ("head", "tail")]
    assert sum(1 + len({step.target for step in steps}) for steps in joined) == 2 * involved["EI"].iloc[-1]
    assert result > 8


def test_paths_are_given_by_label_from_either_side(model):
    for side, start in (("tail", "ann"), ("head", ODD)):
        explanation = model.explain("ann", "parent", ODD, side=side)
        steps = [step for path in explanation.paths for step in path.steps]
        triples = {(s.target, s.relation, s.source) if s.inverse else (s.source, s.relation, s.target) for s in steps}
        assert triples == set(ROWS[:4])
        assert {path.steps[0].source for path in explanation.paths} == {start}
        table = explanation.to_frame()
        assert table.groupby("path")["attention"].agg(math.prod).tolist() == table["weight"].unique().tolist()
        assert "-[<b>⁻¹ 0." in str(explanation)


def test_labels_stay_text_in_the_drawing(model, tmp_path):
    explanation = model.explain("ann", "parent", ODD)
    assert explanation.draw(tmp_path / "paths.svg") == (tmp_path / "paths.svg").read_text(encoding="utf-8")
    root = ElementTree.parse(tmp_path / "paths.svg").getroot()
    assert {element.tag.split("}")[1] for element in root} == {"rect", "path", "text"}
    assert "an entity in between" in {element.text for element in root}
    assert {"ann", "bob", "dan", "<script>&\\x00 $x$"} < {element.text for element in root}
    with pytest.raises(ValueError, match=r"\.svg"):
        explanation.draw(tmp_path / "paths.png")


def test_an_answer_out_of_reach_has_no_path(model):
    explanation = model.explain("ann", "parent", "y")
    assert (explanation.score, explanation.paths, explanation.entities) == (0, (), (3, 4, 4))
    assert "no path" in explanation.draw()
    assert explanation.to_frame().empty


def test_a_mistyped_label_gets_the_nearest(model):
    with pytest.raises(ValueError, match=r"no relation 'parnet'\. Did you mean 'parent'"):
        model.explain("ann", "parnet", "bob")


def test_labels_that_pykeens_cache_made_numbers_are_text():
    numbered = TriplesFactory(torch.tensor([[0, 0, 1]]), entity_to_id={10: 0, 0: 1}, relation_to_id={7: 0})
    model = build_model(AdaProp, numbered).train()
    explanation = model.explain("10", "7", "0")
    assert explanation.paths[0].steps[0][:4] == ("10", "7", False, "0")
    assert ">10<" in explanation.draw()
    assert model.network.training
