"""Timing the steps inside one of our training loops."""

import statistics
import time
from itertools import pairwise
from typing import Any, Self

from pykeen.training import TrainingCallback


class SharedCallback(TrainingCallback):
    """A callback that stays the caller's object when its recipe is copied."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class StepClock(SharedCallback):
    """Notes when each step ends. After ``limit`` steps it raises :class:`InterruptedError`."""

    def __init__(self, limit: int | None = None) -> None:
        super().__init__()
        self._limit, self._ends, self._rows = limit, [], []

    def post_batch(self, epoch: int, batch: Any, **_: Any) -> None:
        """Note the time and the batch's size."""
        self._ends.append(time.perf_counter())
        self._rows.append(self.training_loop._get_batch_size(batch))
        if len(self._ends) == self._limit:
            raise InterruptedError

    def get_median_seconds(self) -> float:
        """Return the seconds of a step."""
        return statistics.median(after - before for before, after in pairwise(self._ends))

    def get_rate(self) -> float:
        """Return the rows per second after the first step."""
        return sum(self._rows[1:]) / (self._ends[-1] - self._ends[0])
