import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import pykeen_gnn
from pykeen_gnn import Predictor
from pykeen_gnn.prediction import pairs


@pytest.fixture(scope="module")
def predictor(drug_run):
    return Predictor(drug_run)


def get_kinds(labels):
    return {label.rstrip("0123456789") for label in labels}


def test_answers_have_the_inferred_type(predictor):
    assert get_kinds(predictor.predict(head="drug0", relation="treats", top=999)["tail"]) == {"disease"}
    assert get_kinds(predictor.predict(tail="disease0", relation="treats", top=999)["head"]) == {"drug"}
    assert predictor.predict(head="drug0", tail="gene1")["relation"].tolist() == ["binds"]
    everything = predictor.predict(head="drug0", relation="treats", top=999, all_candidates=True)
    assert get_kinds(everything["tail"]) == {"drug", "gene", "disease"}
    assert (everything["probability"] > 0).tolist() == everything["tail"].str.startswith("disease").tolist()


def test_the_own_entity_and_a_mirrored_fact_are_left_out(predictor):
    query = {"head": "drug10", "relation": "resembles", "top": 999}
    default, everything = (set(predictor.predict(**query, all_candidates=x)["tail"]) for x in (False, True))
    assert {x for x in everything - default if x.startswith("drug")} == {"drug10", "drug0"}


def test_given_types_replace_the_inferred_ones(drug_run, tmp_path):
    query = {"head": "drug0", "relation": "binds", "top": 999}
    (tmp_path / "names.csv").write_text("Category,id,name\ntarget,gene1,A\ntarget,disease3,B\nother,disease4,C\n")
    expected = {"disease3", *(f"gene{i}" for i in range(1, 10))}
    assert set(pykeen_gnn.predict(drug_run, **query, names=tmp_path / "names.csv")["tail"]) == expected
    assert set(pykeen_gnn.predict(drug_run, **query, types={"gene1": "x", "disease3": "x"})["tail"]) == expected
    with pytest.raises(ValueError, match="none of the graph's entities"):
        pykeen_gnn.predict(drug_run, **query, types={"gene": "x"})


def test_a_restriction_that_loses_a_validation_answer_is_lifted(drug_graph):
    splits = {"train": drug_graph[1:], "valid": [["drug0", "treats", "gene3"]], "test": drug_graph[:1]}
    predictor = Predictor(pykeen_gnn.train(splits, "Popularity", progress=False))
    assert "gene" in get_kinds(predictor.predict(head="drug1", relation="treats", top=999)["tail"])
    assert get_kinds(predictor.predict(head="drug1", relation="binds", top=999)["tail"]) == {"gene"}


def test_a_probability_depends_on_the_answer_alone(predictor):
    query = {"head": "drug3", "relation": "treats", "top": 999}
    default = predictor.predict(**query).set_index("tail")["probability"]
    assert default.is_monotonic_decreasing
    assert 0 < default.min() < default.max() < 1
    chosen = predictor.predict(**query, candidates=default.index[:3]).set_index("tail")["probability"]
    assert chosen.to_dict() == pytest.approx(default[:3].to_dict(), rel=1e-4)
    with_known = predictor.predict(**query, include_known=True).set_index("tail")["probability"]
    assert set(with_known.drop(default.index)) == {1.0}


@pytest.mark.parametrize("max_per_entity", [None, 1, 3])
def test_the_best_pairs_are_the_greedy_choice_among_all(predictor, drug_graph, max_per_entity, monkeypatch):
    everything = predictor.predict(relation="treats", top=9999)
    assert len(everything) == 60 * 40 - (drug_graph["relation"] == "treats").sum()
    assert everything["probability"].is_monotonic_decreasing
    counts, expected = Counter(), []
    for head, tail in zip(everything["head"], everything["tail"], strict=True):
        if max(counts[head], counts[tail]) < (max_per_entity or 9999):
            counts.update([head, tail])
            expected.append([head, tail])
    monkeypatch.setattr(pairs, "_MIN_KEPT_PAIRS", 1)  # so that it takes several passes
    monkeypatch.setattr(pairs, "_SURPLUS_FACTOR", 1)
    monkeypatch.setattr("pykeen_gnn.prediction.scoring._MAX_BATCH_SIZE", 7)
    best = predictor.predict(relation="treats", top=35, max_per_entity=max_per_entity)
    assert best[["head", "tail"]].to_numpy().tolist() == expected[:35]


def test_a_symmetric_relation_gives_each_pair_once(predictor):
    best = predictor.predict(relation="resembles", top=9999)
    assert len({frozenset(pair) for pair in best[["head", "tail"]].to_numpy()}) == len(best) == 60 * 59 / 2 - 60


def test_unknown_labels_can_be_skipped(predictor, caplog):
    queries = pd.DataFrame([["nobody", "treats"], ["drug1", "treats"], ["drug1", "cures"]])
    with pytest.raises(ValueError, match=r"row 1: .*'nobody'.*skip_unknown"):
        predictor.predict(queries=queries)
    result = predictor.predict(queries=queries, candidates=["disease0", "flu"], skip_unknown=True)
    assert result[["query", "tail"]].to_numpy().tolist() == [[2, "disease0"]]
    assert "2 rows with an unknown label were skipped" in caplog.text
    assert predictor.predict(queries=queries[:1], skip_unknown=True).empty
    triples = queries.assign(tail="disease0").to_numpy().tolist()
    assert predictor.score(triples, skip_unknown=True)["head"].tolist() == ["drug1"]


def test_threads_share_one_predictor(drug_run, predictor):
    queries = [{"head": f"drug{i}", "relation": r} for i, r in itertools.product(range(8), ("treats", "binds"))]
    fresh = Predictor(drug_run.model)
    with ThreadPoolExecutor(8) as pool:
        for query, result in zip(queries, pool.map(lambda query: fresh.predict(**query), queries), strict=True):
            pd.testing.assert_frame_equal(result, predictor.predict(**query))


def test_similar_entities_are_those_of_the_same_gene(predictor):
    result = predictor.similar("drug4", top=999)
    assert len(result) == 59
    assert result["similarity"].is_monotonic_decreasing
    assert {int(label.removeprefix("drug")) % 10 for label in result["entity"][:2]} == {4}


def test_any_model_is_explained_by_evidence_with_its_predicted_rank(predictor):
    row = next(row for row in predictor.predict(head="drug2", relation="treats", top=99).itertuples() if row.rank > 1)
    assert predictor.explain(head="drug2", relation="treats", tail=row.tail).rank == row.rank
    why = predictor.explain(head="drug2", relation="treats", tail="disease12", top=20)
    assert ["binds", "involves⁻¹"] in [[step.name for step in path.steps] for path in why.paths]
    assert "evidence from the graph" in str(why)
    assert "evidence from the graph" in why.draw()


def test_added_triples_extend_an_inductive_models_graph(drug_graph, drug_run):
    run = pykeen_gnn.train(drug_graph, "Popularity", target_relations="treats", progress=False)
    added = [[f"new{i}", "treats", "rare"] for i in range(30)] + [
        ["new0", "binds", "gene0"],
        ["rare", "involves", "gene0"],
    ]
    best = pykeen_gnn.predict(run, add_triples=added, head="drug0", relation="treats", top=999)
    assert best["tail"][0] == "rare"
    assert (
        best["tail"][1:].tolist() == pykeen_gnn.predict(run, head="drug0", relation="treats", top=999)["tail"].tolist()
    )
    with pytest.raises(ValueError, match="inductive model"):
        Predictor(drug_run, add_triples=added)
