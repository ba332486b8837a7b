"""Registration of entry points with PyKEEN's resolvers.

PyKEEN reads no entry points for models, interactions, representations, loops, optimisers or evaluators. It does import
this module, for :func:`nt`, while it is itself half imported. So this module imports no part of PyKEEN. It waits until
a part has finished, and then makes that part's resolvers read their groups at their first lookup.
"""

import logging
import sys
import threading
from importlib.metadata import entry_points
from operator import attrgetter
from types import ModuleType
from typing import Any

import pykeen

from .pyg_import import install_import_guard

logger = logging.getLogger(__name__)

#: For each part of PyKEEN, its resolvers and the entry-point group that each one reads.
_GROUPS = {
    "models": {"model_resolver": "pykeen.models"},
    "nn": {
        "interaction_resolver": "pykeen.interactions",
        "representation_resolver": "pykeen.representations",
        "compositions.composition_resolver": "pykeen.compositions",
        "message_passing.decomposition_resolver": "pykeen.decompositions",
        "weighting.edge_weight_resolver": "pykeen.edge_weightings",
    },
    "training": {"training_loop_resolver": "pykeen.training_loops"},
    "optimizers": {"optimizer_resolver": "pykeen.optimizers"},
    "evaluation": {"evaluator_resolver": "pykeen.evaluators"},
}
_lock = threading.RLock()
#: Our classes that took a name from PyKEEN and have not said so yet.
_unannounced: set[type] = set()


def nt(path: str) -> Any:
    """Read an N-Triples file. PyKEEN calls this for paths that end in ``.nt``."""
    from .files import read_triples

    return read_triples(path).rows()


def ttl(path: str) -> Any:
    """Read a Turtle file. PyKEEN calls this for paths that end in ``.ttl``."""
    return nt(path)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == __package__


def _is_package_importing() -> bool:
    modules = [module for name, module in sys.modules.copy().items() if _is_ours(name)]
    return any(getattr(module.__spec__, "_initializing", False) for module in modules)


def _register(resolver: Any, group: str) -> None:
    for entry in entry_points(group=group):
        try:
            cls = entry.load()
            if not issubclass(cls, resolver.base):
                raise TypeError(f"it is not a {resolver.base.__name__}")
            key = resolver.normalize_cls(cls)
            if resolver.lookup_dict.get(key) is not cls:
                if _is_ours(entry.module) and resolver.lookup_dict.pop(key, None) is not None:
                    _unannounced.add(cls)
                resolver.register(cls)
            if resolver.normalize(entry.name) not in resolver.options:
                resolver.synonyms[resolver.normalize(entry.name)] = cls
        except Exception as error:  # anyone's broken entry point must leave PyKEEN usable
            logger.warning("Skipped the entry point %s of %s: %s", entry.name, group, error)


def _read_lazily(resolver: Any, group: str) -> None:
    """Make a resolver read a group at its first lookup. Reading it sooner would close an import cycle."""
    base = type(resolver)
    started = False

    def lookup_dict(self: Any) -> Any:
        nonlocal started
        with _lock:
            if not started and not _is_package_importing():
                started = True
                _register(self, group)
        return vars(self)["lookup_dict"]

    def lookup(self: Any, *args: Any, **kwargs: Any) -> Any:
        cls = base.lookup(self, *args, **kwargs)
        if cls in _unannounced:
            _unannounced.discard(cls)
            logger.warning("%s is pykeen-gnn's model. PyKEEN's own is Builtin%s.", cls.__name__, cls.__name__)
        return cls

    resolver.__class__ = type(base.__name__, (base,), {"lookup_dict": property(lookup_dict), "lookup": lookup})


def _attach_entry_points(part: str, module: ModuleType) -> None:
    for name, group in _GROUPS.pop(part, {}).items():
        _read_lazily(attrgetter(name)(module), group)


class _Watching(type(pykeen)):  # type: ignore[misc]
    """Python sets a sub-package as an attribute of its parent once it has finished importing."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        _attach_entry_points(name, value)


install_import_guard()
pykeen.__class__ = _Watching
for _part in _GROUPS.keys() & vars(pykeen).keys():
    _attach_entry_points(_part, getattr(pykeen, _part))
