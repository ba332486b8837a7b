import pytest
import torch
from pykeen.training import training_loop_resolver
from torch.nn.functional import softplus

import pykeen_gnn
from pykeen_gnn.graph import add_inverse_edges
from pykeen_gnn.models import NBFNet
from tests.support import build_compgcn, build_model, create_factory, create_random_triples

GRAPH = create_factory()


def create_loop(model=None, graph=GRAPH, **kwargs):
    model = model or build_model(NBFNet, graph, num_layers=2)
    return training_loop_resolver.make("nbfnet", model=model, triples_factory=graph, **kwargs)


def list_batches(loop, batch_size=8):
    return list(loop._create_training_data_loader(GRAPH, batch_size=batch_size))


def list_rows(batch):
    return torch.cat([batch.queries, batch.answers[:, None]], dim=1).tolist()


@pytest.mark.parametrize("remove_pairs", [False, True])
def test_an_epoch_asks_each_triple_twice_on_a_graph_without_the_batch(remove_pairs):
    rows, batches = (
        add_inverse_edges(GRAPH.mapped_triples).tolist(),
        list_batches(create_loop(remove_pairs=remove_pairs)),
    )
    assert sorted(row for batch in batches for row in list_rows(batch)) == sorted(rows)
    for batch in batches:
        asked = [*list_rows(batch), *([t, r ^ 1, h] for h, r, t in list_rows(batch))]
        removed = [row for row in rows if row in asked or (remove_pairs and row[::2] in [x[::2] for x in asked])]
        assert torch.stack(batch.graph.get_visible_edges(), dim=1).tolist() == [x for x in rows if x not in removed]


def test_negatives_are_all_the_entities_that_are_no_answer():
    rows = add_inverse_edges(GRAPH.mapped_triples).tolist()
    (batch,) = list_batches(create_loop(num_negatives=300), batch_size=999)
    for query, negatives in zip(batch.queries.tolist(), batch.negatives.tolist(), strict=True):
        assert set(negatives) == {entity for entity in range(12) if [*query, entity] not in rows}


def test_runs_of_one_relation_and_short_epochs():
    def count_relations(group_size):
        batches = list_batches(create_loop(group_size=group_size, queries_per_epoch=64))
        assert sum(len(batch.queries) for batch in batches) == 64
        return sum(len(batch.queries[:, 1].unique()) for batch in batches)

    assert count_relations(8) < 0.6 * count_relations(1)


def test_the_losses_follow_their_formulas():
    loop = create_loop(build_model(NBFNet, num_layers=2, loss="AdversarialBCEWithLogits"))
    batch = list_batches(loop)[0]
    scores = loop.model.network(batch.graph, batch.queries)
    positive, negative = scores.gather(1, batch.answers[:, None])[:, 0], scores.gather(1, batch.negatives)
    expected = (softplus(-positive) + (negative.softmax(dim=1) * softplus(negative)).sum(dim=1)).mean() / 2
    assert batch.negatives.shape[1] == 32
    assert loop._process_batch(batch, 0, 8).item() == pytest.approx(expected.item())

    loop, rows = create_loop(), add_inverse_edges(GRAPH.mapped_triples).tolist()
    batch, losses = list_batches(loop)[0], []
    for (*query, answer), own in zip(list_rows(batch), loop.model.network(batch.graph, batch.queries), strict=True):
        others = [entity for entity in range(12) if [*query, entity] not in rows]
        losses.append(torch.nn.functional.cross_entropy(own[[answer, *others]], torch.tensor(0), label_smoothing=0.1))
    assert loop._process_batch(batch, 0, 8, 0.1).item() == pytest.approx(torch.stack(losses).mean().item())


@pytest.mark.parametrize("loop", ["nbfnet", "one_to_all"])
def test_the_answer_cannot_be_read_off_the_graph(loop):
    """On random triples, a model that saw its query's edge would reach a loss near 0."""
    graph = create_factory(triples=create_random_triples(60, 40, 2).unique(dim=0), nodes=40, relations=2)
    options = {
        "model": build_model(NBFNet, graph, num_layers=1),
        "triples_factory": graph,
        "optimizer_kwargs": {"lr": 0.05},
    }
    losses = training_loop_resolver.make(loop, **options).train(graph, num_epochs=8, batch_size=30, use_tqdm=False)
    assert losses[-1] > 3


def test_the_recipe_learns_saves_and_explains(tmp_path):
    run = pykeen_gnn.train(
        "Nations", "NBFNet", epochs=1, settings={"num_layers": 2}, out=tmp_path / "m", progress=False
    )
    assert run.metrics["beats_baseline"]
    assert pykeen_gnn.evaluate(tmp_path / "m") == run.metrics
    paths = pykeen_gnn.explain(tmp_path / "m", head="uk", relation="treaties", tail="china").paths
    assert {(path.steps[0].source, path.steps[-1].target) for path in paths} == {("uk", "china")}
    assert [path.weight for path in paths] == sorted((path.weight for path in paths), reverse=True)


def test_other_models_are_rejected():
    with pytest.raises(ValueError, match="NBFNet and ULTRA, not CompGCN"):
        create_loop(build_compgcn())
