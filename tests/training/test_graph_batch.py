import pytest
import torch
from pykeen.models import DistMult
from pykeen.pipeline import pipeline
from torch.testing import assert_close

from pykeen_gnn.models import RGCN
from pykeen_gnn.training import GraphBatchTrainingLoop
from tests.support import build_model, create_factory, disable_dropout


def get_first_batch(loop, triples, size):
    batches = loop._create_training_data_loader(triples, batch_size=size)
    assert len(batches) == -(-triples.num_triples // size)
    return next(iter(batches))


def as_triples(batch):
    """Shape (B, 1 + negatives, 3)."""
    entity, relation, other = torch.broadcast_tensors(batch.queries[:, :1], batch.queries[:, 1:], batch.candidates)
    triples = torch.stack([entity, relation // 2, other], dim=-1)
    return torch.where(relation[..., None] % 2 == 1, triples.flip(-1), triples)


@pytest.mark.parametrize("size", [20, 1000])
def test_the_sample_is_the_message_graph(size):
    triples = create_factory()
    model = disable_dropout(build_model(RGCN, triples, loss="bcewithlogits")).train()
    loop = GraphBatchTrainingLoop(model=model, triples_factory=triples, num_negatives=3, message_share=0.25)
    batch, size = get_first_batch(loop, triples, size), min(size, triples.num_triples)
    scored = as_triples(batch)
    positives, known = set(map(tuple, scored[:, 0].tolist())), set(map(tuple, triples.mapped_triples.tolist()))
    assert set(map(tuple, batch.messages.tolist())) < positives <= known
    assert (len(batch.messages), len(positives), scored.shape[1]) == (round(size / 4), size, 4)
    assert set((batch.queries[:, 1] % 2).tolist()) == {0, 1}
    scores = build_model(RGCN, create_factory(triples=batch.messages)).predict_hrt(scored.flatten(0, 1)).view(size, 4)
    labels = (torch.arange(4) == 0).float().expand_as(scores)
    assert_close(
        loop._process_batch(batch, 0, size), torch.nn.functional.binary_cross_entropy_with_logits(scores, labels)
    )


@pytest.mark.parametrize(
    ("model", "loss"), [("RGCN", "bcewithlogits"), ("HRAN", "crossentropy"), ("CompGCN", "marginranking")]
)
def test_learns_both_sides(model, loss):
    result = pipeline(
        model=model,
        model_kwargs={"embedding_dim": 32},
        dataset="UMLS",
        loss=loss,
        optimizer_kwargs={"lr": 0.02},
        training_loop="graph_batch",
        training_kwargs={"num_epochs": 40, "batch_size": 1500, "gradient_clipping_max_norm": 1.0},
        **{"use_tqdm": False, "random_seed": 0},
    )
    assert min(result.get_metric(f"{side}.realistic.mrr") for side in ("head", "tail")) > 0.4


@pytest.mark.parametrize(
    ("cls", "kwargs", "message"),
    [
        (DistMult, {}, "needs one of pykeen-gnn's encoders"),
        (RGCN, {"message_share": 2}, "message_share"),
        (RGCN, {"num_negatives": 0}, "above 0"),
        (RGCN, {"negative_sampler": "basic"}, "num_negatives"),
    ],
)
def test_invalid_arguments_raise(cls, kwargs, message):
    with pytest.raises(ValueError, match=message):
        GraphBatchTrainingLoop(model=build_model(cls), triples_factory=create_factory(), **kwargs)
