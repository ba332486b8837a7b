"""``pykeen-gnn predict``, ``score`` and ``similar``."""

from typing import Any

import click

from . import options
from .output import run, show_rows
lazy from ..workflows.predict import predict as predict_answers
lazy from ..workflows.predict import score as score_triples
lazy from ..workflows.predict import similar as find_similar


@click.command()
@click.argument("directory", metavar="DIR")
@options.triple
@click.option("--queries", metavar="FILE", help="Many queries: rows that leave one part empty, or have ? for it.")
@click.option(
    "--top", type=options.COUNT, default=10, metavar="K", show_default=True, help="Answers to a query, or pairs."
)
@click.option("--max-per-entity", type=options.COUNT, metavar="K", help="The most pairs that one entity is in.")
@click.option("--all-candidates", is_flag=True, help="Also answers of any type, self-loops, and mirrored facts.")
@click.option("--include-known", is_flag=True, help="Also give the triples that the graph already has.")
@click.option("--candidates", metavar="FILE", help="Choose only among these labels, one in each line.")
@click.option("--entity", "entities", multiple=True, metavar="LABEL", help="For a classifier of entities. Repeatable.")
@options.skip_unknown
@options.prediction_inputs
@options.device
@options.table_output
def predict(directory: str, out: str | None, overwrite: bool, as_json: bool, **kwargs: Any) -> None:
    """Find missing links or classes with a saved model.

    Give two of --head, --relation and --tail, and get the best answers for the third. Give --relation alone, and get
    its best new pairs. DIR may be pretrained:ultra-4g, which answers on any --graph without training.

    A classifier gives the classes of all unlabelled entities, of some, or of the TU directory that --graph names.
    """
    show_rows(lambda: run(predict_answers, directory, **kwargs), out, overwrite, as_json)


@click.command()
@click.argument("directory", metavar="DIR")
@click.argument("file")
@options.skip_unknown
@options.prediction_inputs
@options.device
@options.table_output
def score(directory: str, file: str, out: str | None, overwrite: bool, as_json: bool, **kwargs: Any) -> None:
    """Score the triples of a file, row for row."""
    show_rows(lambda: run(score_triples, directory, file, **kwargs), out, overwrite, as_json)


@click.command()
@click.argument("directory", metavar="DIR")
@click.option("--entity", required=True, metavar="LABEL", help="The entity to compare with.")
@click.option("--top", type=options.COUNT, default=10, metavar="K", show_default=True, help="The most entities.")
@click.option("--all-candidates", is_flag=True, help="Also entities of other types.")
@options.naming
@options.encoding
@options.table_output
def similar(directory: str, out: str | None, overwrite: bool, as_json: bool, **kwargs: Any) -> None:
    """List the entities whose embeddings are nearest to one's."""
    show_rows(lambda: find_similar(directory, device="cpu", **kwargs), out, overwrite, as_json)
