"""Starting beside an installed PyTorch Geometric, for which a stub package stands in."""

import os

import pytest

from tests.support import run_python

BROKEN = """raise AttributeError("module 'torch.jit' has no attribute 'script'")"""


@pytest.fixture
def stub(tmp_path, monkeypatch):
    """Return the ``__init__.py`` of a working stub on the module search path of child processes."""
    package = tmp_path / "torch_geometric"
    (package / "nn").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "utils.py").write_text("def k_hop_subgraph(): ...")
    (package / "nn" / "conv.py").write_text("class MessagePassing: ...")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return package / "__init__.py"


def test_a_command_never_imports_pyg(stub):
    stub.write_text("raise SystemExit('PyG was imported')")
    result = run_python("from pykeen_gnn.cli import main; main()", "recipe", "CompGCN", "Nations")
    assert "CompGCN" in result.stdout
    assert "torch_geometric" not in result.stderr


def test_the_library_warns_of_a_broken_pyg_and_the_users_import_still_fails(stub):
    stub.write_text(BROKEN)
    code = """
import pykeen_gnn
assert callable(pykeen_gnn.train)
try:
    import torch_geometric
except AttributeError as error:
    print(error)
"""
    result = run_python(code)
    assert "no attribute 'script'" in result.stdout
    assert result.stderr.count("torch_geometric is installed but cannot be imported (AttributeError") == 1


def test_a_working_pyg_stays_available(stub):
    code = """
import pykeen.nn.pyg
from torch_geometric.nn.conv import MessagePassing
assert pykeen.nn.pyg.MessagePassing is MessagePassing
"""
    assert "torch_geometric" not in run_python(code).stderr
