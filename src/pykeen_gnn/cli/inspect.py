"""``pykeen-gnn inspect``."""

import json
from typing import Any

import click

from . import options
lazy from ..workflows.inspect import inspect as inspect_data


@click.command(epilog=options.DATA_HELP)
@click.argument("data")
@options.reading
@options.split_seed
@options.as_json
def inspect(data: str, as_json: bool, **kwargs: Any) -> None:
    """Count a graph, and show what would distort metrics."""
    result = inspect_data(data, **kwargs)
    counts = "{triples:,} triples, {entities:,} entities, {relations:,} relations".format(**result)
    splits = "{train:,} for training, {valid:,} for validation, {test:,} for testing".format(**result["splits"])
    columns = [_format_columns(*result["columns"])] if result["columns"] else []
    click.echo(json.dumps(result) if as_json else "\n".join([counts, splits, *columns, *result["notes"]]))


def _format_columns(head: str, relation: str, tail: str) -> str:
    if not relation:
        return f"Head and tail are the columns {head!r} and {tail!r}. All edges have one relation."
    return f"Head, relation and tail are the columns {head!r}, {relation!r} and {tail!r}."
