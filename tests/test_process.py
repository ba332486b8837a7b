import gc
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from pykeen_gnn.cli import main


@pytest.mark.parametrize(
    ("given", "spins"), [({}, "10000"), ({"GOMP_SPINCOUNT": "5"}, "5"), ({"OMP_WAIT_POLICY": "active"}, None)]
)
def test_a_command_keeps_the_users_openmp_settings_and_leaves_the_collector_on(given, spins, monkeypatch):
    others = {key: value for key, value in os.environ.items() if key not in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY")}
    monkeypatch.setattr(os, "environ", {**others, **given})
    assert CliRunner().invoke(main, ["inspect", "no such file.tsv"]).exit_code
    assert os.environ.get("GOMP_SPINCOUNT") == spins
    assert gc.isenabled()


def test_nothing_is_reported_as_leaked_at_the_exit():
    pytest.importorskip("triton", reason="Triton is not installed")
    code = "import triton; from pykeen_gnn import process; process.finish_imports()"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
