"""Settings for a whole process. Only our own programs use them, never the library inside someone else's."""

import atexit
import gc
import os
import sys

#: How long GNU OpenMP's idle threads spin. Its own 300,000 turns starve the working threads when cores are shared.
_SPINS = "10000"


def prepare_imports() -> None:
    """Shorten OpenMP's waits, disable PyTorch Geometric, and collect no garbage until :func:`finish_imports`."""
    # PyKEEN imports PyG if it is installed, which takes seconds or fails. No command uses it.
    sys.modules.setdefault("torch_geometric", None)  # type: ignore[arg-type]
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)
    gc.disable()


def finish_imports() -> None:
    """Collect garbage again, but never walk the imported modules, as PyKEEN's loops would."""
    gc.freeze()
    gc.enable()
    atexit.register(gc.unfreeze)  # or Triton would report its frozen objects as leaks
