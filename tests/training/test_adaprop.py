import pytest
import torch
from pykeen.pipeline import pipeline
from pykeen.trackers import PythonResultTracker
from pykeen.training import NonFiniteLossError

from pykeen_gnn.graph import add_inverse_edges, get_group_ids
from pykeen_gnn.models import AdaProp
from pykeen_gnn.nn import adaprop
from pykeen_gnn.training import AdaPropTrainingLoop
from pykeen_gnn.training.adaprop import HeldOutBatch, HeldOutBatches
from pykeen_gnn.training.held_out import QueryTriples
from tests.support import build_compgcn, build_model, create_factory, create_random_triples, disable_dropout


def get_edges(graph):
    rows = torch.stack([get_group_ids(graph.offsets, graph.table.shape[1]), *graph.table[1:]], dim=1)
    return {tuple(row) for row in rows.tolist() if row[1] < 6}


def get_directed_edges(triples):
    return set(map(tuple, add_inverse_edges(triples).tolist()))


def train_model(model, triples=None, loop=None, **kwargs):
    trainer = AdaPropTrainingLoop(model=model, triples_factory=create_factory(), **(loop or {}))
    return trainer.train(triples or create_factory(), **{"num_epochs": 2, "use_tqdm": False, **kwargs})


@pytest.mark.parametrize("remove_pairs", [False, True])
def test_each_epoch_splits_the_triples_anew(remove_pairs):
    triples = create_random_triples(60, 12, 3).repeat(2, 1)  # a second copy must not stay in the graph
    facts, everything = build_model(AdaProp, create_factory(triples=triples)).facts, get_directed_edges(triples)
    batches, seen = (
        HeldOutBatches(QueryTriples(facts, triples, remove_pairs=remove_pairs), fact_ratio=0.8, batch_size=7),
        [],
    )
    for _ in range(2):
        epoch = list(batches)
        asked = {tuple(row) for batch in epoch for row in batch.rows.tolist()}
        assert len(epoch) == len(batches)
        assert sum(len(batch.rows) for batch in epoch) == len(asked) == 2 * round(0.1 * len(everything))
        assert asked == {(t, r ^ 1, h) for h, r, t in asked} < everything
        pairs = {(h, t) for h, _, t in asked} if remove_pairs else set()
        assert all(get_edges(b.graph) == {e for e in everything - asked if e[::2] not in pairs} for b in epoch)
        seen.append(asked)
    assert seen[0] != seen[1]


def test_triples_outside_the_graph_are_always_asked():
    facts, others = (
        build_model(AdaProp, create_factory(triples=torch.tensor([[0, 0, 1]]))).facts,
        torch.tensor([[1, 1, 2], [3, 0, 0]]),
    )
    (batch,) = HeldOutBatches(QueryTriples(facts, others, remove_pairs=False), fact_ratio=0.9, batch_size=9)
    assert (set(map(tuple, batch.rows.tolist())), get_edges(batch.graph)) == (
        get_directed_edges(others),
        get_directed_edges(facts.triples),
    )


@pytest.mark.parametrize("loss", ["CrossEntropy", "SoftMarginRanking"])
def test_learns_heads_and_tails(loss):
    result = pipeline(
        model="AdaProp",
        dataset="UMLS",
        model_kwargs={"embedding_dim": 16, "num_layers": 2, "activation": "tanh"},
        loss=loss,
        training_loop="adaprop",
        optimizer_kwargs={"lr": 0.01},
        lr_scheduler="ExponentialLR",
        lr_scheduler_kwargs={"gamma": 0.97},
        epochs=10,
        evaluator="indexed",
        result_tracker=(tracker := PythonResultTracker()),
        random_seed=0,
        use_tqdm=False,
    )
    assert min(result.get_metric(f"{side}.realistic.mrr") for side in ("head", "tail")) > 0.45
    assert tracker.metrics[10]["loss"] == result.losses[-1]


def test_a_large_batch_is_cut_into_chunks_with_the_same_result(monkeypatch):
    whole = train_model(disable_dropout(build_model(AdaProp, top_k=None)))
    monkeypatch.setattr(adaprop, "CHUNK_BYTES", 100_000)
    model, sizes = disable_dropout(build_model(AdaProp, top_k=None)), []
    model.network.register_forward_pre_hook(lambda _, arguments: sizes.append(len(arguments[1])))
    assert train_model(model) == pytest.approx(whole, rel=1e-4)
    assert max(sizes) < 6


def test_a_non_finite_loss_stops_training():
    model = build_model(AdaProp, top_k=2)
    model.network.relations.data[0] = torch.nan
    with pytest.raises(NonFiniteLossError, match=r"epoch 1.*learning rate"):
        train_model(model, continue_training=True)


def test_bad_settings_are_explained():
    with pytest.raises(ValueError, match="not CompGCN"):
        train_model(build_compgcn())
    with pytest.raises(ValueError, match="fact_ratio"):
        train_model(build_model(AdaProp), loop={"fact_ratio": 1})
    with pytest.raises(ValueError, match=r"\(30, 3\), but the model has \(12, 3\)"):
        train_model(build_model(AdaProp), create_factory(nodes=30))


@pytest.mark.parametrize("loss", ["CrossEntropy", "SoftMarginRanking"])
def test_a_query_that_misses_its_answer_can_be_skipped(loss):
    chain = create_factory(triples=torch.tensor([[0, 0, 1], [1, 1, 2], [5, 0, 6]]))
    model = disable_dropout(build_model(AdaProp, chain, loss=loss))

    def batch_loss(rows, skip):
        loop = AdaPropTrainingLoop(model=model, triples_factory=chain, skip_unreached=skip)
        return loop._process_batch(HeldOutBatch(torch.tensor(rows), model.facts.graph, model.facts), 0, len(rows))

    reached, missed = [0, 4, 1], [0, 4, 6]
    torch.testing.assert_close(batch_loss([missed, reached], True), batch_loss([reached], False) / 2)
    assert batch_loss([missed], True) == 0 < batch_loss([missed], False)


def test_k_grows_over_the_run(monkeypatch):
    model, fractions = build_model(AdaProp, degree_prior=True), []
    forward = model.network.forward
    monkeypatch.setattr(
        model.network, "forward", lambda *x, **y: fractions.append(y["top_k_fraction"]) or forward(*x, **y)
    )
    loop = AdaPropTrainingLoop(model=model, triples_factory=create_factory(), initial_top_k_fraction=0.2)
    loop.train(create_factory(), num_epochs=4, use_tqdm=False)
    assert fractions == pytest.approx([0.2, 0.4, 0.6, 0.8])
    assert model.network.prior.offsets.any()
