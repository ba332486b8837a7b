"""``pykeen-gnn export``."""

import json
from pathlib import Path

import click

from ..validation import to_path
from . import options
lazy from ..workflows.export import export as export_embeddings


@click.command()
@click.argument("directory", metavar="DIR")
@click.option("--out", metavar="DIRECTORY", help="Where to write the tables. [default: DIR-vectors]")
@click.option("--format", "kind", type=click.Choice(["parquet", "csv", "tsv"]), default="parquet", show_default=True)
@options.overwrite
@options.as_json
def export(directory: str, out: str | None, kind: str, overwrite: bool, as_json: bool) -> None:
    """Write a model's input and encoded embeddings by label."""
    target = Path(out or f"{to_path(directory).resolve()}-vectors")
    tables = export_embeddings(directory, target, format=kind, overwrite=overwrite)
    files = {name: str(target / f"{name}.{kind}") for name in tables}
    click.echo(json.dumps(files) if as_json else "\n".join(f"{files[x]}: {len(tables[x]):,} rows" for x in tables))
