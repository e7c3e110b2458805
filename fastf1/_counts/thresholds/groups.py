"""Groups with one score a sample, with the distinct scores of one group after those of another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ..._engine.group_sweep import GroupedScores, count_in_groups
from ..._engine.pairs import check_sums
from ..._engine.probabilities import TABLE_SHAPE, binary_losses_of_groups
from ..._engine.records import make_table, stable_order, sum_by
from ..._engine.scored_rows import ScoredRows
from ..._engine.sweep import NO_SCORES, BinaryCounts, DistinctScores, rounded
from ..._inputs.labels import locate, unite
from ..._metrics import curves
from ..._metrics.options import column_of_label, positive_class
from ..._metrics.scoring import Scoring
from ..._metrics.table import Needs
from ..._types import Array
from ..draws import Statistic
from ..fileformat import Fields, ensure, numbers_field
from ..grouped.choice import ClassChoice
from ..grouped.columns import GroupColumns, summary_of
from ..grouped.keys import bounds_of_groups, groups_of_keys
from ..grouped.store import Convert, GroupStore, key_fields, read_keys
from ..losses import losses_field, statistic_of_losses
from ..record import Record
from ..resampling import Bootstrap
from ..single_label.groups import GroupTable
from ..single_label.record import no_labels
from .record import ThresholdRecord, distinct_fields, read_distinct
from .resampling import statistic_of_clusters

CHUNK_GROUPS = 1 << 12  # whose loss tables stay in the cache


@dataclass(eq=False)
class ThresholdGroups(GroupColumns):
    summary: ThresholdRecord  # which has only the highest and the lowest score
    rows: Array  # one row a class, and one column a group
    cells: GroupedScores
    exact_losses: Array | None  # as in a record, with one table a group

    @classmethod
    def _of(
        cls, keys: list[Array], like: ThresholdRecord, rows: Array, cells: GroupedScores, losses: Array | None
    ) -> ThresholdGroups:
        """`like` has the settings, the labels, the type of the scores, and whether there are weights."""
        n_classes, scores = len(like.labels), cells.scores
        if like.weighted:
            check_sums(cells.counts, rows)  # each weight is finite
        ends = np.unique([scores.min(), scores.max()])[::-1].copy() if len(scores) else scores
        distinct = like.distinct._replace(
            scores=ends, counts=np.zeros((n_classes, len(ends))), n_samples=int(rows.sum())
        )
        summary = replace(
            like, distinct=distinct, exact_losses=None if losses is None else np.zeros(TABLE_SHAPE)
        )
        return cls(keys, summary, rows, cells._replace(counts=cells.counts[:n_classes]), losses)

    @classmethod
    def count(
        cls, keys: list[Array], groups: Array, empty: ThresholdRecord, rows: ScoredRows, repeats: Array | None
    ) -> ThresholdGroups:
        """`groups` has each row's place among the keys, and `repeats` how many rows it stands for."""
        if not (has_rows := np.bincount(groups, minlength=len(keys[0])) > 0).all():
            keys, groups = [column[has_rows] for column in keys], (has_rows.cumsum() - 1)[groups]
        n_groups, decimals, losses = len(keys[0]), empty.decimals, None
        weights = rows.weights if rows.weighted or repeats is None else repeats.astype(np.float64)
        scores = rows.scores if decimals is None else rounded(rows.scores, decimals)
        cells = count_in_groups(groups, n_groups, rows.is_second, scores, weights)
        if weights is None:
            n_rows = cells.by_group()
        else:
            n_rows = np.bincount(groups + n_groups * rows.is_second, repeats, 2 * n_groups).reshape(2, -1)
        if decimals is not None and empty.stray(rows.scores) is None:
            order = stable_order(groups)
            outcomes = rows.is_second[order].view(np.int8) == column_of_label(rows.labels, empty.pos_label)
            columns = outcomes, rows.scores[order], None if weights is None else weights[order]
            bounds = bounds_of_groups(groups, n_groups)
            losses = binary_losses_of_groups(bounds, *columns, rows.score_type, empty.logits)
        score_type = rows.score_type if decimals is None else "float64"
        distinct = NO_SCORES._replace(labels=rows.labels, score_type=score_type, weighted=rows.weighted)
        like = replace(empty, distinct=distinct).aligned([empty])
        return cls._of(keys, like, n_rows[: len(rows.labels)].astype(np.int64), cells, losses)

    @property
    def size(self) -> int:
        return (
            len(self)
            + len(self.cells.scores)
            + (0 if self.exact_losses is None else self.exact_losses.size // 3)
        )

    def between(self, start: int, stop: int) -> ThresholdGroups:
        losses = None if self.exact_losses is None else self.exact_losses[start:stop]
        keys, cells = self.keys_between(start, stop), self.cells.between(start, stop)
        return ThresholdGroups(keys, self.summary, self.rows[:, start:stop], cells, losses)

    @cached_property
    def _total(self) -> ThresholdRecord:
        _, scores, counts = self.cells if len(self) == 1 else self._one_group()
        rows, like = self.rows.sum(axis=1), self.summary.distinct
        distinct = DistinctScores(
            like.labels[rows > 0],
            scores,
            counts[np.flatnonzero(rows)],
            like.score_type,
            int(rows.sum()),
            like.weighted,
        )
        losses = None if self.exact_losses is None else self.exact_losses.sum(axis=0)
        return replace(self.summary, distinct=distinct, exact_losses=losses)

    def _one_group(self) -> GroupedScores:
        return self.merged([np.zeros(1)], [self], [np.zeros(len(self), np.int32)]).cells

    def total(self) -> ThresholdRecord:
        return self._total

    def _weighted_rows(self, places: Array, labels: Array) -> Iterator[tuple[Array, ...]]:
        """For each class, the group, whether it is labels[1], the score and the weight of some rows."""
        groups = places.astype(np.int32).repeat(np.diff(self.cells.bounds))
        for place, counts in zip(locate(labels, self.summary.labels), self.cells.counts, strict=True):
            cells = np.flatnonzero(counts != 0)
            yield (
                groups.take(cells),
                np.full(len(cells), place == 1),
                self.cells.scores.take(cells),
                counts.take(cells),
            )

    @classmethod
    def merged(
        cls, keys: list[Array], stores: Sequence[ThresholdGroups], places: Sequence[Array]
    ) -> ThresholdGroups:
        summary, n_groups = summary_of(stores), len(keys[0])
        rows = np.zeros((len(summary.labels), n_groups), np.int64)
        losses = None if summary.exact_losses is None else np.zeros((n_groups, *TABLE_SHAPE))
        for store, place in zip(stores, places, strict=True):
            for row, more in zip(locate(summary.labels, store.summary.labels), store.rows, strict=True):
                rows[row] += sum_by(place, more, n_groups)
            if losses is not None and store.exact_losses is not None:
                np.add.at(losses, place, store.exact_losses)
        parts = (
            store._weighted_rows(place, summary.labels) for store, place in zip(stores, places, strict=True)
        )
        groups, is_second, scores, weights = map(
            np.concatenate, zip(*chain.from_iterable(parts), strict=True)
        )
        return cls._of(
            keys, summary, rows, count_in_groups(groups, n_groups, is_second, scores, weights), losses
        )

    def relabel(self, convert: Convert, convert_keys: Sequence[Convert]) -> GroupStore:
        labels, summary = convert(self.summary.labels), self.summary.relabel(convert)
        if labels.tolist() != summary.labels.tolist():  # the classes swap, or become one
            return self.as_list().relabel(convert, convert_keys)
        losses = None if summary.exact_losses is None else self.exact_losses
        return replace(self, summary=summary, exact_losses=losses).rekeyed(self.converted_keys(convert_keys))

    def sizes(self) -> tuple[Array, Array]:
        rows = self.rows.sum(axis=0)
        return rows, self.cells.by_group().sum(axis=0) if self.summary.weighted else rows.copy()

    def _binary(self) -> BinaryCounts:
        """The counts of all groups, end to end."""
        distinct = self.summary.distinct._replace(scores=self.cells.scores, counts=self.cells.counts)
        return replace(self.summary, distinct=distinct).binary()

    def _losses(self) -> Array:
        if self.exact_losses is not None:
            return self.exact_losses
        (scores, *sides), options = self._binary(), (self.summary.distinct.score_type, self.summary.logits)
        positives, negatives = (
            binary_losses_of_groups(self.cells.bounds, np.full(len(scores), outcome), scores, side, *options)
            for outcome, side in zip((True, False), sides, strict=True)
        )
        return positives + negatives

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        for scoring in scorings:
            self.summary.bind(scoring, None)
        losses = [row for row, scoring in enumerate(scorings) if scoring.metric.needs is Needs.LOSSES]
        areas = [row for row, scoring in enumerate(scorings) if scoring.metric.formula in curves.OF_SUMS]
        if len(losses) + len(areas) < len(scorings):
            return super().scores(scorings, choice)
        columns = np.empty((len(scorings), len(self)))
        for start in range(0, len(self), CHUNK_GROUPS):
            chunk = slice(start, min(start + CHUNK_GROUPS, len(self)))
            groups = self.between(chunk.start, chunk.stop)
            if losses:
                tables = groups._losses()
                columns[losses, chunk] = [scorings[row].apply(tables)[0] for row in losses]
            if areas:
                sums = curves.area_sums_of_groups(groups.cells.bounds, *groups._binary()[1:]).T.tolist()
                columns[areas, chunk] = [
                    [*map(curves.OF_SUMS[scorings[row].metric.formula], *sums)] for row in areas
                ]
        return [(column, bool(np.isnan(column).any())) for column in columns]

    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        total = self._total
        if scoring.metric.needs is Needs.LOSSES:
            return statistic_of_losses(scoring, total.n_samples, self._losses(), bootstrap)
        return statistic_of_clusters(scoring, total.binary(), self._binary(), self.cells.bounds, bootstrap)

    def at(self, threshold: float) -> GroupTable:
        (scores, *sides), n_groups, summary = self._binary(), len(self), self.summary
        slots = 2 * self.cells.groups + (scores >= summary.cut(threshold))
        # By whether the truth is positive, by group, and by whether the prediction is.
        weights = np.stack([np.bincount(slots, side, 2 * n_groups).reshape(-1, 2) for side in sides[::-1]])
        is_wrong = weights[0, :, 1].any() or weights[1, :, 0].any()
        labels = summary.both_labels() if is_wrong else summary.labels
        (positive,) = positive_class(labels, summary.pos_label)
        class_rows = np.zeros((2, n_groups), np.int64)
        class_rows[(locate(labels, summary.labels) == positive).astype(np.intp)] = self.rows
        rows = _shared_out(class_rows, weights) if summary.weighted else weights.astype(np.int64)
        true, group, pred = occurs = np.nonzero(rows)
        classes = np.array([int(positive == 0), positive])
        keys, codes = zip(*(unite([column]) for column in self.keys), strict=True)
        table = make_table(
            [*keys, labels, labels],
            [*(column[group] for (column,) in codes), classes[true], classes[pred]],
            rows[occurs],
            weights[occurs] if summary.weighted else None,
        )
        return GroupTable(table.keeping(table.rows > 0), no_labels())

    def fields(self) -> Fields:
        distinct = self.summary.distinct._replace(scores=self.cells.scores, counts=self.cells.counts)
        record = replace(self.summary, distinct=distinct, exact_losses=self.exact_losses)
        return {
            **record.fields(),
            **key_fields(self.keys),
            "class_rows": self.rows,
            "bounds": self.cells.bounds,
        }

    @classmethod
    def from_fields(cls, fields: Fields, n_keys: int, kind: type[Record]) -> ThresholdGroups:
        bounds = numbers_field(fields, "bounds", (-1,), integer=True)
        ensure(
            len(bounds) > 1 and bounds[0] == 0 and np.all(bounds[1:] >= bounds[:-1]), "bounds is out of order"
        )
        distinct, n_groups = read_distinct(fields, bounds), len(bounds) - 1
        keys, cells = (
            read_keys(fields, n_keys, n_groups),
            GroupedScores(bounds, distinct.scores, distinct.counts),
        )
        ensure(np.array_equal(groups_of_keys(keys)[1], np.arange(n_groups)), "the keys are out of order")
        rows = numbers_field(fields, "class_rows", (len(distinct.labels), n_groups), True)
        ensure(
            sum(rows.ravel().tolist()) == distinct.n_samples < 2**62,
            "class_rows does not add up to n_samples",
        )
        weights = cells.by_group()
        fits = rows[weights != 0].all() if distinct.weighted else np.allclose(rows, weights, 1e-12, 0)
        ensure(fits and rows.any(axis=0).all() and rows.any(axis=1).all(), "class_rows does not match counts")
        settings = {name: value for name, value in fields.items() if name != "losses"}
        empty = ThresholdRecord.from_fields({**settings, **distinct_fields(NO_SCORES)})
        losses = losses_field(fields, (n_groups,)) if "losses" in fields else None
        return cls._of(keys, replace(empty, distinct=distinct), rows, cells, losses)


def _shared_out(class_rows: Array, weights: Array) -> Array:
    """The rows of each class, on the two sides of a threshold in proportion to its weights there.

    Only the weights are known. The rows serve to count a group's samples, and to doubt an interval.
    """
    below, above = np.moveaxis(weights, -1, 0)
    share = np.divide(above, above + below, out=np.zeros_like(above), where=above > 0)
    share[1][below[1] == 0] = 1  # a class with no weight is predicted as itself
    rows_above = np.clip(np.rint(share * class_rows).astype(np.int64), above > 0, class_rows - (below > 0))
    return np.stack([class_rows - rows_above, rows_above], axis=-1)
