"""The options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from ..validation import parse_settings


def combine_options(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Join several options into one decorator."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


SEED, COUNT, MINUTES = click.IntRange(0, 2**32 - 1), click.IntRange(min=1), click.FloatRange(min=0, min_open=True)

as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace what --out holds.")
split_seed = click.option(
    "--split-seed", type=SEED, default=0, metavar="S", show_default=True, help="Of the automatic split."
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda context, option, pairs: parse_settings(pairs),
    help="Change a setting, such as lr=0.003 or embedding_dim=64. Repeatable.",
)
encoding = click.option(
    "--encoding", metavar="NAME", help="Of TSV and CSV files, such as utf-16 or cp1252. [default: utf-8]"
)
reading = combine_options(
    click.option("--columns", metavar="H,R,T", help="The head, relation and tail columns: names, or positions from 1."),
    encoding,
    click.option("--skip-invalid-rows", is_flag=True, help="Skip and count the triples that have an empty cell."),
)
triple = combine_options(
    *(click.option(f"--{role}", metavar="LABEL", help=f"The {role}.") for role in ("head", "relation", "tail"))
)
naming = combine_options(
    click.option("--names", metavar="FILE", help="A table with id and name. Names are shown, and accepted as ids."),
    click.option("--types", metavar="FILE", help="A table with id and type. [default: from --names, or inferred]"),
)
prediction_inputs = combine_options(
    click.option("--graph", metavar="FILE", help="For an inductive model: answer on these triples instead of its own."),
    click.option("--add-triples", metavar="FILE", help="For an inductive model: add these triples to its graph."),
    naming,
    reading,
)
skip_unknown = click.option("--skip-unknown", is_flag=True, help="Skip and count the rows with an unknown label.")
target_relations = click.option(
    "--target-relation", "target_relations", multiple=True, metavar="R", help="The relation to predict. Repeatable."
)
table_output = combine_options(
    click.option("--out", metavar="FILE", help="Write the rows to a .csv, .tsv, .json or .parquet file."),
    overwrite,
    as_json,
)
inductive = click.option(
    "--inductive", metavar="DIR", help="Test on this directory's valid.txt and test.txt, over its train.txt."
)
breakdown = click.option(
    "--breakdown", is_flag=True, help="Also raw test metrics, and those by side, relation and degree."
)
#: The end of the help of each command that takes DATA.
DATA_HELP = "DATA is a PyKEEN name, a directory of splits, or a file: a table, RDF or GraphML."
device = click.option("--device", metavar="NAME", help="cpu, cuda or cuda:N. [default: a GPU if there is one]")
