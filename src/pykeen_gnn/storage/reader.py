"""Reading a model's directory, whose files are untrusted input."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file

from ..errors import SavedModelError
from ..files.downloads import compute_file_checksum
from .manifest import (
    CHECKSUM_FORMAT,
    MANIFEST,
    METRICS,
    TRIPLES,
    WEIGHTS,
    compute_recipe_checksum,
    has_inductive_graph,
    read_json,
    read_manifest,
    resolve_file,
)


class DirectoryReader:
    """Reads only the regular files inside a model's directory, and verifies their checksums."""

    def __init__(self, directory: Path) -> None:
        manifest = read_manifest(directory)
        self._directory = directory
        self._checksums = manifest["sha256"] if manifest["format"] >= CHECKSUM_FORMAT else None
        self.recipe: dict[str, Any] = manifest["recipe"]
        self.has_inductive_graph = has_inductive_graph(directory, manifest)
        if self._checksums is not None and self._checksums.get("recipe") != compute_recipe_checksum(self.recipe):
            raise SavedModelError(
                f"the recipe in {MANIFEST} does not match its checksum, so it was edited or is damaged"
            )

    def _verify_file(self, name: str) -> Path:
        path = resolve_file(self._directory, name)
        if self._checksums is not None and self._checksums.get(name) != compute_file_checksum(path):
            raise SavedModelError(f"{name} does not match its checksum, so it was edited or is damaged")
        return path

    def read_metrics(self) -> dict[str, Any]:
        """Read the metrics."""
        return read_json(self._directory, METRICS)

    def read_labels(self, name: str) -> dict[str, list[str]]:
        """Read lists of labels by their kind."""
        self._verify_file(name)
        labels = read_json(self._directory, name)
        for kind, values in labels.items():
            if not isinstance(values, list) or set(map(type, values)) - {str}:
                raise SavedModelError(f"{kind!r} in {name} is not a list of strings")
        return labels

    def read_tensors(self, name: str) -> dict[str, torch.Tensor]:
        """Copy a file's tensors into memory. With a memory map, a later write to the file would cause SIGBUS."""
        try:
            return load_file(self._verify_file(name), backend="pread")
        except SafetensorError as error:
            raise SavedModelError(f"{name} is damaged or truncated ({error})") from error

    def read_largest_axis(self) -> int:
        """Return the longest axis of any non-empty weight, from the file's header."""
        try:
            with safe_open(resolve_file(self._directory, WEIGHTS), "pt", backend="pread") as file:
                shapes = [file.get_slice(name).get_shape() for name in file.keys()]  # noqa: SIM118
        except SafetensorError as error:
            raise SavedModelError(f"{WEIGHTS} is damaged or truncated ({error})") from error
        return max((length for shape in shapes if math.prod(shape) for length in shape), default=0)

    def count_tensor_bytes(self) -> int:
        """Return the size of the weights and the triples."""
        return sum(resolve_file(self._directory, name).stat().st_size for name in (WEIGHTS, TRIPLES))


@contextmanager
def open_directory(directory: Path) -> Iterator[DirectoryReader]:
    """Yield a reader. Whatever exception invalid files cause in the block is raised as one ValueError."""
    try:
        yield DirectoryReader(directory)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SavedModelError(f"Cannot load a model from {directory}: {str(error).rstrip('.')}.") from error
    except (LookupError, AttributeError, ArithmeticError, AssertionError) as error:
        raise SavedModelError(
            f"Cannot load a model from {directory}: its files are inconsistent ({error!r})."
        ) from error
