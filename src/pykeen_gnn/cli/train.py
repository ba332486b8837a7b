"""``pykeen-gnn train`` and ``evaluate``."""

from typing import Any

import click
lazy from pykeen.losses import UnsupportedLabelSmoothingError
lazy from pykeen.training import NonFiniteLossError
lazy from pykeen.training.training_loop import SubBatchingNotSupportedError

from . import options
from .output import run, run_and_show, show_metrics
lazy from .. import distributed
lazy from ..workflows.evaluate import evaluate as evaluate_model
lazy from ..workflows.training import train as train_model


@click.command(epilog=options.DATA_HELP)
@click.argument("data")
@click.option("--model", help="RGCN, CompGCN, HRAN, AdaProp, NBFNet, ULTRA, or one of PyKEEN's. [default: auto]")
@click.option(
    "--recipe",
    metavar="FILE",
    help="Take the model and its settings from a file, such as tune writes, or a shipped recipe.",
)
@options.target_relations
@click.option("--features", metavar="FILE", help="Numeric input for the entities: a table with an id column.")
@click.option("--from-model", metavar="DIR", help="Continue this model briefly on a graph that has grown.")
@click.option("--refit", is_flag=True, help="After the evaluation, train again on all triples, and save that model.")
@options.reading
@options.inductive
@click.option("--paper", is_flag=True, help="The paper's settings instead of our default.")
@click.option(
    "--epochs", type=click.IntRange(min=0), metavar="N", help="Instead of the recipe's. 0 evaluates a pretrained model."
)
@click.option("--minutes", type=options.MINUTES, metavar="T", help="Fit the schedule to this training time.")
@click.option("--seed", type=options.SEED, metavar="S", help="Of the training.")
@click.option("--split-seed", type=options.SEED, metavar="S", help="Of the automatic split; the recipe's, or 0.")
@options.settings
@options.device
@click.option("--out", metavar="DIR", help="Save the model in this new or empty directory.")
@click.option("--resume", is_flag=True, help="Continue the same command where it was interrupted.")
@options.overwrite
@options.breakdown
@options.as_json
def train(data: str, model: str | None, as_json: bool, **kwargs: Any) -> None:
    """Train a model, and print its filtered metrics."""

    def show_run(result: Any) -> None:
        if not distributed.get_rank():
            show_metrics(result.metrics, as_json)

    try:
        run_and_show(show_run, train_model, data, model, **kwargs)
    except NonFiniteLossError as error:
        raise click.ClickException(
            "The loss is no longer finite. Try a lower learning rate, with --set lr=..."
        ) from error
    except UnsupportedLabelSmoothingError as error:
        raise click.ClickException("This loss has no label smoothing. Add --set label_smoothing=0.") from error
    except SubBatchingNotSupportedError as error:
        raise click.ClickException("A model with batch norm takes no sub_batch_size. Lower batch_size.") from error


@click.command()
@click.argument("directory", metavar="DIR")
@options.target_relations
@options.inductive
@options.breakdown
@options.device
@options.as_json
def evaluate(directory: str, as_json: bool, **kwargs: Any) -> None:
    """Repeat a saved model's metrics."""
    show_metrics(run(evaluate_model, directory, **kwargs), as_json)
