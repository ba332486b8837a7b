"""Why a model gave an answer."""

from pathlib import Path
from typing import Any

from ..explanations import Explanation
from ..files.writing import check_output_file
from .predictor import Predictor
from .sources import ModelSource


def explain(
    source: ModelSource,
    *,
    head: str,
    relation: str,
    tail: str,
    side: str = "tail",
    top: int = 5,
    out: str | Path | None = None,
    overwrite: bool = False,
    **kwargs: Any,
) -> Explanation:
    """Load a model, and return what :meth:`Predictor.explain` does.

    :param out: an ``.svg`` file for the drawing
    :param overwrite: whether to replace that file
    :param kwargs: for :class:`Predictor`, such as ``graph`` and ``names``
    :raises InputError: if a label is unknown
    """
    file = None if out is None else check_output_file(out, (".svg",), overwrite)
    predictor = Predictor(source, **{"device": "cpu" if isinstance(source, str | Path) else None, **kwargs})
    explanation = predictor.explain(head=head, relation=relation, tail=tail, side=side, top=top)
    if file is not None:
        explanation.draw(file)
    return explanation
