import pandas as pd
import pytest
import torch

from pykeen_gnn.datasets import FolderDataset
from pykeen_gnn.evaluation import IndexedRankBasedEvaluator
from pykeen_gnn.models import AdaProp
from tests.support import build_model

SETTINGS = {
    "umls": {"num_layers": 5, "top_k": 100, "activation": "tanh"},
    "wn18rr": {"num_layers": 8, "top_k": 1000, "activation": "identity"},
}


def read_relations(data, name):
    return (data / "adaprop-weights" / f"{name}-relations.txt").read_text().split()


def load_published_model(data, name, directory):
    dataset = FolderDataset(path=data / directory)
    model = build_model(AdaProp, dataset.training, embedding_dim=64, attention_dim=5, **SETTINGS[name])
    model.load_reference_weights(data / "adaprop-weights" / f"{name}.pt", relations=read_relations(data, name))
    return model, dataset


def compute_mrr(model, dataset):
    known, triples = (
        [dataset.training.mapped_triples, dataset.validation.mapped_triples],
        dataset.testing.mapped_triples,
    )
    results = IndexedRankBasedEvaluator().evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
    return results.get_metric("mrr")


def test_umls_scores_are_the_authors(data):
    model, dataset = load_published_model(data, "umls", "umls-adaprop")
    table = pd.read_csv(data / "adaprop-weights" / "umls-scores.tsv", sep="\t")
    for (known, relation, side), rows in table.groupby(["known", "relation", "predicts"]):
        triple = torch.tensor([[model.entity_to_id[known], model.relation_to_id[relation], model.entity_to_id[known]]])
        scores = model.predict(triple, target=side)[0, rows["candidate"].map(model.entity_to_id).tolist()]
        assert scores.tolist() == pytest.approx(rows["score"].tolist(), abs=1e-4)
    assert compute_mrr(model, dataset) == pytest.approx(0.9698, abs=1e-4)


@pytest.mark.slow
def test_wn18rr_mrr_is_the_authors(data):
    assert compute_mrr(*load_published_model(data, "wn18rr", "wn18rr")) == pytest.approx(0.562, abs=0.005)


def test_a_model_or_labels_that_do_not_fit_are_explained(data):
    triples, labels = FolderDataset(path=data / "umls-adaprop").training, read_relations(data, "umls")
    for given, message in [
        (labels, "num_layers=5, embedding_dim=64 and attention_dim=5"),
        (labels[1:], "46 relations, but 45"),
        (["other", *labels[1:]], labels[0]),
    ]:
        with pytest.raises(ValueError, match=message):
            build_model(AdaProp, triples).load_reference_weights(data / "adaprop-weights" / "umls.pt", given)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_code_in_a_file_runs_and_other_files_are_rejected(nations, tmp_path):
    file, model = tmp_path / "weights.pt", build_model(AdaProp, nations.training)
    for content in ({"model_state_dict": Touches(tmp_path / "ran")}, {"model_state_dict": {}}, [1], b"text", b""):
        file.write_bytes(content) if isinstance(content, bytes) else torch.save(content, file)
        with pytest.raises(ValueError, match="not a checkpoint"):
            model.load_reference_weights(file, [])
    assert not (tmp_path / "ran").exists()
