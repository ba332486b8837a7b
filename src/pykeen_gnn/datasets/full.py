"""PyKEEN's named data sets with their whole validation and test splits."""

import io
import zipfile
from typing import Any

import numpy as np
from docdata import parse_docdata
from numpy.typing import NDArray
from pykeen.datasets import dataset_resolver
from pykeen.datasets.base import PackedZipRemoteDataset, PathDataset
from pykeen.triples.utils import load_triples

from ..errors import DataError
from ..files import ROLES, Table, encode_graph
from .splits import SplitsDataset

_SPLITS = ("training", "validation", "testing")


# PyKEEN sorts all data sets by size. This one needs arguments, so an infinite size keeps it out of bounded sweeps.
@parse_docdata
class FullDataset(SplitsDataset):
    """Any PyKEEN data set, without dropping the triples whose entities are not in training.

    PyKEEN downloads the files as usual. Labels stay the strings they are there.

    :param name: PyKEEN's name for the data set
    :param create_inverse_triples: PyKEEN's flag, for the training factory
    :param kwargs: for PyKEEN's data set, such as ``cache_root``

    ---
    name: Any data set (full splits)
    statistics: {entities: .inf, relations: .inf, triples: .inf}
    """

    def __init__(self, *, name: str, create_inverse_triples: bool = False, **kwargs: Any) -> None:
        tables = [Table.from_rows(name, ROLES, rows) for rows in _read_splits(dataset_resolver.make(name, kwargs))]
        super().__init__(encode_graph(tables), create_inverse_triples=create_inverse_triples)


def _read_splits(source: Any) -> list[NDArray[np.object_]]:
    if isinstance(source, PathDataset) and source.validation_path is not None:
        paths = [getattr(source, f"{split}_path") for split in _SPLITS]
        if not all(path.is_file() for path in paths):
            _ = source.training  # downloads
        return [load_triples(path, **(source.load_triples_kwargs or {})) for path in paths]
    if isinstance(source, PackedZipRemoteDataset):
        layout = (source.head_column, source.relation_column, source.tail_column, source.sep, source.header)
        if layout == (0, 1, 2, "\t", None):
            if not source.path.is_file():
                _ = source.training  # downloads
            with zipfile.ZipFile(source.path) as archive:
                names = [getattr(source, f"relative_{split}_path").as_posix() for split in _SPLITS]
                return [load_triples(io.BytesIO(archive.read(name))) for name in names]
    # What remains is mostly split by PyKEEN itself, which leaves every entity in training.
    factories = [getattr(source, split) for split in _SPLITS]
    if not all(hasattr(factory, "entity_to_id") for factory in factories):
        raise DataError(f"{type(source).__name__} lacks labels or a validation split. Pass it to `pipeline` instead.")
    return [factory.triples.astype(object) for factory in factories]


@parse_docdata
class WN18RRFull(FullDataset):
    """WN18RR with all 3,134 test triples. PyKEEN's ``WN18RR`` keeps 2,924.

    ---
    name: WN18RR (full splits)
    statistics:
        entities: 40943
        relations: 11
        training: 86835
        testing: 3134
        validation: 3034
        triples: 93003
    citation:
        author: Dettmers
        year: 2018
        link: https://arxiv.org/abs/1707.01476
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(name="WN18RR", **kwargs)


@parse_docdata
class FB15k237Full(FullDataset):
    """FB15k-237 with all 20,466 test triples. PyKEEN's ``FB15k237`` keeps 20,438.

    ---
    name: FB15k-237 (full splits)
    statistics:
        entities: 14541
        relations: 237
        training: 272115
        testing: 20466
        validation: 17535
        triples: 310116
    citation:
        author: Toutanova
        year: 2015
        link: https://www.aclweb.org/anthology/W15-4007/
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(name="FB15k237", **kwargs)
