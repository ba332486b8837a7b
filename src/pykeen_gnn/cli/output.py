"""What the commands print."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import click

from .. import process
from ..errors import WriteError
from ..formatting import format_table
from ..labels import escape_text
lazy from ..files.writing import TABLE_SUFFIXES, check_output_file, to_records, write_table


def run[T](function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Call a workflow, with progress bars on a terminal, and keep whatever it prints off standard output."""
    process.finish_imports()
    with redirect_stdout(sys.stderr):
        return function(*arguments, progress=sys.stderr.isatty(), **options)


def run_and_show[T](show: Callable[[T], None], function: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Call a workflow and ``show`` its result, even if it could not write that result to disk."""
    try:
        result = run(function, *arguments, **options)
    except WriteError as error:
        if error.result is not None:
            show(error.result)
        raise
    show(result)
    return result


def show_rows(make: Callable[[], Any], out: str | None, overwrite: bool, as_json: bool) -> None:
    """Make a DataFrame, and write it to a file or print it."""
    file = None if out is None else check_output_file(out, TABLE_SUFFIXES, overwrite)
    frame = make()
    if file is not None:
        write_table(frame, file)
        click.echo(f"Wrote {len(frame):,} rows to {file}.", err=True)
    if as_json:
        click.echo(json.dumps(to_records(frame)))
    elif file is None:
        click.echo(format_table(list(frame.columns), [list(row.values()) for row in to_records(frame)]))


def show_metrics(metrics: dict[str, Any], as_json: bool) -> None:
    """Print what ``train`` and ``evaluate`` return."""
    if as_json:
        click.echo(json.dumps(metrics))
        return
    title = str(metrics.get("model", ""))
    if "members" in metrics:
        title += ", chosen in {train_seconds} s, seed {seed}".format(**metrics)
    elif metrics.keys() >= {"epochs", "train_seconds", "seed"}:
        unit = "epoch" if metrics["epochs"] == 1 else "epochs"
        title += ": {epochs} {unit} in {train_seconds} s, seed {seed}".format(unit=unit, **metrics)
    if targets := metrics.get("target_relations"):
        title += f", target {', '.join(targets)}"
    rows = []
    for key, name in (("valid", "valid"), ("test", "test"), ("baseline", "Popularity, test")):
        values = {**metrics[key], "mr": None if metrics[key]["mr"] is None else f"{metrics[key]['mr']:.1f}"}
        rows.append([name, *map(values.get, metrics["test"])])
    lines = [escape_text(title), format_table(["", *metrics["test"]], rows, label_count=1)]
    if metrics["beats_baseline"] is False and metrics.get("model") != "Popularity":
        lines.append("This model does not beat Popularity, which only counts degrees. Do not rely on its predictions.")
    if metrics.get("refit"):
        lines.append("The model was then trained again on all triples. These metrics are from before that.")
    if leaked_count := metrics["leaked_test_triples"]:
        lines.append(f"{leaked_count:,} test triples leak from training, so the metrics are optimistically biased.")
    if members := metrics.get("members"):
        reasons = [escape_text(f"{row['model']}: {row['reason']}.") for row in members]
        names: Any = ("model", "trial_mrr", "mrr", "weight")
        lines += ["", format_table(names, [[row[name] for name in names] for row in members], label_count=1), *reasons]
    if "breakdown" in metrics:
        names = ("queries", "mrr", "hits@1", "hits@10", "raw_mrr", "raw_hits@10")
        groups = ["all" if row["by"] == "all" else f"{row['by']} {row['group']}" for row in metrics["breakdown"]]
        rows = [
            [*(row[name] for name in names), group] for row, group in zip(metrics["breakdown"], groups, strict=True)
        ]
        lines += ["", format_table([*names, ""], rows)]
    click.echo("\n".join(lines))
