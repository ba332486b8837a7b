"""``pykeen-gnn tune``."""

import json
from collections import Counter
from typing import Any

import click
lazy import optuna

from ..formatting import format_cell, format_table
from . import options
from .output import run
lazy from ..workflows.tune import tune as tune_model


@click.command(epilog=options.DATA_HELP)
@click.argument("data")
@click.option("--model", required=True, help="RGCN, CompGCN, HRAN, AdaProp, NBFNet, ULTRA, or one of PyKEEN's.")
@click.option("--minutes", type=options.MINUTES, default=10.0, metavar="T", show_default=True, help="Of the search.")
@click.option("--trial-minutes", type=options.MINUTES, metavar="T", help="The most of one trial. [default: a tenth]")
@options.target_relations
@options.settings
@options.split_seed
@options.reading
@options.device
@click.option("--out", default="tuned.yaml", metavar="FILE", show_default=True, help="The best recipe.")
@click.option("--storage", metavar="URL", help="An Optuna database, through which several processes share the search.")
@click.option("--resume", is_flag=True, help="Continue the study beside --out.")
@options.overwrite
@options.as_json
def tune(data: str, model: str, as_json: bool, **kwargs: Any) -> None:
    """Search for better settings, and write them as a recipe."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    result = run(tune_model, data, model, **kwargs)
    trials, settings = Counter(trial.state.name.lower() for trial in result.study.trials), result.study.best_params
    if as_json:
        figures = {"mrr": result.mrr, "initial_mrr": result.initial_mrr}
        click.echo(json.dumps({**figures, "trials": trials, "settings": settings, "recipe": kwargs["out"]}))
    else:
        counts = ", ".join(f"{count} {state}" for state, count in trials.items())
        click.echo(f"Validation MRR {result.mrr:.4f}, from {format_cell(result.initial_mrr)}. Trials: {counts}.")
        click.echo(format_table(["setting", "value"], [[key, f"{value:.4g}"] for key, value in settings.items()], 1))
    click.echo(f"Wrote the recipe to {kwargs['out']}. Use it with train --recipe.", err=True)
