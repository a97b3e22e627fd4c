"""The data type and the axis calculations for the macros in charts.html.j2."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from askwell.engine.conversations.counts import OutcomeCounts


class Bucket(NamedTuple):
    """An interval on the x axis: a period or a histogram bin."""

    label: str
    counts: OutcomeCounts


def compute_count_ticks(buckets: Sequence[Bucket], *names: str) -> range:
    """Return at most six y axis ticks from 0, with a step of 1, 2 or 5 times a power of ten.

    `names` are the attributes of `OutcomeCounts` that a bar stacks.
    """
    max_count = max(1, *(sum(getattr(bucket.counts, name) for name in names) for bucket in buckets))
    magnitude: int = 10 ** max(0, math.floor(math.log10(max_count / 5)))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= max_count / 5)
    return range(0, max_count + step, step)


def abbreviate_count(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1_000_000:g}M"
    return f"{count / 1000:g}k" if count >= 1000 else str(count)
