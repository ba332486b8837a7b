import gzip

import pytest
from pykeen.triples.utils import load_triples

from pykeen_gnn.files import read_triples


def test_pykeen_reads_ntriples_and_a_literal_differs_from_an_iri(tmp_path):
    path = tmp_path / "graph.nt"
    path.write_text('# comment\n<urn:a> <urn:p> <urn:b> .\n_:x <urn:p> "urn:b" .\n<urn:a> <urn:q> "two words"@en .\n')
    expected = [["urn:a", "urn:p", "urn:b"], ["_:x", "urn:p", '"urn:b"'], ["urn:a", "urn:q", '"two words"@en']]
    assert load_triples(path).tolist() == expected


def test_turtle_gives_the_same_labels_every_time(tmp_path):
    text = "\ufeff@prefix : <urn:> .\n:a :p :b , [ :q 7 ] ; :q <relative> .\n"
    (tmp_path / "graph.ttl").write_text(text, encoding="utf-8")
    (tmp_path / "graph.ttl.gz").write_bytes(gzip.compress(text.encode()))
    rows = load_triples(tmp_path / "graph.ttl").tolist()
    assert rows == read_triples(tmp_path / "graph.ttl.gz").rows().tolist()
    seven = '"7"^^<http://www.w3.org/2001/XMLSchema#integer>'
    expected = [("urn:a", "urn:p", "urn:b"), ("_:[graph 1]", "urn:q", seven), ("urn:a", "urn:p", "_:[graph 1]")]
    assert set(map(tuple, rows)) == {*expected, ("urn:a", "urn:q", "relative")}


def test_a_syntax_error_names_the_line(tmp_path):
    (tmp_path / "graph.nt").write_text("<urn:a> <urn:p> <urn:b> .\n<urn:a> <urn:p> .\n")
    with pytest.raises(ValueError, match=r"graph\.nt is not valid N-Triples.*line 2"):
        read_triples(tmp_path / "graph.nt")


RDF_XML = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:">
<rdf:Description rdf:about="urn:a"><x:p rdf:nodeID="{}"/></rdf:Description></rdf:RDF>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.nq", "<urn:a> <urn:p> _:{} <urn:g> ."),
        ("g.ttl", "@prefix : <urn:> . :a :p _:{} ."),
        ("g.n3", "@prefix : <urn:> . :a :p _:{} ."),
        ("g.trig", "@prefix : <urn:> . :g {{ :a :p _:{} }}"),
        ("g.rdf", RDF_XML),
        ("g.owl", RDF_XML),
    ],
)
def test_every_syntax_keeps_a_named_blank_node(tmp_path, name, text):
    node_id = "a1b2" * 8
    (tmp_path / name).write_text(text.format(node_id))
    assert read_triples(tmp_path / name).rows().tolist() == [["urn:a", "urn:p", f"_:{node_id}"]]


@pytest.mark.parametrize("statements", ["<urn:c .\n:a :p <urn:d> .", "<urn:c , <urn:d> ."])
def test_an_unclosed_iri_names_its_line(tmp_path, statements):
    (tmp_path / "g.ttl").write_text(f"@prefix : <urn:> .\n:a :p <urn:c> .\n:a :p {statements}\n")
    with pytest.raises(ValueError, match="line 3: the IRI <urn:c"):
        read_triples(tmp_path / "g.ttl")
