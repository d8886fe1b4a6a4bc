"""Arrays with a row for each slot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def grown(array: NDArray[Any], rows: int, fill: object = 0) -> NDArray[Any]:
    """The array with at least this many rows."""
    if len(array) >= rows:
        return array
    extra = np.full((rows - len(array), *array.shape[1:]), fill, dtype=array.dtype)
    return np.concatenate([array, extra])
