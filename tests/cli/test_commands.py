import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from pykeen.cli import main as pykeen_main

from pykeen_gnn.cli import main
from pykeen_gnn.training import ScheduledTrainingLoop
from pykeen_gnn.validation import parse_settings
from tests.support import run_python


def invoke_command(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def test_json_is_all_that_standard_output_holds(directory):
    code = "from pykeen_gnn.cli import main; main()"
    output = json.loads(
        run_python(code, "train", directory, "--model", "compgcn", "--epochs", 2, "--seed", 5, "--json").stdout
    )
    assert (output["test"]["triples"], output["valid"]["triples"], output["epochs"], output["seed"]) == (3, 2, 2, 5)
    assert all(0 < output[split][name] <= 1 for split in ("valid", "test") for name in ("mrr", "hits@10"))


def test_the_seed_repeats_a_run():
    def get_metrics(seed):
        return json.loads(
            invoke_command("train", "Nations", "--model", "CompGCN", "--epochs", 1, "--seed", seed, "--json").stdout
        )

    assert get_metrics(1)["test"] == get_metrics(1)["test"] != get_metrics(2)["test"]


def test_settings_minutes_and_out(directory, tmp_path):
    settings = ["--set", "lr=1e-3", "--set", "dims=[6, 4]", "--set", "model_kwargs.composition=corr"]
    result = invoke_command(
        "train", directory, "--model", "CompGCN", "--minutes", 0.002, "--out", tmp_path / "out", *settings
    )
    assert result.stdout.splitlines()[1].split() == ["mrr", "hits@1", "hits@3", "hits@10", "mr", "triples"]
    recipe = json.loads((tmp_path / "out" / "model.json").read_text())["recipe"]
    assert (recipe["optimizer_kwargs"]["lr"], recipe["training_loop_kwargs"]["minutes"]) == (0.001, 0.002)
    assert (recipe["model_kwargs"]["dims"], recipe["training_kwargs"]["num_epochs"]) == ([6, 4], None)


def test_breakdown_as_a_table_and_as_json(directory):
    arguments = ("train", directory, "--model", "R-GCN", "--epochs", 1, "--breakdown")
    metrics, lines = (
        json.loads(invoke_command(*arguments, "--json").stdout),
        invoke_command(*arguments).stdout.splitlines(),
    )
    assert metrics["breakdown"][0]["mrr"] == pytest.approx(metrics["test"]["mrr"])
    assert len(lines) == 7 + (not metrics["beats_baseline"]) + len(metrics["breakdown"])
    assert lines[4].split()[:3] == ["Popularity,", "test", f"{metrics['baseline']['mrr']:.4f}"]
    assert any(line.endswith("  relation next") for line in lines)


@pytest.mark.parametrize("model", ["RGCN", "CompGCN", "HRAN", "AdaProp", "NBFNet", "ULTRA"])
def test_pykeen_runs_a_printed_recipe(model, directory, tmp_path, request):
    if model == "ULTRA":
        request.getfixturevalue("ultra_weights")
    config = yaml.safe_load(invoke_command("recipe", model, directory).stdout)
    config["pipeline"]["training_kwargs"]["num_epochs"] = 1
    config["results"] = yaml.safe_load(invoke_command("recipe", "CompGCN", "WN18RR", "--paper").stdout)["results"]
    (path := tmp_path / "recipe.yaml").write_text(yaml.safe_dump(config))
    arguments = ["experiments", "run", str(path), "-d", str(tmp_path / "runs")]
    if model == "CompGCN":  # once in a process that has not imported this package
        subprocess.run([sys.executable, "-m", "pykeen", *arguments], check=True)
    else:
        assert CliRunner().invoke(pykeen_main, arguments, catch_exceptions=False).exit_code == 0
    (results,) = tmp_path.glob("runs/*/replicates/*/results.json")
    assert json.loads(results.read_text())["metrics"]["both"]["realistic"]["count"] == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train Nations --model GAT", "Valid choices: RGCN, CompGCN, HRAN, AdaProp"),
        ("train Nations --model AdaProp --inductive nowhere", "nowhere lacks train.txt"),
        ("train nowhere --model CompGCN", "neither a directory"),
        ("train Nations --model CompGCN --set composition=add", "Valid choices: sub, mult, corr"),
        ("train Nations --model CompGCN --set widht=3", "Valid choices: .*embedding_dim"),
        ("train Nations --model CompGCN --set loss=nonsense", "Valid choices"),
        ("train Nations --model CompGCN --set lr=1e30", "lower learning rate"),
        ("train Nations --model CompGCN --set lr", "KEY=VALUE"),
        ("recipe CompGCN nowhere", "Valid names"),
        ("train Nations --model CompGCN --resume", "needs the --out"),
        ("train Nations --model DistMult --paper", "only a general default"),
        ("train Nations --model DistMult --set embedding_dim=0", "cannot be built"),
        ("train Nations --model DistMult --minutes inf", "finite"),
        ("train Nations --model CompGCN --target-relation embasy", "Did you mean 'embassy'"),
        ("train Nations --model CompGCN --epochs 0", "--epochs must be above 0 for CompGCN"),
        ("predict pretrained:ultra --graph x.tsv --relation r", "Valid choices: ultra-3g, ultra-4g"),
        ("inspect ~$edges.csv", "no file"),
        ("--bogus", "No such option"),
        ("train Nations --epochs 2 --set lr=1", "auto takes no --epochs and no --set. Name a --model"),
        ("train Nations --recipe nowhere.yaml", "No such file"),
        ("tune Nations --model CompGCN --storage nonsense --out tuned.yml", "Cannot open --storage"),
        ("inspect nowhere.csv", "no file or directory"),
        ("inspect Nations --columns a,b,c", "for your own files"),
        ("predict nowhere --head a --relation r", "no such directory"),
        ("predict nowhere --head a --relation r --out x.doc", "must end in"),
        ("predict nowhere --top 0", "--top"),
        ("explain nowhere --head a", "Give --head, --relation and --tail"),
        ("compare Nations --model GAT", "Valid choices"),
    ],
)
def test_a_mistake_is_one_line(arguments, message):
    result = invoke_command(*arguments.split())
    assert result.exit_code != 0
    assert not result.stdout
    assert "Usage" not in result.stderr
    assert re.search(f"^Error: .*{message}", result.stderr.splitlines()[-1])


