"""A blocked Bloom filter (Putze, Sanders and Singler, 2007): one memory access for each key."""

from typing import Self

import numpy as np

from monitor.arrays import Bools, Keys

KEYS_PER_WORD = 4
"""At this load, about one new key in 170 is taken for a known one."""

_BITS = np.random.default_rng(0).integers(64, size=(2**12, 6), dtype=np.uint64)
_PATTERNS: Keys = np.bitwise_or.reduce(np.uint64(1) << _BITS, axis=1)


def patterns(keys: Keys) -> Keys:
    """The bits that each key sets in its word. Keys are hashes already, so their low bits serve."""
    return _PATTERNS.take(keys.view(np.int64) & (len(_PATTERNS) - 1))


class Bloom:
    """Adding while another thread asks is safe, because bits are only ever set."""

    def __init__(self, words: Keys) -> None:
        self._words = words
        self._shift = np.uint64(65 - len(words).bit_length())

    @classmethod
    def sized(cls, keys: int) -> Self:
        return cls(np.zeros(_words_for(keys), dtype=np.uint64))

    def add(self, keys: Keys) -> None:
        np.bitwise_or.at(self._words, (keys >> self._shift).view(np.int64), patterns(keys))

    def may_hold(self, keys: Keys, bits: Keys) -> Bools:
        """`bits` is `patterns(keys)`, worked out once for all the filters that are asked."""
        found: Bools = self._words.take((keys >> self._shift).view(np.int64)) & bits == bits
        return found

    def shrunk(self, keys: int) -> Self:
        """The same filter, folded to the size that this many keys need."""
        words = min(_words_for(keys), len(self._words))
        return type(self)(np.bitwise_or.reduce(self._words.reshape(words, -1), axis=1))


def _words_for(keys: int) -> int:
    return 1 << max(1, (keys // KEYS_PER_WORD - 1).bit_length())
