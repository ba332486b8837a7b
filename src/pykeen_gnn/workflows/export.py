"""A model's embeddings by label."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..files.writing import check_output_file, write_table
from ..labels import Labels
from ..models import get_interface
from ..nn.modes import evaluation_mode
from ..storage.run import get_labels
from ..validation import resolve_name
from .sources import ModelSource, load_run

FORMATS = ("parquet", "csv", "tsv")


def export(
    source: ModelSource, out: str | Path | None = None, *, format: str = "parquet", overwrite: bool = False
) -> dict[str, pd.DataFrame]:
    """Return a model's embeddings as tables with a row for each label, and write them to any directory ``out``.

    ``entities`` and ``relations`` are the embeddings that the decoder scores. Our encoders also have
    ``entities-input`` and ``relations-input``. The columns are ``label``, for relations ``inverse``, and then ``0``,
    ``1`` and so on.

    :param source: as in :func:`predict`
    :param format: ``parquet``, ``csv`` or ``tsv``
    :param overwrite: whether to replace files of the same names
    :return: the tables, by name
    :raises FileExistsError: if a file exists and ``overwrite`` is false
    """
    suffix = f".{resolve_name('format', format, FORMATS)}"
    run = load_run(source)
    entities, relations = get_labels(run.dataset.training)
    with torch.no_grad(), evaluation_mode(run.model):
        tables = {
            name: _build_table(vectors, entities, False)
            if name.startswith("entities")
            else _build_table(vectors, relations, True)
            for name, vectors in get_interface(run.model).get_embeddings().items()
        }
    if out is not None:
        files = [check_output_file(Path(out, name + suffix), (suffix,), overwrite) for name in tables]
        for table, file in zip(tables.values(), files, strict=True):
            write_table(table, file)
    return tables


def _build_table(vectors: Tensor, labels: Labels, are_relations: bool) -> pd.DataFrame:
    directions = 2 if len(vectors) == 2 * len(labels.texts) else 1
    rows = np.arange(directions * len(labels.texts))
    table = pd.DataFrame(vectors.detach().cpu().numpy()[rows], columns=[str(i) for i in range(vectors.shape[1])])
    if are_relations:
        table.insert(0, "inverse", rows % directions == 1)
    table.insert(0, "label", np.array(labels.texts, object)[rows // directions])
    return table
