"""How far a run has come, by steps or by the clock, and the learning rate that follows from it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import distributed
from ..errors import ArgumentError

_WARM_UP = 0.05

#: Each schedule maps progress in [0, 1] to a fraction of the optimiser's learning rate.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1.0,
    "one_cycle": lambda progress: min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)),
}


class Budget:
    """A limit on epochs, on time or on both.

    :param epochs: the last epoch, or ``None``
    :param minutes: the time allowed, or ``None``
    :param spent: seconds that an interrupted run has already used
    """

    def __init__(self, *, epochs: int | None, minutes: float | None, spent: float = 0.0) -> None:
        if epochs is None and minutes is None:
            raise ArgumentError("Training needs num_epochs, or minutes among the loop's arguments.")
        self._epochs = math.inf if epochs is None else epochs
        self._seconds = math.inf if minutes is None else 60 * minutes
        self._earlier = spent
        self._start: float | None = None

    def start(self) -> None:
        """Start the clock, unless it runs already."""
        if self._start is None:
            self._start = time.monotonic()

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Stop the clock for a while."""
        self._earlier, self._start = self.spent, None
        yield
        self.start()

    @property
    def spent(self) -> float:
        """Seconds of training so far."""
        return self._earlier + (0.0 if self._start is None else time.monotonic() - self._start)

    def get_progress(self, epochs: float) -> float:
        """Return the used fraction of whichever limit is nearer, after this many whole and partial epochs."""
        by_clock = self.spent / self._seconds
        if self._seconds < math.inf:  # all ranks must take the same learning rate, and stop together
            by_clock = distributed.broadcast_object(by_clock)
        return 1.0 if epochs >= self._epochs else min(1.0, max(epochs / self._epochs, by_clock))
