"""The sizes of chunks."""


def divide_evenly(count: int, limit: float) -> int:
    """Return the size of the fewest equal parts of ``count`` that have at most ``limit``, or else 1."""
    part_count = -(-count // max(1, int(limit)))
    return -(-count // part_count)
