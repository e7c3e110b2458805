"""The counts that a list of metrics needs, fed with a model's output a batch at a time."""

from __future__ import annotations

import copy
import hashlib
import io
import math
import pickle
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._counts.loading import read_counts
from .._counts.multilabel.counts import MultilabelCounts
from .._counts.multilabel.record import MultilabelRecord
from .._counts.ranks.counts import RankCounts
from .._counts.record import check_same_settings
from .._counts.scores.counts import ScoreCounts
from .._counts.single_label.counts import Counts
from .._counts.thresholds.counts import ThresholdCounts
from .._metrics.options import check_flag
from .._metrics.scoring import SINGLE_LABEL_NEEDS, Scoring, check_needs, check_single_label
from .._metrics.table import Needs
from .._types import Data, ZeroDivision

LENGTH_BYTES = 8
MANY_BATCHES = 2  # stands for a number that was not saved


class Plan(NamedTuple):
    """How a model's output is read, and what is kept of it."""

    logits: bool
    threshold: float | None
    multilabel: bool
    ignore: Data
    axis: int
    decimals: int | None
    inverse_propensity: Data
    keeps_labels: bool = False
    keeps_losses: bool = False
    keeps_curves: bool = False
    k: int = 0  # the last rank that is kept

    def serving(self, scorings: Sequence[Scoring]) -> Plan:
        """The same, keeping what those metrics need. Refuses what could only fail later."""
        check_flag("logits", self.logits)
        check_flag("multilabel", self.multilabel)
        for scoring in scorings:
            if scoring.metric.needs in SINGLE_LABEL_NEEDS and self.multilabel:
                check_needs(scoring, *MultilabelRecord.needs)
            elif scoring.metric.needs in SINGLE_LABEL_NEEDS:
                check_single_label(scoring)
            elif scoring.k and self.ignore is not None:
                raise ValueError(f"{scoring.name} takes no `ignore=`. Drop those rows from each batch.")
        needs = {scoring.metric.needs for scoring in scorings}
        plan = self._replace(
            keeps_labels=not needs.isdisjoint(SINGLE_LABEL_NEEDS),
            keeps_losses=Needs.LOSSES in needs,
            keeps_curves=Needs.THRESHOLDS in needs,
            k=max(scoring.k or 0 for scoring in scorings),
        )
        plan.new_counts(is_binary=not self.multilabel)
        return plan

    def new_counts(self, is_binary: bool) -> list[Any]:
        """`is_binary` says that a sample has one score, and not one for each class or label."""
        counts: list[Any] = [RankCounts(self.k, inverse_propensity=self.inverse_propensity)] if self.k else []
        keeps_scores = self.keeps_losses or self.keeps_curves
        if keeps_scores and not is_binary:
            options = self.multilabel, self.logits, self.keeps_curves, self.decimals, self.ignore
            return [*counts, ScoreCounts(None, *options, threshold=self.threshold)]
        if keeps_scores:
            decimals = self.decimals if self.keeps_curves else 0  # the losses stay exact
            counts.append(ThresholdCounts(decimals=decimals, ignore=self.ignore, logits=self.logits))
        if self.keeps_labels and self.multilabel:
            counts.append(MultilabelCounts(ignore=self.ignore, keep_samples=False))
        elif self.keeps_labels:
            counts.append(Counts(ignore=self.ignore))
        return counts

    def feed(self, counts: Any, target: Any, preds: Any, weights: Data) -> None:
        kind, are_labels = type(counts), self.threshold is None and not preds.is_floating_point()
        axis = -1 if preds.ndim == 1 or (preds.ndim == 2 and self.axis == 1) else self.axis
        if kind is ScoreCounts:
            self._check_threshold()
            counts.update(target, preds, weights, axis=axis)
        elif kind is Counts and not are_labels:
            counts.update_scores(target, preds, weights, axis=axis, threshold=self.threshold)
        elif kind is MultilabelCounts and not are_labels:
            self._check_threshold()
            counts.update_scores(target, preds, weights, axis=axis, threshold=self.threshold)
        elif kind is MultilabelCounts:
            counts.update(target, preds, weights, axis=axis)
        elif kind is RankCounts and preds.is_floating_point():
            counts.update_scores(target, preds, weights)
        else:
            counts.update(target, preds, weights)

    def _check_threshold(self) -> None:
        if self.multilabel and self.keeps_labels and self.threshold is None:
            raise ValueError(
                "Metrics such as F1 need labels, and these are scores. Pass `threshold=0` for logits or "
                "`threshold=0.5` for probabilities."
            )

    @property
    def reading(self) -> Mapping[str, Any]:
        """The options that give the counts their meaning."""
        names = "logits", "threshold", "multilabel", "ignore", "axis", "decimals"
        return {name: getattr(self, name) for name in names}

    def digest(self) -> bytes:
        return hashlib.sha256(pickle.dumps(self)).digest()


