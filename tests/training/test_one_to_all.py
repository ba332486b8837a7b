import pytest
import torch
from pykeen.losses import CrossEntropyLoss, MarginRankingLoss
from pykeen.models import ERModel, TuckER
from pykeen.pipeline import pipeline
from pykeen.trackers import PythonResultTracker
from pykeen.training import SLCWATrainingLoop
from pykeen.training.callbacks import EvaluationLossTrainingCallback
from torch.testing import assert_close

from pykeen_gnn.representations import CompGCNRepresentation
from pykeen_gnn.training import OneToAllTrainingLoop
from pykeen_gnn.training.losses import compute_dense_loss
from pykeen_gnn.training.queries import QueryBatches
from pykeen_gnn.training.sides import score_queries
from tests.support import NO_DROPOUT, build_compgcn, create_factory, create_random_triples

QUIET = {"use_tqdm": False, "random_seed": 0, "training_loop": "one_to_all", "evaluator": "indexed"}


@pytest.mark.parametrize("by_triple", [False, True])
def test_an_epoch_asks_for_each_triple_once_in_each_direction(by_triple):
    triples = create_factory().mapped_triples
    batches = list(QueryBatches(triples, num_entities=12, by_triple=by_triple, batch_size=16, drop_last=False))
    sizes = [len(batch.queries) for batch in batches]
    assert max(sizes) <= min(16, min(sizes) + 1)
    for direction in (0, 1):
        asked = [b.triples()[b.queries[b.answers.rows(), 1] % 2 == direction] for b in batches]
        assert sorted(torch.cat(asked).tolist()) == triples.tolist()


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("loss", ["crossentropy", "bcewithlogits"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"interaction": "complex"},
        {"interaction": "transe", "interaction_kwargs": {"gamma": 3}},
        {"entity_bias": True},
    ],
)
def test_the_fused_loss_equals_pykeens_on_dense_labels(settings, loss, inverse):
    triples = create_factory(inverse=inverse)
    model = build_compgcn(triples, loss=loss, **settings, **NO_DROPOUT).double()
    loop = OneToAllTrainingLoop(model=model, triples_factory=triples)
    batch = next(iter(loop._create_training_data_loader(triples, batch_size=20, drop_last=False)))
    assert loop._get_fusable_loss(0.1)
    results = []
    for compute in (
        lambda: loop._process_batch(batch, 0, len(batch.queries), 0.1),
        lambda: compute_dense_loss(model.loss, score_queries(model, batch.queries), batch.answers, 0.1),
    ):
        value = compute()
        results.append([value, *torch.autograd.grad(value, list(model.parameters()))])
    assert_close(*results)


def test_hidden_edges_are_the_batchs_own():
    triples = create_factory()
    model, seen = build_compgcn(triples), []
    model.encoding.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[2].visible))
    loop = OneToAllTrainingLoop(model=model, triples_factory=triples, hide_edges=True)
    batch = next(iter(loop._create_training_data_loader(triples, batch_size=6, drop_last=False)))
    loop._process_batch(batch, 0, 3)
    assert torch.equal(triples.mapped_triples[~seen[0]], batch.triples().unique(dim=0))
    model.predict_hrt(triples.mapped_triples)
    assert seen[1] is None


def test_with_hidden_edges_random_triples_cannot_be_read_off_the_graph():
    triples = create_factory(triples=create_random_triples(400, 200, 2), nodes=200, relations=2)
    last = {}
    for hide in (False, True):
        frozen = {"entity_representations_kwargs": {"trainable": False, "initializer": "normal"}}
        model = build_compgcn(triples, embedding_dim=16, reciprocal=True, **frozen, **NO_DROPOUT)
        loop = OneToAllTrainingLoop(
            model=model, triples_factory=triples, hide_edges=hide, optimizer_kwargs={"lr": 0.02}
        )
        last[hide] = loop.train(triples, num_epochs=15, batch_size=64, use_tqdm=False)[-1]
    assert last[False] + 1 < last[True]


def test_the_pipelines_fallback_loss_is_replaced_and_a_chosen_one_is_not(caplog):
    assert type(pipeline(model="CompGCN", dataset="Nations", epochs=1, **QUIET).model.loss) is CrossEntropyLoss
    assert "Using CrossEntropyLoss" in caplog.text
    chosen = pipeline(
        model="CompGCN", dataset="Nations", epochs=1, loss="marginranking", loss_kwargs={"margin": 2}, **QUIET
    )
    assert type(chosen.model.loss) is MarginRankingLoss


@pytest.mark.parametrize(
    "arguments",
    [
        {"model": "CompGCN"},
        {"model": "CompGCN", "training_loop_kwargs": {"bfloat16": True, "hide_edges": True, "batch_by": "triple"}},
        {"model": "CompGCN", "model_kwargs": {"interaction": "hole", "reciprocal": True}},
        {"model": "DistMult", "model_kwargs": {"regularizer_kwargs": {"weight": 0.0}}},
    ],
)
def test_learns_both_sides(arguments):
    result = pipeline(dataset="UMLS", epochs=15, optimizer_kwargs={"lr": 0.02}, **arguments, **QUIET)
    assert min(result.get_metric(f"{side}.realistic.mrr") for side in ("head", "tail")) > 0.4


def test_pykeens_validation_loss_callback(nations):
    tracker = PythonResultTracker()
    loop = OneToAllTrainingLoop(
        model=build_compgcn(nations.training), triples_factory=nations.training, result_tracker=tracker
    )
    loop.train(nations.training, callbacks=EvaluationLossTrainingCallback(nations.validation), use_tqdm=False)
    assert 1 < tracker.metrics[1]["validation.loss"] < 5


@pytest.mark.parametrize(
    ("kwargs", "message"), [({"batch_by": "row"}, "query, triple"), ({"schedule": "cosine"}, "constant, one_cycle")]
)
def test_bad_arguments_list_the_choices(kwargs, message):
    with pytest.raises(ValueError, match=f"Valid choices: {message}"):
        OneToAllTrainingLoop(model=build_compgcn(), triples_factory=create_factory(), **kwargs)


@pytest.mark.parametrize("loop", [OneToAllTrainingLoop, SLCWATrainingLoop])
def test_a_scoring_call_before_training_is_not_taken_for_a_one_sided_loop(loop):
    triples = create_factory()
    model = build_compgcn(triples, reciprocal=True)
    model.score_t(triples.mapped_triples[:, :2])
    trainer = loop(model=model, triples_factory=triples, automatic_memory_optimization=False)
    assert len(trainer.train(triples, use_tqdm=False)) == 1


def test_hides_edges_in_a_users_own_model():
    triples, seen = create_factory(), []
    entities = CompGCNRepresentation(triples_factory=triples)
    entities.encoding.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[2].visible.all().item()))
    model = ERModel(
        triples_factory=triples,
        interaction="distmult",
        entity_representations=entities,
        relation_representations=entities.relations(),
    )
    OneToAllTrainingLoop(model=model, triples_factory=triples, hide_edges=True).train(triples, use_tqdm=False)
    assert seen == [False]


def test_pykeens_batch_norm_survives_a_side_with_one_row():
    triples = create_factory()
    model = TuckER(triples_factory=triples, embedding_dim=4, random_seed=0)
    assert (
        OneToAllTrainingLoop(model=model, triples_factory=triples).train(triples, batch_size=3, use_tqdm=False)[0] > 0
    )
