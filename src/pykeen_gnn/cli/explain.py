"""``pykeen-gnn explain``."""

import json
from typing import Any

import click

from ..errors import ArgumentError
from ..labels import escape_text
from . import options
lazy from ..files.writing import find_unused_path
lazy from ..workflows.explain import explain as explain_answer


@click.command()
@click.argument("directory", metavar="DIR")
@options.triple
@click.option("--side", type=click.Choice(["tail", "head"]), default="tail", help="The end that is the answer.")
@click.option("--top", type=options.COUNT, default=5, metavar="K", show_default=True, help="The most paths.")
@options.prediction_inputs
@click.option("--out", metavar="FILE", help="The drawing. [default: explanation.svg, numbered if that exists]")
@options.overwrite
@options.as_json
def explain(directory: str, out: str | None, as_json: bool, **kwargs: Any) -> None:
    """Print and draw the paths behind an answer."""
    if None in (kwargs["head"], kwargs["relation"], kwargs["tail"]):
        raise ArgumentError("Give --head, --relation and --tail.")
    file = out or find_unused_path("explanation.svg")
    result = explain_answer(directory, out=file, **kwargs)
    paths = [
        {"weight": path.weight, "support": path.support, "steps": [step._asdict() for step in path.steps]}
        for path in result.paths
    ]
    facts = {
        name: getattr(result, name) for name in ("head", "relation", "tail", "side", "query", "score", "rank", "method")
    }
    if as_json:
        click.echo(json.dumps({**facts, "paths": paths, "drawing": str(file)}))
    else:
        click.echo("\n".join(map(escape_text, str(result).split("\n"))))
    click.echo(f"Drew it in {file}.", err=True)
