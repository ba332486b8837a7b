"""Dealing whole queries to tasks."""

import numpy as np

from .launch import Array, helper

#: Sums over queries are kept per task. A fixed number makes their bits independent of the threads.
TASKS = 16


@helper
def get_task_range(offsets: Array, task: int, tasks: int) -> tuple[int, int]:
    """Return a task's range of groups: those whose middle lies in its part of the work that ``offsets`` adds up."""
    first, last, total = 0, 0, offsets[-1] + 1
    for group in range(len(offsets) - 1):
        owner = (offsets[group] + offsets[group + 1]) * tasks // (2 * total)
        first, last = first + int(owner < np.int64(task)), last + int(owner <= np.int64(task))
    return first, last
