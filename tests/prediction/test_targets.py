import numpy as np
import pandas as pd
import pytest
from pykeen.training import TrainingCallback
from sklearn.metrics import average_precision_score, roc_auc_score

import pykeen_gnn
from pykeen_gnn.datasets import SplitsDataset
from pykeen_gnn.files import read_file
from pykeen_gnn.prediction.calibration import Calibration
from pykeen_gnn.prediction.splits import TypedSplits


def test_the_split_holds_out_the_targets_alone(drug_graph):
    splits = read_file(drug_graph, target_relations=["treats", "resembles"])
    for part in splits.parts[1:]:
        counts = pd.Series(np.array(splits.relations)[part[:, 1]]).value_counts()
        expected = 0.15 * drug_graph["relation"].value_counts()[["treats", "resembles"]]
        assert counts.to_dict() == pytest.approx(expected.to_dict(), abs=2)
    assert splits.summary()["leaked_test_triples"] == 0
    with pytest.raises(ValueError, match="Did you mean 'treats'"):
        read_file(drug_graph, target_relations=["treat"])


@pytest.mark.parametrize("name", ["test", "baseline"])
def test_the_metrics_are_those_of_the_predictions(drug_run, name):
    dataset = drug_run.dataset
    model = drug_run.model if name == "test" else pykeen_gnn.models.Popularity.create_baseline(dataset.training)
    without_test = SplitsDataset(
        dataset.splits._replace(parts=[*dataset.splits.parts[:2], dataset.splits.parts[2][:0]])
    )
    run = drug_run._replace(model=model, dataset=without_test, metrics={"target_relations": ["treats"], "valid": {}})
    predictor, test = pykeen_gnn.Predictor(run), {(h, t) for h, _, t in dataset.testing.triples}
    rows = predictor.predict(relation="treats", top=9999)
    labels = [pair in test for pair in zip(rows["head"], rows["tail"], strict=True)]
    reciprocal_ranks = []
    for head, tail in test:
        for side, query in (("tail", {"head": head}), ("head", {"tail": tail})):
            answers = predictor.predict(relation="treats", top=999, **query)
            pairs = zip(answers["head"], answers["tail"], strict=True)
            answers = answers[[pair not in test or pair == (head, tail) for pair in pairs]].set_index(side)
            reciprocal_ranks.append(1 / answers["score"].rank(ascending=False)[tail if side == "tail" else head])
    metrics = drug_run.metrics[name]
    assert metrics["auroc"] == pytest.approx(roc_auc_score(labels, rows["probability"]), abs=1e-3)
    assert metrics["average_precision"] == pytest.approx(average_precision_score(labels, rows["probability"]), abs=1e-3)
    assert metrics["typed_mrr"] == pytest.approx(np.mean(reciprocal_ranks))


def test_probabilities_add_up_to_the_hits_and_ignore_the_test_split(drug_run):
    splits = TypedSplits.from_dataset(drug_run.dataset, [drug_run.dataset.relation_to_id["treats"]])
    calibration = splits._replace(testing=splits.testing[:0]).fit_calibration(drug_run.model)
    assert calibration == Calibration.from_dict(drug_run.metrics["calibration"])
    total = pykeen_gnn.predict(drug_run, relation="treats", top=9999)["probability"].sum()
    assert 0.3 < total / len(splits.testing) < 1.3
    with pytest.raises(ValueError, match="calibration"):
        Calibration.from_dict({**drug_run.metrics["calibration"], "knots": [1]})


def test_a_target_can_be_chosen_afterwards(saved, nations):
    metrics = pykeen_gnn.evaluate(saved("CompGCN"), target_relations=["embassy"], progress=False)
    assert metrics["test"]["triples"] == (nations.testing.triples[:, 1] == "embassy").sum()
    assert metrics["test"].keys() == metrics["baseline"].keys() > {"auroc", "average_precision", "typed_mrr"}


@pytest.mark.parametrize(("name", "expected"), [("NBFNet", {3}), ("NoEncoder", {0, 1, 2, 3})])
def test_an_inductive_model_trains_on_the_targets_alone(drug_graph, name, expected):
    class RecordRelations(TrainingCallback):
        def post_batch(self, epoch, batch, **kwargs):
            seen.update((batch.queries[:, 1] // 2).tolist())

    seen = set()
    options = {"target_relations": ["treats"], "epochs": 1, "settings": {"callbacks": RecordRelations}}
    pykeen_gnn.train(drug_graph, name, progress=False, **options)
    assert seen == expected
