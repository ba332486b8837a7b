"""An explanation, by label."""

import dataclasses
import os
import pathlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..errors import ArgumentError
from .canvas import Canvas
from .path_drawing import draw_legend, draw_paths
from .steps import Path, Step

#: What the numbers of each method mean.
_DESCRIPTIONS = {
    "attention": "Each edge has the model's attention, and a path their product.",
    "gradient": "Each edge has the score's gradient for it, relative to the largest, and a path their product.",
    "graph": "This is evidence from the graph, not the model's reasoning: how often such a path implies the relation.",
}


@dataclass(frozen=True)
class Explanation:
    """Why an answer got its score. ``print`` lists the paths, and a notebook shows the drawing."""

    head: str
    relation: str
    tail: str
    #: Which of ``head`` and ``tail`` is the answer. The paths start at the other.
    side: str
    score: float
    #: Among the entities that the query reached, without its other known answers. ``None`` if it was not reached.
    rank: int | None
    #: The strongest first. There are none if the query did not reach the answer.
    paths: tuple[Path, ...]
    #: For AdaProp, the number of entities that each layer kept.
    entities: tuple[int, ...]
    #: For AdaProp and every other entity that it reached, the strongest edge into it in the layer that first kept it.
    subgraph: tuple[Step, ...] = field(repr=False)
    #: How the paths are ranked: by ``attention``, by ``gradient``, or by evidence from the ``graph``.
    method: str = "attention"

    @property
    def query(self) -> str:
        """The query that is explained, as ``(head, relation, ?)`` or ``(?, relation, tail)``."""
        return f"({self.head}, {self.relation}, ?)" if self.side == "tail" else f"(?, {self.relation}, {self.tail})"

    def _format_title(self) -> str:
        outcome = "not reached, so no path" if self.rank is None else f"score {self.score:.3f}, rank {self.rank}"
        return f"{self.query} = {getattr(self, self.side)}: {outcome}"

    def __str__(self) -> str:
        return "\n".join([self._format_title(), *map(str, self.paths), *self._list_remarks()])

    def _list_remarks(self) -> list[str]:
        if self.paths:
            return [_DESCRIPTIONS[self.method]]
        return [] if self.rank is None else ["No short path between the two entities supports this answer."]

    def renamed(self, entity: Callable[[str], str], relation: Callable[[str], str]) -> Explanation:
        """Return the explanation with other texts for its entities and relations."""

        def rename_steps(steps: Iterable[Step]) -> tuple[Step, ...]:
            return tuple(
                x._replace(source=entity(x.source), relation=relation(x.relation), target=entity(x.target))
                for x in steps
            )

        paths = tuple(path._replace(steps=rename_steps(path.steps)) for path in self.paths)
        triple: dict[str, Any] = {
            "head": entity(self.head),
            "relation": relation(self.relation),
            "tail": entity(self.tail),
        }
        return dataclasses.replace(self, paths=paths, subgraph=rename_steps(self.subgraph), **triple)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each edge: ``path`` (from 1), its ``weight``, and the fields of :class:`Step`."""
        rows = [(rank, path.weight, *step) for rank, path in enumerate(self.paths, start=1) for step in path.steps]
        return pd.DataFrame(rows, columns=["path", "weight", *Step._fields])

    def draw(self, file: str | os.PathLike[str] | None = None) -> str:
        """Return the paths and their legend as SVG, and write it to any ``file``."""
        if file is not None and pathlib.Path(file).suffix.lower() != ".svg":
            raise ArgumentError(f"The drawing is SVG, so {file} must end in .svg.")
        canvas = Canvas()
        canvas.add_caption(self._format_title())
        draw_paths(canvas, self.paths)
        if self.paths:
            draw_legend(canvas)
        for remark in self._list_remarks():
            canvas.add_caption(remark)
        svg = canvas.to_svg()
        if file is not None:
            pathlib.Path(file).write_text(svg, encoding="utf-8")
        return svg

    def _repr_svg_(self) -> str:
        return self.draw()
