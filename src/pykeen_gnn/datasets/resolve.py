"""From what a user calls a data set to the arguments that name it in ``pipeline``."""

import os
from collections.abc import Sequence
from typing import Any

from pykeen.datasets import dataset_resolver

from ..errors import DataError
from ..files import Columns, Source
from ..files.sources import has_split_files, is_single_table
from ..validation import to_path
from .full import FullDataset
from .local import FileDataset, FolderDataset
from .splits import SplitsDataset


def resolve_dataset_arguments(
    data: Source,
    *,
    seed: int | None = None,
    target_relations: Sequence[str] = (),
    columns: Columns = None,
    encoding: str | None = None,
    skip_invalid_rows: bool = False,
) -> dict[str, Any]:
    """Return ``dataset`` and ``dataset_kwargs`` for a PyKEEN name, a directory, a file or data in memory.

    No triple is dropped. A file, or a directory that holds any split, wins over a name.
    """
    options = {"columns": columns, "encoding": encoding, "skip_invalid_rows": skip_invalid_rows or None}
    reading = {key: value for key, value in options.items() if value is not None}
    splitting = {"seed": seed or 0, **({"target_relations": list(target_relations)} if target_relations else {})}
    if not isinstance(data, str | os.PathLike):
        return {"dataset": "File", "dataset_kwargs": {"path": data, **splitting, **reading}}
    own = (FileDataset, FolderDataset, FullDataset)
    names = {key: cls for key, cls in dataset_resolver.lookup_dict.items() if cls not in own}
    key = dataset_resolver.normalize(str(data))
    path = to_path(data)
    known = isinstance(data, str) and path.name == data and key in names
    is_table = path.exists() and is_single_table(path)
    if path.is_dir() and not is_table and (not known or has_split_files(path)):
        return {"dataset": "Folder", "dataset_kwargs": {"path": str(path.resolve()), **reading}}
    if is_table:
        return {"dataset": "File", "dataset_kwargs": {"path": str(path.absolute()), **splitting, **reading}}
    if path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"There is no file or directory {data}.")
    if not known:
        choices = ", ".join(sorted(cls.__name__ for cls in names.values()))
        raise DataError(f"{str(data)!r} is neither a directory, a file nor a name. Valid names: {choices}.")
    if reading:
        raise DataError(f"`{next(iter(reading))}` is for your own files, not for {data}.")
    cls = names.get(f"{key}full", names[key])
    if issubclass(cls, SplitsDataset):
        return {"dataset": cls.__name__}
    return {"dataset": "Full", "dataset_kwargs": {"name": cls.__name__}}


def make_dataset(arguments: dict[str, Any]) -> SplitsDataset:
    """Read the data set that :func:`resolve_dataset_arguments` named."""
    return dataset_resolver.make(arguments["dataset"], arguments.get("dataset_kwargs"))
