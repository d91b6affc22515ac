# SPDX-License-Identifier: GPL-2.0
"""Figures taken in pairs, so that a change in the machine's load hits both programs."""

from collections.abc import Callable

Measure = Callable[[], float]


def alternate(ours: Measure, theirs: Measure, count: int) -> list[tuple[float, float]]:
    """Pairs of figures. Each program goes first in every other pair."""
    pairs = []
    for number in range(count):
        if number % 2:
            pairs.append((ours(), theirs()))
        else:
            other = theirs()
            pairs.append((ours(), other))
    return pairs
