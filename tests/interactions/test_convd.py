import pytest
import torch
from pykeen.pipeline import pipeline
from torch.nn.functional import batch_norm, conv2d

from pykeen_gnn.interactions import ConvDInteraction
from tests.support import assert_same_function, disable_dropout, perturb_parameters


@pytest.mark.parametrize(("dimension", "relu"), [(3, False), (9, False), (9, True)])
def test_against_a_convolution_per_query(dimension, relu):
    decoder = perturb_parameters(
        disable_dropout(ConvDInteraction(embedding_dim=dimension, output_channels=4, output_relu=relu))
    ).double()
    sizes = (dimension, dimension, decoder.relation_parameters, dimension)
    h, r, filters, t = inputs = [torch.randn(6, size, dtype=torch.float64, requires_grad=True) for size in sizes]

    def apply_norm(x, module):
        return batch_norm(x, None, None, module.weight, module.bias, training=True)

    images = apply_norm(torch.stack([h, r], dim=1)[:, None], decoder.image_norm)
    maps = torch.stack([conv2d(image, own.view(4, 1, 2, -1)) for image, own in zip(images, filters, strict=True)])
    hidden = apply_norm(
        decoder.linear(apply_norm(maps, decoder.feature_norm).relu().permute(0, 2, 3, 1).flatten(1)),
        decoder.output_norm,
    )
    expected = ((hidden.relu() if relu else hidden) * t).sum(dim=1)
    assert_same_function(decoder(h, (r, filters), t), expected, [*inputs, *decoder.parameters()])


def test_in_pykeens_own_model():
    options = {"dataset": "Nations", "interaction": "ConvD", "epochs": 10, "use_tqdm": False, "random_seed": 0}
    options["interaction_kwargs"] = {"embedding_dim": 8, "output_channels": 3}
    losses = pipeline(dimensions={"d": 8, "e": 30}, optimizer_kwargs={"lr": 0.02}, **options).losses
    assert losses[-1] < losses[0]
    with pytest.raises(ValueError, match="need 30 values, not 8"):
        pipeline(dimensions={"d": 8, "e": 8}, **options)
