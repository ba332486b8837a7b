import numpy as np
import pandas as pd
import pytest
import torch

import pykeen_gnn

#: Labels that sort before all others, so that every id changes. They are not linked to the old graph.
ISLAND = pd.DataFrame([["a", "abuts", "b"], ["b", "abuts", "c"]], columns=["head", "relation", "tail"])


def list_triples(factory):
    return set(map(tuple, factory.triples))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("RGCN", {}),
        ("HRAN", {"interaction": "convd"}),
        ("DistMult", {}),
        ("AdaProp", {}),
        ("NBFNet", {"relation_embedding": "dependent"}),
    ],
)
def test_weights_and_splits_carry_over_by_label(drug_graph, name, settings):
    old = pykeen_gnn.train(drug_graph, name, epochs=1, settings={"embedding_dim": 16, **settings}, progress=False)
    new = pykeen_gnn.train(pd.concat([drug_graph, ISLAND]), from_model=old, epochs=0, split_seed=1, progress=False)
    for split in ("training", "validation", "testing"):
        assert list_triples(old.dataset.factory_dict[split]) <= list_triples(new.dataset.factory_dict[split])
    before, after = (pykeen_gnn.score(run, drug_graph[::20])["score"].tolist() for run in (old, new))
    assert after == pytest.approx(before, abs=1e-4)


def test_new_labels_start_from_their_neighbours_and_training_continues(drug_graph, drug_run, tmp_path):
    grown = [*drug_graph.to_numpy().tolist(), ["new", "activates", "gene1"], ["gene2", "activates", "new"]]
    splits = {"train": grown[2:], "valid": grown[:1], "test": [grown[1], *drug_run.dataset.testing.triples.tolist()]}
    splits["valid"] += drug_run.dataset.validation.triples.tolist()
    run = pykeen_gnn.train(splits, from_model=drug_run, epochs=0, progress=False)
    assert not list_triples(run.dataset.testing) & list_triples(drug_run.dataset.training)
    table = pykeen_gnn.export(run)["entities-input"].set_index("label")
    np.testing.assert_allclose(table.loc["new"], table.loc[["gene1", "gene2"]].mean(), atol=1e-6)
    continued = pykeen_gnn.train(grown, from_model=drug_run, out=tmp_path / "model", progress=False)
    assert continued.metrics["epochs"] == 1
    assert continued.metrics["valid"]["mrr"] > 0.9 * drug_run.metrics["valid"]["mrr"]
    assert pykeen_gnn.evaluate(tmp_path / "model") == continued.metrics
    with pytest.raises(ValueError, match="continues a NoEncoder"):
        pykeen_gnn.train(grown, "CompGCN", from_model=drug_run)


def test_a_refitted_model_has_all_triples_and_the_first_models_metrics(drug_graph, drug_run, tmp_path):
    options = {"target_relations": ["treats"], "epochs": 6, "refit": True, "out": tmp_path / "model", "progress": False}
    run = pykeen_gnn.train(drug_graph, "NoEncoder", **options)
    assert run.metrics["test"] == drug_run.metrics["test"]
    assert len(pykeen_gnn.load(tmp_path / "model").get_graph_triples()) == len(drug_graph)
    test_triples = drug_run.dataset.testing.triples
    assert (
        pykeen_gnn.score(run, test_triples)["score"].mean() > pykeen_gnn.score(drug_run, test_triples)["score"].mean()
    )
    assert "probability" in pykeen_gnn.predict(tmp_path / "model", relation="treats")
    assert pykeen_gnn.train(drug_graph, "NoEncoder", resume=True, **options).metrics == run.metrics
    with pytest.raises(ValueError, match="refitted on all triples"):
        pykeen_gnn.evaluate(tmp_path / "model")


def test_features_predict_what_the_graph_cannot(tmp_path):
    """Each item has one of four colours, which only its features reveal."""
    items = [f"item{i}" for i in range(200)]
    triples = [[item, "colour", f"colour{i % 4}"] for i, item in enumerate(items)]
    stock = [[item, "in", "shop"] for item in items]
    splits = {"train": triples[:120] + stock, "valid": triples[120:160], "test": triples[160:]}
    features = pd.DataFrame(np.eye(4)[np.arange(200) % 4], columns=list("abcd")).assign(id=items)
    options = {"epochs": 10, "target_relations": ["colour"], "progress": False}
    pykeen_gnn.train(splits, "CompGCN", features=features[::-1], out=tmp_path / "model", **options)
    best = pykeen_gnn.predict(tmp_path / "model", queries=[x[:2] for x in triples[160:]], top=1, include_known=True)
    assert (best["tail"] == [x[2] for x in triples[160:]]).mean() > 0.6
    assert torch.count_nonzero(pykeen_gnn.load(tmp_path / "model").encoding.entities.features) == 800
    with pytest.raises(ValueError, match="AdaProp takes no `features`"):
        pykeen_gnn.train(splits, "AdaProp", features=features)


