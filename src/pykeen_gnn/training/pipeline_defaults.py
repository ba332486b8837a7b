"""Telling the values that ``pipeline`` fills into ``training_kwargs`` from those that its caller gave."""

from collections.abc import Mapping
from typing import Any

from pykeen.models import Model
from pykeen.trackers import MultiResultTracker, PythonResultTracker, ResultTracker

from ..pykeen_internals import find_pipeline_call

#: ``pipeline`` passes 256 and 5 for these, unless its caller gives them.
_FILLED_KEYS = ("batch_size", "num_epochs")


def find_unset_keys(model: Model) -> frozenset[str]:
    """In a loop's constructor, return the arguments of ``train`` that a calling ``pipeline`` will fill in."""
    call = find_pipeline_call(model)
    if call is None or call.training_loop is not None:
        return frozenset()
    return frozenset(key for key in _FILLED_KEYS if key not in call.training_kwargs)


def log_effective_values(tracker: ResultTracker, values: Mapping[str, Any]) -> None:
    """Correct the parameters that ``pipeline`` has logged, and so ``PipelineResult.configuration``.

    Some tracking servers reject a second value for a parameter, so other trackers get the prefix ``effective``.
    """
    for child in tracker.trackers if isinstance(tracker, MultiResultTracker) else [tracker]:
        child.log_params(values, prefix=None if isinstance(child, PythonResultTracker) else "effective")
