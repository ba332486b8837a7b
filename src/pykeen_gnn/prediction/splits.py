"""Calibrating and testing a model on a data set's splits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pykeen.datasets import Dataset
from pykeen.models import Model

from .calibration import Calibration, fit_calibration
from .known import Ids, KnownFacts
from .scoring import Scorer
from .targets import TargetResults, evaluate_targets
from .types import EntityTypes


class TypedSplits(NamedTuple):
    """A data set's triples and types, and the relations that matter."""

    training: Ids
    validation: Ids
    testing: Ids
    types: EntityTypes
    #: The ids of the target relations. Without any, all relations matter.
    targets: Sequence[int] = ()

    @classmethod
    def from_dataset(cls, dataset: Dataset, targets: Sequence[int] = (), given_types: Ids | None = None) -> TypedSplits:
        """Take the splits. ``given_types`` is as in :class:`EntityTypes`."""
        training = dataset.training.mapped_triples.cpu().numpy()
        others = (dataset.validation, dataset.testing)
        validation, testing = (training[:0] if x is None else x.mapped_triples.cpu().numpy() for x in others)
        return cls(
            training, validation, testing, EntityTypes(training, validation, dataset.num_entities, given_types), targets
        )

    def select_targets(self, triples: Ids) -> Ids:
        """Return the triples of the relations that matter."""
        return triples[np.isin(triples[:, 1], self.targets)] if self.targets else triples

    def fit_calibration(self, model: Model, max_queries: int | None = None) -> Calibration | None:
        """Calibrate a model on the validation triples."""
        return fit_calibration(model, self.types, self.training, self.select_targets(self.validation), max_queries)

    def evaluate_targets(self, model: Model, calibration: Calibration | None) -> TargetResults:
        """Test a model on the target relations, of which there must be test triples."""
        known = KnownFacts(np.concatenate([self.training, self.validation]), model.num_entities)
        return evaluate_targets(Scorer(model, self.types, known), calibration, self.select_targets(self.testing))
