import bz2
import csv
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import zipfile
from compression import zstd
from types import SimpleNamespace
from xml.sax.saxutils import escape

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from pykeen_gnn.datasets import make_dataset, resolve_dataset_arguments
from pykeen_gnn.files import QUERIES, ROLES, read_file, read_table, read_triples
from pykeen_gnn.files.writing import write_table

PIECES = [*"aZ07,;|\"'#=-\\é東😀<&", "a b", "NA", "nan", "null", "1e3", "7.0", "2020-01-01", "e\u0301"]
ROWS = [("a", "r", "b"), ("b", "s", "c"), ("c", "r", "a")]


def get_triples(graph):
    return [{(graph.entities[h], graph.relations[r], graph.entities[t]) for h, r, t in part} for part in graph.parts]


def read_all(source, **options):
    return set.union(*get_triples(read_file(source, **options)))


def make_frame(rows):
    return pd.DataFrame(rows, columns=ROLES)


def format_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([ROLES, *rows])
    return text.getvalue().encode()


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_xlsx(*sheets):
    def format_cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    indices = range(len(sheets))
    links = "".join(f'<Relationship Id="r{i}" Type="{kind}/worksheet" Target="worksheets/{i}.xml"/>' for i in indices)
    names = "".join(f'<sheet name="Sheet{i}" sheetId="{i + 1}" r:id="r{i}"/>' for i in indices)
    members = {
        "_rels/.rels": f'<Relationships><Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        "</Relationships>",
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>',
    }
    for i, rows in enumerate(sheets):
        data = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
        members[f"xl/worksheets/{i}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
    return make_zip(members)


def make_networkx(rows):
    return nx.MultiDiGraph([(head, tail, {"relation": relation}) for head, relation, tail in rows])


SERIALIZERS = {
    "g.tsv": lambda rows: "".join("\t".join(row) + "\n" for row in rows).encode(),
    "g.csv": format_csv,
    "spaces.txt": lambda rows: format_csv(rows, " "),
    "g.csv.gz": lambda rows: gzip.compress(format_csv(rows)),
    "g.csv.bz2": lambda rows: bz2.compress(format_csv(rows, ";")),
    "g.csv.xz": lambda rows: lzma.compress(format_csv(rows, "|"), preset=0),
    "g.csv.zst": lambda rows: zstd.compress(format_csv(rows)),
    "g.zip": lambda rows: make_zip({"data/g.csv": format_csv(rows), "README.md": "", "__MACOSX/._g.csv": ""}),
    "parquet.zip": lambda rows: make_zip({"g.parquet": make_frame(rows).to_parquet()}),
    "g.parquet": lambda rows: make_frame(rows).to_parquet(),
    "g.json": lambda rows: make_frame(rows).to_json(orient="records").encode(),
    "g.jsonl": lambda rows: make_frame(rows).to_json(orient="records", lines=True).encode(),
    "arrays.jsonl": lambda rows: "\n".join(map(json.dumps, rows)).encode(),
    "g.xlsx": lambda rows: make_xlsx([ROLES, *rows]),
    "g.graphml": lambda rows: "\n".join(nx.generate_graphml(make_networkx(rows))).encode(),
}
CONVERTERS = [
    list,
    np.array,
    make_frame,
    make_networkx,
    lambda rows: nx.MultiDiGraph([(head, tail, relation, {}) for head, relation, tail in rows]),
    lambda rows: [dict(zip(ROLES, row, strict=True)) for row in rows],
    lambda rows: TriplesFactory.from_labeled_triples(np.array(rows), create_inverse_triples=True),
]


@pytest.mark.parametrize("seed", range(12))
def test_every_format_round_trips_random_labels(tmp_path, seed):
    rng = random.Random(seed)
    labels = list(dict.fromkeys("".join(rng.choices(PIECES, k=rng.randint(1, 3))) for _ in range(20)))
    labels = [label for label in labels if label != "#"]
    entities, relations = labels[3:], labels[:3]
    rows = sorted({(rng.choice(entities), rng.choice(relations), rng.choice(entities)) for _ in range(80)})
    expected = get_triples(read_file(rows))
    assert set.union(*expected) == set(rows)
    for name, serialize in SERIALIZERS.items():
        (tmp_path / name).write_bytes(serialize(rows))
        assert get_triples(read_file(tmp_path / name)) == expected, name
    for convert in CONVERTERS:
        assert get_triples(read_file(convert(rows))) == expected
    make_frame(rows).to_parquet(tmp_path / "parts", partition_cols=["relation"])
    assert get_triples(read_file(tmp_path / "parts")) == expected


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "parquet"])
@pytest.mark.parametrize("last_column", ["rank", "known"])
def test_our_output_round_trips(tmp_path, suffix, last_column):
    labels = ["-5", "'-5", "''=1", "'s-Hertogenbosch", "'", " +1", "\tx", "@a", '"x"', "a\nb", "head"]
    rows = [[label, label, "7.0" if i else "7"] for i, label in enumerate(labels)]
    write_table(make_frame(rows).assign(score=-1.5, **{last_column: 1}), tmp_path / f"out.{suffix}")
    result = read_triples(tmp_path / f"out.{suffix}").rows()
    assert result[:, :2].tolist() == [row[:2] for row in rows]
    assert result.tolist() == rows


