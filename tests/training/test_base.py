import itertools

import pytest
import torch
from pykeen.evaluation import RankBasedMetricResults
from pykeen.stoppers import EarlyStopper
from pykeen.trackers import PythonResultTracker
from pykeen.training import NonFiniteLossError, TrainingCallback
from pykeen.training.training_loop import CheckpointMismatchError
from torch.testing import assert_close

from pykeen_gnn.training import OneToAllTrainingLoop, schedule
from tests.support import NO_DROPOUT, build_compgcn, create_factory

TRIPLES = create_factory()


def make_loop(model=None, **kwargs):
    return OneToAllTrainingLoop(model=model or build_compgcn(TRIPLES), triples_factory=TRIPLES, **kwargs)


def train_model(loop, epochs, **kwargs):
    return list(loop.train(TRIPLES, num_epochs=epochs, **{"batch_size": 16, "use_tqdm": False, **kwargs}))


class Recorder(TrainingCallback):
    def __init__(self, interrupt_in=None):
        super().__init__()
        self.interrupt_in, self.rates, self.gradients, self.weights = interrupt_in, [], [], {}

    def post_batch(self, epoch, batch, **_):
        if epoch == self.interrupt_in:
            raise KeyboardInterrupt
        self.rates.append(self.optimizer.param_groups[0]["lr"])
        self.gradients.append(torch.cat([p.grad.flatten() for p in self.model.parameters()]))

    def post_epoch(self, epoch, epoch_loss, **_):
        self.weights[epoch] = {key: value.clone() for key, value in self.model.state_dict().items()}


class ScriptedEvaluator:
    batch_size = slice_size = None

    def __init__(self, values):
        self.values = iter(values)

    def evaluate(self, **_):
        return RankBasedMetricResults({"mrr": next(self.values)})


def create_stopper(loop, values, path, **kwargs):
    options = {"frequency": 1, "patience": 2, "metric": "mrr", "best_model_path": path, **kwargs}
    return EarlyStopper(loop.model, ScriptedEvaluator(values), TRIPLES, TRIPLES, **options)


@pytest.mark.parametrize(
    ("values", "options", "epochs_run", "best"),
    [
        ([0.1, 0.5, 0.2, 0.3], {}, 4, 2),
        ([0.1, 0.2, 0.3, 0.5, 0.4], {}, 5, 4),
        ([0.1, 0.2, 0.3], {"frequency": 2}, 5, 5),
        ([0.1, 0.3, 0.2], {"frequency": 2}, 5, 4),
    ],
)
def test_the_best_epoch_is_restored_however_training_ends(values, options, epochs_run, best, tmp_path):
    loop, recorder = make_loop(), Recorder()
    losses = train_model(
        loop, 5, stopper=create_stopper(loop, values, tmp_path / "best.pt", **options), callbacks=recorder
    )
    assert len(losses) == epochs_run
    assert_close(loop.model.state_dict(), recorder.weights[best], rtol=0, atol=0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"schedule": "one_cycle", "optimizer": "adamw", "hide_edges": True},
        {"lr_scheduler": "exponential", "lr_scheduler_kwargs": {"gamma": 0.7}},
    ],
)
def test_an_interrupted_run_resumes_to_the_same_result(options, tmp_path):
    values = [0.1, 0.5, 0.2, 0.3, 0.4]

    def run_training(values, name, **kwargs):
        loop = make_loop(**options)
        stopper = create_stopper(loop, values, tmp_path / name, patience=3)
        return train_model(loop, 10, stopper=stopper, **kwargs), loop.model.state_dict()

    checkpoint = {"checkpoint_directory": tmp_path, "checkpoint_name": "run.pt", "checkpoint_frequency": 0}
    with pytest.raises(KeyboardInterrupt):
        run_training(values, "a.pt", callbacks=Recorder(interrupt_in=4), **checkpoint)
    expected = run_training(values, "b.pt")
    assert_close(run_training(values[3:], "c.pt", **checkpoint), expected, rtol=0, atol=0)
    assert_close(run_training([], "d.pt", **checkpoint), expected, rtol=0, atol=0)  # a finished run stays finished
    with pytest.raises(CheckpointMismatchError):
        train_model(make_loop(build_compgcn(TRIPLES, composition="sub"), **options), 10, **checkpoint)


def test_five_epochs_a_checkpoint_and_five_more_equal_ten(tmp_path):
    checkpoint = {"checkpoint_directory": tmp_path, "checkpoint_name": "run.pt"}
    train_model(make_loop(), 5, **checkpoint)
    assert train_model(make_loop(), 10, **checkpoint) == train_model(make_loop(), 10)


def test_continues_from_trained_weights_or_starts_afresh():
    options = {"optimizer": "adamw", "optimizer_kwargs": {"lr": 0.03}}
    first = make_loop(build_compgcn(TRIPLES, **NO_DROPOUT), **options)
    losses = train_model(first, 15)
    second = make_loop(first.model, **options)
    middle = (losses[0] + losses[-1]) / 2
    assert train_model(second, 1, continue_training=True)[0] < middle < train_model(second, 1)[0]


def test_parameter_groups_keep_their_own_rates():
    model = build_compgcn(TRIPLES)
    first, *rest = model.parameters()
    optimizer = torch.optim.AdamW([{"params": rest}, {"params": [first], "lr": 0.0}])
    recorder = Recorder()
    train_model(make_loop(model, optimizer=optimizer, schedule="one_cycle"), 2, callbacks=recorder)
    changed = [
        name for name, _ in model.named_parameters() if not torch.equal(*(w[name] for w in recorder.weights.values()))
    ]
    assert len(changed) == len(rest)


