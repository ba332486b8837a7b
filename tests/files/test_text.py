import csv
import gzip
import random

import pytest

from pykeen_gnn.files import QUERIES, read_file, read_table, read_triples, text

ROWS = [["Ann", "likes", "Oslo"], ["Oslo", "lies in", "Norge"], ["Åke", "likes", "Oslo"]]


def format_table(pattern, header=""):
    return header + "".join(pattern.format(*row, i=i) for i, row in enumerate(ROWS))


TSV, CSV = format_table("{}\t{}\t{}\n"), format_table("{},{},{}\n")


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="edges.csv", reader=read_triples, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(tmp_path / name, **options)

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        TSV,
        CSV,
        TSV.rstrip(),
        "\ufeff" + TSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        TSV.replace("\n", "\t\t\n \n"),
        format_table(" {} \t{}\xa0\t {}\n"),
        format_table("{} , {},{} \n\n"),
        format_table('"{}", "{}", "{}"\n', '\ufeff"head", "relation", "tail"\n'),
        format_table('"{}"\t"{}"\t"{}"\n', '"head"\t"relation"\t"tail"\n'),
        format_table("{};{};{}\r\n", "sep=;\r\nHead;Relation;Tail\r\n") + ";;\r\n",
        format_table("{}|{}|{}\n", "from|label|to\n"),
        format_table(",{},{},{}\n", ",,,\n"),
        format_table("{i},{},{},{}\n", ",source,type,target\n"),
        format_table("{2}\t{i}\t{0}\t{1}\n", "OBJECT\tid\tSubject\tpredicate\n"),
        format_table("{0},x,{1},{2},y\n", "subject,relation,predicate,object,source\n"),
        format_table("{0},x,{2},{1}\n", "id:START_ID(Thing),type,:END_ID(Thing),:TYPE\n"),
        format_table("{0},{2},x,{1}\n", "source,target,subject,metaedge\n"),
        format_table("{0},{2},{1}\n", "_start,_end,_type\n"),
        format_table("{},{},{}\n", "h,r,t\n"),
        format_table("{},{},{},x\n", "subject_id,predicate_id,object_id,type\n"),
        pytest.param(format_table("{}\t{}\t{}\t" + "x" * 200_000 + "\n", "head\trel\ttail\tpapers\n"), id="long"),
        "Who likes what\nsource,relation,target\n" + CSV,
        "Likes, places, 2020\n\nsource,relation,target\n" + CSV,
        "Who likes what\n\n" + TSV,
        "# by hand, in May, 2020\n" + CSV + "# end\n",
        format_table('"{}"\t"{}"\t"{}"\n'),
        format_table("| {} | {} | {} |\n", "| head | relation | tail |\n|:--|---|--:|\n"),
        format_table('{}  "{}" {} \n', "# a comment\n"),
        "#head\trelation\ttail\n" + TSV,
        format_table("\ufeffhead,relation,tail\n{},{},{}\n"),
    ],
)
def test_tables_as_people_save_them(read, content):
    assert read(content).rows().tolist() == ROWS


