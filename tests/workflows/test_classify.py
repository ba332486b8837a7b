import gzip
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pykeen_gnn
from pykeen_gnn import classify_entities, classify_graphs
from pykeen_gnn.cli import main
from pykeen_gnn.files import downloads

MODELS = ["RGCN", "CompGCN", "HRAN"]
SAVED = Path(__file__).parent / "saved" / "classifiers"
#: A person's class shows in the town of their club, two hops away.
PEOPLE = {f"p{i}": ["n.a.", "007", "=x"][i % 3] for i in range(90)}
ROWS = [[name, "in", f"club{i % 18}"] for i, name in enumerate(PEOPLE)]
ROWS += [[f"club{i}", "at", f"town{i % 3}"] for i in range(18)]
GRAPH, LABELS = pd.DataFrame(ROWS), pd.DataFrame({"id": PEOPLE.keys(), "label": PEOPLE.values()})


@pytest.mark.parametrize("model", MODELS)
def test_entities_are_learned_saved_and_predicted(tmp_path, model):
    result = classify_entities(GRAPH, model, labels=LABELS[:75], runs=2, out=tmp_path / "model")
    test = result.metrics["test"]
    assert (test["accuracy"], test["macro_f1"], test["examples"]) == (1, 1, 15)
    assert test["confusion"] == [[10, 0, 0], [0, 10, 0], [0, 0, 10]]
    matches = pykeen_gnn.predict(tmp_path / "model")
    pd.testing.assert_frame_equal(matches, result.predict())
    assert len(matches) == 15 + 18 + 3
    people = matches[matches["entity"].isin(PEOPLE)]
    assert people["class"].tolist() == [PEOPLE[name] for name in people["entity"]]
    assert matches[["p(007)", "p(=x)", "p(n.a.)"]].sum(axis=1).tolist() == pytest.approx([1] * 36)
    assert pykeen_gnn.predict(result, entities=["p4", "p0"])["class"].tolist() == ["007", "n.a."]


@pytest.mark.parametrize("model", MODELS)
def test_features_decide_where_the_graph_cannot(tmp_path, model):
    graph = pd.DataFrame([[name, "in", "world"] for name in PEOPLE])
    rows = [f"{name};{1000 * (i % 3 == 0)};{i % 3 == 1:d};;5" for i, name in enumerate(PEOPLE)]
    (tmp_path / "features.csv").write_text("\n".join(["id;a;b;c;d", *rows, "stranger;1;1;1;1"]))
    options = {"labels": LABELS, "features": tmp_path / "features.csv", "out": tmp_path / "model"}
    result = classify_entities(graph, model, **options)
    assert (
        result.metrics["test"]["accuracy"]
        == 1
        > classify_entities(graph, model, labels=LABELS).metrics["test"]["accuracy"]
    )
    pd.testing.assert_frame_equal(pykeen_gnn.load(tmp_path / "model").predict(["p1"]), result.predict(["p1"]))


def test_a_feature_that_is_the_class_is_left_out(caplog):
    classes = np.random.default_rng(0).integers(2, size=90)
    nodes = pd.DataFrame({"id": PEOPLE.keys(), "label": classes, "code": 7 - classes, "age": range(90)})
    features = classify_entities(GRAPH, "HRAN", labels=nodes, features=nodes, settings={"epochs": 1}).model.features
    assert features.any(dim=0).tolist() == [False, False, True]
    assert "'code' states the class" in caplog.text


def test_leaks_and_missing_entities_are_named(caplog):
    graph = pd.DataFrame(ROWS + [[name, "urn:x#kind", f"kind {label}"] for name, label in PEOPLE.items()])
    labels = pd.concat([LABELS, pd.DataFrame({"id": ["ghost", "p0"], "label": "n.a."})])
    options = {"labels": labels, "settings": {"epochs": 1}}
    metrics = classify_entities(graph, "RGCN", **options).metrics
    assert (metrics["leaking_relations"], metrics["missing_entities"]) == (["urn:x#kind"], ["ghost"])
    assert "'urn:x#kind' leaks the class, and is dropped" in caplog.text
    assert metrics["dropped_relations"] == ["urn:x#kind"]
    assert "'ghost'" in caplog.text
    result = classify_entities(graph, "RGCN", drop_relations=["kind"], **options)
    assert (result.metrics["leaking_relations"], result.labels["relations"]) == ([], ["at", "in"])
    result = classify_entities(graph, "RGCN", keep_relations=["kind"], **options)
    assert (result.metrics["dropped_relations"], result.labels["relations"]) == ([], ["at", "in", "urn:x#kind"])


