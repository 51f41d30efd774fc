"""Covering arrays: a few rows that together contain every pair or triple of values."""

import itertools
from collections.abc import Callable

import numpy as np

from conformance.cases.randomness import random_words

_CANDIDATES = 24
_ATTEMPTS = 3


def cover(
    sizes: list[int], strength: int, accept: Callable[[tuple[int, ...]], bool], key: str
) -> None:
    """Offer rows of value indices to `accept` until they cover every `strength` values together.

    Each row is the best of several random candidates that contain an uncovered combination. A
    combination is left out if `accept` refuses every candidate for it.
    """
    counts = np.array(sizes)
    columns = np.array(list(itertools.combinations(range(len(sizes)), strength)))
    # Each combination of values has one slot, found as a mixed-radix number.
    place_values = np.cumprod(np.c_[np.ones(len(columns), int), counts[columns]], axis=1)
    starts = np.r_[0, np.cumsum(place_values[:, -1])]
    weights = np.zeros((len(sizes), len(columns)))
    weights[columns, np.arange(len(columns))[:, None]] = place_values[:, :-1]
    is_unmet = np.ones(starts[-1], bool)
    while is_unmet[slot := int(is_unmet.argmax())]:
        group = int(np.searchsorted(starts, slot, side="right")) - 1
        fixed = (slot - starts[group]) // place_values[group, :-1] % counts[columns[group]]
        for attempt in range(_ATTEMPTS):
            words = random_words((key, slot, attempt), _CANDIDATES * len(sizes))
            rows = words.reshape(_CANDIDATES, -1) % counts
            rows[:, columns[group]] = fixed
            slots = (rows @ weights).astype(int) + starts[:-1]
            ranked = np.argsort(-is_unmet[slots].sum(axis=1), kind="stable")
            best = next((row for row in ranked if accept(tuple(rows[row].tolist()))), None)
            if best is not None:
                is_unmet[slots[best]] = False
                break
        is_unmet[slot] = False
