import gc
import os
import shutil
from pathlib import Path

import pytest
import torch

import pykeen_gnn

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # for the processes that tests start
    torch.set_num_threads(1)

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it when it is imported, which PyKEEN's imports lead to


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(autouse=True, scope="module")
def _quick_collections():
    """PyKEEN's loops collect garbage several times a run, and would walk all imported modules each time."""
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def _isolate_registrations(monkeypatch):
    from pykeen_gnn import registration

    tables = [registration.SAMPLERS, *(resolver.lookup_dict for resolver in registration._RESOLVERS)]
    snapshots = [dict(table) for table in tables]
    monkeypatch.setattr(registration, "_registered_classes", {})
    yield
    for table, snapshot in zip(tables, snapshots, strict=True):
        table.clear()
        table.update(snapshot)


@pytest.fixture(scope="session")
def nations():
    from pykeen.datasets import Nations

    return Nations(eager=True)


@pytest.fixture(scope="session")
def data():
    if "PYKEEN_GNN_DATA" not in os.environ:
        pytest.skip("PYKEEN_GNN_DATA does not name a directory with the benchmark data")
    return Path(os.environ["PYKEEN_GNN_DATA"])


@pytest.fixture
def ultra_weights(data, tmp_path, monkeypatch):
    """Put the published checkpoints where they would be downloaded to."""
    shutil.copytree(data / "ultra-weights", tmp_path / "pystow" / "pykeen_gnn")
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path / "pystow"))
    return tmp_path / "pystow" / "pykeen_gnn"


@pytest.fixture
def directory(tmp_path):
    """Three small splits, with awkward labels and a test entity that training lacks."""
    names = ["007", "7", "NA", "null", '"quoted', "two words", "é€", "1e3"]
    rows = [
        f"{h}\t{r}\t{t}\n" for i, h in enumerate(names) for r in ("next", "next_inverse") for t in names[i + 1 :][:2]
    ]
    path = tmp_path / "data"
    path.mkdir()
    for name, part in (("train", rows[4:]), ("valid", rows[:2]), ("test", [*rows[2:4], "unseen\tnext\t007\n"])):
        (path / f"{name}.txt").write_text("".join(part), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Return the directory of a model that was trained on Nations for an epoch."""
    root = tmp_path_factory.mktemp("models")

    def get_directory(model):
        if not (root / model).exists():
            pykeen_gnn.train("Nations", model, epochs=1, out=root / model, progress=False)
        return root / model

    return get_directory
