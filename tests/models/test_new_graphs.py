import numpy as np
import pytest
import torch
from pykeen.datasets.inductive import InductiveWN18RR
from pykeen.evaluation import RankBasedEvaluator
from pykeen.pipeline import pipeline
from pykeen.predict import predict_target
from pykeen.triples import TriplesFactory
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn.evaluation import IndexedRankBasedEvaluator
from pykeen_gnn.models import AdaProp
from pykeen_gnn.training import AdaPropTrainingLoop
from tests.support import build_model, create_factory, create_random_triples

ROWS = [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in create_random_triples(50, 15, 3).tolist()]


def create_labelled_factory(rows, **kwargs):
    return TriplesFactory.from_labeled_triples(np.array(rows), **kwargs)


def predict_scores(model, triples, head, relation):
    return predict_target(model, head=head, relation=relation, triples_factory=triples).df.set_index("tail_label")[
        "score"
    ]


@pytest.mark.parametrize("inverse", [False, True])
def test_new_entities_and_other_relation_ids_give_the_same_scores(inverse):
    rows = [row for row in ROWS if row[1] != "r0"]
    old = create_labelled_factory(rows, relation_to_id={"r0": 0, "r1": 1, "r2": 2})
    new = create_labelled_factory(
        [(h[::-1], r, t[::-1]) for h, r, t in rows], relation_to_id={"r2": 0, "r1": 1}, create_inverse_triples=inverse
    )
    model = build_model(AdaProp, old)
    moved = model.with_graph(new)
    for relation in ("r1", "r2"):
        expected = predict_scores(model, old, "e12", relation).rename(lambda label: label[::-1])
        assert predict_scores(moved, new, "21e", relation).to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)
    explained = (m.explain(*triple).to_frame() for m, triple in ((model, rows[0]), (moved, rename_entities(rows[0]))))
    assert next(explained)["relation"].tolist() == next(explained)["relation"].tolist()
    assert (model.entity_to_id, moved.entity_to_id) == (old.entity_to_id, new.entity_to_id)


def rename_entities(row):
    return row[0][::-1], row[1], row[2][::-1]


def test_training_on_the_new_graph_trains_the_shared_weights():
    model, new = (
        build_model(AdaProp, create_labelled_factory(ROWS)),
        create_labelled_factory([row for row in ROWS if row[1] == "r2"]),
    )
    before = model.network.output.detach().clone()
    AdaPropTrainingLoop(model=model.with_graph(new), triples_factory=new).train(new, continue_training=True)
    assert not torch.equal(model.network.output, before)


def test_an_unknown_relation_is_named():
    with pytest.raises(ValueError, match="not trained on the relation 'likes'"):
        build_model(AdaProp, create_labelled_factory(ROWS)).with_graph(
            create_labelled_factory([("a", "r0", "b"), ("a", "likes", "b")])
        )
    with pytest.raises(ValueError, match="3 relations, not 2"):
        build_model(AdaProp).with_graph(create_factory(relations=2))


def test_modes_choose_the_graph():
    new, pairs = create_factory(triples=create_random_triples(30, 7, 3), nodes=7), torch.tensor([[1, 2]])
    model = build_model(AdaProp, inference_factory=new)
    assert_close(model.predict_t(pairs, mode="testing"), model.with_graph(new).predict_t(pairs))
    assert model.predict_t(pairs, mode="training").shape == (1, 12)
    with pytest.raises(ValueError, match="two graphs"):
        model.predict_t(pairs)
    with pytest.raises(ValueError, match="two graphs"):
        model.explain(0, 0, 1)


def test_an_inference_graph_has_its_own_relations_and_validation_loss():
    old, new = create_labelled_factory(ROWS), create_labelled_factory([("a", "r2", "b"), ("b", "r2", "c")])
    model, loop = build_model(AdaProp, old, inference_factory=new), {"triples_factory": old, "result_tracker": "python"}
    assert model.predict_r(torch.tensor([[0, 1]]), mode="testing").shape == (1, 1)
    asked, losses = new.clone_and_exchange_triples(torch.tensor([[0, 0, 2]])), []
    for trained, factory_ in ((model, old), (model.with_graph(new), new)):
        trainer = AdaPropTrainingLoop(model=trained, optimizer_kwargs={"lr": 0.0}, **loop)
        callback = {"callbacks": "evaluation-loss", "callbacks_kwargs": {"triples_factory": asked, "prefix": "valid"}}
        trainer.train(factory_, continue_training=True, use_tqdm=False, **callback)
        losses.append(trainer.result_tracker.metrics[1]["valid.loss"])
    assert losses[0] == pytest.approx(losses[1])


def test_pykeens_inductive_data_is_filtered_by_its_own_graph(data):
    dataset = InductiveWN18RR(version="v1")
    result = pipeline(**pykeen_gnn.recipe("AdaProp", dataset), epochs=1, use_tqdm=False)
    graph, valid, test = dataset.inductive_inference, dataset.inductive_validation, dataset.inductive_testing
    known = [graph.mapped_triples, valid.mapped_triples]
    expected = RankBasedEvaluator(mode="testing").evaluate(
        result.model, test.mapped_triples, additional_filter_triples=known
    )
    assert result.get_metric("mrr") == pytest.approx(expected.get_metric("mrr"))
    assert result.get_metric("mrr") > 0.3


def test_train_tests_on_both_splits_of_another_directory(directory, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    for name, text in {"train": "a\tnext\tb\nb\tnext\tc\n", "valid": "a\tnext\tc\n", "test": "c\tnext\td\n"}.items():
        (other / f"{name}.txt").write_text(text)
    run = pykeen_gnn.train(directory, "AdaProp", inductive=other, epochs=2, breakdown=True, progress=False)
    new = pykeen_gnn.datasets.FolderDataset(path=other)
    triples = torch.cat([new.validation.mapped_triples, new.testing.mapped_triples])
    expected = IndexedRankBasedEvaluator().evaluate(
        run.model.with_graph(new.training), triples, additional_filter_triples=new.training.mapped_triples
    )
    assert (run.metrics["test"]["triples"], run.metrics["test"]["mrr"]) == (2, expected.get_metric("mrr"))
    assert run.metrics["breakdown"][0]["queries"] == 4
    with pytest.raises(ValueError, match="such as AdaProp"):
        pykeen_gnn.train(directory, "CompGCN", inductive=other)
    (other / "test.txt").write_text("c\tlikes\td\n")
    with pytest.raises(ValueError, match="'likes'"):
        pykeen_gnn.train(directory, "AdaProp", inductive=other, epochs=10**6)