@pytest.mark.parametrize("scheduler", [{}, {"lr_scheduler": "ExponentialLR", "lr_scheduler_kwargs": {"gamma": 0.5}}])
def test_layer_rate_scales_the_steps_of_the_layers_alone(scheduler):
    def compute_update(rate):
        model = build_compgcn(TRIPLES, interaction="conve")
        before = {name: x.detach().clone() for name, x in model.named_parameters()}
        torch.manual_seed(0)
        train_model(make_loop(model, layer_rate=rate, **scheduler), 1, batch_size=999, continue_training=True)
        return {name: x.detach() - before[name] for name, x in model.named_parameters()}

    whole, part = compute_update(1.0), compute_update(0.25)
    for name, moved in whole.items():
        assert_close(part[name], moved if "_embeddings" in name or "entity_bias" in name else moved / 4)


def test_gradient_clipping():
    by_norm, by_value = Recorder(), Recorder()
    train_model(make_loop(), 1, gradient_clipping_max_norm=0.01, callbacks=by_norm)
    train_model(make_loop(), 1, gradient_clipping_max_abs_value=0.01, callbacks=by_value)
    assert by_norm.gradients[0].norm().item() == pytest.approx(0.01, rel=1e-3)
    assert by_value.gradients[0].abs().max().item() == pytest.approx(0.01)


@pytest.mark.parametrize("drop_last", [None, True])
def test_a_batch_larger_than_the_data_trains_with_batch_norm(drop_last):
    loop = make_loop(build_compgcn(TRIPLES, interaction="conve"))
    losses = train_model(loop, 20, batch_size=10_000, drop_last=drop_last)
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(("epochs", "minutes"), [(20, None), (None, 2.0), (1000, 2.0), (20, 1000.0)])
def test_one_cycle_spans_the_nearer_limit(epochs, minutes, monkeypatch):
    recorder = Recorder()
    monkeypatch.setattr(schedule, "time", type("Clock", (), {"monotonic": lambda: len(recorder.rates)}))  # 1 s a step
    loop = make_loop(schedule="one_cycle", minutes=minutes, optimizer_kwargs={"lr": 0.01})
    losses, rates = train_model(loop, epochs, callbacks=recorder), recorder.rates
    assert len(losses) == 20 if epochs == 20 else len(rates) == 1 + 120
    peak = rates.index(max(rates))
    assert max(rates[0], rates[-1]) < 0.002 < 0.009 < rates[peak] <= 0.01
    assert all(a > b for a, b in itertools.pairwise(rates[peak:]))


def test_the_tracker_and_the_progress_bar_see_each_epoch(capsys):
    tracker = PythonResultTracker()
    losses = train_model(make_loop(result_tracker=tracker), 3, use_tqdm=True)
    assert [tracker.metrics[epoch]["loss"] for epoch in (1, 2, 3)] == losses
    assert "epoch=3" in capsys.readouterr().err


def test_a_non_finite_loss_stops_training_and_can_leave_a_checkpoint(tmp_path):
    loop = make_loop(optimizer_kwargs={"lr": float("inf")})
    with pytest.raises(NonFiniteLossError):
        train_model(loop, 2, checkpoint_on_failure=True, checkpoint_directory=tmp_path)
    assert len(list(tmp_path.glob("*.pt"))) == 1


def test_the_best_epoch_is_restored_after_an_interruption(tmp_path):
    loop, recorder = make_loop(), Recorder(interrupt_in=3)
    with pytest.raises(KeyboardInterrupt):
        train_model(loop, 5, stopper=create_stopper(loop, [0.5, 0.1], tmp_path / "best.pt"), callbacks=recorder)
    assert_close(loop.model.state_dict(), recorder.weights[1], rtol=0, atol=0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("epochs", [3, 9])
def test_continuing_with_the_same_stopper_keeps_its_best(epochs, tmp_path):
    loop, recorder = make_loop(), Recorder()
    stopper = create_stopper(loop, [0.5, 0.1, 0.1, 0.1], tmp_path / "best.pt", patience=3)
    train_model(loop, 2, stopper=stopper, callbacks=recorder)
    train_model(loop, epochs, stopper=stopper, continue_training=True)
    assert_close(loop.model.state_dict(), recorder.weights[1], rtol=0, atol=0)


def test_a_checkpoint_of_another_graph_is_rejected(tmp_path):
    checkpoint = {"checkpoint_directory": tmp_path, "checkpoint_name": "run.pt"}
    train_model(make_loop(), 1, **checkpoint)
    other = create_factory(triples=TRIPLES.mapped_triples[:, [2, 1, 0]])
    with pytest.raises(CheckpointMismatchError):
        make_loop(build_compgcn(other)).train(other, num_epochs=2, **checkpoint)


def test_on_another_device_a_non_finite_loss_raises_at_the_epochs_end(monkeypatch):
    loop, batch_starts = OneToAllTrainingLoop(model=build_compgcn(), triples_factory=TRIPLES), []

    class DeviceTensor(torch.Tensor):
        is_cpu = False

    def compute_loss(batch, start, *_):
        batch_starts.append(start)
        return (next(loop.model.parameters()).sum() * torch.nan).as_subclass(DeviceTensor)

    monkeypatch.setattr(loop, "_process_batch", compute_loss)
    with pytest.raises(NonFiniteLossError, match="epoch 1"):
        loop.train(TRIPLES, num_epochs=2, batch_size=4, use_tqdm=False)
    assert len(batch_starts) > 1
