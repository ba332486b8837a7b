"""The least memory that training a recipe takes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from torch import nn

from ..errors import TooLargeError
from ..memory import require_memory
from ..models import get_interface

#: A weight, its gradient, Adam's two moments, and the best epoch's copy.
_COPIES = 5
_DIMENSION_ADVICE = "Lower embedding_dim, as in `settings={'embedding_dim': 32}`."


def _count_copies(recipe: Mapping[str, Any]) -> int:
    return 1 if recipe.get("training_loop_kwargs", {}).get("sparse_updates") else _COPIES


@contextmanager
def limit_parameters(recipe: Mapping[str, Any], job: str, free: int) -> Iterator[None]:
    """Reject a model while it is built, as soon as its weights are too many and before they are written to."""
    total = 0

    def count_parameter(module: nn.Module, name: str, parameter: nn.Parameter | None) -> None:
        nonlocal total
        total += 0 if parameter is None else parameter.nbytes
        require_memory(_count_copies(recipe) * total, job, _DIMENSION_ADVICE, free)

    with nn.modules.module.register_module_parameter_registration_hook(count_parameter):
        try:
            yield
        except RuntimeError as error:
            if "allocate" not in str(error):
                raise
            raise TooLargeError(
                f"{job} needs more memory than the {free / 1e9:,.1f} GB that are free. {_DIMENSION_ADVICE}"
            ) from None


def estimate_memory(model: Model, recipe: Mapping[str, Any], training: CoreTriplesFactory) -> dict[str, float]:
    """Return lower bounds in bytes, each under the advice that lowers it."""
    loop_kwargs = recipe.get("training_loop_kwargs", {})
    is_sampled = loop_kwargs.get("fan_out") is not None
    estimate = get_interface(model).estimate_memory(training.num_triples, is_sampled=is_sampled)
    parameter_bytes = _count_copies(recipe) * sum(parameter.nbytes for parameter in model.parameters())
    needs = {_DIMENSION_ADVICE: parameter_bytes + estimate.activations, "Use a part of the graph.": estimate.graph}
    if estimate.has_dense_scores:
        candidate_counts = {"sampled": loop_kwargs.get("num_negatives", 1), "one_to_all": training.num_entities}
        kwargs = recipe.get("training_kwargs", {})
        row_count = min(2 * training.num_triples, kwargs.get("sub_batch_size") or kwargs.get("batch_size") or 1)
        advice = "Lower batch_size, as in `settings={'batch_size': 64}`."
        needs[advice] = 4 * row_count * candidate_counts.get(recipe["training_loop"], 1)
    return needs
