"""Separating a model's flat arguments into its encoder's and its decoder's.

``pykeen train`` builds its options from a constructor's annotations, and fails on an annotated ``**kwargs``. So a
model's ``**kwargs`` has no annotation.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from ..signatures import pop_arguments
from ..validation import check_keys, get_defaults, merge_arguments
from .encoder_decoder import GraphModel

PYKEEN_KEYS = ("loss", "loss_kwargs", "predict_with_sigmoid", "random_seed")


def check_model_keys(model: type, keys: Iterable[str], extra_keys: Iterable[str] = ()) -> None:
    """Raise ArgumentError for a key that neither this model nor its base classes take."""
    valid = {*get_defaults(model), *get_defaults(GraphModel), *PYKEEN_KEYS, "skip_checks", *extra_keys}
    check_keys(model.__name__, keys, valid)


def pop_encoder_arguments(
    model: type, representation: type, kwargs: dict[str, Any], renames: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Remove the encoder's arguments from ``kwargs``, and return them. The decoder's remain.

    :param model: the class whose constructor is running
    :param representation: the encoder's class
    :param kwargs: the constructor's ``**kwargs``
    :param renames: other names for the encoder's arguments
    """
    keys = get_defaults(representation)
    renames = renames or {}
    check_model_keys(model, kwargs, [*keys, *renames])
    renamed = {renames[name]: value for name, value in pop_arguments(kwargs, renames).items()}
    return merge_arguments(pop_arguments(kwargs, keys), renamed, "its built-in name")
