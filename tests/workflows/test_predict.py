import pandas as pd
import pytest
import torch
from pykeen.triples import TriplesFactory

import pykeen_gnn
from pykeen_gnn import predict, score

ROLES = ["head", "relation", "tail"]
QUERY = {"head": "uk", "relation": "embassy", "tail": "china"}


def drop_triples(role):
    return {key: label for key, label in QUERY.items() if key != role}


def get_known_triples(dataset):
    return {tuple(row) for factory in dataset.factory_dict.values() for row in factory.triples}


@pytest.mark.parametrize("name", ["CompGCN", "AdaProp", "DistMult"])
@pytest.mark.parametrize("role", ROLES)
def test_answers_are_the_models_own_without_known_facts(saved, nations, name, role):
    model, labels = pykeen_gnn.load(saved(name)), nations.relation_to_id if role == "relation" else nations.entity_to_id
    triple = nations.training.map_triples(pd.DataFrame([QUERY]).to_numpy())
    if role == "relation":
        scores = model.predict_hrt(torch.tensor([[triple[0, 0], r, triple[0, 2]] for r in range(55)]))[:, 0]
    else:
        scores = model.predict(triple, role)[0]
    everything = predict(model, **drop_triples(role), top=1000, include_known=True, all_candidates=True)
    assert list(everything.columns) == [*ROLES, "score", "rank", "probability"]
    assert everything["rank"].tolist() == list(range(1, len(labels) + 1))
    assert everything["score"].is_monotonic_decreasing
    assert everything["score"].tolist() == pytest.approx([scores[labels[x]].item() for x in everything[role]], abs=1e-5)
    new = [row for row in everything[ROLES].itertuples(index=False) if row not in get_known_triples(nations)]
    assert 0 < len(new) < len(labels)
    for top in (2, 1000):
        answers = predict(saved(name), **drop_triples(role), top=top, all_candidates=True)
        assert list(answers[ROLES].itertuples(index=False)) == new[:top]


def test_many_queries_keep_their_order(saved, tmp_path):
    (tmp_path / "queries.csv").write_text("tail,head,relation\nchina,?,embassy\n,uk,embassy\nchina,uk,\n,uk,embassy\n")
    options = {"top": 3, "include_known": True}
    result = predict(saved("CompGCN"), queries=tmp_path / "queries.csv", **options)
    singles = [
        predict(saved("CompGCN"), **drop_triples(role), **options) for role in ("head", "tail", "relation", "tail")
    ]
    assert result["query"].tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]
    pd.testing.assert_frame_equal(result.drop(columns="query"), pd.concat(singles, ignore_index=True), atol=1e-5)


@pytest.mark.parametrize("name", ["CompGCN", "AdaProp", "DistMult"])
def test_candidates_limit_the_answers(saved, tmp_path, name):
    query, pool = {"head": "cuba", "relation": "militaryalliance", "top": 99}, ["ussr", "usa", "poland", "usa", "india"]
    expected = predict(saved(name), **query).query("tail in @pool")
    (tmp_path / "plain.txt").write_text("\n".join(pool))
    (tmp_path / "table.csv").write_text("kind,id\n" + "".join(f"land,{label}\n" for label in pool))
    for candidates in (pool, tmp_path / "plain.txt", tmp_path / "table.csv"):
        result = predict(saved(name), **query, candidates=candidates)
        assert result["tail"].tolist() == expected["tail"].tolist() != []


def test_names_are_shown_and_understood(saved, tmp_path):
    (tmp_path / "names.tsv").write_text(
        "id\tname\tkind\nuk\tBritain\tland\nusa\tBig\tland\nussr\tBig\tland\ncuba\t\tland\n"
    )
    options = {"relation": "embassy", "names": tmp_path / "names.tsv", "top": 99, "include_known": True}
    result = predict(saved("CompGCN"), head="Britain", **options).set_index("tail")
    assert result.loc["usa", ["head", "head_name", "tail_name"]].tolist() == ["uk", "Britain", "Big"]
    assert result.loc["cuba", "tail_name"] == "cuba"
    with pytest.raises(ValueError, match="name of 'usa' and 'ussr'"):
        predict(saved("CompGCN"), head="Big", **options)


