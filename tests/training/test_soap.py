import copy

import pytest
import torch
from pykeen.hpo import hpo_pipeline
from pykeen.pipeline import pipeline
from torch.testing import assert_close

from pykeen_gnn.training import SOAP


def minimize_loss(make, start, loss, steps=25):
    x = start.clone().requires_grad_()
    optimizer = make([x])
    for _ in range(steps):
        optimizer.zero_grad()
        loss(x).backward()
        optimizer.step()
    return x.detach()


def make_quadratic_loss(*shape):
    """Return a start, and a quadratic loss whose steep directions are no axes."""
    generator = torch.Generator().manual_seed(0)
    start = torch.randn(shape, generator=generator, dtype=torch.double)
    size = shape[-1]
    turn = torch.linalg.qr(torch.randn(size, size, generator=generator, dtype=torch.double))[0]
    return start, lambda x: (x @ turn * torch.logspace(-2, 0, size)).square().sum()


@pytest.mark.parametrize(("shape", "max_side"), [((6,), 200), ((5, 6), 4)])
def test_vectors_and_large_matrices_get_adamw(shape, max_side):
    settings = {"lr": 0.1, "betas": (0.8, 0.9), "weight_decay": 0.3}
    assert_close(
        minimize_loss(lambda x: SOAP(x, max_side=max_side, **settings), *make_quadratic_loss(*shape)),
        minimize_loss(lambda x: torch.optim.AdamW(x, **settings), *make_quadratic_loss(*shape)),
    )


def test_it_finds_the_flat_directions_that_adamw_misses():
    start, loss = make_quadratic_loss(20, 8)
    ours, adam = (minimize_loss(lambda x, c=cls: c(x, lr=0.05), start, loss, 500) for cls in (SOAP, torch.optim.Adam))
    assert ours.norm() < adam.norm() / 5


def test_stacked_matrices_are_independent():
    start, loss = make_quadratic_loss(2, 5, 5)
    assert_close(
        minimize_loss(SOAP, start, loss), torch.stack([minimize_loss(SOAP, x, loss) for x in start]), atol=1e-5, rtol=0
    )


def test_a_saved_state_continues_alike(tmp_path):
    x, loss = make_quadratic_loss(3, 4)
    first = SOAP([x.requires_grad_()], frequency=2)

    def run_step(optimizer):
        (parameter,) = optimizer.param_groups[0]["params"]
        optimizer.zero_grad()
        optimizer.step(lambda: loss(parameter).backward())

    run_step(first)
    torch.save(first.state_dict(), tmp_path / "state")
    second = SOAP([y := copy.deepcopy(x)])
    second.load_state_dict(torch.load(tmp_path / "state"))
    for optimizer in (first, second) * 3:
        run_step(optimizer)
    assert torch.equal(x, y)


@pytest.mark.parametrize("settings", [{"lr": -1}, {"betas": (0.9, 1)}, {"betas": [0.9]}, {"frequency": 0}], ids=str)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        SOAP([torch.zeros(1)], **settings)


def test_pykeens_loop_and_search_take_it_by_name():
    arguments = {"dataset": "Nations", "model": "DistMult", "optimizer": "SOAP", "epochs": 3}
    result = pipeline(**arguments, optimizer_kwargs={"lr": 0.02}, random_seed=0, use_tqdm=False)
    assert result.losses[-1] < result.losses[0]
    assert "optimizer.lr" in hpo_pipeline(**arguments, n_trials=1).study.best_params
