"""Checkpoint files, from which a run continues exactly."""

import hashlib
import logging
import pickle
import random
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pykeen.constants import PYKEEN_CHECKPOINTS, PYKEEN_DEFAULT_CHECKPOINT
from pykeen.training.training_loop import CheckpointMismatchError
from pykeen.triples import CoreTriplesFactory

from .. import distributed
from ..errors import SavedModelError
from ..files.writing import replace_atomically

logger = logging.getLogger(__name__)


def verify_checksums(path: Path) -> None:
    """Raise SavedModelError unless each record of a checkpoint matches its CRC-32, which ``torch.load`` ignores."""
    try:
        with zipfile.ZipFile(path) as archive:
            is_intact = archive.testzip() is None
    except zipfile.BadZipFile, EOFError, RuntimeError, OSError, UnicodeError:
        is_intact = False
    if not is_intact:
        raise SavedModelError(f"{path} is damaged or truncated.")


def check_no_code(path: Path) -> None:
    """Raise SavedModelError if unpickling a checkpoint would call anything but the constructors of plain data."""
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise SavedModelError(f"{path} is not a checkpoint of pykeen-gnn's training loops.") from error
    if names:
        raise SavedModelError(f"{path} refers to code ({', '.join(sorted(names))}), which is not run.")


class Checkpoints:
    """Reads and writes a run's checkpoints, following PyKEEN's ``checkpoint_*`` arguments.

    :param directory: by default PyKEEN's
    :param name: the file; without one, only :meth:`save_failure` writes
    :param frequency: minutes between checkpoints; by default 30
    :param setup: describes the run. A checkpoint of another run is rejected.
    :param triples_factory: the training triples. A checkpoint of others is rejected too: it holds its own graph.
    """

    def __init__(
        self,
        *,
        directory: str | Path | None,
        name: str | None,
        frequency: float | None,
        setup: str,
        triples_factory: CoreTriplesFactory,
    ) -> None:
        self._directory = Path(directory or PYKEEN_CHECKPOINTS)
        self._path = self._directory / name if name else None
        self._seconds = 60 * (30 if frequency is None else frequency)
        self._setup = f"{setup} {hashlib.sha256(triples_factory.mapped_triples.cpu().contiguous().numpy()).hexdigest()}"
        self._labels = {
            f"{kind}_dict": getattr(triples_factory, kind, None) for kind in ("entity_to_id", "relation_to_id")
        }
        self._saved = time.monotonic()
        self._has_warned = False

    def load(self) -> dict[str, Any] | None:
        """Return the saved state and restore the random generators, or return ``None`` if there is no checkpoint."""
        path = self._path if self._path is not None and not distributed.get_rank() and self._path.is_file() else None
        if path is not None:
            verify_checksums(path)
        state = distributed.broadcast_object(torch.load(path, map_location="cpu", weights_only=False) if path else None)
        if state is None:
            return None
        if state.get("checksum") != self._setup:
            raise CheckpointMismatchError(f"The checkpoint {self._path} is of another graph, model, optimiser or loop.")
        random.setstate(state["random_state"])
        np.random.set_state(state["np_random_state"])
        torch.set_rng_state(state["torch_random_state"])
        if state["torch_cuda_random_state"] is not None and torch.cuda.is_available():
            torch.cuda.set_rng_state(state["torch_cuda_random_state"])
        return state

    def save(self, state: Mapping[str, Any], *, last: bool) -> None:
        """Write a checkpoint if one is due, or if this was the last epoch. A failed write does not end training."""
        if (
            self._path is not None
            and not distributed.get_rank()
            and (last or time.monotonic() - self._saved >= self._seconds)
        ):
            try:
                self._write(state, self._path)
            except (OSError, RuntimeError) as error:  # torch reports a full disk as a RuntimeError
                if not self._has_warned:
                    cause = error.__context__ or error
                    logger.warning("Could not write the checkpoint %s (%s). Training continues.", self._path, cause)
                self._has_warned = True

    def save_failure(self, state: Mapping[str, Any]) -> Path:
        """Write a checkpoint under a new name, and return its path."""
        path = self._directory / PYKEEN_DEFAULT_CHECKPOINT.replace(".", time.strftime("_%Y%m%d_%H_%M_%S."))
        self._write(state, path)
        return path

    def _write(self, state: Mapping[str, Any], path: Path) -> None:
        algorithm, keys, *numpy_state = np.random.get_state()
        generators = {
            "random_state": random.getstate(),
            "np_random_state": (
                algorithm,
                np.asarray(keys).tolist(),
                *numpy_state,
            ),  # see check_no_code
            "torch_random_state": torch.get_rng_state(),
            "torch_cuda_random_state": torch.cuda.get_rng_state() if torch.cuda.is_available() else None,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            replace_atomically(path) as partial,
            partial.open("wb") as file,
        ):  # a kill must not cost the last checkpoint
            torch.save({**state, **generators, **self._labels, "checksum": self._setup}, file)
        self._saved = time.monotonic()
