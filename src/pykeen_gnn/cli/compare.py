"""``pykeen-gnn compare``."""

import json
from typing import Any

import click

from . import options
from .output import run_and_show
lazy from ..files.writing import check_output_file, find_unused_path, write_table
lazy from ..workflows.compare import compare as compare_models


@click.command(epilog=options.DATA_HELP)
@click.argument("data")
@click.option(
    "--model",
    "models",
    multiple=True,
    default=["auto"],
    show_default=True,
    help="auto, ours or PyKEEN's, with any settings, as in 'CompGCN composition=corr'. Repeatable.",
)
@options.target_relations
@click.option("--minutes", type=options.MINUTES, default=1.0, metavar="T", show_default=True, help="Of each run.")
@click.option("--seeds", type=options.COUNT, default=3, metavar="N", show_default=True, help="Runs of each model.")
@click.option("--seed", type=options.SEED, default=0, metavar="S", help="Of the first run.")
@options.split_seed
@options.reading
@options.device
@click.option("--out", metavar="FILE", help="The report. [default: comparison.html, numbered if that exists]")
@click.option("--csv", metavar="FILE", help="Also write the table.")
@options.overwrite
@options.as_json
def compare(data: str, models: tuple[str, ...], out: str | None, csv: str | None, as_json: bool, **kwargs: Any) -> None:
    """Train several models for equal times, and write a report."""
    report = out or find_unused_path("comparison.html")
    table = csv and check_output_file(csv, (".csv",), kwargs["overwrite"])

    def show_comparison(comparison: Any) -> None:
        click.echo(json.dumps({**comparison.to_dict(), "report": str(report)}) if as_json else str(comparison))

    comparison = run_and_show(show_comparison, compare_models, data, models, out=report, **kwargs)
    click.echo(f"Wrote the report to {report}.", err=True)
    if table:
        write_table(comparison.table, table)
    if (trained := comparison.entries[:-1]) and not any(entry.runs for entry in trained):  # the last is the baseline
        raise click.ClickException("Every model failed.")
