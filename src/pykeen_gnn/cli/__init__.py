"""The ``pykeen-gnn`` command. Each sub-command imports its work lazily, so that ``--help`` is quick."""

import io
import logging
import sys
from typing import Any

import click

from .. import __version__, process
from ..errors import InputError
from .classify import classify
from .compare import compare
from .explain import explain
from .export import export
from .inspect import inspect
from .messages import translate_message
from .predict import predict, score, similar
from .recipe import recipe
from .train import evaluate, train
from .tune import tune

_OUT_OF_MEMORY = "The memory ran out. Lower embedding_dim or batch_size with --set, or use a part of the graph."
#: Redundant in our commands: a model name always means ours, and the progress bar names the device.
_SUPPRESSED_PREFIXES = ("%s is pykeen-gnn's", "No cuda devices", "No random seed")


class _Formatter(logging.Formatter):
    """Translates log messages as errors are."""

    def format(self, record: logging.LogRecord) -> str:
        return translate_message(super().format(record), main)


class _Commands(click.Group):
    """Shows an error in the user's input as one line. Any other exception is a bug, and keeps its traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(error.format_message()) from error

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError, click.exceptions.NoArgsIsHelpError:
            raise
        except KeyboardInterrupt as interrupt:
            for note in getattr(interrupt, "__notes__", ()):
                click.echo(f"\n{translate_message(note, self)}", err=True, nl=False)
            raise
        except click.UsageError as error:
            raise click.UsageError(" ".join(error.format_message().split())) from error  # without the usage
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError) or "can't allocate" in str(error) or "out of memory" in str(error):
                raise click.ClickException(_OUT_OF_MEMORY) from error
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(translate_message(str(error).replace("\n", " "), self)) from error


@click.group(
    cls=_Commands,
    commands=[inspect, train, evaluate, predict, score, explain, similar, export, compare, tune, classify, recipe],
)
@click.version_option(__version__)
def main() -> None:
    """Fast graph neural networks for PyKEEN."""
    process.prepare_imports()
    click.get_current_context().call_on_close(process.finish_imports)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a label's letters
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    handler.addFilter(lambda record: not str(record.msg).startswith(_SUPPRESSED_PREFIXES))
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler])
