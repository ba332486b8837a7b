"""Two processes on the loopback interface, which meet through a file."""

import json
import os
import subprocess
import sys

import pytest
import torch
from pykeen.hpo import hpo_pipeline

import pykeen_gnn
from pykeen_gnn import distributed
from pykeen_gnn.training import ScheduledTrainingLoop

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named as on Linux")

QUIET = {"dropout": 0.0, "embedding_dim": 16}
JOBS = {
    "full": ("CompGCN", {"embedding_dim": 16, "bfloat16": False}),
    "sampled": (
        "HRAN",
        {**QUIET, "training_loop": "sampled", "fan_out": 999, "sparse_updates": True, "bfloat16": False},
    ),
    "baseline": ("DistMult", {"embedding_dim": 16}),
    "adaprop": ("AdaProp", {**QUIET, "num_layers": 2, "top_k": None}),
    "nbfnet": ("NBFNet", {"num_layers": 2, "queries_per_epoch": 200, "num_negatives": 4, "edge_dropout": 0.1}),
}
WORKER = """
import datetime, os, signal, sys, torch
from tests.test_distributed import {job}
rank, directory, meeting = int(sys.argv[1]), sys.argv[2], sys.argv[3]
torch.distributed.init_process_group("gloo", f"file://{{meeting}}", datetime.timedelta(seconds=120), 2, rank)
{job}(directory)
torch.distributed.destroy_process_group()
"""


def record_losses(losses, fatal_epoch=None):
    run_epoch = ScheduledTrainingLoop._run_epoch

    def record_loss(self, *arguments):
        if self.epoch + 1 == fatal_epoch and distributed.get_rank() == 1:
            os.kill(os.getpid(), 9)
        losses.append(run_epoch(self, *arguments))
        return losses[-1]

    return record_loss


def train_all(monkeypatch, directory=None):
    result, losses = {}, []
    monkeypatch.setattr(ScheduledTrainingLoop, "_run_epoch", record_losses(losses))
    for name, (model, settings) in JOBS.items():
        out = directory and f"{directory}/{name}"
        run = pykeen_gnn.train("Nations", model, epochs=2, settings=settings, device="cpu", out=out, progress=False)
        result[name] = {
            "losses": losses[-2:],
            "test": run.metrics["test"],
            "sum": sum(x.sum().item() for x in run.model.parameters()),
        }
    return result


def train_resumably(directory, name, **options):
    settings = {"embedding_dim": 16, "num_layers": 2, "top_k": 3, "checkpoint_frequency": 0}
    return pykeen_gnn.train("Nations", "AdaProp", epochs=4, settings=settings, out=f"{directory}/{name}", **options)


def first_job(directory):
    with pytest.MonkeyPatch.context() as patch:
        result = train_all(patch, directory)
    result["timed"] = pykeen_gnn.train("Nations", "HRAN", minutes=0.005, progress=False).metrics["test"]
    print(json.dumps(result), flush=True)
    train_resumably(directory, "whole")
    ScheduledTrainingLoop._run_epoch = record_losses([], fatal_epoch=3)
    train_resumably(directory, "cut")


def second_job(directory):
    ScheduledTrainingLoop._run_epoch = record_losses(losses := [])
    train_resumably(directory, "cut", resume=True)
    print(len(losses))


def run_on_two_ranks(code, *arguments):
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    options = {
        "env": environment,
        "stdout": subprocess.PIPE,
        "text": True,
        "cwd": os.path.dirname(os.path.dirname(__file__)),
    }
    pair = [subprocess.Popen([sys.executable, "-c", code, str(i), *map(str, arguments)], **options) for i in range(2)]
    try:
        return [(process.communicate(timeout=300)[0], process.returncode) for process in pair]
    finally:
        for process in pair:
            process.kill()


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ranks")
    return directory, run_on_two_ranks(WORKER.format(job="first_job"), directory, directory / "first")


def test_two_ranks_train_and_rank_as_one_process_does(first, monkeypatch):
    directory, outputs = first
    shared, other = (json.loads(output) for output, _ in outputs)
    assert shared == other
    for name, alone in train_all(monkeypatch).items():
        assert shared[name]["losses"] == pytest.approx(alone["losses"], rel=1e-4)
        assert pykeen_gnn.evaluate(directory / name, device="cpu", progress=False)["test"] == shared[name]["test"]