def test_options_and_compression(read):
    assert read(gzip.compress(TSV.encode()), "edges.sif.GZ").rows().tolist() == ROWS
    assert read(TSV.encode("utf-16"), encoding="utf-16").rows().tolist() == ROWS
    other = format_table("{2},{i},{0},{1}\n")
    assert read("Title\n\nw,x,Y,z\n" + other, columns="y, z, w").rows().tolist() == ROWS
    assert read(other, columns=(3, 4, 1)).rows().tolist() == ROWS
    assert read("0,1,2\n" + CSV, columns="0,1,2").rows().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TSV + "\nAnn\tlikes\n", {}, r"edges\.csv, line 5: expected 3 cells"),
        ("Ann\tlikes\n" + TSV, {}, "line 1"),
        (CSV + "Ann,likes,Oslo,Norge\n", {}, "line 4: .* found 4"),
        (CSV + "Ann,,Oslo\n", {}, "line 4: the relation is empty"),
        (format_table("{},{},{},1\n", "head,relation,tail,weight\n") + "Ann,likes,1\n", {}, "line 5: expected 4"),
        ('"two\nlines",r,b\n' + CSV + "x\n", {}, "line 6"),
        (CSV + '"Ann,likes,Oslo\n' + CSV, {}, "line 4: a quote"),
        (format_table("{},{},{},1\n", "a,b,c,d\n"), {}, "'a', 'b', 'c', 'd'.*`columns"),
        (format_table("{},{},{}\n", "source,target,weight\n"), {}, "none for relation.*`columns"),
        (format_table("{0},{1},{2},{2}\n", "head,relation,tail,tail\n"), {}, "several columns called 'tail'"),
        (CSV + "head,relation,tail\n" + CSV, {}, "line 4 looks like a header"),
        ("a,b;r;c,d\n", {}, "could be separated by"),
        ("head,relation,tail\n" + CSV, {"columns": "head,rel,tail"}, "'head', 'relation', 'tail', and none for rel"),
        (CSV, {"columns": "1,2,4"}, "none for 4"),
        (CSV, {"columns": "1,1"}, "3 different columns"),
        (TSV.encode("cp1252"), {}, "not UTF-8.*`encoding"),
        ("a\tr\tb\n".encode("utf-16-le"), {}, "`encoding"),
        (TSV, {"encoding": "klingon"}, "Unknown `encoding"),
        ("head,relation,tail\n", {}, "no triples"),
        ("", {}, "no triples"),
        (gzip.compress(TSV.encode())[:-12], {"name": "edges.gz"}, "truncated"),
        (b"PK", {"name": "edges.xlsx"}, "cannot be read as a workbook"),
        (b"PK", {"name": "edges.zip"}, "not a zip archive"),
        (b"BZ", {"name": "edges.bz2"}, "truncated"),
        (b"zs", {"name": "edges.zst"}, "truncated"),
        (b"graph [ ]", {"name": "edges.gml"}, r"\.gml is not a supported format"),
        (b"\x80\x04", {"name": "edges.bin"}, "not in a supported format"),
    ],
)
def test_bad_files_are_explained(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_an_unknown_header_is_not_taken_for_a_triple(read):
    content = "person,verb,place\n" + CSV + "Bo,likes,Ann\nBo,likes,Norge\n"
    with pytest.raises(ValueError, match=r"line 1 .* may be a header.*`columns"):
        read(content, reader=read_file)
    with pytest.raises(ValueError, match="may be a header"):
        read(content, reader=read_file, columns="3,2,1")
    with pytest.raises(ValueError, match="Gephi"):
        read("Source,Target,Type,Label\na,b,Directed,r", reader=read_file)
    assert len(read(content, reader=read_file, columns="person,verb,place").relations) == 2
    assert len(read(content, reader=read_file, columns="1,2,3").relations) == 3


def test_queries_may_lack_cells(read):
    result = read("a\tr\n\tr\tb\na\t\tb\n", reader=lambda path: read_table(path, QUERIES))
    assert result.rows().tolist() == [["a", "r", ""], ["", "r", "b"], ["a", "", "b"]]


PIECES = [*"aZ07 ,;|\"'#=\\é東😀\u2028\x85", "NA", "nan", "null", "1e3", "_inverse", "e\u0301", "<b>"]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_any_labels_are_read_back(tmp_path, monkeypatch, delimiter, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text, "_BLOCK", rng.choice([1, 30, 1000]))
    monkeypatch.setattr(text, "_SAMPLE_LINES", rng.choice([10, 500]))
    quoting = None if delimiter == "\t" else rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    pieces = PIECES if quoting is None else [*PIECES, "\t", "\n", "\r\n"]

    def draw_label():
        drawn = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        return (drawn if quoting == csv.QUOTE_ALL else drawn.strip(" \t\r\n")) or "x"

    rows = [[draw_label() for _ in range(3)] for _ in range(rng.randint(1, 40))]
    lines = rows if quoting is None and rng.random() < 0.5 else [["head", "relation", "tail"], *rows]
    with (tmp_path / "file").open("w", encoding="utf-8", newline="") as file:
        if quoting is None:
            file.writelines("\t".join(row) + "\n" for row in lines)
        else:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(lines)
    assert read_triples(tmp_path / "file").rows().tolist() == rows
