import pandas as pd

from pykeen_gnn.classification.entity_data import create_entity_data
from pykeen_gnn.files.labelled import read_labelled

TRIPLES = [(f"e{i}", "next", f"e{(i + 1) % 30}") for i in range(30)]


def make_entity_data(classes, features=None):
    labels = [(f"e{i}", classes[i % len(classes)]) for i in range(30)]
    return create_entity_data(read_labelled(TRIPLES, [labels], None, None, None), [], features, None, 0)


def test_missing_values_are_no_class_and_similar_classes_are_reported(caplog):
    data = make_entity_data(["yes", "Yes", "no", "NA", "None"])
    assert data.labels["classes"] == ["None", "Yes", "no", "yes"]
    assert "6 entities have the missing value 'NA'" in caplog.text
    assert "such as 'Yes' and 'yes'" in caplog.text


def test_unmatched_feature_rows_are_reported(caplog):
    make_entity_data(["yes", "no"], pd.DataFrame({"id": ["e0", "E1", "other"], "size": [1e20, 2.0, None]}))
    assert "2 of 3 feature rows match no entity, and are ignored: 'E1', 'other'. 1 of them differ" in caplog.text