def test_a_run_resumes_after_one_rank_is_killed(first):
    directory, outputs = first
    assert ([code for _, code in outputs], (directory / "cut").exists()) == ([1, -9], False)
    assert run_on_two_ranks(WORKER.format(job="second_job"), directory, directory / "second") == [("2\n", 0)] * 2
    assert len({(directory / name / "weights.safetensors").read_bytes() for name in ("whole", "cut")}) == 1


COLLECTIVES = """
import datetime, sys, torch
from pykeen_gnn import distributed
rank = int(sys.argv[1])
for attempt in range(2):  # the second default group must not reuse the first one's CPU group
    rendezvous = f"file://{sys.argv[2]}/rendezvous-{attempt}"
    torch.distributed.init_process_group("cuda:gloo", rendezvous, datetime.timedelta(seconds=120), 2, rank)
    distributed.broadcast_tensors(matrix := torch.full((2, 3), rank + 1.0).T)
    assert (matrix == 1).all()
    assert (distributed.broadcast_object(rank), distributed.all_gather_objects(rank)) == (0, [0, 1])
    torch.manual_seed(rank)
    distributed.broadcast_generator_state()
    assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(0))
    dense, sparse, unused = parameters = [torch.nn.Parameter(torch.zeros(2, 1)) for _ in range(3)]
    dense.grad = torch.full((2, 1), rank + 1.0)
    torch.nn.functional.embedding(torch.arange(rank + 1), sparse, sparse=True).sum().backward()
    distributed.sum_gradients(parameters)
    assert (dense.grad.tolist(), sparse.grad.to_dense().tolist(), unused.grad) == ([[3], [3]], [[2], [1]], None)
    torch.distributed.destroy_process_group()
"""


def test_collectives_work_when_the_default_group_has_no_cpu_backend(tmp_path):
    assert run_on_two_ranks(COLLECTIVES, tmp_path) == [("", 0)] * 2


@pytest.fixture
def join_calls(monkeypatch):
    """Mock local rank 1 of 2 on a machine with two GPUs, and record the selected GPU and the back end."""
    calls = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", calls.append)
    monkeypatch.setattr(torch.distributed, "init_process_group", calls.append)
    return calls


@pytest.mark.parametrize(
    ("device_name", "expected"),
    [
        (None, [1, "cpu:gloo,cuda:nccl"]),
        ("cuda", [1, "cpu:gloo,cuda:nccl"]),
        ("cuda:0", [0, "cpu:gloo,cuda:nccl"]),
        ("cpu", ["gloo"]),
    ],
)
def test_join_selects_the_gpu_and_backend_by_device_name(device_name, expected, join_calls):
    distributed.join_process_group(device_name)
    assert join_calls == expected


def test_join_uses_gloo_without_a_gpu_and_no_group_for_one_process(join_calls, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for world_size in ("1", "2"):
        monkeypatch.setenv("WORLD_SIZE", world_size)
        distributed.join_process_group()
    assert join_calls == ["gloo"]


def test_join_rejects_a_local_rank_without_a_gpu(join_calls, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(ValueError, match=r"LOCAL_RANK=2 .* count is 2"):
        distributed.join_process_group()
    assert not join_calls


def run_search(storage, trials):
    options = {"storage": storage, "study_name": "shared", "load_if_exists": True, "n_trials": trials}
    return hpo_pipeline(**pykeen_gnn.get_hpo_arguments("NoEncoder", "Nations"), epochs=1, **options).study


@pytest.mark.slow
def test_two_workers_share_a_search(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    run_search(storage, 1)
    code = "import sys; from tests.test_distributed import run_search; run_search(sys.argv[2], 1)"
    outputs = run_on_two_ranks(code, storage)
    assert [code for _, code in outputs] == [0, 0]
    trials = run_search(storage, 0).trials
    assert [trial.state.name for trial in trials] == ["COMPLETE"] * 3
    assert len({trial.params["optimizer.lr"] for trial in trials}) == 3
