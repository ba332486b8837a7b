"""Finding the relations that give a label away."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

#: A leak is right this often, on at least this fraction of the labelled entities, and on at least this many.
_PRECISION, _COVERAGE, _FEWEST = 0.95, 0.3, 8


def find_leaking_relations(
    triples: NDArray[np.int64], entities: NDArray[np.int64], classes: NDArray[np.int64]
) -> list[int]:
    """Return the relations that alone all but state the class of labelled entities.

    Either the relation leads to a few values that encode the classes, or having it at all does.
    """
    labelled = pd.DataFrame({"entity": entities, "label": classes})
    majority = np.bincount(classes).max() / len(classes)
    found = set()
    for near, far in ((0, 2), (2, 0)):
        own = triples[np.isin(triples[:, near], entities)]
        edges = pd.DataFrame({"entity": own[:, near], "relation": own[:, 1], "value": own[:, far]}).merge(labelled)
        for relation, rows in edges.groupby("relation"):
            covered = rows.drop_duplicates("entity")
            if len(covered) >= _FEWEST and (
                _leaks_by_value(rows, covered, classes) or _leaks_by_presence(covered, classes, majority)
            ):
                found.add(int(relation))
    return sorted(found)


def _leaks_by_value(rows: pd.DataFrame, covered: pd.DataFrame, classes: NDArray[np.int64]) -> bool:
    counts = rows.groupby(["value", "label"]).size()
    right = counts.groupby("value").max()
    baseline = rows["label"].value_counts().max()
    is_few = len(right) <= min(2 * (int(classes.max()) + 1), len(covered) / 2)
    is_sure = len(rows) - right.sum() <= min((1 - _PRECISION) * len(rows), (len(rows) - baseline) / 4)
    return bool(is_few and is_sure and baseline < len(rows) and len(covered) >= _COVERAGE * len(classes))


def _leaks_by_presence(covered: pd.DataFrame, classes: NDArray[np.int64], majority: float) -> bool:
    having = np.bincount(covered["label"], minlength=classes.max() + 1)
    wrong = 1 - (having.max() + (np.bincount(classes) - having).max()) / len(classes)
    return bool(wrong <= min(1 - _PRECISION, (1 - majority) / 4))


def encodes_class(values: np.ndarray, classes: np.ndarray) -> bool:
    """Return whether a column of numbers is the class under other names. NaN and the class -1 mean unknown."""
    known = np.isfinite(values) & (classes >= 0)
    values, classes = values[known], classes[known]
    count = len(np.unique(classes))
    return 1 < count == len(np.unique(values)) == len(np.unique(values + 1j * classes))
