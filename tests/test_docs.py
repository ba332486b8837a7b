import subprocess
import sys
from pathlib import Path


def test_the_docs_examples_run(tmp_path):
    docs = Path(__file__).parents[1] / "docs"
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "-t", "offline", "-b", "doctest", docs, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr[-2000:]
