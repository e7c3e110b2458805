"""Scores the tp, fp and fn of many groups' classes at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._kernels.groups import pack_groups
from ..._metrics import formulas
from ..._metrics.scoring import Scoring
from ..._types import Array
from .choice import ClassChoice

# Groups with more classes than this are padded to a power of two, so that there are few widths.
MAX_EXACT_WIDTH = 8


class Entries(NamedTuple):
    """The classes that occur in some groups, one group after another."""

    sizes: Array  # of each group
    classes: Array
    counts: Array  # float64 rows of tp, fp and fn

    def keeping(self, keep: Array) -> Entries:
        sizes = np.diff(np.append(0, keep.cumsum())[self.sizes.cumsum()], prepend=0)
        return Entries(sizes, self.classes[keep], self.counts[:, keep])


class GroupScorer:
    """Metrics that take the same classes."""

    def __init__(self, scorings: Sequence[Scoring], choice: ClassChoice, labels: Array) -> None:
        self.scorings = [each if each.takes_labels else each.over(labels) for each in scorings]
        self.choice, self.allowed, self.n_fixed = choice, choice.allows(labels), choice.n_fixed

    def __call__(self, entries: Entries) -> tuple[Array, Array]:
        """A row of scores for each metric, and whether any of that row was undefined."""
        if not self.choice.is_default:
            entries = entries.keeping(self.allowed[entries.classes] & self.choice.occurs(entries.counts))
        sizes = entries.sizes
        # The named classes that a group lacks all score alike, so one column of zeros stands for them.
        lacking = np.zeros_like(sizes) if self.n_fixed is None else self.n_fixed - sizes
        scores, undefined = np.empty((len(self.scorings), len(sizes))), np.zeros(len(self.scorings), bool)
        for groups, counts, shares in self._batches(entries, spare=int(lacking.any())):
            shares[:, -1] += lacking[groups]
            for row, scoring in enumerate(self.scorings):
                scores[row, groups], here = _evaluate(scoring, counts, shares)
                undefined[row] |= here
        scores[:, sizes + lacking == 0] = np.nan
        return scores, undefined

    def _batches(self, entries: Entries, spare: int) -> Iterator[tuple[Array, Array, Array]]:
        """Groups, their counts as (3, groups, classes), and 1 in each column that a group occupies.

        Each group's classes are packed to the left, and groups of like size go together, so the work
        follows the entries and not groups times classes. Two classes keep their own columns.
        """
        n_classes, sizes = len(self.allowed), entries.sizes
        firsts, columns = np.cumsum(sizes) - sizes, entries.classes if n_classes <= 2 else None
        padded = 1 << np.frexp(sizes - 1)[1].astype(np.int64)
        widths = np.where(sizes > MAX_EXACT_WIDTH, padded, np.maximum(sizes, 1))
        if n_classes <= 2:
            widths[:] = n_classes
        for width in np.flatnonzero(np.bincount(widths)).tolist():
            groups = np.flatnonzero(widths == width)
            # Groups lie side by side in memory, as sums along a short last axis are slow.
            planes = pack_groups(
                firsts[groups], sizes[groups], entries.counts, columns, width + spare
            ).swapaxes(1, 2)
            yield groups, planes[:3], planes[3]


def _evaluate(scoring: Scoring, counts: Array, shares: Array) -> tuple[Array, bool]:
    """`shares` is the number of classes that each column stands for."""
    if scoring.ratio is None or scoring.average not in ("macro", "weighted"):
        return scoring.evaluate(counts)
    scores, undefined = formulas.class_scores(scoring.ratio, counts, scoring.fill)
    weights = formulas.support(counts) if scoring.average == "weighted" else None
    return formulas.mean(scores, weights, shares), undefined is not None and bool((undefined * shares).any())