def test_apostrophes_in_other_files_are_kept(write):
    assert read_all(write("g.csv", '"head","relation","tail","score"\n"\'-5","r","b",1\n')) == {("'-5", "r", "b")}


def test_whole_floats_are_integer_ids(write):
    frame = pd.DataFrame({"head": [7, 8], "relation": "r", "tail": [8.0, 1e15]})
    sources = [frame, frame.astype(object), frame.to_numpy(), write("g.parquet", frame.to_parquet())]
    sources += [write("g.csv", frame.to_csv()), write("g.json", frame.to_json(orient="records"))]
    for source in [*sources, write("g.xlsx", make_xlsx(frame.to_numpy().tolist()))]:
        assert read_all(source) == {("7", "r", "8"), ("8", "r", "1000000000000000")}
    assert read_file({"train": [("a", "r", "7")], "valid": [("a", "r", "7.0")], "test": [("a", "r", 7)]}).entities == [
        *"7a"
    ]
    summary = read_file([("7", "r", "7.0"), ("v1", "r", "v2")]).summary()
    assert summary["entities"] == 4
    assert "'7' and '7.0'" in summary["notes"][0]
    with pytest.raises(ValueError, match=r"column 'tail'.*too large"):
        read_file(frame.assign(tail=2.0**60))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a\tb\nb\tc\n", None),
        ("# two nodes per line\na b\nb c\n", None),
        ("# Directed graph\n# FromNodeId\tToNodeId\na\tb\nb\tc\n", None),
        ("to,from\nb,a\nc,b\n", "from,to"),
        ("from,to\na,b\nb,c\n", None),
        (",target,source\n0,b,a\n1,c,b\n", None),
        ("source,target,weight\na,b,0.5\nb,c,1\n", "1,2"),
    ],
)
def test_an_edge_list_has_one_relation(write, content, columns):
    assert read_all(write("g.txt", content), columns=columns) == {("a", "linked_to", "b"), ("b", "linked_to", "c")}


def test_apoc_node_rows_are_skipped(write):
    text = "_id,_labels,type,source,_start,_end,_type\n0,:A,x,y,,,\n1,:A,x,y,,,\n,,z,,0,1,KNOWS\n"
    records = [
        {"type": "node", "id": "0", "labels": ["A"]},
        {"type": "relationship", "id": "0", "label": "KNOWS", "start": {"id": "0"}, "end": {"id": "1"}},
    ]
    frame = pd.read_csv(io.StringIO(text))
    for source in (write("g.csv", text), frame, write("g.jsonl", "\n".join(map(json.dumps, records)))):
        assert read_all(source) == {("0", "KNOWS", "1")}
    with pytest.raises(ValueError, match="line 5: the tail is empty"):
        read_file(write("g.csv", text + ",,,,0,,KNOWS\n"))


def test_primekg_ids_are_qualified_only_if_ambiguous(write):
    text = "relation,display_relation,x_index,x_id,x_type,y_index,y_id,y_type\nr,R,0,5,gene,1,6,disease\n"
    assert read_all(write("kg.csv", text)) == {("5", "r", "6")}
    expected = {("gene::5", "r", "disease::6"), ("gene::6", "r", "disease::6")}
    assert read_all(write("kg.csv", text + "r,R,2,6,gene,1,6,disease\n")) == expected


