"""Running a recipe on one of PyKEEN's inductive data sets."""

from typing import Any

from pykeen.datasets.inductive import InductiveDataset
from pykeen.models import model_resolver

from ..models.interface import require_inductive


def use_inductive(recipe: dict[str, Any], dataset: InductiveDataset) -> None:
    """Train on the transductive triples, and validate and test over the inference graph."""
    require_inductive(model_resolver.lookup(recipe["model"]))
    recipe.update(training=dataset.transductive_training, testing=dataset.inductive_testing)
    recipe.update(validation=dataset.inductive_validation, evaluator_kwargs={"mode": "testing"})
    recipe["model_kwargs"]["inference_factory"] = dataset.inductive_inference
    if dataset.inductive_validation is None:
        recipe.update(stopper=None, stopper_kwargs=None)
