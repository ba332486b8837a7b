"""Drawing paths between two entities.

Columns hold entities and edge labels in turn, so no two labels overlap. Paths share what they have in one column.
"""

import itertools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from .canvas import BETWEEN, END, INK, LINE, MARGIN, Canvas, measure_text
from .steps import Path

#: In pixels: a row, and the gap between columns.
_ROW, _GAP = 38, 44


class _Cell(NamedTuple):
    column: int
    #: Tells cells with one text apart.
    identity: Hashable
    text: str = ""


def _compute_routes(paths: Sequence[Path]) -> list[tuple[list[_Cell], float]]:
    """Return each distinct edge's cells and strength. A short path's last edge gets empty cells up to the answer."""
    last = 2 * max((len(path.steps) for path in paths), default=0)
    routes = {}
    for path in paths:
        for position, step in enumerate(path.steps):
            is_last = position == len(path.steps) - 1
            start = 2 * position
            stop = last if is_last else start + 2
            # A confidence belongs to a whole path, and is written on its last edge, which no other path then shares.
            owner = path if is_last and path.confidence is not None else None
            if (key := (start, stop, step.source, step.name, step.target, owner)) not in routes:
                text = step.format_edge() if owner is None else f"{step.name} (path {path.weight:.2f})"
                between = [_Cell(start + 1, key, text), *(_Cell(column, key) for column in range(start + 2, stop))]
                cells = [_Cell(start, None, step.source), *between, _Cell(stop, None, step.target)]
                routes[key] = (cells, path.weight if step.attention is None else step.attention)
    return list(routes.values())


def draw_paths(canvas: Canvas, paths: Sequence[Path]) -> None:
    """Draw paths from left to right, the first at the top, with lines as thick as their strength."""
    routes = _compute_routes(paths)
    cells = dict.fromkeys(cell for route, _ in routes for cell in route)
    columns = [list(group) for _, group in itertools.groupby(sorted(cells, key=lambda c: c.column), lambda c: c.column)]
    widths = [max(measure_text(cell.text) for cell in column) + 12 for column in columns]
    lefts = list(itertools.accumulate((width + _GAP for width in widths), initial=float(MARGIN)))
    rows = max(map(len, columns), default=0)
    top = canvas.reserve(lefts[-1] - _GAP - MARGIN, rows * _ROW + MARGIN)
    y = {cell: top + _ROW * (i + 0.5 + (rows - len(cs)) / 2) for cs in columns for i, cell in enumerate(cs)}
    for route, strength in routes:
        line = f"M{lefts[route[0].column + 1] - _GAP:.0f} {y[route[0]]}"
        for before, cell in itertools.pairwise(route):
            start, bend, stop = (round(lefts[cell.column] + shift) for shift in (0, -_GAP / 2, widths[cell.column]))
            line += f"C{bend} {y[before]} {bend} {y[cell]} {start} {y[cell]}H{stop}"
        canvas.add("path", d=line, fill="none", stroke=LINE, stroke_width=0.5 + 3 * strength)
    for cell in cells:
        left, width, is_label = lefts[cell.column], widths[cell.column], cell.identity is not None
        if not is_label:
            fill = END if cell.column in (0, len(columns) - 1) else BETWEEN
            canvas.add("rect", x=left, y=y[cell] - 12, width=width, height=24, rx=6, fill=fill, stroke=INK)
        if cell.text:
            baseline = y[cell] + (-6 if is_label else 4)
            canvas.add("text", cell.text, x=left + width / 2, y=baseline, fill=INK, text_anchor="middle")


def draw_legend(canvas: Canvas) -> None:
    """Say what the boxes and the lines stand for."""
    entries = {
        END: "the query's entity, and the answer",
        BETWEEN: "an entity in between",
        LINE: "a relation, thicker if stronger; ⁻¹ runs from tail to head",
    }
    for colour, text in entries.items():
        top = canvas.reserve(_GAP + measure_text(text), 22)
        if colour == LINE:
            canvas.add("path", d=f"M{MARGIN} {top + 8}h30", stroke=LINE, stroke_width=2)
        else:
            canvas.add("rect", x=MARGIN, y=top, width=30, height=16, rx=4, fill=colour, stroke=INK)
        canvas.add("text", text, x=MARGIN + _GAP, y=top + 12, fill=INK)
