"""Data sets that keep every triple and every label."""

# First, since PyKEEN loads our entry points as it finishes this import, and they must not find their module half done.
import pykeen.datasets  # noqa: F401

from .adaprop import NELL995, AdaPropUMLS, Family
from .full import FB15k237Full, FullDataset, WN18RRFull
from .local import FileDataset, FolderDataset
from .resolve import make_dataset, resolve_dataset_arguments
from .splits import SplitsDataset

__all__ = [
    "NELL995",
    "AdaPropUMLS",
    "FB15k237Full",
    "Family",
    "FileDataset",
    "FolderDataset",
    "FullDataset",
    "SplitsDataset",
    "WN18RRFull",
    "make_dataset",
    "resolve_dataset_arguments",
]