def test_adaprop_answers_on_another_graph(saved):
    graph = pd.DataFrame([["a", "embassy", "b"], ["b", "treaties", "c"]])
    result = predict(saved("AdaProp"), head="a", relation="embassy", graph=graph)
    assert result["tail"].tolist() == ["c"]
    assert "probability" not in result
    assert len(predict(saved("AdaProp"), head="a", relation="tourism", graph=graph)) == 2
    why = pykeen_gnn.explain(saved("AdaProp"), head="a", relation="embassy", tail="c", graph=graph, names={"b": "Bee"})
    assert why.score == pytest.approx(result.set_index("tail").loc["c", "score"], abs=1e-5)
    assert [step.target for step in why.paths[0].steps] == ["Bee", "c"]
    with pytest.raises(ValueError, match="such as AdaProp"):
        predict(saved("CompGCN"), head="a", relation="embassy", graph=graph)


@pytest.mark.parametrize("name", ["CompGCN", "AdaProp", "DistMult"])
def test_scores_come_row_for_row(saved, nations, name):
    rows = predict(saved(name), **drop_triples("tail"), top=99, include_known=True, all_candidates=True).iloc[
        [5, 0, 13, 5, 9]
    ]
    result = score(saved(name), rows)
    assert result[ROLES].to_numpy().tolist() == rows[ROLES].to_numpy().tolist()
    assert result["score"].tolist() == pytest.approx(rows["score"].tolist(), abs=1e-4)
    assert result["known"].tolist() == [
        row in get_known_triples(nations) for row in rows[ROLES].itertuples(index=False)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": "Brasil", "relation": "embassy"}, r"no entity 'Brasil'\. Did you mean 'brazil'"),
        ({"head": "uk", "relation": "embasy"}, "Did you mean 'embassy'"),
        ({"head": "uk"}, "two of"),
        (QUERY, "two of"),
        ({**drop_triples("tail"), "top": 0}, "top must be"),
        ({**drop_triples("tail"), "candidates": ["uk", "ukk"]}, "row 2: .*'ukk'"),
        ({"queries": pd.DataFrame([drop_triples("tail"), QUERY])}, "row 2: a query lacks exactly one"),
    ],
)
def test_mistakes_are_explained(saved, options, message):
    with pytest.raises(ValueError, match=message):
        predict(saved("CompGCN"), **options)


