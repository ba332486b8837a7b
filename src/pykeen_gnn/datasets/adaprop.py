"""The splits that AdaProp's authors used."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from docdata import parse_docdata
from pykeen.constants import PYKEEN_DATASETS

from ..files import ROLES, Table, encode_graph, read_triples
from ..files.downloads import fetch
from .splits import SplitsDataset

_SOURCE = "https://raw.githubusercontent.com/LARS-research/AdaProp/159715c9950e67cea432859f9381cea617348a16"


class AdaPropSplits(SplitsDataset):
    """A data set of the authors' repository. Their ``facts.txt`` and ``train.txt`` together are its training split.

    :param cache_root: where the four files are kept; by default a directory among PyKEEN's data sets
    :param create_inverse_triples: PyKEEN's flag, for the training factory
    """

    directory: ClassVar[str]

    def __init__(self, *, cache_root: str | Path | None = None, create_inverse_triples: bool = False) -> None:
        root = Path(cache_root or PYKEEN_DATASETS / type(self).__name__.lower()).expanduser()
        root.mkdir(parents=True, exist_ok=True)
        parts = []
        for name in ("facts.txt", "train.txt", "valid.txt", "test.txt"):
            if not (root / name).is_file():
                fetch(f"{_SOURCE}/transductive/data/{self.directory}/{name}", root / name)
            parts.append(read_triples(root / name, columns=(1, 2, 3)))
        training = Table.from_rows(str(root), ROLES, np.concatenate([part.rows() for part in parts[:2]]))
        super().__init__(encode_graph([training, *parts[2:]]), create_inverse_triples=create_inverse_triples)


@parse_docdata
class Family(AdaPropSplits):
    """Kinship relations among the members of many families, as AdaProp's authors split them.

    ---
    name: Family
    statistics:
        entities: 3007
        relations: 12
        training: 23483
        testing: 2835
        validation: 2038
        triples: 28356
    citation:
        author: Zhang
        year: 2023
        link: https://arxiv.org/abs/2205.15319
    """

    directory = "family"


@parse_docdata
class NELL995(AdaPropSplits):
    """NELL-995, with the validation and test splits of AdaProp's authors.

    ---
    name: NELL-995
    statistics:
        entities: 74536
        relations: 200
        training: 149678
        testing: 2818
        validation: 543
        triples: 153039
    citation:
        author: Xiong
        year: 2017
        link: https://arxiv.org/abs/1707.06690
    """

    directory = "nell"


@parse_docdata
class AdaPropUMLS(AdaPropSplits):
    """UMLS as AdaProp's authors split it. PyKEEN's ``UMLS`` is another split.

    ---
    name: UMLS (AdaProp's split)
    statistics:
        entities: 135
        relations: 46
        training: 5327
        testing: 633
        validation: 569
        triples: 6529
    citation:
        author: Zhang
        year: 2023
        link: https://arxiv.org/abs/2205.15319
    """

    directory = "umls"
