import pytest
import torch
from pykeen.pipeline import pipeline
from torch.testing import assert_close

from pykeen_gnn.models import HRAN, RGCN, CompGCN, NoEncoder
from pykeen_gnn.training import OneToAllTrainingLoop, SampledTrainingLoop
from pykeen_gnn.training.queries import QueryBatches
from pykeen_gnn.training.rows import update_sparse_rows
from pykeen_gnn.training.sampled import SampledBatches
from tests.support import build_model, create_factory, create_random_triples, disable_dropout, perturb_parameters

SAMPLING = {"fan_out": 4, "sparse_updates": True}


@pytest.mark.parametrize(
    ("model", "inverse", "loop", "loss"),
    [
        ("ComplEx", False, {}, None),
        ("ComplEx", True, {"sparse_updates": True}, None),
        ("CompGCN", True, {}, None),
        ("CompGCN", False, SAMPLING, "Softplus"),
        ("RGCN", False, {**SAMPLING, "hide_edges": True}, None),
        *((name, False, SAMPLING, None) for name in ("HRAN", "NoEncoder")),
    ],
)
def test_any_model_learns_both_sides(model, inverse, loop, loss):
    result = pipeline(
        model=model,
        model_kwargs={"embedding_dim": 32, "regularizer": None, "entity_initializer": "xavier_normal"},
        dataset="UMLS",
        dataset_kwargs={"create_inverse_triples": inverse},
        loss=loss,
        training_loop="sampled",
        training_kwargs={"batch_size": 256},
        training_loop_kwargs={"num_negatives": 16, "schedule": "one_cycle", **loop},
        optimizer_kwargs={"lr": 0.05},
        evaluator="indexed",
        epochs=5,
        random_seed=0,
        use_tqdm=False,
    )
    assert min(result.get_metric(f"{side}.mrr") for side in ("head", "tail")) > 0.2  # chance is 0.04


@pytest.mark.parametrize("model", [CompGCN, RGCN, HRAN])
def test_with_every_entity_and_edge_the_loss_is_that_of_one_to_all(model):
    options = {"num_layers": 2, "entity_bias": True, **({"batch_norm": False} if model is CompGCN else {})}
    model, graph = disable_dropout(perturb_parameters(build_model(model, **options))).train(), create_factory()
    torch.manual_seed(1)
    (sampled,) = SampledBatches(graph.mapped_triples, 12, 2000, batch_size=999, drop_last=False)
    torch.manual_seed(1)
    (whole,) = QueryBatches(graph.mapped_triples, num_entities=12, by_triple=True, batch_size=999, drop_last=False)
    actual = SampledTrainingLoop(model=model, triples_factory=graph, fan_out=99)._process_batch(sampled, 0, 50, 0.1)
    assert_close(actual, OneToAllTrainingLoop(model=model, triples_factory=graph)._process_batch(whole, 0, 50, 0.1))


@pytest.mark.parametrize("model", [CompGCN, RGCN, HRAN, NoEncoder])
def test_a_step_touches_only_the_rows_that_it_reads(model):
    graph = create_factory(triples=create_random_triples(9000, 5000, 3), nodes=5000)
    model = build_model(model, graph, embedding_dim=32)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)
    loop = SampledTrainingLoop(model=model, triples_factory=graph, optimizer=optimizer, num_negatives=4, **SAMPLING)
    table = next(model.encoding.entities.parameters())
    before, batch = (
        table.detach().clone(),
        next(iter(loop._create_training_data_loader(graph, batch_size=4, drop_last=False))),
    )
    loop.back_propagate(batch, 0, 4, 0.0, None)
    assert table.grad.is_sparse
    loop.step_sparse()
    optimizer.step()
    assert 0 < (table != before).any(dim=1).sum() <= 12 * 5 * 5
    assert sum(x.numel() for x in optimizer.state[table].values()) == 2 * 5000 + 1


@pytest.mark.parametrize("weighting", ["per_node", "attention"])
def test_edge_dropout_acts_on_a_sample(weighting):
    encoding = build_model(RGCN, edge_weighting=weighting, edge_dropout=0.5, self_loop_dropout=0.0).train().encoding
    results = []
    for _ in range(2):
        with encoding.sampling(torch.arange(12), 99):
            results.append(encoding.get_encoded().get_partial_table(torch.arange(12))[0])
    assert not torch.allclose(*results)


def test_repeated_candidates_have_fixed_shapes_and_give_the_same_gradients():
    model, graph = disable_dropout(perturb_parameters(build_model(CompGCN))).train(), create_factory()
    loop, gradients = SampledTrainingLoop(model=model, triples_factory=graph), []
    for is_distinct in (True, False):
        torch.manual_seed(1)
        batch = next(
            iter(SampledBatches(graph.mapped_triples, 12, 4, is_distinct=is_distinct, batch_size=8, drop_last=True))
        )
        gradients.append(torch.autograd.grad(loop._process_batch(batch, 0, 8), list(model.parameters())))
    assert len(batch.candidates) == 2 * 8 + 4
    assert_close(*gradients)


def test_a_querys_own_entity_is_a_candidate():
    for batch in SampledBatches(create_random_triples(50, 5000, 3), 5000, 4, batch_size=16, drop_last=False):
        assert torch.isin(batch.queries[:, 0], batch.candidates).all()


def test_a_row_moves_as_under_adam_without_momentum():
    table, twin = torch.nn.Parameter(torch.ones(3, 1)), torch.nn.Parameter(torch.ones(1))
    ours, adam = (torch.optim.AdamW([x], lr=0.1, betas=(0.0, 0.99), weight_decay=0.2) for x in (table, twin))
    for value in (2.0, -0.5, 0.1):
        twin.grad = torch.tensor([value])
        table.grad = torch.tensor([[0.0], [value], [0.0]]).to_sparse(1)
        adam.step()
        update_sparse_rows(ours)
    assert_close(table[:, 0], torch.cat([torch.ones(1), twin, torch.ones(1)]))