def test_invalid_rows_are_skipped_and_counted(write):
    path = write("g.csv", "a,r,b\na,,b\nx,y\nb,s,c\nc,r,a\na,r,c,extra\n")
    graph = make_dataset(resolve_dataset_arguments(path, skip_invalid_rows=True)).splits
    assert set.union(*get_triples(graph)) == set(ROWS)
    assert "2 rows with too few or too many cells were skipped, the first at line 3" in graph.notes[0]
    assert "1 rows with an empty cell were skipped, the first at line 2" in graph.notes[1]
    assert read_all(path, columns="1,2,3", skip_invalid_rows=True) == {*ROWS, ("a", "r", "c")}
    assert read_all([*ROWS, ("a", None, "b")], skip_invalid_rows=True) == set(ROWS)
    with pytest.raises(ValueError, match=r"row 4: the relation is empty.*`skip_invalid_rows=True`"):
        read_file([*ROWS, ("a", None, "b")])


def test_given_splits_are_kept(tmp_path, write):
    splits = dict(zip(("train", "valid", "test"), ([row] for row in ROWS), strict=True))
    archive = write("g.zip", make_zip({f"g/{name}.csv": format_csv(rows) for name, rows in splits.items()}))
    for directory in ("openke", "shards"):
        (tmp_path / directory).mkdir()
    openke = {"entity": "3\nc\t0\na\t5\nb 1\n", "relation": "2\ns\t0\nr\t1\n"}
    for name, text in {**openke, "train": "1\n5 1 1\n", "valid": "1\n1 0 0\n", "test": "1\n0 5 1\n"}.items():
        write(f"openke/{name}2id.txt", text)
    for name, rows in splits.items():
        for i in range(2):
            make_frame(rows[i:]).astype("string").to_parquet(tmp_path / f"shards/{name}-0000{i}-of-00002.parquet")
    for source in (splits, archive, tmp_path / "openke", tmp_path / "shards"):
        assert get_triples(make_dataset(resolve_dataset_arguments(source)).splits) == [{row} for row in ROWS]
    write("openke/test2id.txt", "1\n0 1 5\n")
    with pytest.raises(ValueError, match=r"test2id\.txt, line 2: the relation id 5 is not in relation2id"):
        read_file(tmp_path / "openke")
    with pytest.raises(ValueError, match="keys train, valid and test"):
        read_file({"train": ROWS, "test": ROWS})


def test_a_workbook_needs_one_table(write):
    assert read_all(write("g.xlsx", make_xlsx([["Notes"]], [["Title"], ROLES, *ROWS]))) == set(ROWS)
    with pytest.raises(ValueError, match="'Sheet0', 'Sheet1'"):
        read_file(write("g.xlsx", make_xlsx([ROLES, *ROWS], [ROLES, *ROWS])))


def test_graph_objects():
    undirected = nx.Graph([(0, 1, {"weight": 0.5})])
    assert read_all(undirected) == {("0", "linked_to", "1"), ("1", "linked_to", "0")}
    unknown_attribute = nx.DiGraph([(0, 1, {"verb": "r"})])
    with pytest.raises(ValueError, match=r"'verb'.*`columns"):
        read_file(unknown_attribute)
    assert read_all(unknown_attribute, columns="source,verb,target") == {("0", "r", "1")}
    ids = torch.tensor([[0, 0, 1]])
    assert read_all(ids) == read_all(CoreTriplesFactory.create(ids)) == {("0", "0", "1")}

    class HeteroData(dict):
        node_types = ("user", "item")
        edge_types = property(list)

    edges = SimpleNamespace(edge_index=torch.tensor([[0], [1]]))
    types = [("user", "buys", "item"), ("user", "to", "user"), ("item", "to", "item")]
    assert read_all(HeteroData.fromkeys(types, edges)) == {
        ("user:0", "buys", "item:1"),
        ("user:0", "user__to__user", "user:1"),
        ("item:0", "item__to__item", "item:1"),
    }


def test_queries_may_be_tuples():
    assert read_table([("a", "r", None), ("?", "r", 7)], QUERIES).rows().tolist() == [["a", "r", ""], ["?", "r", "7"]]
    assert list(read_table([("a", "r")], QUERIES).columns) == ["head", "relation"]
    with pytest.raises(ValueError, match="row 1: expected a row"):
        read_table(("a", "r", "?"), QUERIES)
    with pytest.raises(ValueError, match="row 2: expected 3 values"):
        read_triples([("a", "r", "b"), ("a", "r")])


def test_reading_text_imports_no_optional_library(write):
    code = (
        f"import sys, pykeen_gnn; pykeen_gnn.inspect({str(write('g.csv', format_csv(ROWS)))!r});"
        "assert not {'torch', 'networkx', 'python_calamine', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
