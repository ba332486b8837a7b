import numba
import pytest
import torch

from pykeen_gnn.ops.cpu.launch import kernel
from pykeen_gnn.ops.cpu.team import get_thread_range


@kernel
def count_visits(team, visits, owners):
    for i in get_thread_range(team, len(visits)):
        visits[i] += 1
        owners[i] = team[0]


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("size", [0, 1, 2, 1001])
def test_the_threads_parts_cover_a_range_once(threads, size):
    before, (visits, owners) = torch.get_num_threads(), torch.zeros(2, size, dtype=torch.int64)
    torch.set_num_threads(threads)
    try:
        count_visits(visits, owners)
    finally:
        torch.set_num_threads(before)
    assert (visits == 1).all()
    assert len(owners.unique_consecutive()) == min(size, threads, numba.config.NUMBA_NUM_THREADS)
