"""Triples from RDF files."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any
lazy from xml.parsers import expat

import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph
from pyoxigraph import RdfFormat

from ..errors import DataError
from .limits import MAX_LABEL_BYTES
from .opening import InputPath, get_format_suffix, open_binary
from .schemas import ROLES
from .table import Table

RDF_FORMATS = {
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    ".n3": RdfFormat.N3,
    ".rdf": RdfFormat.RDF_XML,
    ".owl": RdfFormat.RDF_XML,
}
#: The random id that the parser gives an anonymous blank node, such as Turtle's ``[]``.
_GENERATED_ID = re.compile("[0-9a-f]{24,32}")
#: An id of the same form that the file itself spells out.
_EXPLICIT_ID = re.compile(rb"""(?:_:|nodeID\s*=\s*["'])([0-9a-f]{24,32})""")
_BYTE_ORDER_MARK = "\ufeff".encode()
_BLOCK = 1 << 16


def read_rdf(path: InputPath) -> Table:
    """Read the triples of all graphs in an RDF file.

    An IRI loses its angle brackets. A literal keeps its quotes, language and type, so it never equals an IRI.
    """
    syntax = RDF_FORMATS[get_format_suffix(path)]
    has_anonymous_nodes = syntax not in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)
    anonymous_labels: dict[str, str] = {}

    @cache
    def find_explicit_ids() -> set[str]:
        with open_binary(path) as file:
            return {node_id.decode() for line in file for node_id in _EXPLICIT_ID.findall(line)}

    def format_term(term: Any) -> str:
        if (
            has_anonymous_nodes
            and type(term) is pyoxigraph.BlankNode
            and _GENERATED_ID.fullmatch(term.value)
            and term.value not in find_explicit_ids()
        ):
            label = f"_:[{path.name.partition('.')[0]} {len(anonymous_labels) + 1}]"
            return anonymous_labels.setdefault(term.value, label)
        return str(term)

    blocks = []
    try:
        if syntax == RdfFormat.RDF_XML:
            _check_xml(path)
        with open_binary(path) as file:
            if file.peek(3).startswith(_BYTE_ORDER_MARK):  # type: ignore[attr-defined]
                file.read(3)
            quads: Iterator[pyoxigraph.Quad] = pyoxigraph.parse(file, format=syntax, lenient=True)
            if syntax == RdfFormat.N3:  # a statement in a formula is quoted, not asserted
                quads = (quad for quad in quads if type(quad.graph_name) is pyoxigraph.DefaultGraph)
            labels = (
                term.value if type(term) is pyoxigraph.NamedNode else format_term(term)
                for quad in quads
                for term in (quad.subject, quad.predicate, quad.object)
            )
            while block := list(islice(labels, 3 * _BLOCK)):
                blocks.append([pa.array(block[i::3], pa.string()) for i in range(3)])
    except SyntaxError as error:
        advice = " If it is Turtle, name it .ttl." if syntax == RdfFormat.RDF_XML else ""
        raise DataError(f"{path} is not valid {syntax.name} in UTF-8: {error.msg}.{advice}") from None
    columns = {role: pa.chunked_array([block[i] for block in blocks], pa.string()) for i, role in enumerate(ROLES)}
    for column in columns.values():
        _check_iris_are_closed(path, column)
    return Table(str(path), columns)


def _check_xml(path: InputPath) -> None:
    """Raise an error for malformed XML, and for XML entities that would exhaust the RDF parser's memory."""
    sizes: dict[str, int] = {}

    def check_entity(name: str, _: bool, value: str | None, *__: Any) -> None:
        sizes[name] = len(value or "") + sum(sizes.get(other, 0) for other in re.findall("&([^&;]+);", value or ""))
        if sum(sizes.values()) > MAX_LABEL_BYTES:
            raise DataError(f"{path}: its XML entities expand to more than the limit of {MAX_LABEL_BYTES:,} bytes.")

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = check_entity
    with open_binary(path) as file:
        try:
            parser.ParseFile(file)
        except (expat.ExpatError, LookupError) as error:
            raise SyntaxError(str(error)) from None


def _check_iris_are_closed(path: InputPath, labels: pa.ChunkedArray) -> None:
    """Raise DataError for an IRI that lacks its ``>``. The lenient parser extends it to the next IRI's end."""
    unclosed = labels.filter(pc.match_substring(labels, "<"))
    unclosed = unclosed.filter(pc.match_substring_regex(unclosed, r'^[^"<][^<]*\s[^<]*<|[\r\n]'))
    if not len(unclosed):
        return
    start = re.split(r"[<\r\n]", unclosed[0].as_py().rpartition("^^<")[2])[0].rstrip()
    pattern = re.compile(re.escape(start[-20:].encode()) + rb"\s*(<|$)")
    with open_binary(path) as file:
        lines = (i for i, line in enumerate(file, 1) if re.search(rb"<[^>]*(<|$)", line) and pattern.search(line))
        location = next((f"{path}, line {line_number}" for line_number in lines), str(path))
    raise DataError(f"{location}: the IRI <{start[:80]} lacks its closing '>', so it includes the next statements.")
