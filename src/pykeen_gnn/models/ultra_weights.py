"""The checkpoints that ULTRA's authors published (Galkin et al., 2024) under the MIT licence."""

import logging
import os
import pickle
import re
from pathlib import Path

import torch
from torch import Tensor, nn
lazy import pystow

from ..errors import ArgumentError, SavedModelError
from ..files.downloads import compute_file_checksum, fetch
from ..validation import to_path

logger = logging.getLogger(__name__)

_URL = "https://raw.githubusercontent.com/DeepGraphLearning/ULTRA/427966ad8ed60420eef034063d44f3153addff90/ckpts/{}"
#: Each published checkpoint's file name and SHA-256 digest.
PRETRAINED = {
    "ultra-3g": ("ultra_3g.pth", "fdedc01b0045fc089d2ad5da08569466b7b221691fe978a18e91082bbb133c18"),
    "ultra-4g": ("ultra_4g.pth", "48a046e708adf5632d87c30eacae01f5f51466b2301effdc2cb42358d22854e0"),
}
#: The beginnings of the authors' parameter names, and of ours. The first match applies.
_PREFIXES = {
    r"relation_model\.layers\.(\d+)\.relation\.": r"relation_types.\1.",
    r"relation_model\.layers\.": "relation_layers.",
    r"entity_model\.layers\.(\d+)\.relation_projection\.": r"projections.\1.",
    r"entity_model\.layers\.": "layers.",
    r"entity_model\.mlp\.0\.": "head.hidden.",
    r"entity_model\.mlp\.2\.": "head.output.",
}


def read_ultra_state(checkpoint_path: str | os.PathLike[str], network: nn.Module) -> dict[str, Tensor]:
    """Read a published checkpoint by its name, or a file in that layout, without running any code in it."""
    if not isinstance(checkpoint_path, str | os.PathLike):
        raise ArgumentError(f"checkpoint_path must be a name, a file or None, not {checkpoint_path!r}.")
    path = _fetch_checkpoint(str(checkpoint_path)) if checkpoint_path in PRETRAINED else to_path(checkpoint_path)
    if not path.is_file():
        raise FileNotFoundError(f"checkpoint_path {str(path)!r} is neither a file nor {' nor '.join(PRETRAINED)}.")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)["model"]
        state = {_rename_parameter(name): value for name, value in saved.items()}
        shapes = {name: value.shape for name, value in state.items()}
        layer_count = sum(name.startswith("relation_types.") for name in state)
        dimension = shapes["relation_types.0.weight"][1]
    except (pickle.UnpicklingError, EOFError, RuntimeError, LookupError, TypeError, AttributeError) as error:
        raise SavedModelError(f"{path} is not a checkpoint of ULTRA's authors that holds tensors alone.") from error
    if shapes != {name: value.shape for name, value in network.state_dict().items()}:
        raise ArgumentError(
            f"The weights in {path} need embedding_dim={dimension} and num_layers={layer_count}. For other sizes, "
            "start from random weights with `settings={'checkpoint_path': None}`."
        )
    return state


def _rename_parameter(name: str) -> str:
    for pattern, replacement in _PREFIXES.items():
        if re.match(pattern, name):
            return re.sub(pattern, replacement, name)
    return name


def _fetch_checkpoint(name: str) -> Path:
    file_name, checksum = PRETRAINED[name]
    path = pystow.join("pykeen_gnn", name=file_name)
    if not path.is_file():
        logger.warning("Downloading %s (2 MB), by Galkin et al. (2024) under the MIT licence.", name)
        fetch(_URL.format(file_name), path, alternative="give its path as checkpoint_path")
    if compute_file_checksum(path) != checksum:
        raise SavedModelError(f"{path} does not have the published checksum. Delete it to download it again.")
    return path