def test_only_the_split_seed_selects_the_test_labels():
    def get_test_labels(**seeds):
        result = classify_entities(pd.DataFrame(ROWS), "RGCN", labels=LABELS, settings={"epochs": 1}, **seeds)
        return result.tensors["testing_labels"].tolist()

    assert get_test_labels(seed=1) == get_test_labels(seed=2) != get_test_labels(seed=1, split_seed=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": None}, "Give `labels"),
        ({"settings": {"validation": 0.001}}, "holds out none"),
        ({"model": "RGCN", "settings": {"batch_norm": True}}, "needs num_layers=3"),
        ({"model": "AdaProp"}, "Valid choices: RGCN, CompGCN, HRAN"),
        ({"labels": pd.concat([LABELS, LABELS[:1].assign(label="b")])}, "row 91: 'p0' already has the class 'n.a.'"),
        ({"test_labels": LABELS[:3]}, "row 1: 'p0' is a training entity too"),
        ({"labels": LABELS.assign(label="a")}, "two classes"),
        ({"labels": LABELS.set_axis(["x", "z"], axis=1)}, "`label_columns"),
        ({"label_columns": "label,id"}, "none of the labelled entities"),
        ({"drop_relations": ["inn"]}, "Did you mean 'in'"),
        ({"features": LABELS}, "must hold numbers"),
        ({"settings": {"composition": "sub"}}, "Unknown key"),
        ({"settings": {"embedding_dim": 10**9}}, "GB are free.*embedding_dim"),
        ({"device": "cuda:99"}, "Invalid device"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        classify_entities(**{"data": GRAPH, "model": "RGCN", "labels": LABELS, **options})


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Stand in for the download of an archive, with an empty cache."""
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path / "cache"))
    urls = []
    monkeypatch.setattr(
        downloads, "fetch", lambda url, file: (urls.append(url), shutil.copy(tmp_path / "archive", file))
    )
    return urls


@pytest.mark.parametrize(
    ("name", "entity", "label", "leak"),
    [("bgs", "rock", "label_lithogenesis", "hasLithogenesis"), ("am", "proxy", "label_cateogory", "material")],
)
def test_benchmarks_are_downloaded_once_and_stripped(tmp_path, serve, name, entity, label, leak):
    (directory := tmp_path / "data").mkdir()
    rows = ROWS + [[person, leak, f"kind{i % 3}"] for i, person in enumerate(PEOPLE)]
    text = "".join("<urn:{}> <http://example.org/{}> <urn:{}> .\n".format(*row) for row in rows)
    (directory / f"{name}_stripped.nt.gz").write_bytes(gzip.compress(text.encode()))
    table = pd.DataFrame({"id": range(90), entity: [f"urn:{x}" for x in PEOPLE], label: np.arange(90) % 3})
    table[:60].to_csv(directory / "trainingSet.tsv", sep="\t", index=False, lineterminator="\r\n")
    table.iloc[60:, ::-1].astype({label: float}).to_csv(directory / "testSet.tsv", sep="\t", index=False)
    with tarfile.open(tmp_path / "archive", "w:gz") as tar:
        tar.add(directory, ".")
    for data in (name.upper(), name, directory):
        result = classify_entities(data, "RGCN", paper=True, settings={"epochs": 1})
        assert (result.metrics["classes"], result.metrics["test"]["examples"]) == (["0", "1", "2"], 30)
        assert result.metrics["dropped_relations"] == [f"http://example.org/{leak}"]
        assert result.model.settings.num_bases == 40
    assert serve == [f"https://data.dgl.ai/dataset/{name}.tgz"]


def write_tu(directory, count, name="TOY", *, shuffle=False, labelled=True):
    """Paths whose class is the label of their first edge."""
    rng, graphs, edges, types = np.random.default_rng(0), [], [], []
    for graph in range(count):
        start, size = len(graphs), 3 + graph % 4
        graphs += [graph + 1] * size
        for i in range(start, start + size - 1):
            edges += [(i, i + 1), (i + 1, i)]
            types += [1 + graph % 3 // 2 if i == start else 0] * 2
    graphs, edges, kinds = np.array(graphs), np.array(edges), rng.integers(2, size=len(graphs))
    if shuffle:
        order = rng.permutation(len(graphs))
        graphs, kinds, edges = graphs[order], kinds[order], order.argsort()[edges]
    parts = {"A": edges + 1, "graph_indicator": graphs, "edge_labels": types, "node_labels": kinds}
    directory.mkdir()
    for part, values in {**parts, **({"graph_labels": np.arange(count) % 3 // 2 * 2 - 1} if labelled else {})}.items():
        np.savetxt(directory / f"{name}_{part}.txt", values, fmt="%d", delimiter=", ")
    return directory


@pytest.mark.parametrize("model", MODELS)
def test_graphs_are_cross_validated_saved_and_predicted(tmp_path, model):
    settings = {"folds": 3, "epochs": 30, "batch_size": 16, "validation": 0.2}
    result = classify_graphs(write_tu(tmp_path / "data", 45), model, settings=settings, out=tmp_path / "model")
    assert result.metrics["test"]["accuracy"] > 0.9
    assert np.sum(result.metrics["test"]["confusion"], axis=1).tolist() == [30, 15]
    matches = pykeen_gnn.predict(tmp_path / "model", graph=write_tu(tmp_path / "new", 45, shuffle=True, labelled=False))
    pd.testing.assert_frame_equal(matches, result.predict(tmp_path / "data"), atol=1e-5)
    assert matches["class"][:3].tolist() == ["-1", "-1", "1"]
    (tmp_path / "new" / "TOY_node_labels.txt").unlink()
    with pytest.raises(FileNotFoundError, match="lacks TOY_node_labels"):
        result.predict(tmp_path / "new")


def test_only_the_papers_protocol_lets_a_test_fold_choose(tmp_path, serve):
    directory = write_tu(tmp_path / "data", 60, "PTC_MR")
    np.savetxt(directory / "PTC_MR_graph_labels.txt", np.random.default_rng(1).integers(2, size=60), fmt="%d")
    np.savetxt(directory / "PTC_MR_node_attributes.txt", np.random.default_rng(1).random((270, 2)), delimiter=",")
    with zipfile.ZipFile(tmp_path / "archive", "w") as archive:
        for path in directory.iterdir():
            archive.write(path, f"PTC_MR/{path.name}")
    ours, paper = (classify_graphs("PTC", "CompGCN", paper=x, settings={"epochs": 15}).metrics for x in (False, True))
    assert ours["test"]["accuracy"] < 0.65 < paper["test"]["accuracy"] >= paper["test"]["shared_epoch_accuracy"]
    assert "optimistically biased" in paper["protocol"]
    assert serve == ["https://www.chrsmrrs.com/graphkerneldatasets/PTC_MR.zip"]


@pytest.mark.parametrize(
    ("part", "text", "message"),
    [("A", "1, 999", "row 1: nodes are"), ("A", "1, 9", "joins two graphs"), ("node_labels", "1", "1 rows, but needs")],
)
def test_broken_tu_directories_are_explained(tmp_path, part, text, message):
    (write_tu(tmp_path / "data", 12) / f"TOY_{part}.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        classify_graphs(tmp_path / "data", "RGCN")


def test_the_commands(tmp_path, monkeypatch):
    def run_command(text):
        return CliRunner().invoke(main, text.split(), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    GRAPH.to_csv("graph.csv", header=False, index=False)
    LABELS[:80].to_csv("labels.csv", header=["who", "what"], index=False)
    command = "classify entities graph.csv --labels labels.csv --model R-GCN --runs 2"
    metrics = json.loads(run_command(f"{command} --out model --json").stdout)
    assert (metrics["test"]["accuracy"], metrics["missing_entities"]) == (1, [])
    assert "1.0000 ± 0.0000" in run_command(command).stdout
    assert json.loads(run_command("predict model --entity p85 --json").stdout)[0]["class"] == "007"
    assert "classifier" in run_command("evaluate model").stderr
    write_tu(tmp_path / "toy", 12)
    assert (
        "inner validation"
        in run_command("classify graphs toy --model HRAN --set epochs=2 --set folds=2 --out g").stdout
    )
    assert len(run_command("predict g --graph toy").stdout.splitlines()) == 13


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.json")))
def test_released_classifiers_still_predict_the_same(tmp_path, name):
    """Never regenerate these directories: they stand for what users have on disk."""
    matches = pykeen_gnn.predict(SAVED / name, graph=write_tu(tmp_path / "toy", 4) if "graphs" in name else None)
    expected = json.loads((SAVED / f"{name}.json").read_text())
    assert matches["probability"][:4].tolist() == pytest.approx(expected, abs=1e-4)


def test_rgcn_classifies_aifb_as_in_its_paper(data):
    result = classify_entities(data / "aifb", "RGCN", paper=True, runs=3)
    assert (len(result.labels["entities"]), result.metrics["leaking_relations"]) == (8285, [])
    assert result.metrics["test"]["accuracy"] > 0.9
