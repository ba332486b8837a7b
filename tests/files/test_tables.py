import csv
import json

import pandas as pd
import pytest

from pykeen_gnn.files import read_table, read_triples
from pykeen_gnn.files.schemas import ENTITIES
from pykeen_gnn.files.writing import check_output_file, write_table

FRAME = pd.DataFrame({"target": [7, 8], "x": [0.5, None], "source": [" 007", "NA"], "type": pd.Categorical(["r", "r"])})
ROWS = [[" 007", "r", "7"], ["NA", "r", "8"]]


def test_frames_and_parquet_keep_their_labels(tmp_path):
    FRAME.to_parquet(tmp_path / "edges.parquet")
    for source in (FRAME, tmp_path / "edges.parquet", pd.DataFrame(ROWS)):
        assert read_triples(source).rows().tolist() == ROWS


def test_bad_frames_and_files_are_explained(tmp_path):
    with pytest.raises(ValueError, match="row 2: the tail is empty"):
        read_triples(FRAME, columns=["source", "type", "x"])
    with pytest.raises(ValueError, match=r"'a', 'b', 'c'.*`columns"):
        read_triples(pd.DataFrame(ROWS, columns=[*"abc"]))
    with pytest.raises(TypeError, match="DataFrame"):
        read_triples(7)
    (tmp_path / "edges.parquet").write_text("a,r,b")
    with pytest.raises(ValueError, match="Parquet"):
        read_triples(tmp_path / "edges.parquet")


def test_a_label_cannot_become_a_formula(tmp_path):
    labels = ["=1+1", "+1", "-x", "@a", " =1", "\t1", "a=b", 'a,"b']
    frame = pd.DataFrame({"head": labels, "score": -1.5})
    for suffix in ("csv", "tsv", "json", "parquet"):
        write_table(frame, tmp_path / f"out.{suffix}")
    for suffix, delimiter in (("csv", ","), ("tsv", "\t")):
        with (tmp_path / f"out.{suffix}").open(newline="") as file:
            rows = list(csv.reader(file, delimiter=delimiter))[1:]
        assert rows == [["'" * (i < 6) + label, "-1.5"] for i, label in enumerate(labels)]
    assert [row["head"] for row in json.loads((tmp_path / "out.json").read_text())] == labels
    assert pd.read_parquet(tmp_path / "out.parquet")["head"].tolist() == labels
    with pytest.raises(FileExistsError, match="`overwrite"):
        check_output_file(tmp_path / "out.csv", [".csv"], overwrite=False)


def test_the_output_of_similar_is_read_back_as_candidates(tmp_path):
    write_table(pd.DataFrame({"entity": ["=1", "a"], "similarity": 0.5, "rank": [1, 2]}), tmp_path / "similar.csv")
    assert read_table(tmp_path / "similar.csv", ENTITIES).columns["label"].to_pylist() == ["=1", "a"]