def test_a_continued_model_matches_features_by_column_name_and_keeps_the_other_rows(drug_graph, tmp_path):
    labels = pd.unique(drug_graph[["head", "tail"]].to_numpy().ravel())
    table = pd.DataFrame({"id": labels, "x": np.arange(len(labels)), "y": np.arange(len(labels)) % 7, "constant": 1})
    old = pykeen_gnn.train(drug_graph, "NoEncoder", features=table, epochs=1, out=tmp_path / "old", progress=False)
    options = {"epochs": 0, "progress": False}
    pykeen_gnn.train(drug_graph, from_model=tmp_path / "old", out=tmp_path / "second", **options)
    new = pykeen_gnn.train(drug_graph, from_model=tmp_path / "second", features=table.iloc[:5, ::-1], **options)
    torch.testing.assert_close(new.model.encoding.entities.features, old.model.encoding.entities.features)
    with pytest.raises(ValueError, match="differ in 'y'"):
        pykeen_gnn.train(drug_graph, from_model=old, features=table.drop(columns="y"), **options)
    with pytest.raises(ValueError, match="several columns called 'x'"):
        pykeen_gnn.train(drug_graph, "NoEncoder", features=table.rename(columns={"y": "x"}))


def test_new_mirror_triples_follow_their_originals_split(drug_graph):
    old = pykeen_gnn.train(drug_graph, "Popularity", progress=False)
    mirrors = drug_graph.rename(columns={"head": "tail", "tail": "head"}).assign(
        relation=drug_graph["relation"] + "_by"
    )
    new = pykeen_gnn.train(pd.concat([drug_graph, mirrors]), from_model=old, progress=False)
    assert (new.metrics["leaked_test_triples"], new.dataset.testing.num_triples > 0) == (0, True)


def test_given_splits_gain_no_triples_that_the_first_model_held_out(drug_graph, drug_run):
    held_out = drug_run.dataset.testing.triples.tolist()
    rest = [row for row in drug_graph.to_numpy().tolist() if row not in held_out[:4]]
    splits = {"train": rest, "valid": held_out[:2], "test": held_out[2:4]}
    run = pykeen_gnn.train(splits, from_model=drug_run, epochs=0, progress=False)
    assert run.dataset.testing.triples.tolist() == held_out[2:4]


def test_the_first_runs_limits_do_not_shorten_those_given(drug_graph):
    timed = pykeen_gnn.train(drug_graph, "NoEncoder", minutes=1e-5, progress=False)
    assert pykeen_gnn.train(drug_graph, from_model=timed, epochs=3, progress=False).metrics["epochs"] == 3
    untrained = pykeen_gnn.train(drug_graph, from_model=timed, epochs=0, progress=False)
    assert pykeen_gnn.train(drug_graph, from_model=untrained, minutes=1e-3, progress=False).metrics["epochs"] > 0


@pytest.mark.parametrize(
    ("graph", "added"),
    [
        ("head,relation,tail\n1,r,2\n2,r,3\n3,r,4\n", "head,relation,tail\n1.0,r,4.0\n"),
        ("head,relation,tail\n1,r,2\n2,r,3\n3,r,4\n", "head,relation,tail\nFirst,r,4\n"),
        (
            "relation,x_id,x_type,y_id,y_type\nr,1,d,1,s\nr,2,d,3,s\n",
            "relation,x_id,x_type,y_id,y_type\nr,2,d,1,s\n",
        ),
    ],
)
def test_added_triples_use_the_graphs_spelling_of_labels(tmp_path, graph, added):
    (tmp_path / "graph.csv").write_text(graph)
    (tmp_path / "added.csv").write_text(added)
    run = pykeen_gnn.train([["a", "r", "b"], ["b", "r", "c"]], "NBFNet", epochs=1, progress=False)
    options = {"graph": tmp_path / "graph.csv", "names": {"1": "First", "r": "R"}}
    before, after = (pykeen_gnn.Predictor(run, add_triples=x, **options).model for x in (None, tmp_path / "added.csv"))
    assert after.num_entities == before.num_entities
    assert len(after.get_graph_triples()) == len(before.get_graph_triples()) + 1


def test_relations_that_were_no_targets_get_no_probability_or_are_rejected(drug_graph, drug_run):
    assert pykeen_gnn.predict(drug_run, head="drug1", relation="binds")["probability"].isna().all()
    run = pykeen_gnn.train(drug_graph, "NBFNet", target_relations=["treats"], epochs=1, progress=False)
    with pytest.raises(ValueError, match="'binds' is not among the model's `target_relations`"):
        pykeen_gnn.predict(run, head="drug1", relation="binds")


@pytest.mark.parametrize("category", ["NA", ["Drug", "Chemical"]])
def test_a_missing_or_list_valued_category_leaves_the_inferred_types(drug_run, category):
    names = pd.DataFrame({"id": ["disease1", "gene1"], "name": ["Gout", "ABC"], "category": [category] * 2})
    answers = pykeen_gnn.predict(drug_run, head="drug3", relation="treats", names=names, top=100)
    assert set(answers["tail"].str[:4]) == {"dise"}
