"""Count, mean and squared deviations: reduced in NumPy, and carried forward on river's `Var`.

Both follow Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".
"""

from typing import NamedTuple

import numpy as np
from river.stats import Mean, Var

from monitor.arrays import Floats, Ints


class Moments(NamedTuple):
    """Parallel arrays. An empty entry is all zeros."""

    n: Floats
    mean: Floats
    m2: Floats


def pool(group: Ints, groups: int, mean: Floats, parts: Moments | None = None) -> Moments:
    """The moments of each group of values or, given `parts`, of the summaries with those means.

    >>> [float(x[0]) for x in pool(np.zeros(4, int), 1, np.array([2.0, 4, 4, 5]))]
    [4.0, 3.75, 4.75]
    """

    def total(values: Floats) -> Floats:
        weighted = values if parts is None else values * parts.n
        return np.bincount(group, weighted, groups).astype(float, copy=False)

    n = np.bincount(group, None if parts is None else parts.n, groups).astype(float)
    divisor = np.maximum(n, 1)
    centre = total(mean) / divisor
    # A second pass takes out the sum's rounding, so that equal values have exactly no spread.
    centre += total(mean - centre[group]) / divisor
    m2 = total((mean - centre[group]) ** 2)
    if parts is not None:
        m2 += np.bincount(group, parts.m2, groups)
    return Moments(n, centre, m2)


def pool_rows(parts: Moments) -> Moments:
    """Merge each row of [series, period] moments into one."""
    rows, columns = parts.n.shape
    flat = Moments(*(array.ravel() for array in parts))
    return pool(np.repeat(np.arange(rows), columns), rows, flat.mean, flat)


def merge(held: Moments, change: Moments, *, remove: bool = False) -> Moments:
    """Add `change` to `held`, entry by entry, or take it back out.

    Taking out loses precision when what leaves held most of the spread: see `Grid.collapsed`.
    """
    # Where one side is empty, or all of it leaves, there is nothing to compute.
    merged = np.zeros((3, len(held.n))) if remove else np.array(change)
    mixed = np.flatnonzero(held.n > (change.n if remove else 0))
    results = []
    # Two objects serve every entry, since making one costs more than the arithmetic.
    var, other = Var(ddof=0), Var(ddof=0)
    for n, mean, m2, other_n, other_mean, other_m2 in np.array([*held, *change]).T[mixed].tolist():
        var.mean, var._population_var = Mean._from_state(n, mean), m2 / n
        if other_n == 1 and not remove:
            var.update(other_mean)
        else:
            other.mean = Mean._from_state(other_n, other_mean)
            other._population_var = other_m2 / (other_n or 1)
            if remove:
                var -= other
            else:
                var += other
        n = n - other_n if remove else n + other_n
        results.append((n, var.mean.get(), var.get() * n))
    if results:
        merged[:, mixed] = np.array(results).T
    return Moments(*merged)
