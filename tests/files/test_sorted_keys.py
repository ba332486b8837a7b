import numpy as np
import pytest

from pykeen_gnn.files.sorted_keys import is_member, sort_unique


@pytest.mark.parametrize("size", [0, 1, 500])
def test_against_numpy(size):
    keys = np.random.default_rng(0).integers(100, size=size)
    distinct, queries = sort_unique(keys.copy()), np.arange(-1, 102)
    assert np.array_equal(distinct, np.unique(keys))
    assert np.array_equal(is_member(queries, distinct), np.isin(queries, keys))