def test_odd_labels_survive_a_graph_too_small_to_split(tmp_path):
    rows = [["NaN", "is", "NULL"], ["01", "is", "1"], ['"a', "x_inverse", '2" b'], ["=A1", "is", "<i>$y$</i>"]]
    (tmp_path / "odd.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    run = pykeen_gnn.train(tmp_path / "odd.tsv", "CompGCN", epochs=1, out=tmp_path / "model", progress=False)
    assert run.metrics["test"]["mrr"] is None
    assert pykeen_gnn.evaluate(tmp_path / "model") == run.metrics
    result = predict(tmp_path / "model", head="01", relation="x_inverse", top=99, all_candidates=True)
    assert sorted(result["tail"]) == sorted(label for row in rows for label in row[::2])
    assert score(tmp_path / "model", tmp_path / "odd.tsv")[ROLES].to_numpy().tolist() == rows


def test_exported_vectors_are_the_models(saved, tmp_path):
    model, tables = pykeen_gnn.load(saved("CompGCN")), pykeen_gnn.export(saved("CompGCN"), tmp_path)
    read = pd.read_parquet(tmp_path / "entities.parquet").set_index("label")
    uk = torch.tensor([model.entity_to_id["uk"]])
    assert read.loc["uk"].tolist() == model.entity_representations[0](uk)[0].tolist()
    assert tables["entities-input"].set_index("label").loc["uk"].tolist() == model.encoding.entities(uk)[0].tolist()
    assert tables["relations"][["label", "inverse"]][:2].to_numpy().tolist() == [
        ["accusation", x] for x in (False, True)
    ]
    assert pykeen_gnn.export(saved("DistMult"))["entities"].shape == (14, 129)
    with pytest.raises(FileExistsError):
        pykeen_gnn.export(model, tmp_path)
    with pytest.raises(ValueError, match="no embedding for each entity"):
        pykeen_gnn.export(saved("AdaProp"))


def test_ties_go_to_the_lower_id(saved):
    model = pykeen_gnn.load(saved("DistMult"))
    torch.nn.init.zeros_(next(model.parameters()))
    assert predict(model, **drop_triples("tail"), top=3, include_known=True)["tail"].tolist() == [
        "brazil",
        "burma",
        "china",
    ]


def test_adaprop_predicts_only_the_entities_that_it_reaches(saved):
    graph = pd.DataFrame([["x", "embassy", "y"], ["a", "embassy", "b"]])
    result = predict(saved("AdaProp"), head="x", relation="treaties", graph=graph, all_candidates=True)
    assert sorted(result["tail"]) == ["x", "y"]
    assert predict(saved("AdaProp"), head="x", relation="treaties", graph=graph, candidates=["a"]).empty
    scored = score(saved("AdaProp"), pd.DataFrame([["x", "treaties", "y"], ["x", "treaties", "a"]]), graph=graph)
    assert scored["reached"].tolist() == [True, False]
    explanation = pykeen_gnn.explain(saved("AdaProp"), head="x", relation="treaties", tail="a", graph=graph)
    assert str(explanation) == "(x, treaties, ?) = a: not reached, so no path"


@pytest.mark.parametrize("name", ["CompGCN", "AdaProp"])
def test_labels_unseen_in_training_get_no_prediction(directory, name, caplog):
    with (directory / "test.txt").open("a") as file:
        file.write("007\tnew\t7\n")
    run = pykeen_gnn.train(directory, name, epochs=1, progress=False)
    assert "unseen" not in predict(run, head="NA", relation="next", top=99)["tail"].tolist()
    assert "new" not in predict(run, head="NA", tail="null", include_known=True)["relation"].tolist()
    for query in ({"head": "unseen", "relation": "next"}, {"head": "NA", "relation": "new"}):
        with pytest.raises(ValueError, match=r"'(unseen|new)' occurs in no training triple"):
            predict(run, **query)
    result = predict(run, queries=pd.DataFrame([["unseen", "next"], ["NA", "next"]]))
    assert set(result["query"]) == {2}
    assert "1 queries get no answers" in caplog.text
    scored = score(run, pd.DataFrame([["NA", "next", "unseen"], ["NA", "next", "null"]]))
    assert scored["score"].isna().tolist() == [True, False]


@pytest.mark.parametrize(("side", "query"), [("tail", "(uk, treaties, ?)"), ("head", "(?, treaties, china)")])
def test_an_explanation_has_the_query_score_and_rank_of_its_prediction(saved, side, query):
    model = pykeen_gnn.load(saved("AdaProp"))
    for row in predict(model, **{**drop_triples(side), "relation": "treaties"}).itertuples():
        explanation = pykeen_gnn.explain(model, head=row.head, relation=row.relation, tail=row.tail, side=side)
        assert (explanation.query, explanation.rank) == (query, row.rank)
        assert str(explanation).startswith(f"{query} = {getattr(row, side)}: score {row.score:.3f}, rank {row.rank}")
    assert row.rank > 2


def test_a_trained_relation_can_be_queried_on_a_graph_that_lacks_it():
    model = pykeen_gnn.train("Nations", "AdaProp", epochs=1, progress=False).model
    triples = pd.DataFrame([["a", "embassy", "b"], ["b", "embassy", "c"]]).to_numpy(str)
    graph = TriplesFactory.from_labeled_triples(triples, relation_to_id={"embassy": 0, "treaties": 1}, compact_id=False)
    answers = pykeen_gnn.predict(model.with_graph(graph), head="a", relation="treaties")
    assert {"b", "c"} <= set(answers["tail"])
