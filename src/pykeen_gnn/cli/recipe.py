"""``pykeen-gnn recipe``."""

import json
from typing import Any

import click
lazy import yaml

from . import options
lazy from ..recipes import experiment


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--paper", is_flag=True, help="The paper's settings instead of our default.")
@options.split_seed
@options.reading
@options.as_json
def recipe(model: str, data: str, as_json: bool, **kwargs: Any) -> None:
    """Print a recipe, for `pykeen experiments run`.

    DATA is a PyKEEN name, a directory of splits, or one file.
    """
    config = experiment(model, data, **kwargs)
    click.echo(json.dumps(config) if as_json else yaml.safe_dump(config, sort_keys=False).rstrip())
