"""Validation at fixed points of a run."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from pykeen.training import TrainingCallback

from ..models import get_interface
from ..models.builtin import release_caches
from .sample import ValidationSample


class LearningCurve(TrainingCallback):
    """Ranks a validation sample at fixed points and at the end, with the budget paused, and keeps the best weights.

    :param sample: the queries
    :param fractions: of the run's nearer limit
    :param report: is called with the number of those fractions that have passed and the MRR, before the end
    """

    def __init__(
        self, sample: ValidationSample, fractions: Sequence[float], report: Callable[[int, float], None] | None = None
    ) -> None:
        super().__init__()
        self._sample, self._fractions, self._report = sample, fractions, report
        self._passed_count = 0
        self._best: dict[str, Any] = {}
        #: Seconds of training, and MRR.
        self.points: list[tuple[float, float]] = []

    def pre_batch(self, **kwargs: Any) -> None:
        """Let pretrained weights compete."""
        if not self.points and get_interface(self.model).is_usable_untrained():
            self._measure_validation()
            self.model.train()

    def post_batch(self, epoch: int, batch: Any, **kwargs: Any) -> None:
        """Measure if it is time."""
        passed_count = sum(fraction <= self.training_loop.progress for fraction in self._fractions)
        if passed_count > self._passed_count:
            self._passed_count = passed_count
            self._measure_validation()
            self.model.train()
            if self._report is not None:
                self._report(passed_count, self.points[-1][1])

    def post_train(self, losses: list[float], **kwargs: Any) -> None:
        """Measure the last weights, and restore the best."""
        self._measure_validation()
        self.model.load_state_dict(self._best)

    @property
    def best_mrr(self) -> float:
        """The highest MRR so far."""
        return max(mrr for _, mrr in self.points)

    def _measure_validation(self) -> None:
        budget = self.training_loop.budget
        with budget.pause():
            self.points.append((budget.spent, self._sample.evaluate_model(self.model)))
            if self.points[-1][1] == self.best_mrr:
                self._best = copy.deepcopy(self.model.state_dict())
            release_caches(self.model)
