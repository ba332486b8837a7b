"""A comparison as one HTML page."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

lazy import jinja2

from ..labels import escape_text
from .charts import draw_line_chart
from .entry import BASELINE, Entry

_TITLES = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10"}
_TARGET_TITLES = {"typed_mrr": "Typed MRR", "auroc": "AUROC", "average_precision": "AP", "mrr": "MRR"}
#: A table by relation shows those with the most test queries.
_MAX_RELATIONS = 500
#: In a group with fewer test queries, the best value is mostly chance, and is not marked.
_MIN_MARKED_QUERIES = 100


def format_overview(summaries: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """Return the main table as text: its header, and a row for each model."""
    titles = _TARGET_TITLES if "typed_mrr" in summaries[0] else _TITLES
    first, *others = titles.values()
    table = [["Model", first, "95 % interval", *others, "Time", "Peak memory", "Parameters", "Seeds"]]
    for row in summaries:
        if not row["seeds"]:
            table.append([row["model"], "failed", *[""] * (len(table[0]) - 3), "0"])
            continue
        first, *others = (f"{row[name]:.3f}" for name in titles)
        interval = f"{row['interval_low']:.3f} to {row['interval_high']:.3f}"
        memory = "-" if row["peak_gb"] is None else f"{row['peak_gb']:.1f} GB"
        costs = [f"{row['seconds']:.0f} s", memory, f"{row['parameters']:,}", str(row["seeds"])]
        table.append([row["model"], first, interval, *others, *costs])
    return table


def _get_group_tables(entries: Sequence[Entry], grouping: str) -> dict[str, list[tuple[str, float, list[float]]]]:
    """Return, by each metric's title, rows of a group, its query count, and each model's value."""
    tables = [entry.by(grouping) for entry in entries]
    counts = tables[0]["queries"]
    if grouping == "relation":
        counts = counts.sort_values(ascending=False, kind="stable")[:_MAX_RELATIONS]
    return {
        title: [(group, count, [table.at[group, metric] for table in tables]) for group, count in counts.items()]
        for metric, title in _TITLES.items()
    }


def _get_details(entries: Sequence[Entry]) -> dict[str, Any]:
    curves = {entry.model: [run["curve"] for run in entry.runs] for entry in entries}
    # The baseline does not train, so its one point becomes a level line.
    seconds = max(run["seconds"] for entry in entries for run in entry.runs)
    curves[BASELINE] = [[(x, curves[BASELINE][0][0][1]) for x in (0, seconds)]]
    by_degree = {entry.model: [list(enumerate(entry.by("degree")["mrr"]))] for entry in entries}
    degree_labels = [interval.strip("[)").partition(",")[0] + "+" for interval in entries[0].by("degree").index]
    return {
        "time_chart": draw_line_chart(curves, "Seconds of training", "Validation MRR"),
        "degree_chart": draw_line_chart(by_degree, "Degree", "Test MRR", degree_labels),
        "degree_tables": _get_group_tables(entries, "degree"),
        "relation_tables": _get_group_tables(entries, "relation"),
    }


def _escape_control_characters(value: Any) -> Any:
    """Apply to each of the template's expressions, apart from the markup that it has marked as safe."""
    return value if hasattr(value, "__html__") else escape_text(str(value))


def render_page(entries: Sequence[Entry], summaries: Sequence[Mapping[str, Any]], **context: Any) -> str:
    """Return the page, with the models in the order of ``summaries``. ``context`` has the template's other values."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pykeen_gnn", "reports"),
        autoescape=True,
        finalize=_escape_control_characters,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    by_model = {entry.model: entry for entry in entries}
    finished = [by_model[row["model"]] for row in summaries if row["seeds"]]
    overview_header, *overview_rows = format_overview(summaries)
    return environment.get_template("report.html.j2").render(
        **context,
        entries=entries,
        finished=finished,
        overview_header=overview_header,
        overview_rows=overview_rows,
        min_marked_queries=_MIN_MARKED_QUERIES,
        details=_get_details(finished) if finished else None,
        max_relations=_MAX_RELATIONS,
        recipes={entry.model: json.dumps(entry.recipe) for entry in entries},
        version=version("pykeen-gnn"),
    )
