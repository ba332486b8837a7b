"""Sets of integer keys as sorted arrays. NumPy's set functions hash, which is many times slower on large arrays."""

import numpy as np
from numpy.typing import NDArray


def sort_unique(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sort ``keys`` in place, and return the distinct ones."""
    keys.sort()
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first]


def find_sorted(sorted_keys: NDArray[np.int64], keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return each key's index among non-empty ``sorted_keys``, and whether it is there."""
    indices = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
    return indices, sorted_keys[indices] == keys


def is_member(keys: NDArray[np.int64], sorted_keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return for each of ``keys`` whether ``sorted_keys`` has it."""
    if not len(sorted_keys):
        return np.zeros(len(keys), np.bool_)
    return find_sorted(sorted_keys, keys)[1]
