"""Entity features for a link prediction model, new or continued."""

from typing import NamedTuple

import torch
from pykeen.datasets import Dataset
from pykeen.models import model_resolver

from ..errors import ArgumentError
from ..files import Source
from ..files.features import FeatureScaling, read_entity_features
from ..models.interface import get_class_interface
from ..storage.run import Run

#: The key of the scaling in a recipe's metadata.
SCALING_KEY = "feature_scaling"


class ModelFeatures(NamedTuple):
    """Standardized features of the entities that a table lists."""

    entities: torch.Tensor
    #: Shape (len(entities), features), with the columns in the order of ``scaling``.
    values: torch.Tensor
    scaling: FeatureScaling


def get_feature_scaling(run: Run | None) -> FeatureScaling | None:
    """Return how the features of a run were standardized, if it has any."""
    return None if run is None else (run.recipe.get("metadata") or {}).get(SCALING_KEY)


def read_model_features(
    source: Source, dataset: Dataset, model: str, previous: Run | None, encoding: str | None
) -> ModelFeatures:
    """Read features. Those for a ``previous`` model get its columns, means and standard deviations."""
    if not get_class_interface(model_resolver.lookup(model)).takes_features:
        raise ArgumentError(f"{model} takes no `features`. CompGCN, RGCN, HRAN and NoEncoder do.")
    scaling = get_feature_scaling(previous)
    if previous is not None and scaling is None:
        raise ArgumentError("`from_model` was trained without `features`. Leave them out, or train a new model.")
    features = read_entity_features(source, dataset.entity_to_id, encoding, scaling)
    entities = torch.from_numpy(features.entities[features.entities >= 0]).sort().values
    return ModelFeatures(entities, torch.from_numpy(features.standardized)[entities], features.scaling)
