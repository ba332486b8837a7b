"""A look at a data set before any training."""

import os
from typing import Any

from ..files import Columns, Source, read_file
from ..files.sources import has_split_files
from ..validation import to_path
lazy from ..datasets import make_dataset, resolve_dataset_arguments  # importing PyKEEN takes seconds


def inspect(
    data: Source,
    *,
    split_seed: int = 0,
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
) -> dict[str, Any]:
    """Return a data set's counts, and what would distort its metrics.

    The keys are ``entities``, ``relations``, ``triples``, ``splits``, ``duplicates``, ``test_in_training``,
    ``valid_in_training``, ``valid_in_test``, ``test_reversed_in_training``, ``leaked_test_triples``,
    ``unseen_entities``, ``unseen_test_relations``, ``columns`` and ``notes``. The arguments are those of
    :func:`train`.

    >>> pykeen_gnn.inspect("Nations")["entities"]
    14
    """
    options: dict[str, Any] = {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows}
    if not isinstance(data, str | os.PathLike) or to_path(data).is_file() or has_split_files(to_path(data)):
        return read_file(data, seed=split_seed, **options).summary()
    return make_dataset(resolve_dataset_arguments(data, seed=split_seed, **options)).splits.summary()
