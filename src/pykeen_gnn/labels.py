"""Labels: showing them, and finding their ids."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

lazy from rapidfuzz import fuzz, process

from .errors import DataError

_SUGGESTIONS = 3


def escape_text(text: str) -> str:
    """Spell out the characters that a terminal would obey, XML cannot hold or a reader cannot see."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def measure_display_width(text: str) -> int:
    """Return how many columns of a monospaced font a printable text takes."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def stringify_labels(ids: Mapping[str, int]) -> dict[str, int]:
    """Make every label a string. PyKEEN's cache of data sets turns labels that look like numbers into numbers."""
    return {str(label): i for label, i in ids.items()}


class Labels:
    """Converts between the labels and the ids of entities or of relations. Without labels, an id is its own.

    :param kind: ``entity`` or ``relation``, for errors
    :param ids: each label's id
    :param count: the number of ids
    :param names: readable names by label. One that is unique can be passed instead of its label.
    """

    def __init__(
        self, kind: str, ids: Mapping[str, int] | None, count: int, names: Mapping[str, str] | None = None
    ) -> None:
        self._kind, self._names = kind, names or {}
        self.ids = stringify_labels(ids) if ids else {str(i): i for i in range(count)}
        #: Each id's label.
        self.texts = [""] * count
        for label, i in self.ids.items():
            self.texts[i] = label
        if len(self.ids) < count:
            self.texts = [label or f"#{i}" for i, label in enumerate(self.texts)]

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        named: dict[str, list[str]] = {}
        for label, name in self._names.items():
            if label in self.ids:
                named.setdefault(name, []).append(label)
        return named

    def __contains__(self, label: str) -> bool:
        return label in self.ids or label in self._named

    def id(self, query: str | int) -> int:
        """Return the id of a label or a name, or an id as it is."""
        if not isinstance(query, str):
            if 0 <= query < len(self.texts):
                return int(query)
        elif query in self.ids:
            return self.ids[query]
        elif labels := self._named.get(query):
            if len(labels) > 1:
                raise DataError(f"{query!r} is the name of {' and '.join(map(repr, labels[:10]))}. Give one of those.")
            return self.ids[labels[0]]
        near = self._suggest_labels(str(query))
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise DataError(f"The graph has no {self._kind} {query!r}.{hint}")

    def _suggest_labels(self, query: str) -> list[str]:
        """Find the labels that are spelled alike, and those that hold ``query``, as an IRI holds a name."""
        known, query = [*self.ids, *self._named], query.casefold()
        folded = [label.casefold() for label in known]
        alike = process.extract(query, folded, scorer=fuzz.ratio, limit=_SUGGESTIONS, score_cutoff=50)
        scores = {i: score for _, score, i in alike}
        if len(query) > 2:
            scores.update({i: max(90, scores.get(i, 0)) for i, label in enumerate(folded) if query in label})
        return [known[i] for i in sorted(scores, key=lambda i: (-scores[i], len(known[i])))[:_SUGGESTIONS]]

    def label(self, i: int) -> str:
        """Return the label of an id."""
        return self.texts[i]

    def name(self, label: str) -> str:
        """Return the readable name of a label, or else the label."""
        return self._names.get(label, label)

    def get_unique_name(self, label: str) -> str:
        """Return the name of a label, with the label added if another has that name too."""
        name = self.name(label)
        shared = name != label and (len(self._named[name]) > 1 or name in self.ids)
        return f"{name} ({label})" if shared else name


def resolve_relation_ids(factory: Any, relations: Iterable[str | int]) -> list[int]:
    """Return the ids that a triples factory has for relations, which are labels or ids."""
    labels = Labels("relation", getattr(factory, "relation_to_id", None), factory.real_num_relations)
    return [labels.id(relation) for relation in relations]
