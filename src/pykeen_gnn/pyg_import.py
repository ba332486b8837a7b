"""Keeping PyKEEN importable beside a PyTorch Geometric that fails to import.

``pykeen.nn.pyg`` imports PyG as an optional dependency, but catches only ``ImportError``. PyG 2.8 raises
``AttributeError`` under torch 2.16. That module imports ``pykeen.triples`` first, which loads our plugin, so the guard
is installed in time in every import order.
"""

import logging
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

logger = logging.getLogger(__name__)


class _GuardedLoader(SourceFileLoader):
    """Converts any exception from a module's body to ``ImportError``."""

    def exec_module(self, module: ModuleType) -> None:
        try:
            super().exec_module(module)
        except ImportError:
            raise
        except Exception as error:
            message = f"{self.name} is installed but cannot be imported ({type(error).__name__}: {error})."
            logger.warning("%s PyKEEN's PyG representations are unavailable. pykeen-gnn does not need them.", message)
            raise ImportError(message, name=self.name) from error


class _GuardedFinder:
    """Gives PyG the guarded loader, only while ``pykeen.nn.pyg`` is importing it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "torch_geometric":
            return None
        importer_spec = getattr(sys.modules.get("pykeen.nn.pyg"), "__spec__", None)
        if not getattr(importer_spec, "_initializing", False):
            return None
        finders = [x for x in sys.meta_path if not isinstance(x, _GuardedFinder) and hasattr(x, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is not None and type(spec.loader) is SourceFileLoader:
            spec.loader = _GuardedLoader(name, spec.loader.path)
        return spec


def install_import_guard() -> None:
    """Make PyKEEN treat a PyG that fails to import as absent. A working PyG and other importers are unaffected."""
    sys.meta_path.insert(0, _GuardedFinder())
