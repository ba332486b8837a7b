"""``pykeen-gnn classify``."""

import json
from typing import Any

import click

from ..formatting import format_table
from . import options
from .output import run_and_show
lazy from ..workflows.classify import classify_entities, classify_graphs

#: More classes than this make the confusion matrix unreadable.
_MOST_CLASSES = 30

_shared = options.combine_options(
    click.argument("data"),
    click.option("--model", required=True, help="RGCN, CompGCN or HRAN."),
    click.option("--runs", type=options.COUNT, default=1, metavar="N", show_default=True, help="Runs to average."),
    click.option("--seed", type=options.SEED, default=0, metavar="S", help="Of the first run."),
    options.settings,
    options.device,
    click.option("--out", metavar="DIR", help="Save the classifier in this new or empty directory."),
    options.overwrite,
    options.as_json,
)


@click.group()
def classify() -> None:
    """Classify entities or whole graphs."""


@classify.command()
@_shared
@click.option("--labels", metavar="FILE", help="A table of entities and their classes.")
@click.option("--test-labels", metavar="FILE", help="Test on these, instead of on a fifth of --labels.")
@click.option("--label-columns", metavar="E,C", help="The entity and class columns: names, or positions from 1.")
@click.option("--features", metavar="FILE", help="A table with an id column and columns of numbers.")
@click.option("--drop-relation", "drop_relations", multiple=True, metavar="R", help="Leave it out. Repeatable.")
@click.option(
    "--keep-relation", "keep_relations", multiple=True, metavar="R", help="Use it even if it leaks the class."
)
@options.split_seed
@options.reading
@click.option("--paper", is_flag=True, help="The paper's settings instead of our default.")
def entities(data: str, model: str, as_json: bool, **kwargs: Any) -> None:
    """Learn the classes of a graph's entities.

    DATA is AIFB, MUTAG, BGS, AM, a directory in their layout, or any graph with --labels.
    """
    run_and_show(lambda result: _show_metrics(result.metrics, as_json), classify_entities, data, model, **kwargs)


@classify.command()
@_shared
@click.option("--paper", is_flag=True, help="The paper's protocol, in which the test fold chooses the epoch.")
def graphs(data: str, model: str, as_json: bool, **kwargs: Any) -> None:
    """Cross-validate a classifier of whole graphs.

    DATA is MUTAG, PTC, or a directory in the TU format.
    """
    run_and_show(lambda result: _show_metrics(result.metrics, as_json), classify_graphs, data, model, **kwargs)


def _show_metrics(metrics: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(metrics))
        return

    def format_cell(split: dict[str, Any], name: str) -> str:
        return f"{split[name]:.4f}" + ("" if split[f"{name}_std"] is None else f" ± {split[f'{name}_std']:.4f}")

    splits = {name: metrics[name] for name in ("valid", "test") if name in metrics}
    rows = [[name, format_cell(x, "accuracy"), format_cell(x, "macro_f1"), x["examples"]] for name, x in splits.items()]
    lines = [
        "{model}: {runs} run{s} in {train_seconds} s, from seed {seed}".format(s="s" * (metrics["runs"] > 1), **metrics)
    ]
    lines += [metrics["protocol"]] if "protocol" in metrics else []
    lines.append(format_table(["", "accuracy", "macro F1", "examples"], rows))
    if len(classes := metrics["classes"]) <= _MOST_CLASSES:
        numbers = [f"#{i + 1}" for i in range(len(classes))]
        rows = [
            [f"{i} {name}", *row] for i, name, row in zip(numbers, classes, metrics["test"]["confusion"], strict=True)
        ]
        lines += ["", format_table(["true \\ predicted", *numbers], rows)]
    click.echo("\n".join(lines))
