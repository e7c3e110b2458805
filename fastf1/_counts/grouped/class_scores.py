"""Scores the tp, fp and fn of many groups' classes at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._metrics import formulas
from ..._metrics.scoring import Scoring
from ..._types import Array
from .choice import ClassChoice

# Groups with more classes than this are padded to a power of two, so that there are few widths.
MAX_EXACT_WIDTH = 8


class Entries(NamedTuple):
    """Each class that occurs in each group of a chunk, in order."""

    group: Array
    classes: Array
    counts: Array  # rows of tp, fp and fn


class GroupScorer:
    """Metrics that take the same classes."""

    def __init__(self, scorings: Sequence[Scoring], choice: ClassChoice, labels: Array) -> None:
        self.scorings = [own if own.takes_labels else own.over(labels) for own in scorings]
        self.choice, self.allowed, self.n_fixed = choice, choice.allows(labels), choice.n_fixed

    def __call__(self, entries: Entries, n_groups: int) -> tuple[Array, Array]:
        """A row of scores for each metric, and whether any of that row was undefined."""
        if not self.choice.is_default:
            keep = self.allowed[entries.classes] & self.choice.occurs(entries.counts)
            entries = Entries(*(own[..., keep] for own in entries))
        sizes = np.bincount(entries.group, minlength=n_groups)
        # The named classes that a group lacks all score alike, so one column of zeros stands for them.
        lacking = np.zeros_like(sizes) if self.n_fixed is None else self.n_fixed - sizes
        scores, undefined = np.empty((len(self.scorings), n_groups)), np.zeros(len(self.scorings), bool)
        for groups, counts, shares in self._batches(entries, sizes, spare=int(lacking.any())):
            shares[:, -1] += lacking[groups]
            for row, scoring in enumerate(self.scorings):
                scores[row, groups], here = _evaluate(scoring, counts, shares)
                undefined[row] |= here
        scores[:, sizes + lacking == 0] = np.nan
        return scores, undefined

    def _batches(self, entries: Entries, sizes: Array, spare: int) -> Iterator[tuple[Array, Array, Array]]:
        """Groups, their counts as (3, groups, classes), and 1 in each column that a group occupies.

        Each group's classes are packed to the left, and groups of like size go together, so the work
        follows the entries and not groups times classes. Two classes keep their own columns.
        """
        n_classes, firsts = len(self.allowed), np.cumsum(sizes) - sizes
        padded = 1 << np.frexp(sizes - 1)[1].astype(np.int64)
        widths = np.where(sizes > MAX_EXACT_WIDTH, padded, np.maximum(sizes, 1))
        if n_classes <= 2:
            widths[:] = n_classes
        for width in np.unique(widths).tolist():
            groups = np.flatnonzero(widths == width)
            place, row = np.nonzero(np.arange(width)[:, np.newaxis] < sizes[groups])
            own = firsts[groups][row] + place
            cells = (entries.classes[own] if n_classes <= 2 else place) * len(groups) + row
            # Groups lie side by side in memory, as sums along a short last axis are slow.
            flat = np.zeros((4, (width + spare) * len(groups)), entries.counts.dtype)
            for plane, values in zip(flat, [*entries.counts.take(own, axis=1), 1], strict=True):
                plane[cells] = values
            planes = flat.reshape(4, -1, len(groups)).swapaxes(1, 2)
            yield groups, planes[:3], planes[3]


def _evaluate(scoring: Scoring, counts: Array, shares: Array) -> tuple[Array, bool]:
    """`shares` is the number of classes that each column stands for."""
    if scoring.ratio is None or scoring.average not in ("macro", "weighted"):
        return scoring.evaluate(counts)
    scores, undefined = formulas.class_scores(scoring.ratio, counts, scoring.fill)
    weights = formulas.support(counts) if scoring.average == "weighted" else None
    return formulas.mean(scores, weights, shares), undefined is not None and bool((undefined * shares).any())
