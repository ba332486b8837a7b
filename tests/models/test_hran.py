import pytest
import torch

from pykeen_gnn.interactions import ConvDInteraction
from pykeen_gnn.models import HRAN
from tests.support import build_model, perturb_parameters


def test_defaults_leave_out_the_last_activation():
    model, paper = build_model(HRAN, num_layers=2), build_model(HRAN, num_layers=2, last_activation=True)
    assert type(model.interaction) is ConvDInteraction
    assert all(table.min() < 0 for table in model.eval().encoding())
    assert all(table.min() == 0 for table in paper.eval().encoding())


def test_gates_by_label_are_those_that_the_layers_use(nations):
    model, used = perturb_parameters(build_model(HRAN, nations.training, num_layers=2)), []
    for layer in model.encoding.encoder.layers:
        layer.gate.register_forward_hook(lambda _, __, logits: used.append(logits[:, 0].sigmoid()))
    model.eval().encoding()
    embassy, row = nations.relation_to_id["embassy"], model.gates().loc["embassy"]
    assert row.tolist() == pytest.approx(torch.cat([gates[2 * embassy :][:2] for gates in used[:2]]).tolist())
    assert row.index.tolist() == [(1, "forward"), (1, "inverse"), (2, "forward"), (2, "inverse")]
    assert build_model(HRAN).gates().index.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"aggregator": "min"}, "Valid choices: sum, mean, max"),
        ({"beta": 1.1}, "beta must"),
        ({"dims": []}, "dims lists 0"),
    ],
)
def test_bad_arguments_are_explained(kwargs, message):
    with pytest.raises(ValueError, match=message):
        build_model(HRAN, **kwargs)
