import bz2
import zipfile

import pandas as pd
import pytest

from pykeen_gnn.errors import TooLargeError
from pykeen_gnn.files import NAMES, ROLES, limits, read_file, read_table, tables


@pytest.mark.parametrize("name", ["g.tsv.bz2", "g.nt.bz2", "g.jsonl.bz2", "g.parquet.bz2", "g.zip", "g.xlsx"])
def test_expansion_is_limited(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MIN_EXPANSION_LIMIT", 1000)
    monkeypatch.setattr(limits, "MAX_EXPANSION_RATIO", 10)
    if name.endswith(".bz2"):
        (tmp_path / name).write_bytes(bz2.compress(b" " * 100_000))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("g.tsv", " " * 100_000)
    with pytest.raises(TooLargeError, match=rf"{name}.* expand to more than the limit.* decompress it first"):
        read_file(tmp_path / name)


def test_label_length_is_limited(tmp_path):
    label = "x" * limits.MAX_LABEL_BYTES
    assert label in read_file([("a", "r", label)]).entities
    (tmp_path / "g.tsv").write_text(f"a\tr\tb\na\tr\t{label}x\n")
    with pytest.raises(ValueError, match="line 2: the tail has 1,000,001 bytes") as error:
        read_file(tmp_path / "g.tsv")
    assert len(str(error.value)) < 400
    with pytest.raises(ValueError, match="row 1: the name has 1,000,001 bytes"):
        read_table([("a", label + "x")], NAMES)


def test_a_parquet_dictionary_is_measured_before_it_is_decoded(tmp_path, monkeypatch):
    frame = pd.DataFrame(dict.fromkeys(ROLES, pd.Categorical.from_codes([0] * 1000, ["x" * 10_000])))
    frame.to_parquet(tmp_path / "g.parquet")
    monkeypatch.setattr("pykeen_gnn.memory.get_free_memory", lambda: 1_000_000)
    with pytest.raises(TooLargeError, match=r"Reading .*g\.parquet"):
        read_file(tmp_path / "g.parquet")


def test_a_memory_error_names_the_input(monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(tables, "read_object", raise_memory_error)
    with pytest.raises(TooLargeError, match="Reading the list needs more memory"):
        read_file([("a", "r", "b")])


def test_xml_entity_expansion_is_limited(tmp_path):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(6))
    (tmp_path / "g.rdf").write_text(f'<!DOCTYPE r [<!ENTITY e0 "0123456789">{entities}]><r/>')
    with pytest.raises(ValueError, match="XML entities expand"):
        read_file(tmp_path / "g.rdf")
