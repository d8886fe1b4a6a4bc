"""Array types, and the few operations on sorted groups that the core shares."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Column = NDArray[np.generic]


def starts_group(*columns: Column) -> Bools:
    """Mark each row that differs from the one before it in any column.

    >>> starts_group(np.array([7, 7, 9])).tolist()
    [True, False, True]
    """
    starts = np.zeros(len(columns[0]), dtype=bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def spans(starts: Ints, stops: Ints) -> Ints:
    """Concatenate `range(start, stop)` for each pair.

    >>> spans(np.array([0, 5]), np.array([2, 6])).tolist()
    [0, 1, 5]
    """
    lengths = stops - starts
    ends = np.cumsum(lengths)
    total = ends[-1] if len(ends) else 0
    return np.repeat(stops - ends, lengths) + np.arange(total)


def last_marked(marked: Bools, starts: Bools) -> Ints:
    """For each row, the latest marked row of its group so far, else the group's first row.

    >>> last_marked(np.array([0, 1, 0, 0], bool), np.array([1, 0, 0, 1], bool)).tolist()
    [0, 1, 1, 3]
    """
    return np.maximum.accumulate(np.where(marked | starts, np.arange(len(marked)), 0))


def first_marked(marked: Bools, starts: Bools) -> Ints:
    """For each group, its first marked row, else its first row.

    >>> first_marked(np.array([0, 1, 1, 0], bool), np.array([1, 0, 0, 1], bool)).tolist()
    [1, 3]
    """
    heads = np.flatnonzero(starts)
    size = len(marked)
    found = np.minimum.reduceat(np.where(marked, np.arange(size), size), heads)
    return np.where(found < size, found, heads)
