"""A run trains and evaluates in the model's ids and on its graph, or raises before it changes a weight."""

import numpy as np
import pytest
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import DistMult
from pykeen.pipeline import pipeline
from pykeen.stoppers import EarlyStopper
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
from pykeen.triples import TriplesFactory
from torch.testing import assert_close

import pykeen_gnn
from pykeen_gnn.models import HRAN, RGCN, AdaProp, CompGCN
from pykeen_gnn.training import AdaPropTrainingLoop, GraphBatchTrainingLoop, OneToAllTrainingLoop, SampledTrainingLoop
from tests.support import build_model, create_factory, create_random_triples

ROWS = np.array([(f"e{h}", f"r{r}", f"e{t}") for h, r, t in create_random_triples(60, 10, 3).tolist()])
GRAPH = TriplesFactory.from_labeled_triples(ROWS)
SUBGRAPH = GRAPH.clone_and_exchange_triples(GRAPH.mapped_triples[::2])
#: The same triples and sizes, with the entity ids reversed.
RENUMBERED = TriplesFactory.from_labeled_triples(ROWS, entity_to_id={x: 9 - i for x, i in GRAPH.entity_to_id.items()})
LOOPS = [
    (CompGCN, OneToAllTrainingLoop),
    (HRAN, SampledTrainingLoop),
    (RGCN, GraphBatchTrainingLoop),
    (AdaProp, AdaPropTrainingLoop),
    (AdaProp, SLCWATrainingLoop),
    (CompGCN, LCWATrainingLoop),
]


def train_loop(loop, triples_factory, **kwargs):
    return loop.train(triples_factory, num_epochs=loop._epoch + 1, use_tqdm=False, pin_memory=False, **kwargs)


@pytest.mark.parametrize(("cls", "loop_class"), LOOPS)
def test_other_ids_and_new_triples_raise_and_a_subset_trains(cls, loop_class):
    model = build_model(cls, SUBGRAPH)
    loop = loop_class(model=model, triples_factory=SUBGRAPH)
    train_loop(loop, SUBGRAPH)
    before = [x.detach().clone() for x in model.parameters()]
    with pytest.raises(ValueError, match=r"entity_to_id maps 'e0' to 9, but the model's maps it to 0.*entity_to_id="):
        train_loop(loop, RENUMBERED, continue_training=True)
    missing_count = GRAPH.num_triples - SUBGRAPH.num_triples
    with pytest.raises(ValueError, match=rf"{missing_count} of the {GRAPH.num_triples} triples.*with_graph"):
        train_loop(loop, GRAPH, continue_training=True)
    assert_close(list(model.parameters()), before, rtol=0, atol=0)
    maps = {"entity_to_id": model.entity_to_id, "relation_to_id": model.relation_to_id, "compact_id": False}
    subset = TriplesFactory.from_labeled_triples(SUBGRAPH.triples[:8], **maps)
    assert len(train_loop(loop, subset, continue_training=True)) == 2


def test_a_model_without_labels_is_checked_against_the_loops_factory():
    loop = OneToAllTrainingLoop(model=build_model(DistMult, SUBGRAPH), triples_factory=SUBGRAPH)
    with pytest.raises(ValueError, match="entity_to_id maps"):
        train_loop(loop, RENUMBERED)
    assert len(train_loop(loop, GRAPH)) == 1  # it has no graph, so new triples are valid


def test_a_stock_loop_rejects_another_inverse_flag():
    inverse = TriplesFactory.from_labeled_triples(ROWS, create_inverse_triples=True)
    with pytest.raises(ValueError, match="Set create_inverse_triples=True"):
        train_loop(SLCWATrainingLoop(model=build_model(CompGCN, inverse), triples_factory=GRAPH), GRAPH)


