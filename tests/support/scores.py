"""Whole-number scores of a given shape, tilted to any true mean."""

from functools import cache

import numpy as np

SHAPES = {
    "skewed": (0.03, 0.05, 0.12, 0.29, 0.51),
    "J-shaped": (0.12, 0.03, 0.04, 0.15, 0.66),
    "tight": (0.002, 0.008, 0.09, 0.588, 0.312),
}
SCORES = np.arange(1.0, 6.0)
CONFIG_A = [
    *(4.1, 4.3, 4.2, 4.0, 4.4, 4.2, 4.1, 4.3, 4.2, 4.0, 4.3, 4.2, 4.4, 4.1, 4.2),
    *(4.3, 4.0, 4.2, 4.3, 4.1, 4.2, 4.4, 4.1, 4.3, 4.2, 4.0, 4.3, 4.2, 4.1, 4.4),
]
CONFIG_B = [
    *(4.8, 2.9, 4.7, 3.1, 4.8, 2.8, 4.9, 3.0, 4.7, 2.9, 4.8, 3.2, 4.6, 2.7, 4.9),
    *(3.0, 4.8, 2.8, 4.7, 3.1, 4.8, 2.9, 4.7, 3.0, 4.9, 2.8, 4.8, 3.1, 4.7, 2.9),
]

_TILTS = np.linspace(-8, 8, 4001)


def _tilt(shape, tilts):
    weights = np.array(SHAPES[shape]) * np.exp(np.multiply.outer(tilts, SCORES - 3))
    return weights / weights.sum(axis=-1, keepdims=True)


@cache
def _means(shape):
    return _tilt(shape, _TILTS) @ SCORES


def shares(mean, shape="skewed"):
    """The shares of 1 to 5, on a last axis, under an exponential tilt to each mean."""
    return _tilt(shape, np.interp(mean, _means(shape), _TILTS))
