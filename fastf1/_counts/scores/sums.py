"""The options of ScoreCounts, and all that it sums in constant memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._engine.class_rows import ClassRows, valid_scores
from ..._engine.probabilities import TABLE_SHAPE, binary_losses, multiclass_losses, softmax, weighted_sum
from ..._engine.scored_rows import SCORE_TYPES
from ..._inputs.cells import UNKNOWN
from ..._inputs.predictions import as_predictions
from ..._inputs.scores import Scores
from ..._types import Array
from ..multilabel.counts import MultilabelCounts
from ..single_label.counts import Counts


class ScoreOptions(NamedTuple):
    classes: Array | None
    multilabel: bool
    logits: bool
    curves: bool
    decimals: int | None
    ignore: Array | None  # true labels, or the one number that marks an unknown cell
    threshold: float | None
    keep_samples: bool | None

    @property
    def ignored(self) -> Array | None:
        return None if self.multilabel else self.ignore

    @property
    def marker(self) -> float | None:
        return self.ignore.item() if self.multilabel and self.ignore is not None else None

    @property
    def keeps_rows(self) -> bool:
        return self.curves and (self.decimals is None if self.keep_samples is None else self.keep_samples)

    def no_decisions(self, classes: Array | None) -> Any:
        """Empty counts of the labels that the scores give."""
        if not self.multilabel:
            return Counts(ignore=self.ignore)
        marker = None if self.ignore is None else UNKNOWN
        return MultilabelCounts(classes, ignore=marker, keep_samples=bool(self.keep_samples))

    def loss_table(self, rows: ClassRows) -> Array:
        """That of rows as they are kept, which for classes is after any softmax."""
        table: Array = (
            binary_losses(*rows, self.logits).sum(axis=0) if self.multilabel else multiclass_losses(*rows)[0]
        )
        return table


class Sums(NamedTuple):
    n_samples: int = 0
    weight: float | None = None  # None where no sample had one
    losses: Array = np.zeros(TABLE_SHAPE)  # with several labels a row, one table for each
    max_sum_error: float = 0.0
    decided: Any = None  # the LabelRecord of the top class, or the MultilabelRecord at the threshold
    has_margins: bool = False  # scores of labels that are neither logits nor from 0 to 1


def sum_rows(options: ScoreOptions, classes: Array, rows: ClassRows) -> tuple[Sums, ClassRows]:
    """Also gives the rows as their curves take them: the logits of one class say nothing without the rest."""
    true, scores, weights, score_type = rows
    sums, decided = Sums(len(true), None if weights is None else float(weights.sum())), None
    if options.multilabel:
        if options.threshold is not None:
            threshold = float(Scores("", [np.empty(0, SCORE_TYPES[score_type])]).rounded(options.threshold))
            decided = options.no_decisions(classes).update_scores(true, scores, weights, threshold=threshold)
        has_margins = not options.logits and valid_scores(scores, False, False) is not None
        clipped = scores.clip(0, 1) if has_margins else scores  # the table still holds each label's support
        losses = binary_losses(true, clipped, weights, score_type, options.logits)
        return sums._replace(
            losses=losses, has_margins=has_margins, decided=decided and decided._record()
        ), rows

    predictions, tops, start = as_predictions(Scores("y_score", [scores]), true.shape), [], 0
    while start < len(true):
        tops.append(predictions.values(start, start := predictions.reach(start)))
    top, log_losses = np.concatenate(tops), None
    if options.logits:
        probabilities, log_losses = softmax(scores, true, top)
        rows = ClassRows(true, probabilities, weights, "float64")
    losses, max_sum_error = multiclass_losses(*rows)
    if log_losses is not None:
        losses[0, 1] = weighted_sum(log_losses, weights)
    decided = Counts().update(true, top, weights)._record().relabel(classes.take)
    decided = replace(decided, ignore=options.ignore)
    return sums._replace(losses=losses, max_sum_error=max_sum_error, decided=decided), rows


def add_sums(parts: Sequence[Sums]) -> Sums:
    weights = [part.n_samples if part.weight is None else part.weight for part in parts]
    first = parts[0].decided
    return Sums(
        sum(part.n_samples for part in parts),
        float(sum(weights)) if any(part.weight is not None for part in parts) else None,
        weighted_sum(np.array([part.losses for part in parts]), None),
        max(part.max_sum_error for part in parts),
        first and first.sum([part.decided.aligned([first]) for part in parts]),
        any(part.has_margins for part in parts),
    )
