import pytest
from pykeen.datasets import EagerDataset
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult

from pykeen_gnn.evaluation import IndexedRankBasedEvaluator, breakdown, rank_table
from pykeen_gnn.models import HRAN
from tests.support import build_model, create_factory


@pytest.mark.parametrize("cls", [HRAN, DistMult])
def test_every_row_equals_pykeens_evaluation_of_its_triples(cls, nations):
    model = build_model(cls, nations.training)
    table, test = breakdown(model, nations), nations.testing.mapped_triples
    known = [factory.mapped_triples for factory in nations.factory_dict.values()]
    degree = nations.training.mapped_triples[:, ::2].flatten().bincount()[test[:, ::2]].float().mean(dim=1)
    for row, triples, side in [
        (("all", "all"), test, "both"),
        (("side", "head"), test, "head"),
        (("side", "tail"), test, "tail"),
        (("relation", "embassy"), test[test[:, 1] == nations.relation_to_id["embassy"]], "both"),
        (("degree", "[128, 256)"), test[(degree >= 128) & (degree < 256)], "both"),
    ]:
        # PyKEEN's evaluator fails without a filter.
        for prefix, evaluator in (("", RankBasedEvaluator()), ("raw_", IndexedRankBasedEvaluator(filtered=False))):
            result = evaluator.evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
            for name in ("mrr", "hits@1", "hits@3", "hits@10", "mr"):
                assert table.loc[row, prefix + name] == pytest.approx(result.get_metric(f"{side}.realistic.{name}"))
    assert set(table["queries"].groupby("by").sum()) == {2 * len(test)}


def test_unlabelled_data_unseen_entities_and_other_splits():
    triples = create_factory().mapped_triples
    dataset = EagerDataset(
        *(create_factory(triples=x, nodes=14) for x in (triples, triples.new_tensor([[12, 1, 13]]), triples[:4]))
    )
    model = build_model(HRAN, dataset.training)
    assert breakdown(model, dataset).index[-2:].tolist() == [("relation", "1"), ("degree", "[0, 1)")]
    assert rank_table(model, dataset, "validation")["tail_id"].tolist() == triples[:4, 2].tolist() * 2
    with pytest.raises(ValueError, match="Valid choices: training, testing, validation"):
        breakdown(model, dataset, "dev")
