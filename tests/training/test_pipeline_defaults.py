import itertools

import pytest
from pykeen.pipeline import pipeline
from pykeen.training import TrainingCallback

from pykeen_gnn.training import OneToAllTrainingLoop, schedule
from tests.support import build_compgcn, create_factory, create_random_triples

TRIPLES = create_factory(triples=create_random_triples(600, 40, 3).unique(dim=0), nodes=40)


class BatchSizeRecorder(TrainingCallback):
    def __init__(self):
        super().__init__()
        self.batch_sizes = []

    def post_batch(self, epoch, batch, **_):
        self.batch_sizes.append(self.training_loop._get_batch_size(batch))


def run_pipeline(model="NoEncoder", **kwargs):
    data = {"training": TRIPLES, "testing": create_factory(triples=TRIPLES.mapped_triples[:2], nodes=40)}
    options = {"evaluator": "indexed", "random_seed": 0, "use_tqdm": False, "clear_optimizer": False}
    return pipeline(model=model, model_kwargs={"embedding_dim": 8}, **data, **options, **kwargs)


@pytest.fixture
def _fake_clock(monkeypatch):
    """Advance the budget's clock by one second at each reading."""
    monkeypatch.setattr(schedule, "time", type("Clock", (), {"monotonic": itertools.count().__next__}))


@pytest.mark.parametrize(
    ("model", "loop", "kwargs", "configured", "step_count"),
    [
        ("RGCN", "graph_batch", {}, 30_000, 1),
        ("RGCN", "graph_batch", {"batch_size": 256}, 256, 3),
        ("NoEncoder", "sampled", {}, 1024, 2),
        ("AdaProp", "adaprop", {}, 32, 4),
    ],
)
def test_the_loops_batch_size_holds_unless_one_is_given(model, loop, kwargs, configured, step_count):
    recorder = BatchSizeRecorder()
    result = run_pipeline(model, training_loop=loop, training_kwargs={"callbacks": recorder, **kwargs}, epochs=1)
    assert (result.configuration["batch_size"], len(recorder.batch_sizes)) == (configured, step_count)
    recorder.batch_sizes.clear()
    result.training_loop.train(TRIPLES, batch_size=256, callbacks=recorder, use_tqdm=False)
    assert 32 < max(recorder.batch_sizes) <= 256


@pytest.mark.usefixtures("_fake_clock")
def test_minutes_lifts_only_the_default_epoch_limit():
    loop = {"training_loop": "one_to_all", "training_loop_kwargs": {"minutes": 1}}
    result = run_pipeline(**loop)
    assert result.training_loop.budget.spent >= 60
    assert len(result.losses) > 5
    assert result.configuration["num_epochs"] is None
    for kwargs in ({"epochs": 5, **loop}, {"training_kwargs": {"num_epochs": 5}, **loop}, {"training_loop": "sampled"}):
        assert len(run_pipeline(**kwargs).losses) == 5
    direct = OneToAllTrainingLoop(model=build_compgcn(), triples_factory=create_factory(), minutes=1)
    assert len(direct.train(create_factory(), use_tqdm=False)) > 1