class Tally:
    """Its counts are made at the first batch, whose shape tells whether a sample has one score."""

    def __init__(self, plan: Plan, counts: Sequence[Any] = (), n_batches: int = 0) -> None:
        self.plan, self.counts, self.n_batches = plan, counts, n_batches

    def update(self, target: Any, preds: Any, weights: Data) -> None:
        """Takes tensors. A call that fails changes nothing."""
        plan, held = self.plan, self.counts
        if len(held) == 1:
            plan.feed(held[0], target, preds, weights)
        elif preds.numel() or target.numel():
            held = held or plan.new_counts(not plan.multilabel and preds.numel() == target.numel())
            undos = [counts._checkpoint() for counts in held]
            try:
                for counts in held:
                    plan.feed(counts, target, preds, weights)
            except BaseException:
                for undo in undos:
                    undo()
                raise
        self.counts, self.n_batches = held, self.n_batches + 1

    def clear(self) -> None:
        self.counts, self.n_batches = (), 0

    def __add__(self, other: Tally) -> Tally:
        """Neither side changes, now or when the sum is updated."""
        self.check_reading(other.plan)
        if not (self.counts and other.counts):
            summed = [copy.copy(counts) for counts in self.counts or other.counts]
        elif (kinds := _kinds(self)) != (other_kinds := _kinds(other)):
            raise ValueError(
                f"{kinds} cannot be added to {other_kinds}. Both need the same metrics and shapes of `preds`."
            )
        else:
            summed = [ours + theirs for ours, theirs in zip(self.counts, other.counts, strict=True)]
        return Tally(self.plan, summed, self.n_batches + other.n_batches)

    def __deepcopy__(self, memo: Any) -> Tally:
        return self + Tally(self.plan)

    def check_reading(self, plan: Plan) -> None:
        if plan is not self.plan:
            check_same_settings(self.plan.reading, plan.reading)

    def score(self, scoring: Scoring, zero_division: ZeroDivision) -> float:
        score: float = self._serving(scoring)._score(scoring, None, zero_division)
        return score

    def score_of_batch(self, scoring: Scoring) -> float:
        """A batch may well lack a class or be all padding, which is no cause for a warning or an error."""
        record = self._serving(scoring)._record() if self.counts else None
        if record is None or record.weight == 0:
            return math.nan
        if scoring.metric.needs is Needs.TWO_CLASSES and len(record.labels) < 2:
            return math.nan
        return float(record.score(record.bind(scoring, None))[0])

    def _serving(self, scoring: Scoring) -> Any:
        if not self.counts:
            raise ValueError("Nothing was counted, so there is nothing to score. Call update first.")
        for counts in self.counts:
            if scoring.metric.needs in counts._record_type.needs:
                return counts
        raise ValueError(
            f"{scoring.name} cannot come from {_kinds(self)}, which another metric made. Take it out of "
            "that metric's compute group, or count again."
        )

    def encode(self) -> bytes:
        """The saved form of each of the counts, after its length."""
        parts = [counts._encode(with_samples=True) for counts in self.counts]
        return b"".join(len(part).to_bytes(LENGTH_BYTES, "little") + part for part in parts)

    def decoded(self, content: bytes) -> Tally:
        """Another under this plan, of what `encode` gave."""
        file, counts = io.BytesIO(content), []
        while length := int.from_bytes(file.read(LENGTH_BYTES), "little"):
            counts.append(read_counts(io.BytesIO(file.read(min(length, len(content)))), "The metric's state"))
        return Tally(self.plan, counts, MANY_BATCHES if counts else 0)


def _kinds(tally: Tally) -> str:
    return " and ".join(type(counts).__name__ for counts in tally.counts)
