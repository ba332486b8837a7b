"""The kinds of table that we read, and the names that people give their columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import DataError
from ..validation import normalize_name

ROLES = ("head", "relation", "tail")
#: Column names, or positions from 1: a list, or one text with commas.
Columns = str | Sequence[str | int] | None

#: The relation of every edge in an edge list.
DEFAULT_RELATION = "linked_to"
#: The head, relation and tail of Neo4j's APOC export. They win over properties with names such as ``type``.
APOC_COLUMNS = ("_start", "_type", "_end")
#: The roles under which the entity types of PrimeKG's heads and tails are read.
TYPE_ROLES = {"head": "head type", "tail": "tail type"}
_ENTITY_ROLES = ("head", "tail")

_NEO4J = re.compile(r"^\W*(:TYPE)\W*$|(:(?:START_ID|END_ID|ID))(?:\(.*\))?\W*$", re.IGNORECASE)


def _normalize_name(name: str) -> str:
    """Reduce a column's name to what conventions compare. Neo4j's keep their colon."""
    found = _NEO4J.search(name)
    return (found[1] or found[2]).lower() if found else normalize_name(name)


@dataclass(frozen=True)
class Schema:
    """What a table must hold."""

    #: For each role, in the order of a table without a header, its usual names. An earlier name wins.
    names: Mapping[str, Sequence[str]]
    #: Whole headers that win over single names, so that a column ``subject`` loses to ``source`` and ``target``.
    conventions: Sequence[Mapping[str, str]] = field(default=(), repr=False)
    #: The roles that may be left empty.
    optional: Sequence[str] = ()
    #: Further roles with their usual names, which are read if a header has one.
    extras: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Whether any of the columns may be absent.
    partial: bool = False
    #: Whether a head and a tail column suffice.
    allows_edge_list: bool = False
    #: Whether a line may have several cells. If not, only a tab or a CSV file's delimiter ends a label.
    delimited: bool = True
    #: What the user can do if the columns are not recognised.
    advice: str = ""

    def is_required(self, role: str) -> bool:
        """Return whether a column must have a label in every row."""
        return role in self.names and role not in self.optional

    def find(self, header: Sequence[str]) -> dict[str, int]:
        """Return the position of each role that has one of its usual names."""
        if tuple(self.names) == ROLES and set(APOC_COLUMNS) <= set(header):
            return {role: header.index(name) for role, name in zip(ROLES, APOC_COLUMNS, strict=True)}
        keys = [_normalize_name(name) for name in header]
        if self.allows_edge_list and tuple(filter(None, keys)) in _RARE_ENDS:
            return dict(zip(_ENTITY_ROLES, (i for i, key in enumerate(keys) if key), strict=True))
        found = {role: next((name for name in names if name in keys), None) for role, names in self.names.items()}
        found.update(next((whole for whole in self.conventions if set(whole.values()) <= set(keys)), {}))
        return {role: keys.index(name) for role, name in found.items() if name is not None}

    def get_default_roles(self, column_count: int) -> dict[str, int] | None:
        """Return the position of each role in a table without a header, or ``None`` if ``column_count`` is invalid."""
        if column_count == 2 and self.allows_edge_list:
            return {role: i for i, role in enumerate(_ENTITY_ROLES)}
        if column_count == len(self.names) or (column_count == 2 and self.partial):
            return {role: i for i, role in enumerate(self.names) if i < column_count}
        return None

    def is_header(self, cells: Sequence[str], columns: Columns) -> bool:
        """Return whether a row of a text file names the columns."""
        requested = self.parse_columns(columns)
        if requested and not are_positions(requested):
            return sum(_parse_position(name, cells) is None for name in requested) <= self.partial
        return len(self.find(cells)) >= (len(requested) or min(2, len(self.names)))

    def parse_columns(self, columns: Columns) -> list[str]:
        """Return the names or positions in ``columns``, if any."""
        if columns is None:
            return []
        requested = [str(name).strip() for name in (columns.split(",") if isinstance(columns, str) else columns)]
        is_edge_list = self.allows_edge_list and len(requested) == 2
        if len(requested) != len(set(requested)) or (len(requested) != len(self.names) and not is_edge_list):
            raise DataError(f"Name {len(self.names)} different columns: {', '.join(self.names)}.")
        return requested

    def locate(self, name: str, header: Sequence[str], columns: Columns) -> dict[str, int]:
        """Return the position of each role in the header of the table ``name``, or raise ValueError."""
        requested = self.parse_columns(columns)
        roles = tuple(self.names)
        by_position = are_positions(requested)
        if requested:
            roles = roles if len(requested) == len(roles) else _ENTITY_ROLES
            indices = [int(x) - 1 if by_position else _parse_position(x, header) for x in requested]
            found = {role: i for role, i in zip(roles, indices, strict=True) if i is not None and i < len(header)}
        else:
            found = self.find(header)
            if self.allows_edge_list and tuple(found) == _ENTITY_ROLES and sum(map(bool, header)) == 2:
                roles = _ENTITY_ROLES
        if len(found) < (2 if self.partial else len(roles)):
            missing = [column for role, column in zip(roles, requested or roles, strict=True) if role not in found]
            listed = ", ".join(repr(cell[:40]) for cell in header[:30])
            raise DataError(f"{name} has the columns {listed}, and none for {', '.join(missing)}. {self.advice}")
        if repeated := [header[i] for i in found.values() if header.count(header[i]) > 1 and not by_position]:
            raise DataError(f"{name} has several columns called {repeated[0]!r}. {self.advice}")
        keys = [_normalize_name(cell) for cell in header]
        for role, names in self.extras.items():
            if unused := [keys.index(key) for key in names if key in keys and keys.index(key) not in found.values()]:
                found[role] = unused[0]
        is_primekg = self.allows_edge_list and not requested and header[found["head"]] == "x_id"
        if is_primekg and {"x_type", "y_type"} <= set(header):
            found |= {TYPE_ROLES["head"]: header.index("x_type"), TYPE_ROLES["tail"]: header.index("y_type")}
        return found


def are_positions(requested: Sequence[str]) -> bool:
    """Return whether columns are given by their positions."""
    return bool(requested) and all(name.isdecimal() and int(name) > 0 for name in requested)


def _parse_position(name: str, header: Sequence[str]) -> int | None:
    for same in (str, lambda text: text.strip(' "#').casefold()):
        if same(name) in (names := [same(cell) for cell in header]):
            return names.index(same(name))
    return None


_ENDS = [
    (":start_id", ":end_id"),
    *(
        (head + suffix, tail + suffix)
        for suffix in ("", "id", "node", "entity", "label", "name")
        for head, tail in (("subject", "object"), ("head", "tail"), ("source", "target"))
    ),
    ("xid", "yid"),
    ("fromnodeid", "tonodeid"),
]
#: These are also everyday words and labels, so they count only together.
_RARE_ENDS = [("start", "end"), ("startid", "endid"), ("from", "to"), ("src", "dst"), ("node1", "node2")]
_RELATIONS = [
    *(":type", "predicate", "edgelabel", "relation", "relationship", "metaedge"),
    *(
        name + suffix
        for suffix in ("type", "id", "label", "name")
        for name in ("predicate", "relation", "relationship")
    ),
    *("rel", "edgetype", "type"),
]
_TRIPLE_NAMES = {"head": [head for head, _ in _ENDS], "relation": _RELATIONS, "tail": [tail for _, tail in _ENDS]}
_CONVENTIONS = [
    *({"head": head, "tail": tail} for head, tail in _ENDS),
    *({"head": h, "relation": r, "tail": t} for h, t in _RARE_ENDS for r in (*_RELATIONS, "label")),
    *(dict(zip(ROLES, letters, strict=True)) for letters in ("hrt", "spo")),
]
#: The names of a column of entities.
IDS = ("id", ":id", "identifier", "entity", "entityid", "node", "nodeid", "iri", "uri", "curie")

TRIPLES = Schema(
    _TRIPLE_NAMES,
    _CONVENTIONS,
    allows_edge_list=True,
    advice="Give `columns='HEAD,RELATION,TAIL'`, by name or by position from 1, or HEAD,TAIL for an edge list.",
)
QUERIES = Schema(
    _TRIPLE_NAMES, _CONVENTIONS, optional=ROLES, partial=True, advice="Call two of them head, relation or tail."
)
_TYPE_NAMES = ("kind", "type", "category", "nodetype", "entitytype")
TYPES = Schema({"label": IDS, "type": _TYPE_NAMES}, optional=("type",), advice="Call two of them id and type.")
NAMES = Schema(
    {"label": IDS, "name": ("name", "title", "label")},
    [{"label": name, "name": "name"} for name in (*IDS, "label")],
    optional=("name",),
    extras={"type": _TYPE_NAMES},
    advice="Call two of them id and name.",
)
ENTITIES = Schema(
    {"label": (*IDS, "candidate", "candidates", "label", "name", *ROLES)},
    delimited=False,
    advice="Call one of them id.",
)