def test_a_model_that_does_not_beat_the_baseline_is_called_so():
    output = invoke_command("train", "Nations", "--model", "DistMult", "--epochs", 1, "--set", "lr=0").stdout
    assert "This model does not beat Popularity" in output


def test_whole_relations_and_similar_entities(saved):
    pairs = json.loads(
        invoke_command("predict", saved("CompGCN"), "--relation", "treaties", "--max-per-entity", 1, "--json").stdout
    )
    entities = [row[side] for row in pairs for side in ("head", "tail")]
    assert len(set(entities)) == len(entities) > 6
    lines = invoke_command("similar", saved("CompGCN"), "--entity", "uk", "--top", 2).stdout.splitlines()
    assert (lines[0].split(), len(lines)) == (["entity", "similarity", "rank"], 3)


def test_help_imports_nothing_heavy():
    code = "import sys; from pykeen_gnn.cli import main; main(standalone_mode=False); print('torch' in sys.modules)"
    assert run_python(code, "train", "--help").stdout.endswith("False\n")


def test_from_a_file_to_predictions(nations, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [",".join(row) for row in nations.training.triples]
    Path("graph.csv").write_text("\n".join(["a,b,c", *rows, rows[0]]), encoding="utf-16")
    data = ("graph.csv", "--columns", "a,b,c", "--encoding", "utf-16")
    assert json.loads(invoke_command("inspect", *data, "--json").stdout)["triples"] == 1592
    assert "1 duplicate triples were merged" in invoke_command("inspect", *data).stdout
    for flag in (["--json"], ["--overwrite"]):
        trained = invoke_command("train", *data, "--model", "AdaProp", "--epochs", 1, "--out", "model", *flag).stdout
        assert invoke_command("evaluate", "model", *(flag if "--json" in flag else [])).stdout == trained

    query = ("model", "--head", "uk", "--relation", "accusation")
    answers = json.loads(invoke_command("predict", *query, "--top", 3, "--out", "top.csv", "--json").stdout)
    assert [list(row) for row in answers] == [["head", "relation", "tail", "score", "rank", "probability"]] * 3
    assert invoke_command("predict", *query).stdout.splitlines()[1].split()[:3] == [
        "uk",
        "accusation",
        answers[0]["tail"],
    ]
    scored = json.loads(invoke_command("score", "model", "top.csv", "--json").stdout)
    assert [row["score"] for row in scored] == pytest.approx([row["score"] for row in answers], abs=1e-4)
    for drawing in ("explanation.svg", "explanation-2.svg"):
        why = json.loads(invoke_command("explain", *query, "--tail", answers[0]["tail"], "--json").stdout)
        assert (why["paths"][0]["steps"][0]["source"], Path(drawing).read_text()[:4]) == ("uk", "<svg")


def test_export_and_compare(directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invoke_command("train", directory, "--model", "HRAN", "--epochs", 1, "--out", "model")
    files = json.loads(invoke_command("export", "model", "--format", "csv", "--json").stdout)
    assert Path(files["entities-input"]).read_text(encoding="utf-8").count("\n") == 10
    options = ("--minutes", 0.002, "--seeds", 1, "--csv", "table.csv", "--json")
    result = json.loads(invoke_command("compare", directory, "--model", "BuiltinRGCN", *options).stdout)
    assert (result["models"][0]["error"], result["models"][0]["mrr_std"], result["report"]) == (
        None,
        None,
        "comparison.html",
    )
    assert "BuiltinRGCN" in Path("table.csv").read_text()


def test_inspecting_a_file_imports_no_torch(directory):
    code = "import sys; from pykeen_gnn.cli import main; main(standalone_mode=False); print('torch' in sys.modules)"
    assert run_python(code, "inspect", directory / "train.txt").stdout.endswith("False\n")


def test_invalid_rows_are_skipped_on_request(nations, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("graph.csv").write_text("\n".join(["head,relation,tail", *map(",".join, nations.training.triples), "uk,,usa"]))
    train = ("train", "graph.csv", "--model", "AdaProp", "--epochs", 1, "--out", "model")
    predict = ("predict", "model", "--graph", "graph.csv", "--head", "uk", "--relation", "embassy")
    for command in (train, ("recipe", "CompGCN", "graph.csv"), predict, ("score", "model", "graph.csv")):
        assert re.search("line 1594.*--skip-invalid-rows", invoke_command(*command).stderr)
        assert invoke_command(*command, "--skip-invalid-rows").exit_code == 0
    assert caplog.text.count("were skipped") == 3


def test_exponent_notation_is_a_number_inside_a_mapping_too():
    settings = parse_settings(["lr=1e-3", "optimizer_kwargs={eps: 1e-6}", "name='1e3'"])
    assert settings == {"lr": 0.001, "optimizer_kwargs": {"eps": 0.000001}, "name": "1e3"}


@pytest.mark.parametrize("finished_epochs", [0, 1])
def test_an_interrupt_suggests_resume_only_if_there_is_a_checkpoint(tmp_path, monkeypatch, finished_epochs):
    def run_epoch(loop, *_):
        if loop.epoch == finished_epochs:
            raise KeyboardInterrupt
        return 1.0

    monkeypatch.setattr(ScheduledTrainingLoop, "_run_epoch", run_epoch)
    options = ["--model", "NoEncoder", "--set", "checkpoint_frequency=0", "--out", tmp_path / "model"]
    result = invoke_command("train", "Nations", *options)
    assert (result.exit_code, result.stderr.count("with --resume")) == (1, finished_epochs)


def test_an_inductive_graph_without_the_target_is_rejected_before_training(directory, tmp_path, monkeypatch):
    monkeypatch.delattr(ScheduledTrainingLoop, "_run_epoch")
    (other := tmp_path / "other").mkdir()
    for name, rows in {
        "train": "a next b;b next_inverse c",
        "valid": "a next_inverse c",
        "test": "c next_inverse a",
    }.items():
        (other / f"{name}.txt").write_text(rows.replace(" ", "\t").replace(";", "\n"))
    result = invoke_command("train", directory, "--model", "AdaProp", "--inductive", other, "--target-relation", "next")
    assert result.exit_code == 1
    assert "No test triple has" in result.stderr
