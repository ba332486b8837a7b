from importlib.resources import files

import pytest
import torch
import yaml
from pykeen.nn import Embedding, message_passing, weighting
from pykeen.nn.init import PretrainedInitializer
from pykeen.pipeline import pipeline
from torch.testing import assert_close

from pykeen_gnn.models import RGCN, BuiltinRGCN
from pykeen_gnn.representations import BuiltinRGCNRepresentation, RGCNRepresentation
from pykeen_gnn.validation import get_defaults
from tests.support import build_model, create_factory, perturb_parameters

TRIPLES = create_factory().mapped_triples


@pytest.mark.parametrize("file", sorted(files("pykeen.experiments").joinpath("rgcn").iterdir()), ids=lambda x: x.name)
def test_pykeens_experiment_files_build_what_they_describe(file):
    kwargs = yaml.safe_load(file.read_text())["pipeline"]["model_kwargs"]
    result = pipeline(model="R-GCN", model_kwargs=kwargs, dataset="Nations", epochs=1, use_tqdm=False, random_seed=0)
    encoder, ((key, count),) = result.model.encoding.encoder, kwargs["decomposition_kwargs"].items()
    assert [layer.weights.extra_repr() for layer in encoder.layers] == [f"{key}={count}"] * kwargs["num_layers"]
    assert (encoder.edge_dropout.p, encoder.layers[0].dropout.p) == (0.4, 0.2)
    assert encoder.layers[0].edge_weighting == "inverse_in_degree"
    assert result.model.regularizer.weight == pytest.approx(0.01)


def test_every_default_of_the_builtin_is_a_valid_argument():
    ours, theirs = (
        build_model(cls, **{**get_defaults(BuiltinRGCN), "embedding_dim": 6}) for cls in (RGCN, BuiltinRGCN)
    )
    layers = ours.encoding.encoder.layers
    assert len(layers[0].weights.bases) == len(theirs.entity_representations[0].layers[0].fwd.bases)
    assert [(type(layer.activation), layer.edge_weighting) for layer in layers] == [
        (torch.nn.Identity, "symmetric")
    ] * 2


def test_defaults_are_the_papers_and_no_dropout_means_none():
    first, last = build_model(RGCN).encoding.encoder.layers
    assert (type(first.activation), type(last.activation), first.edge_weighting) == (
        torch.nn.ReLU,
        torch.nn.Identity,
        "per_node",
    )
    model = build_model(RGCN, edge_dropout=0, self_loop_dropout=0)
    assert_close(model.train().score_hrt(TRIPLES), model.predict_hrt(TRIPLES))


def test_weightings_and_decompositions_of_your_own():
    class Weighting(weighting.InverseInDegreeEdgeWeighting):
        pass

    class Bases(message_passing.BasesDecomposition):
        pass

    own = perturb_parameters(
        build_model(RGCN, edge_weighting=Weighting, decomposition=Bases, num_bases=2, num_layers=1)
    )
    ours = build_model(RGCN, edge_weighting="per_relation", num_bases=2, num_layers=1)
    ours.load_state_dict(own.state_dict(), strict=False)
    theirs, weights = own.encoding.encoder.layers[0].weights.decomposition, ours.encoding.encoder.layers[0].weights
    weights.load_state_dict({"bases": theirs.bases, "coefficients": theirs.base_weights})
    with own.encoding.hiding(TRIPLES[::2]), ours.encoding.hiding(TRIPLES[::2]):
        assert_close(own.predict_hrt(TRIPLES), ours.predict_hrt(TRIPLES))


@pytest.mark.parametrize("reciprocal", [False, True])
def test_l2_is_on_the_relation_vectors_that_the_decoder_uses(reciprocal):
    model = build_model(RGCN, decoder_l2=0.5, reciprocal=reciprocal).train()
    vectors = model.encoding.relations() if reciprocal else model.relation_representations[0]()
    assert_close(model.collect_regularization_term(), 0.5 * vectors.square().mean())


def test_ready_relation_vectors_need_no_inverses_unless_those_are_scored():
    vectors = torch.randn(3, 8)
    for given in (
        {"relation_representations": Embedding.from_pretrained(vectors)},
        {"relation_initializer": PretrainedInitializer(vectors)},
    ):
        assert torch.equal(build_model(RGCN, **given).relation_representations[0](), vectors)
        with pytest.raises(ValueError, match="needs 6 relation embeddings"):
            build_model(RGCN, reciprocal=True, **given)


def test_no_layers_leave_the_inputs():
    model = build_model(RGCN, num_layers=0)
    assert torch.equal(model.entity_representations[0](TRIPLES[:, 0]), model.encoding.entities(TRIPLES[:, 0]))


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"decomposition": "svd"}, "Valid choices: .*block.*full"),
        ({"decomposition": "block", "num_bases": 2}, "num_bases. Valid choices: num_blocks"),
        ({"decomposition": "full", "num_bases": 2}, "takes no num_bases"),
        ({"num_bases": 2, "decomposition_kwargs": {"num_bases": 3}}, "num_bases: given both"),
        ({"entity_initializer": "normal", "base_entity_initializer": "uniform"}, "given both"),
        ({"num_blocks": 9}, "dimension is only 8"),
        ({"num_bases": 0}, "above 0"),
        ({"num_layers": -1}, "above 0"),
        ({"edge_weighting": "none"}, "Valid choices: per_node, per_direction, per_relation"),
        ({"edge_dropout": 1.5}, "between 0 and 1"),
        ({"decoder_l2": -1}, "at least 0"),
    ],
)
def test_bad_arguments_are_explained(kwargs, message):
    with pytest.raises(ValueError, match=message):
        build_model(RGCN, **kwargs)


def test_the_representation_takes_the_builtins_call():
    arguments = {"entity_representations_kwargs": {"shape": 6}, "max_id": 12, "unique": True, "cache": False}
    ours, theirs = (cls(create_factory(), **arguments) for cls in (RGCNRepresentation, BuiltinRGCNRepresentation))
    assert ours(TRIPLES[:, ::2]).shape == theirs(TRIPLES[:, ::2]).shape
