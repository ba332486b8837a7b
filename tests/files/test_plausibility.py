import numpy as np
import pytest

from pykeen_gnn.files import read_file

IDS = np.random.default_rng(0).integers([30, 3, 30], size=(120, 3)).tolist()


def format_rows(pattern, rows=IDS):
    return "".join(pattern.format(h=h, r=r, t=t, weight=(i + 1) / 128) + "\n" for i, (h, r, t) in enumerate(rows))


def insert_line(line, index=60, pattern="e{h},r{r},e{t}"):
    return format_rows(pattern, IDS[:index]) + line + "\n" + format_rows(pattern, IDS[index:])


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        (tmp_path / "g.csv").write_text(content)
        return read_file(tmp_path / "g.csv", **options)

    return read_content


@pytest.mark.parametrize(
    ("pattern", "columns", "relation_count"),
    [
        ("e{h},e{t},r{r}", "1,3,2", 3),
        ("{h},{t},{r}", "1,3,2", 3),
        ("drug{h},disease{t},r{r}", "1,3,2", 3),
        ("r{r},e{h},e{t}", "2,1,3", 3),
        ("e{h},e{t},{weight}", "1,2", 1),
        ("e{h},e{t},{r}", "1,2", 1),
        ("e{h},{weight},e{t}", "1,3", 1),
    ],
)
def test_misassigned_columns_are_rejected_unless_explicit(read, pattern, columns, relation_count):
    with pytest.raises(ValueError, match=f"`columns='{columns}'`[ .]"):
        read(format_rows(pattern))
    assert len(read(format_rows(pattern), columns=columns).relations) == relation_count
    assert len(read(format_rows(pattern), columns="1,2,3").relations) > 20


def test_the_checks_apply_to_data_in_memory():
    with pytest.raises(ValueError, match="`columns='1,3,2'`"):
        read_file(np.array(IDS)[:, [0, 2, 1]])


@pytest.mark.parametrize(
    "content",
    [
        format_rows("{h},{r},{t}"),
        format_rows("{h},{r},10{t}"),
        format_rows("{h}.5,r{r},{t}.5"),
        format_rows("hub,r{h},e{t}"),
        format_rows("#e{h},r{r},#e{t}"),
        format_rows("e{h},r{r},{weight}").replace("e", "head,relation,tail\ne", 1),
        insert_line("r0,subproperty,r1"),
        insert_line("/m/a,/rare,/m/b", index=0),
        insert_line('e1,r1,"Main Street 1\nOslo, 0150, Norway"'),
    ],
    ids=range(9),
)
def test_plausible_graphs_are_read(read, content):
    assert not read(content).notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (insert_line("# checked, merged, sorted"), "line 61 looks like a comment"),
        (insert_line("---,---,---"), "line 61 looks like a comment or a separator"),
        (insert_line("head,relation,tail"), "line 61 looks like a header"),
        (insert_line("# checked, merged", pattern="e{h},e{t}"), "line 61 looks like a comment"),
        (insert_line("person,friend", index=0, pattern="e{h},e{t}"), "line 1 .* may be a header"),
        (insert_line('e1,r1,"pipe\ne2,r2,12"'), "line 61: a quoted cell"),
        (insert_line('"e1,r1,e2\ne3,new,e4\ne5",new,e6'), "line 61: a quoted cell"),
        ('head,relation,tail,note\na,r,b,"x\nb,r,c,y"\n', "line 2: a quoted cell"),
        (format_rows("<e{h}>\t<r{r}>\t<e{t}> ."), r"name it \.nt"),
        (insert_line("1,r1,NaN", pattern="{h},r{r},{t}.0"), "both as an integer and as a float"),
        (format_rows("{h};r{r};{t},0"), "both as an integer and as a float"),
        (":START_ID(A),:TYPE,:END_ID(B)\n1,r,2\n2,r,3\n", "id spaces"),
    ],
    ids=range(12),
)
def test_implausible_rows_are_rejected(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_explicit_columns_turn_a_doubtful_row_into_a_note(read):
    (note,) = read(insert_line("# a, b, c"), columns="1,2,3").notes
    assert "line 61" in note


def test_splits_must_have_the_same_layout(tmp_path):
    for name, header in (("train", "tail,relation,head\n"), ("valid", ""), ("test", "")):
        (tmp_path / f"{name}.csv").write_text(header + format_rows("e{t},r{r},e{h}"))
    with pytest.raises(ValueError, match=r"train\.csv has a header.*valid\.csv has no header.*`columns='3,2,1'`"):
        read_file(tmp_path)
    assert read_file(tmp_path, columns="3,2,1").summary()["triples"] == len({*map(tuple, IDS)})
    (tmp_path / "train.csv").write_text(format_rows("e{h},e{t}"))
    with pytest.raises(ValueError, match=r"valid\.csv has a relation column, but .*train\.csv has none"):
        read_file(tmp_path)
