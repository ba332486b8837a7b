"""Running a PyKEEN stopper, and keeping the weights of its best epoch."""

import copy
import io
from collections.abc import Mapping
from typing import Any

import torch
from pykeen.models import Model
from pykeen.stoppers import EarlyStopper, NopStopper, Stopper

from ..pykeen_internals import restore_stopper


class InMemoryFile(io.BytesIO):
    """A ``best_model_path`` for PyKEEN's early stopper, with which a full disk cannot end training."""

    def flush(self) -> None:
        """Rewind for the next save or load. ``torch.save`` calls this after its last write."""
        if self.tell():
            self.truncate()
            self.seek(0)

    def is_file(self) -> bool:
        """Return False, since no file would be overwritten."""
        return False

    def unlink(self, missing_ok: bool = False) -> None:
        """Release the content."""
        self.seek(0)
        self.truncate()


class BestEpoch:
    """Asks a stopper after each epoch, and restores the best weights however training ends."""

    def __init__(self, model: Model, stopper: Stopper | None) -> None:
        self._model = model
        self._stopper = stopper or NopStopper()
        self._weights: Mapping[str, Any] | None = None
        self._evaluated = 0

    @property
    def stopped(self) -> bool:
        """Whether the stopper has ended the run."""
        return getattr(self._stopper, "stopped", False)

    def should_stop(self, epoch: int) -> bool:
        """Evaluate if it is due, and return the stopper's verdict."""
        return self._stopper.should_evaluate(epoch) and self._evaluate(epoch)

    def _evaluate(self, epoch: int) -> bool:
        self._evaluated = epoch
        stop = self._stopper.should_stop(epoch)
        if self._stopper.best_epoch == epoch:
            self._weights = copy.deepcopy(self._model.state_dict())
        return stop

    def evaluate_start(self, epoch: int) -> None:
        """Let the current weights compete, unless there is no stopper or it has a result already."""
        if self._weights is None and not isinstance(self._stopper, NopStopper):
            self._evaluate(epoch)

    def evaluate_last(self, epoch: int) -> None:
        """Let the last epoch compete, even if it falls between two evaluations."""
        if self._weights is not None and epoch > self._evaluated and not self.stopped:
            self._evaluate(epoch)

    def restore(self) -> None:
        """Load the best weights, and remove the stopper's copy."""
        if self._weights is not None:
            self._model.load_state_dict(self._weights)
            if isinstance(self._stopper, EarlyStopper) and self._stopper.clean_up_checkpoint:
                self._stopper.best_model_path.unlink(missing_ok=True)

    def resume_tracking(self, epoch: int) -> None:
        """Continue after an earlier run with this stopper, which left its best weights in the model."""
        if self._stopper.best_epoch is not None:
            self._adopt_results(copy.deepcopy(self._model.state_dict()), epoch)

    def _adopt_results(self, weights: Mapping[str, Any] | None, evaluated: int) -> None:
        self._weights, self._evaluated = weights, evaluated
        if isinstance(self._stopper, EarlyStopper) and weights is not None:
            torch.save(weights, self._stopper.best_model_path)  # it reads this file when it stops

    def state_dict(self) -> dict[str, Any]:
        """Return what a checkpoint needs."""
        return {"stopper": self._stopper.get_summary_dict(), "weights": self._weights, "evaluated": self._evaluated}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continue from a checkpoint."""
        if state["stopper"] and not isinstance(self._stopper, NopStopper):
            restore_stopper(self._stopper, state["stopper"])
            self._adopt_results(state["weights"], state["evaluated"])
