"""The file names of a saved model, and the manifest that lists them with their checksums."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import SavedModelError
from ..files.downloads import compute_file_checksum

FORMAT = 3
#: The first format that has checksums.
CHECKSUM_FORMAT = 3
MANIFEST, LABELS, METRICS = "model.json", "labels.json", "metrics.json"
TRIPLES, WEIGHTS = "triples.safetensors", "weights.safetensors"
#: The subdirectory with the labels and triples of an inductive test graph.
INDUCTIVE = "inductive"


def compute_recipe_checksum(recipe: Mapping[str, Any]) -> str:
    """Return the SHA-256 digest of a recipe as compact JSON, so that whitespace in the manifest has no effect."""
    return hashlib.sha256(json.dumps(recipe, separators=(",", ":")).encode()).hexdigest()


def create_manifest(directory: Path, recipe: Mapping[str, Any], file_names: Iterable[str]) -> dict[str, Any]:
    """Return the manifest of files that have been written. The metrics determine no score, and get no checksum."""
    checksums = {name: compute_file_checksum(directory / name) for name in file_names if name != METRICS}
    return {
        "format": FORMAT,
        "versions": {name: version(name) for name in ("pykeen-gnn", "pykeen", "torch")},
        "recipe": recipe,
        "sha256": {"recipe": compute_recipe_checksum(recipe), **checksums},
    }


def resolve_file(directory: Path, name: str) -> Path:
    """Return the path of a regular file in ``directory``. Raise SavedModelError for a link that leaves it."""
    path = (directory / name).resolve()
    if not path.is_relative_to(directory.resolve()):
        raise SavedModelError(f"{name} is a symbolic link to a path outside the directory. Replace it with a copy")
    if not path.is_file():
        raise SavedModelError(f"it has no {name}")
    return path


def read_json(directory: Path, name: str) -> dict[str, Any]:
    """Read a JSON object from a regular file in ``directory``."""
    try:
        content = json.loads(resolve_file(directory, name).read_bytes())
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise SavedModelError(f"{name} is damaged or truncated ({error})") from error
    if not isinstance(content, dict):
        raise SavedModelError(f"{name} does not hold a JSON object")
    return content


def read_manifest(directory: Path) -> dict[str, Any]:
    """Read the manifest. Raise SavedModelError unless this or an earlier release of pykeen-gnn wrote it."""
    if not directory.is_dir():
        raise SavedModelError("there is no such directory")
    manifest = read_json(directory, MANIFEST)
    format_version = manifest.get("format")
    versions = manifest.get("versions")
    if isinstance(format_version, int) and format_version > FORMAT:
        raise SavedModelError(f"it has format {format_version}, which needs a newer pykeen-gnn")
    if not (isinstance(format_version, int) and isinstance(versions, dict) and "pykeen-gnn" in versions):
        raise SavedModelError(f"its {MANIFEST} is not pykeen-gnn's")
    sections = ["recipe", "sha256"] if format_version >= CHECKSUM_FORMAT else ["recipe"]
    for section in sections:
        if not isinstance(manifest.get(section), dict):
            raise SavedModelError(f"its {MANIFEST} has no {section}")
    return manifest


def has_inductive_graph(directory: Path, manifest: Mapping[str, Any]) -> bool:
    """Return whether the ``inductive`` subdirectory is part of the model. A user may keep another of that name."""
    if manifest["format"] >= CHECKSUM_FORMAT:
        return f"{INDUCTIVE}/{TRIPLES}" in manifest["sha256"]
    return (directory / INDUCTIVE / TRIPLES).is_file() and not (directory / INDUCTIVE).is_symlink()
