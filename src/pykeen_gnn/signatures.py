"""Showing a parameter in a constructor's signature without declaring its type and default a second time."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

#: The annotations that ``pykeen train`` can turn into options.
_PLAIN_ANNOTATIONS = (int, float, bool, str, int | None, str | None)


def forward_parameters[F: Callable[..., None]](source: type, *names: str, as_options: bool = False) -> Callable[[F], F]:
    """Decorate an ``__init__`` that passes some of its ``**kwargs`` on to ``source``.

    The named parameters of ``source`` become part of its signature, which ``pipeline``, ``pykeen train`` and the
    docs read. The function itself is unchanged.

    :param source: the class that declares the parameters
    :param names: the parameters
    :param as_options: whether to narrow other annotations to what ``pykeen train`` can parse: a name or a number
    """

    def decorate(function: Any) -> Any:
        declared = inspect.signature(source.__init__).parameters  # type: ignore[misc]
        added = [_narrow_annotation(declared[name]) if as_options else declared[name] for name in names]
        *own, variadic = inspect.signature(function).parameters.values()
        function.__signature__ = inspect.Signature([*own, *added, variadic])
        function.__annotations__ = {**function.__annotations__, **{x.name: x.annotation for x in added}}
        function.forwarded = {**getattr(function, "forwarded", {}), **{name: declared[name] for name in names}}
        return function

    return decorate


def _narrow_annotation(parameter: inspect.Parameter) -> inspect.Parameter:
    if parameter.annotation in _PLAIN_ANNOTATIONS:
        return parameter
    if parameter.default is not None:
        return parameter.replace(annotation=type(parameter.default))
    return parameter.replace(annotation=int | None if int in parameter.annotation.__args__ else str | None)


def get_declared_parameter(receiver: Any, name: str) -> inspect.Parameter | None:
    """Return a function's parameter, with the annotation that it had before any narrowing."""
    forwarded = getattr(receiver, "forwarded", {})
    return forwarded.get(name) or inspect.signature(receiver).parameters.get(name)


def pop_arguments(kwargs: dict[str, Any], names: Mapping[str, Any] | tuple[str, ...]) -> dict[str, Any]:
    """Remove those of ``names`` that ``kwargs`` has, and return them."""
    return {name: kwargs.pop(name) for name in names if name in kwargs}
