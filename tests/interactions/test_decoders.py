import pytest
import torch
from pykeen.nn import modules
from torch.nn import functional
from torch.testing import assert_close

from pykeen_gnn.interactions import InterleavedConvEInteraction, QueryInteraction, make_decoder
from pykeen_gnn.interactions.resolve import matches_relations

DECODERS = [
    ("distmult", {}),
    ("complex", {}),
    ("transe", {"gamma": 9}),
    ("transe", {"p": 2, "power_norm": True}),
    ("conve", {"output_channels": 3}),
]


@pytest.mark.parametrize(("name", "kwargs"), DECODERS)
@pytest.mark.parametrize("dimension", [1, 7, 12])
def test_broadcasts_and_agrees_with_its_one_to_all_path(name, kwargs, dimension):
    decoder = make_decoder(name, kwargs, dimension=dimension).eval()
    h, r, t = torch.randn(2, 1, 1, dimension), torch.randn(1, 3, 1, dimension), torch.randn(1, 1, 4, dimension)
    scores = decoder(h=h, r=r, t=t)
    assert scores.shape == (2, 3, 4)
    assert_close(scores[1, 2, 3], decoder(h=h[1, 0, 0], r=r[0, 2, 0], t=t[0, 0, 3]))
    assert_close(scores.flatten(0, 1), decoder.match_all(decoder.query(h, r).flatten(0, 2), t[0, 0]))
    assert_close(scores[:, 0], decoder.score_t(h=h[:, 0, 0], r=r[0, :1, 0], all_entities=t[0, 0]))
    if decoder.invertible:
        assert_close(scores, decoder(h=t, r=decoder.invert(r), t=h))
    if matches_relations(name):
        assert_close(scores, decoder.match(decoder.relation_query(h, t), r))


@pytest.mark.parametrize(
    "theirs",
    [
        modules.DistMultInteraction(),
        modules.ComplExInteraction(),
        modules.TransEInteraction(p=1),
        modules.TransEInteraction(p=2, power_norm=True),
    ],
)
def test_stands_in_for_pykeens_interaction(theirs):
    ours, vectors = make_decoder(theirs, None, dimension=6), torch.randn(3, 5, 6)
    assert isinstance(ours, QueryInteraction)
    assert_close(
        ours(*vectors), theirs(*(torch.view_as_complex(vectors.view(3, 5, 3, 2)) if theirs.is_complex else vectors))
    )


def test_conve_equals_torchs_convolution_on_the_interleaved_image():
    decoder = InterleavedConvEInteraction(output_channels=4, feature_map_dropout=0.0, output_dropout=0.0).double()
    h, r = torch.randn(2, 6, 200, dtype=torch.float64)
    image = torch.empty(6, 400, dtype=torch.float64)
    image[:, ::2], image[:, 1::2] = h, r

    def apply_norm(x):
        return functional.batch_norm(x, None, None, training=True)

    maps = apply_norm(
        functional.conv2d(apply_norm(image.view(6, 1, 20, 20)), decoder.filters.weight.view(4, 1, 7, 7))
    ).relu()
    assert_close(decoder.query(h, r), apply_norm(decoder.linear(maps.permute(0, 2, 3, 1).flatten(1))).relu())


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("rescal", None, "Valid choices: .*hole"),
        ("transh", None, "Valid choices: .*conve"),
        ("nonsense", None, "Valid choices"),
        ("conve", {"filters": 3}, "Valid choices: .*output_channels"),
        ("conve", {"image_height": 3}, r"Valid choices: \[1, 2, 7, 14\]"),
        ("distmult", {"p": 1}, "Unknown key"),
        ("rotate", None, "dimension 7"),
    ],
)
def test_bad_decoders_are_explained(name, kwargs, message):
    with pytest.raises((ValueError, KeyError), match=message):
        make_decoder(name, kwargs, dimension=7)
