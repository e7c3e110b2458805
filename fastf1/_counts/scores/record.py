"""The record of a score for each class or label."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._engine.class_rows import SIDES, ClassRows
from ..._engine.class_scores import ClassScores, add_class_scores, sum_areas_of_columns, sum_pooled_areas
from ..._engine.probabilities import LOGITS_ADVICE, TABLE_SHAPE
from ..._errors import listing
from ..._inputs.labels import NO_LABELS, check_distinct, check_same_kind
from ..._metrics import curves, formulas
from ..._metrics.options import check_default_positive, distinct_labels, find_classes, take_classes
from ..._metrics.scoring import (
    DEFAULT_POS_LABEL,
    SCORE_NEEDS,
    SINGLE_LABEL_NEEDS,
    Scoring,
    check_needs,
    check_takes_labels,
)
from ..._metrics.table import Needs
from ..._types import Array, Data, ZeroDivision
from ..draws import Statistic
from ..fileformat import Fields
from ..losses import statistic_of_losses
from ..record import Record
from ..resampling import Bootstrap, Interval
from ..thresholds.record import ThresholdRecord
from .fields import fields_of, read_fields
from .resampling import random_blocks, statistic_of_areas
from .sums import ScoreOptions, Sums, add_sums, sum_rows

# A softmax in bfloat16, or printed to two decimals, misses 1 by less. A sigmoid for each class does not.
MAX_SUM_ERROR = 0.05
SCORES_A_CELL = 8  # as many float32 scores take the memory of one cell of samples


@dataclass(frozen=True, eq=False)
class ScoreRecord(Record):
    needs = (*SCORE_NEEDS, *SINGLE_LABEL_NEEDS)

    options: ScoreOptions
    listed: Array  # the class of each column
    sums: Sums = Sums()  # noqa: RUF009
    scores: ClassScores = ClassScores()  # noqa: RUF009

    chosen = None  # with `counts_of`, what a ClassChoice asks for

    @classmethod
    def of(cls, options: ScoreOptions) -> ScoreRecord:
        return cls(options, NO_LABELS if options.classes is None else options.classes)

    @property
    def n_samples(self) -> int:
        return self.sums.n_samples

    @property
    def settings(self) -> Mapping[str, Any]:
        settings = self.options._asdict()
        del settings["keep_samples"], settings["classes"]  # `aligned` compares those of the columns
        return settings | ({"ignore": repr(self.options.marker)} if self.options.multilabel else {})

    @cached_property
    def size(self) -> int:
        return len(self.listed) + self.scores.size + (self.sums.decided.size if self.sums.decided else 0)

    @property
    def weighted(self) -> bool:
        return self.sums.weight is not None

    @property
    def weight(self) -> Any:
        return self.n_samples if self.sums.weight is None else self.sums.weight

    @property
    def ignore(self) -> Array | None:
        """The classes that no average takes."""
        return self.options.ignored

    @property
    def has_all_rows(self) -> bool:
        return self.options.curves and not self.scores.counted

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.listed)

    @property
    def labels(self) -> Array:
        return self.listed[self._order]

    @cached_property
    def labels_are_columns(self) -> bool:
        """Whether a true label from 0 up is the number of its column, and is never ignored."""
        multilabel, ignore = self.options.multilabel, self.options.ignore
        if multilabel or (ignore is not None and (ignore.dtype.kind != "i" or ignore.max() >= 0)):
            return False
        return self.listed.dtype.kind == "i" and np.array_equal(self.listed, np.arange(len(self.listed)))

    def columns_of(self, labels: Array) -> Array:
        """-1 for a label that has none."""
        places = find_classes(self.labels, labels, "labels")
        return np.where(places < 0, -1, self._order[places])

    @cached_property
    def support(self) -> Array:
        """The weight of each column's true samples."""
        if self.n_samples == 0:
            return np.zeros(len(self.listed))
        if self.options.multilabel:
            support: Array = self.sums.losses[:, 1:, 2].sum(axis=-1)
            return support
        return formulas.support(self.sums.decided.counts_of(self.listed)).astype(np.float64)

    def counts_of(self, labels: None) -> Array:
        """Rows of tp, fp and fn for the listed classes. Without a threshold, nothing is predicted."""
        if self.sums.decided is None:
            return np.outer([0, 0, 1], self.support)
        counts: Array = self.sums.decided.counts_of(self.listed)
        return counts

    def count(self, classes: Array, rows: ClassRows) -> ScoreRecord:
        """The record of some rows, under these settings. It may hold on to their arrays."""
        options = self.options
        sums, rows = sum_rows(options, classes, rows)
        scores = ClassScores(rows) if options.curves else ClassScores()
        scores = scores if options.keeps_rows else scores.without_rows(options.decimals)
        return ScoreRecord(options, classes, sums, scores).aligned([self])

    def empty(self) -> ScoreRecord:
        return self.of(self.options)

    @classmethod
    def sum(cls, records: Sequence[ScoreRecord]) -> ScoreRecord:
        sums, scores = add_sums([each.sums for each in records]), [each.scores for each in records]
        return replace(records[0], sums=sums, scores=add_class_scores(scores))

    def aligned(self, held: Sequence[ScoreRecord]) -> ScoreRecord:
        """Columns are matched by their classes."""
        record, wanted = self, next((other.listed for other in held if len(other.listed)), self.listed)
        if self.options.keep_samples != held[0].options.keep_samples:
            record = record.keeping_samples(held[0].options.keep_samples)
        if record.options.classes is not held[0].options.classes:
            record = replace(record, options=held[0].options)
        if wanted is self.listed:
            return record
        check_same_kind(wanted, self.listed, ("what is counted", "what is added"))
        order = self.columns_of(wanted)
        if len(wanted) != len(self.listed) or order.min() < 0:
            raise ValueError(
                f"These counts have scores for {len(wanted):,} classes, {listing(wanted)}, and cannot take "
                f"those of {len(self.listed):,}, {listing(self.listed)}."
            )
        if np.all(order[1:] > order[:-1]):
            return record
        losses = record.sums.losses[order] if self.options.multilabel else record.sums.losses
        sums = record.sums._replace(losses=losses)
        return ScoreRecord(record.options, wanted, sums, record.scores.reordered(order))

    def relabel(self, convert: Callable[[Array], Array]) -> ScoreRecord:
        options, listed = self.options, convert(self.listed) if len(self.listed) else self.listed
        check_distinct(listed, "The list of classes")
        if options.classes is not None:
            options = options._replace(classes=convert(options.classes))
        if options.ignored is not None:
            options = options._replace(ignore=np.unique(convert(options.ignored)))
        return replace(self._deciding(lambda each: each.relabel(convert)), options=options, listed=listed)

    def _deciding(self, change: Callable[[Record], Record]) -> ScoreRecord:
        decided = self.sums.decided
        return replace(self, sums=self.sums._replace(decided=decided and change(decided)))

    @cached_property
    def n_sample_cells(self) -> int:
        """Rows count only if there would be less to hold without them."""
        rows = self.scores.rows
        is_worth_counting = rows and not self.options.keep_samples and self.scores.has_few_distinct()
        return rows.scores.size // SCORES_A_CELL if rows and is_worth_counting else 0

    def without_samples(self) -> ScoreRecord:
        if self.options.keep_samples:
            return self
        return replace(self, scores=self.scores.without_rows(self.options.decimals))

    def keeping_samples(self, keep_samples: bool | None) -> ScoreRecord:
        record = self._deciding(lambda each: each.keeping_samples(bool(keep_samples)).without_samples())
        options = self.options._replace(keep_samples=keep_samples)
        scores = self.scores if options.keeps_rows else self.scores.without_rows(options.decimals)
        return replace(record, options=options, scores=scores)

    def decided(self, purpose: str) -> Any:
        """The record of the top class, or of the labels that reach the threshold."""
        if self.options.multilabel and self.options.threshold is None:
            raise ValueError(
                f"{purpose} needs labels, not scores. Count with the least positive score as `threshold=`, "
                f"such as `threshold={0 if self.options.logits else 0.5}`."
            )
        return self.sums.decided or self.options.no_decisions(self.options.classes)._empty

    def at(self, threshold: float, total: ScoreRecord) -> Record:
        raise TypeError("These counts hold a score for each class. Take one first: counts[label].at(...).")

    def check_curves(self, purpose: str) -> None:
        if not self.options.curves:
            raise ValueError(
                f"{purpose} needs the scores, which `curves=False` does not keep. Count without that; "
                "`decimals=4` bounds the memory too."
            )

    def of_column(self, column: int) -> ThresholdRecord:
        """One class against the rest."""
        options, distinct = self.options, self.scores.pooled([column], self.options.decimals)
        is_exact = options.multilabel and options.decimals is not None and self.n_samples and self.has_losses
        losses = self.sums.losses[column] if is_exact else None
        logits = options.logits and options.multilabel
        return ThresholdRecord(distinct, SIDES[1:], False, options.decimals, None, logits, losses)

    @property
    def has_losses(self) -> bool:
        return self.sums.max_sum_error <= MAX_SUM_ERROR and not self.sums.has_margins

    def _check_losses(self) -> None:
        if self.sums.has_margins:
            raise ValueError(f"Some scores lie outside 0 to 1, so they give no loss. {LOGITS_ADVICE}")
        if not self.has_losses:
            raise ValueError(
                f"The scores of a row miss a sum of 1 by {self.sums.max_sum_error:.2g}, so they are not the "
                "probabilities of its classes, and give no loss. Divide each row by its sum."
            )

    @property
    def losses(self) -> Array:
        """The loss table, of all the known cells together where a row has several labels."""
        self._check_losses()
        table: Array = self.sums.losses.reshape(-1, *TABLE_SHAPE).sum(axis=0)
        return table

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        check_needs(scoring, *self.needs)
        if scoring.metric.needs not in SCORE_NEEDS:
            labels = self.listed if labels is None and scoring.is_per_class else labels
            bound: Scoring = self.decided(scoring.name).bind(scoring, labels)
            return bound
        check_takes_labels(scoring, labels)
        if scoring.metric.needs is Needs.LOSSES:
            self._check_losses()
            return scoring
        self.check_curves(scoring.name)
        if scoring.average == "binary":
            self._check_binary(scoring)
        bound = scoring.over(self.labels, self._choose(labels), self.options.ignored)
        assert bound.columns is not None
        return bound._replace(columns=np.where(bound.columns < 0, -1, self._order[bound.columns]))

    def _choose(self, labels: Data) -> Array:
        if not isinstance(labels, str):
            return self.listed if labels is None else distinct_labels(labels, "labels")
        if labels == "true":
            return distinct_labels(self.listed[self.support > 0], "labels")
        chosen: Array = self.decided(f"labels={labels!r}").choose(labels)
        return chosen

    def _check_binary(self, scoring: Scoring) -> None:
        if self.options.multilabel or len(self.listed) != 2:
            name = scoring.metric.name
            raise ValueError(
                f"{name} is the score of one class, and these counts have {len(self.listed):,}. Name an "
                f"average: {name}_macro, {name}_weighted or {name}_micro."
            )
        if scoring.pos_label is DEFAULT_POS_LABEL:
            check_default_positive(self.labels)

    @cached_property
    def _area_sums(self) -> list[Any]:
        """Both areas of every column, from one pass."""
        decimals = self.options.decimals
        if rows := self.scores.plain_rows(decimals):
            return list(sum_areas_of_columns(rows).tolist())
        return self.scores.each_column(
            lambda column: curves.area_sums(*self.scores.pooled([column], decimals).binary(1)[1:])
        )

    def _areas(self, scoring: Scoring) -> Array:
        """Of the bound columns, or the one of all their cells together. NaN where it is undefined."""
        assert scoring.columns is not None
        of_sums, columns = curves.OF_SUMS[scoring.metric.formula], scoring.columns.tolist()
        if scoring.average != "micro":
            return np.array([np.nan if each < 0 else of_sums(*self._area_sums[each]) for each in columns])
        columns = [column for column in columns if column >= 0]
        if rows := self.scores.plain_rows(self.options.decimals):
            return np.array([of_sums(*sum_pooled_areas(rows, columns))])
        counts = self.scores.pooled(columns, self.options.decimals).binary(1)
        return np.array([of_sums(*curves.area_sums(*counts[1:]))])

    def _terms(self, scoring: Scoring) -> tuple[Array, Array, Array | None]:
        """The areas of an average, NaN for those that it leaves out; which are undefined; and the weights."""
        areas = self._areas(scoring)
        is_taken = True if scoring.averaged is None else scoring.averaged
        is_undefined = np.isnan(areas) & is_taken
        areas = np.where(is_taken, np.where(is_undefined, scoring.fill, areas), np.nan)
        is_by_support = scoring.average == "weighted"
        return (
            areas,
            is_undefined,
            take_classes(self.support, scoring.columns) if is_by_support else scoring.weights,
        )

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        if scoring.metric.needs is Needs.LOSSES:
            return scoring.apply(self.losses)
        if scoring.metric.needs is not Needs.THRESHOLDS:
            score: tuple[Any, bool] = self.sums.decided.score(scoring)
            return score
        if scoring.average == "binary":
            (area,) = self._areas(scoring)
            return area, bool(np.isnan(area))
        areas, is_undefined, weights = self._terms(scoring)
        return areas if scoring.is_per_class else formulas.mean(areas, weights), bool(is_undefined.any())

    def undefined_message(self, scoring: Scoring, zero_division: ZeroDivision) -> str | None:
        if scoring.ratio or not scoring.takes_fill:
            return super().undefined_message(scoring, zero_division)
        if zero_division != "warn":
            return None
        assert scoring.columns is not None
        is_named = self._terms(scoring)[1] & (scoring.columns >= 0) & (scoring.average != "micro")
        named = listing(self.listed[scoring.columns[is_named]])
        return (
            f"{scoring.name} is ill-defined for a class with no positive or no negative samples"
            f"{f' ({named})' if named else ''}. It is NaN, which an average leaves out. Pass zero_division "
            "to choose the value and silence this warning."
        )

    def statistic(self, scoring: Scoring, clusters: Sequence[ScoreRecord], bootstrap: Bootstrap) -> Statistic:
        if scoring.metric.needs is Needs.LOSSES:
            tables = np.array([cluster.losses for cluster in clusters])
            return statistic_of_losses(scoring, self.n_samples, tables, bootstrap)
        if scoring.metric.needs is not Needs.THRESHOLDS:
            decided = [cluster.sums.decided for cluster in clusters]
            statistic: Statistic = self.sums.decided.statistic(scoring, decided, bootstrap)
            return statistic
        weights = np.array([cluster.weight for cluster in clusters], np.float64)
        return self._statistic_of_areas(scoring, [cluster.scores for cluster in clusters], weights, bootstrap)

    def _statistic_of_areas(
        self, scoring: Scoring, parts: Sequence[ClassScores], weights: Array, bootstrap: Bootstrap
    ) -> Statistic:
        terms, decimals = self._terms(scoring), self.options.decimals
        row_weight = self.weight / self.n_samples
        return statistic_of_areas(
            scoring, terms, self.scores, parts, weights, row_weight, decimals, bootstrap
        )

    def interval(self, scoring: Scoring, estimate: Any, bootstrap: Bootstrap) -> Interval:
        if scoring.metric.needs not in SCORE_NEEDS:
            interval: Interval = self.sums.decided.interval(scoring, estimate, bootstrap)
            return interval
        if scoring.metric.needs is Needs.THRESHOLDS and scoring.average in ("binary", None):
            return self._interval_by_class(scoring, estimate, bootstrap)
        if not (self.has_all_rows and self.scores.rows):
            raise ValueError(
                f"An interval of {scoring.name} needs each sample's scores, which these counts have not "
                f"kept. Count with {'`keep_samples=True`' if self.options.curves else '`curves=True`'}."
            )
        blocks = random_blocks(self.scores.rows)
        if scoring.metric.needs is Needs.LOSSES:
            tables = np.array([self.options.loss_table(block) for block in blocks])
            statistic = statistic_of_losses(scoring, self.n_samples, tables, bootstrap)
        else:
            sizes = np.array([len(block.true) for block in blocks], np.float64)
            statistic = self._statistic_of_areas(scoring, [*map(ClassScores, blocks)], sizes, bootstrap)
        once = np.ones(len(blocks), np.int64)
        values = bootstrap.resample(once, statistic) + (estimate - statistic(once[np.newaxis])[0])
        return bootstrap.interval(estimate, values, scoring)

    def _interval_by_class(self, scoring: Scoring, estimate: Any, bootstrap: Bootstrap) -> Interval:
        assert scoring.columns is not None
        areas, limits = self._areas(scoring), np.full((2, len(scoring.columns)), np.nan)
        for place, column in enumerate(scoring.columns.tolist()):
            if not (scoring.is_per_class and np.isnan(areas[place])):
                found = self.of_column(column).interval(scoring, float(areas[place]), bootstrap)
                limits[:, place] = found.low, found.high
        return bootstrap.marked(
            Interval(estimate, *(limits if scoring.is_per_class else limits[:, 0].tolist()))
        )

    def fields(self) -> Fields:
        return fields_of(self.options, self.listed, self.sums, self.scores)

    @classmethod
    def from_fields(cls, fields: Fields) -> ScoreRecord:
        return cls(*read_fields(fields))