@pytest.mark.parametrize("loop_class", [OneToAllTrainingLoop, SLCWATrainingLoop])
def test_evaluation_triples_must_have_the_models_ids(loop_class):
    model = build_model(CompGCN, SUBGRAPH)
    loop = loop_class(model=model, triples_factory=SUBGRAPH)
    assert train_loop(loop, SUBGRAPH, callbacks="evaluation-loss", callbacks_kwargs={"triples_factory": GRAPH})
    with pytest.raises(ValueError, match=r"callbacks\[0\].triples_factory.entity_to_id"):
        train_loop(loop, SUBGRAPH, callbacks="evaluation-loss", callbacks_kwargs={"triples_factory": RENUMBERED})
    with pytest.raises(ValueError, match=r"stopper.evaluation_triples_factory.entity_to_id"):
        train_loop(loop, SUBGRAPH, stopper=EarlyStopper(model, RankBasedEvaluator(), SUBGRAPH, RENUMBERED))
    with pytest.raises(ValueError, match=r"testing.entity_to_id"):
        pipeline(model=model, training=SUBGRAPH, testing=RENUMBERED, training_loop=loop_class, use_tqdm=False)


@pytest.mark.parametrize(("cls", "loop_class"), LOOPS[:4])
def test_with_graph_continues_on_a_larger_graph_and_the_result_is_saved(cls, loop_class, tmp_path):
    pykeen_gnn.save(build_model(cls, SUBGRAPH), tmp_path / "small")
    original, pairs = pykeen_gnn.load(tmp_path / "small"), GRAPH.mapped_triples[:, :2]
    model = original.with_graph(GRAPH)
    assert not torch.equal(model.predict_t(pairs), original.predict_t(pairs))
    train_loop(loop_class(model=model, triples_factory=GRAPH), GRAPH, continue_training=True)
    pykeen_gnn.save(model, tmp_path / "large")
    assert_close(pykeen_gnn.load(tmp_path / "large").predict_t(pairs), model.predict_t(pairs))


def test_an_encoders_with_graph_rejects_other_ids():
    with pytest.raises(ValueError, match="entity_to_id maps"):
        build_model(CompGCN, GRAPH).with_graph(RENUMBERED)


INFERENCE = create_factory(triples=create_random_triples(30, 12, 3, seed=1))
INFERENCE_TEST = create_factory(triples=create_random_triples(9, 12, 3, seed=2))


@pytest.mark.parametrize("training_loop", ["adaprop", "slcwa"])
@pytest.mark.parametrize("kwargs", [{}, {"evaluator_kwargs": {"mode": "testing"}}, {"evaluator": "indexed"}])
def test_pipeline_rejects_a_wrong_inductive_evaluator_before_training(training_loop, kwargs):
    model = build_model(AdaProp, inference_factory=INFERENCE)
    model.network.register_forward_hook(lambda *_: pytest.fail("Training has started."))
    with pytest.raises(ValueError, match=r'evaluator="indexed", evaluator_kwargs=dict\(mode="testing"\)'):
        pipeline(model=model, training=create_factory(), testing=INFERENCE_TEST, training_loop=training_loop, **kwargs)


def test_the_stock_evaluator_and_its_stopper_never_filter_the_inference_graph_by_training_triples():
    model, evaluator = build_model(AdaProp, inference_factory=INFERENCE), RankBasedEvaluator(mode="testing")
    stopper = EarlyStopper(model, evaluator, create_factory(), INFERENCE_TEST)
    with pytest.raises(ValueError, match="by the training triples"):
        stopper.should_stop(1)
    with pytest.raises(ValueError, match="by the training triples"):
        train_loop(
            AdaPropTrainingLoop(model=model, triples_factory=create_factory()), create_factory(), stopper=stopper
        )
    result = pipeline(
        model=model,
        training=create_factory(),
        validation=INFERENCE_TEST,
        testing=INFERENCE_TEST,
        training_loop="adaprop",
        stopper="early",
        stopper_kwargs={"frequency": 1, "metric": "mrr"},
        evaluator="indexed",
        evaluator_kwargs={"mode": "testing"},
        epochs=1,
        random_seed=0,
    )
    triples = INFERENCE_TEST.mapped_triples
    expected = evaluator.evaluate(model, triples, additional_filter_triples=INFERENCE.mapped_triples).get_metric("mrr")
    assert [result.get_metric("mrr"), result.stopper.best_metric] == pytest.approx([expected] * 2)
    assert model.predict(triples, "tail", mode="testing").shape == (9, 12)
