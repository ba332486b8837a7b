"""Checks of a user's settings: their types, and that ``train`` and ``compare`` would not ignore them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pykeen.evaluation import RankBasedMetricResults
from pykeen.losses import loss_resolver
from pykeen.lr_schedulers import lr_scheduler_resolver
from pykeen.models import model_resolver
from pykeen.nn import interaction_resolver
from pykeen.optimizers import optimizer_resolver
from pykeen.pipeline import pipeline
from pykeen.regularizers import regularizer_resolver
from pykeen.stoppers import stopper_resolver
from pykeen.training import training_loop_resolver

from ..errors import ArgumentError
from ..representations import GraphRepresentation
from ..signatures import get_declared_parameter
from ..training import ScheduledTrainingLoop
from ..validation import check_not_negative, check_positive, check_type

_RESOLVERS = {
    "loss": loss_resolver,
    "lr_scheduler": lr_scheduler_resolver,
    "model": model_resolver,
    "optimizer": optimizer_resolver,
    "regularizer": regularizer_resolver,
    "stopper": stopper_resolver,
    "training_loop": training_loop_resolver,
}
#: Without the component, ``pipeline`` ignores its ``*_kwargs``.
_OPTIONAL_COMPONENTS = ("lr_scheduler", "regularizer", "result_tracker", "stopper")
#: The ``evaluation_kwargs`` that reach the final evaluation. They change its memory use, and no metric.
EVALUATION_KEYS = ("batch_size", "slice_size", "use_tqdm")
_FIXED_PROTOCOL = (
    "the metrics always cover the whole split, filtered by all splits. `breakdown=True` gives them by relation"
)


def uses_scheduled_loop(recipe: Mapping[str, Any]) -> bool:
    """Return whether a recipe trains in one of our loops, and not in one of PyKEEN's."""
    return issubclass(training_loop_resolver.lookup(recipe.get("training_loop")), ScheduledTrainingLoop)


def check_component_name(component: str, value: Any) -> None:
    """Raise ArgumentError if ``value`` is a name that PyKEEN's resolver for the ``component`` lacks."""
    resolver = {**_RESOLVERS, "interaction": interaction_resolver}.get(component)
    if resolver is not None and value is not None:
        try:
            resolver.lookup(value)
        except (KeyError, TypeError) as error:
            choices = ", ".join(sorted(resolver.options))
            raise ArgumentError(f"Invalid {component} {value!r}. Valid choices: {choices}.") from error


def check_value(recipe: Mapping[str, Any], path: Sequence[str]) -> None:
    """Raise ArgumentError if the value at ``path`` has another type than the parameter that receives it."""
    *sections, name = path
    if len(sections) > 1:
        return
    value = recipe[sections[0]][name] if sections else recipe[name]
    if not sections and name.endswith("_kwargs") and value is not None:
        if not isinstance(value, Mapping):
            raise ArgumentError(f"{name} must be a mapping, not {value!r}.")
        for key in value:
            check_value(recipe, [name, key])
    receivers = _iterate_receivers(recipe, sections[0]) if sections else [pipeline]
    for receiver in receivers:
        if parameter := get_declared_parameter(receiver, name):
            check_type(name, value, parameter.annotation)
            break
    if name == "num_epochs":
        check_positive(epochs=value or None)
    elif sections == ["optimizer_kwargs"] and name in ("lr", "weight_decay"):
        check_not_negative(**{name: value})
    elif path == ["stopper_kwargs", "metric"] and recipe.get("evaluator") == "indexed":
        try:
            RankBasedMetricResults.key_from_string(value)
        except (KeyError, TypeError, ValueError) as error:
            raise ArgumentError(f"Invalid metric {value!r}. Examples are mrr and hits@10.") from error


def _iterate_receivers(recipe: Mapping[str, Any], section: str) -> Iterator[Any]:
    """Yield the functions that may take the keys of a section."""
    component = section.removesuffix("_kwargs")
    if section == "training_kwargs":
        yield ScheduledTrainingLoop.train
    elif component in _RESOLVERS and recipe.get(component) is not None:
        classes = list(_RESOLVERS[component].lookup(recipe[component]).__mro__)
        if component == "model" and classes[0].__module__.startswith("pykeen_gnn."):
            classes += GraphRepresentation.__subclasses__()
        yield from (cls.__init__ for cls in classes)


def check_effective(recipe: Mapping[str, Any], paths: Mapping[str, Sequence[str]], *, has_validation: bool) -> None:
    """Raise ArgumentError for a setting that a workflow would ignore.

    :param recipe: with the settings applied
    :param paths: each setting's path in the recipe, by the key that the user gave
    :param has_validation: whether there are validation triples
    """
    for key, (section, *rest) in paths.items():
        value = recipe[section]
        names = rest[:1] or (list(value) if isinstance(value, Mapping) else [""])
        for name in names if value is not None else ():
            if reason := _find_ineffective_reason(recipe, section, name, has_validation):
                raise ArgumentError(f"The setting {key} would have no effect: {reason}.")


def _find_ineffective_reason(recipe: Mapping[str, Any], section: str, name: str, has_validation: bool) -> str:
    component = section.removesuffix("_kwargs")
    if section == "evaluation_kwargs" and name not in EVALUATION_KEYS:
        return _FIXED_PROTOCOL
    if section in ("filter_validation_when_testing", "evaluation_fallback"):
        return _FIXED_PROTOCOL
    if component in ("stopper", "evaluator") and not has_validation:
        return "there are no validation triples"
    if component == "evaluator" and not recipe.get("stopper"):
        return "only the stopper uses that evaluator, and this run has none"
    if component != section and component in _OPTIONAL_COMPONENTS and recipe.get(component) is None:
        return f"this run has no {component}. Set one, or leave the setting out"
    if section == "training_kwargs" and name in ("num_workers", "pin_memory") and uses_scheduled_loop(recipe):
        return "this loop makes its batches on the model's device"
    return ""
