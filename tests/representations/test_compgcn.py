import pytest
import torch
from pykeen.models import ERModel
from pykeen.nn import Embedding
from pykeen.nn.init import PretrainedInitializer
from pykeen.training import SLCWATrainingLoop
from torch.testing import assert_close

from pykeen_gnn.representations import CompGCNRepresentation
from tests.support import NO_DROPOUT, build_compgcn, create_factory


def train_model(model, triples, **kwargs):
    loop = SLCWATrainingLoop(model=model, triples_factory=triples, automatic_memory_optimization=False)
    return loop.train(triples, num_epochs=2, batch_size=16, use_tqdm=False, **kwargs)


def test_takes_indices_of_any_shape_and_hands_out_copies():
    entities = CompGCNRepresentation(triples_factory=create_factory(), embedding_dim=4, dims=[5, 6]).eval()
    for representation, rows in ((entities, 12), (entities.relations(), 3)):
        with torch.no_grad():
            representation().zero_()
            table = representation()
            assert table.shape == (representation.max_id, *representation.shape) == (rows, 6)
            assert table.any()
            for shape in ((), (0,), (4,), (2, 1, 3)):
                indices = torch.randint(rows, shape)
                assert_close(representation(indices), table[indices])


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("shared", [False, True])
def test_trains_in_a_users_model_with_sub_batches(inverse, shared):
    triples, settings = create_factory(inverse=inverse), {"embedding_dim": 6}
    if shared:
        entities = CompGCNRepresentation(triples_factory=triples, **settings)
        parts = {"entity_representations": entities, "relation_representations": entities.relations()}
    else:
        parts = {
            "entity_representations": "compgcn",
            "entity_representations_kwargs": {"triples_factory": triples, **settings},
            "relation_representations_kwargs": settings,
        }
    model = ERModel(triples_factory=triples, interaction="distmult", random_seed=0, **parts)
    assert len(train_model(model, triples, sub_batch_size=5)) == 2
    model.train().score_t(triples.mapped_triples[:, :2]).square().sum().backward()
    assert model.entity_representations[0].encoding.encoder.layers[0].w_bwd.grad.any()


def test_pretrained_vectors_are_the_start_and_stay_the_callers():
    vectors = torch.randn(12, 5)
    original, triples = vectors.clone(), create_factory()
    model = build_compgcn(triples, entity_initializer=PretrainedInitializer(vectors))
    assert torch.equal(model.encoding.entities(), original)
    train_model(model, triples)
    assert not torch.equal(model.encoding.entities(), original)
    assert torch.equal(vectors, original)
    frozen = build_compgcn(triples, entity_representations=Embedding.from_pretrained(vectors))
    train_model(frozen, triples)
    assert torch.equal(frozen.encoding.entities(), original)


def test_bases_limit_the_rank_of_the_relation_inputs():
    table = build_compgcn(num_bases=2).encoding.relations()
    assert table.shape == (6, 8)
    assert torch.linalg.matrix_rank(table) == 2


def test_negated_inverses_stay_negated():
    relations = build_compgcn(negate_inverses=True, num_layers=2, **NO_DROPOUT).encoding()[1]
    assert_close(relations[1::2], -relations[::2])
