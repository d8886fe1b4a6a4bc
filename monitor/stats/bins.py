"""Maps a measure's values to histogram bins, which bound the error of its quantiles."""

import math

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.events.values import LARGEST
from monitor.policy import LATENCY, Measure

BIN_BITS = 15

_STEPS = 400
"""Scores from 1 to 5 with two decimals each have a bin of their own."""
_LOG_STEP = 0.0198
"""Every value lies within 1% of the middle of its bin."""
_SMALLEST = 1e-30
_ZERO_BIN = 2 ** (BIN_BITS - 1)
assert math.log(LARGEST / _SMALLEST) / _LOG_STEP < _ZERO_BIN - 2


def to_bins(values: Floats, measure: Measure) -> Ints:
    """Bins are in the order of their values."""
    if measure.low is not None and measure.high is not None:
        steps = (values - measure.low) * (_STEPS / (measure.high - measure.low))
        return np.rint(steps).astype(np.int64)
    size = np.clip(np.abs(values), _SMALLEST, LARGEST)
    steps = np.rint(np.log(size / _SMALLEST) / _LOG_STEP)
    bins: Ints = np.copysign(steps, values).astype(np.int64) + _ZERO_BIN
    return bins


def to_values(bins: Ints, measure: Measure) -> Floats:
    if measure.low is not None and measure.high is not None:
        return (measure.low * (_STEPS - bins) + measure.high * bins) / _STEPS
    steps = bins - _ZERO_BIN
    values: Floats = np.sign(steps) * _SMALLEST * np.exp(np.abs(steps) * _LOG_STEP)
    return values


def bucket_edges(measure: Measure) -> Floats:
    """The few round upper edges with which a distribution is shown."""
    if measure.low is None or measure.high is None:
        if measure.name == LATENCY:
            return np.array([m * 10.0**e for e in range(1, 5) for m in (1, 2, 5)] + [1e5])
        return np.array([float(f"{m}e{e}") for e in range(-5, 6) for m in (1, 3)])
    span = float(measure.high - measure.low)
    whole = span.is_integer() and 2 <= span <= 20
    intervals = int(span * 2 if span <= 5 else span) if whole else 10
    steps = np.arange(intervals + 1)
    return (measure.low * (intervals - steps) + measure.high * steps) / intervals
