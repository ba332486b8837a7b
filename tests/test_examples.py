import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "compare_models.py": (["CompGCN", "DistMult", "Popularity"], ["comparison.html"]),
    "custom_layer.py": (["Test MRR: 0.", "virus", "GatedGNN"], []),
    "explain_answer.py": (["(virus, causes, ?) =", "rank 1"], ["explanation.svg"]),
}


@pytest.mark.usefixtures("_isolate_registrations")
@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example_runs(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    output = capsys.readouterr().out
    expected_texts, expected_files = EXPECTED[name]
    assert all(text in output for text in expected_texts), output
    assert "failed" not in output
    assert [path.name for path in tmp_path.iterdir()] == expected_files
