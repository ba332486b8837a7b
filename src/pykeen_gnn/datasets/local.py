"""A user's own data: one file, or a directory of splits."""

from collections.abc import Sequence
from pathlib import Path

from docdata import parse_docdata

from ..files import Columns, Source, read_file, read_split_directory
from .splits import SplitsDataset


# PyKEEN sorts all data sets by size. These need arguments, so an infinite size keeps them out of bounded sweeps.
@parse_docdata
class FileDataset(SplitsDataset):
    """The triples of one file or object, of which 5 % each, at most 5,000, are held out for validation and test.

    :param path: a file, a directory of Parquet parts, a DataFrame, an array or list of triples, a triples factory, a
        networkx graph or a PyG ``HeteroData``. A dictionary of splits, or a zip archive of them, keeps its splits.
    :param seed: chooses the split
    :param target_relations: if given, 15 % of each of these relations is held out for each split instead
    :param columns: the head, relation and tail columns, by name or by position from 1
    :param encoding: of a TSV or CSV file; by default UTF-8
    :param skip_invalid_rows: whether to skip and count rows with an empty cell or the wrong number of cells
    :param create_inverse_triples: PyKEEN's flag, for the training factory

    ---
    name: Your own file
    statistics: {entities: .inf, relations: .inf, triples: .inf}
    """

    def __init__(
        self,
        *,
        path: Source,
        seed: int = 0,
        target_relations: Sequence[str] = (),
        columns: Columns = None,
        encoding: str | None = None,
        skip_invalid_rows: bool = False,
        create_inverse_triples: bool = False,
    ) -> None:
        splits = read_file(
            path,
            seed=seed,
            target_relations=target_relations,
            columns=columns,
            encoding=encoding,
            skip_invalid_rows=skip_invalid_rows,
        )
        super().__init__(splits, create_inverse_triples=create_inverse_triples)


@parse_docdata
class FolderDataset(SplitsDataset):
    """A directory with a ``train``, a ``valid`` and a ``test`` file, in any format that :class:`FileDataset` reads.

    :param path: the directory, which may also be in OpenKE's format

    The other arguments are those of :class:`FileDataset`.

    ---
    name: Your own directory
    statistics: {entities: .inf, relations: .inf, triples: .inf}
    """

    def __init__(
        self,
        *,
        path: str | Path,
        columns: Columns = None,
        encoding: str | None = None,
        skip_invalid_rows: bool = False,
        create_inverse_triples: bool = False,
    ) -> None:
        splits = read_split_directory(
            Path(path), columns=columns, encoding=encoding, skip_invalid_rows=skip_invalid_rows
        )
        super().__init__(splits, create_inverse_triples=create_inverse_triples)
