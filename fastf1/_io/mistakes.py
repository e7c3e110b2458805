"""Keeps the rows that a model gets wrong while a table is counted, the most confident first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from .._counts.tasks.base import Batch, Field, Task
from .._counts.tasks.fields import free_columns, holder_of
from .._tables.arrow import ArrowColumn, Table, concatenate, decoded, from_numpy, table_of, unchunked
from .._tables.columns import plain_name
from .._types import Array
from .batches import decode_around_gaps
from .join.order import is_named_id
from .opening import AnySource
from .rows import over_rows

_Result = TypeVar("_Result")

RANK = "error_rank"  # the first column, by which a file of errors is known


class _Found(NamedTuple):
    columns: dict[str, ArrowColumn]
    severity: Array
    rows: Array  # their positions among those that were counted

    def worst(self, max_rows: int) -> _Found:
        order = _worst(self.severity, max_rows)
        columns = {name: unchunked(column).take(from_numpy(order)) for name, column in self.columns.items()}
        return _Found(columns, self.severity[order], self.rows[order])


def _worst(severity: Array, max_rows: int) -> Array:
    """Of equals, the first leads."""
    rows = np.arange(len(severity))
    if len(rows) > max_rows:
        rows = np.flatnonzero(severity >= np.partition(severity, -max_rows)[-max_rows])
    return rows[np.argsort(-severity[rows], kind="stable")[:max_rows]]


def _joined(parts: Sequence[_Found]) -> _Found:
    columns = {name: concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
    severity, rows = (np.concatenate(arrays) for arrays in list(zip(*parts, strict=True))[1:])
    return _Found(columns, severity, rows)


class MistakeFinder:
    """Its `over_rows` stands in for the usual one. Then `table` holds the mistakes of the last model.

    It holds about twice `max_rows` at most. `threshold` is that of a report on one score a row.
    """

    def __init__(self, max_rows: int, columns: Sequence[str], threshold: float | None) -> None:
        self.max_rows, self.columns, self.threshold = max_rows, columns, threshold
        self.n_found, self.table = 0, table_of({RANK: from_numpy(np.empty(0, np.int64))})

    def over_rows(
        self,
        task: Task,
        sources: Sequence[AnySource],
        work: Callable[[Batch], Any],
        combine: Callable[[Iterator[Any]], _Result],
    ) -> _Result:
        shown = self._add_fields(task, sources)

        def both(batch: Batch) -> tuple[Any, int, int, _Found]:
            # Counting comes first, as it has the messages for bad input.
            return work(batch), len(batch["true"]), *self._find(task, batch, shown)

        def keeping(results: Iterator[tuple[Any, int, int, _Found]]) -> Iterator[Any]:
            parts, n_rows, self.n_found = list[_Found](), 0, 0  # a join may start again
            for result, size, n_found, found in results:
                if n_found or not parts:  # without any mistake, the table still has its columns
                    parts.append(found._replace(rows=found.rows + n_rows))
                if sum(len(part.rows) for part in parts) > 2 * self.max_rows or len(parts) > 100:
                    parts = [_joined(parts).worst(self.max_rows)]
                n_rows, self.n_found = n_rows + size, self.n_found + n_found
                yield result
            if parts:
                self.table = _as_table(_joined(parts).worst(self.max_rows), task)

        return over_rows(task, sources, both, lambda results: combine(keeping(results)))

    def _add_fields(self, task: Task, sources: Sequence[AnySource]) -> dict[str, str]:
        """Has the task read what is shown beside the labels. Gives each such column's role."""
        request = task.request
        labels = {plain_name(name) for field in task.fields[0].values() for name in field.columns}
        ids = request.ids or [
            name
            for name in free_columns(sources[0], request)
            if is_named_id(name) and plain_name(name) not in labels
        ]
        shown = {name: f"shown{place}" for place, name in enumerate(dict.fromkeys([*ids, *self.columns]))}
        for name, role in shown.items():
            holder = 0 if name in ids else holder_of(sources, name, request)
            task.fields[holder][role] = Field([name], decoded, is_optional=True)
        for source, fields in zip(sources, task.fields, strict=True):
            for role in fields.keys() & set(task.preds):
                if (field := task.score_field(fields[role])) is None:
                    continue
                if not field.is_number:  # a prediction may be missing
                    is_text = source.is_text(field.columns[0])
                    field = field._replace(
                        decode=partial(decode_around_gaps, field, is_text=is_text, task=task)
                    )
                fields[f"score of {role}"] = field
        keys = dict(zip(request.keys, task.keys, strict=True))
        return shown | keys | ({request.weight: "weight"} if request.weight else {})

    def _find(self, task: Task, batch: Batch, shown: dict[str, str]) -> tuple[int, _Found]:
        models = [task.mistakes(batch, role, self.threshold) for role in task.preds]
        last, wrong = models[-1], np.flatnonzero(models[-1].is_wrong)
        severity = np.zeros(len(wrong)) if last.severity is None else last.severity[wrong].astype(float)
        order = _worst(np.nan_to_num(severity, nan=-np.inf), self.max_rows)
        ours = {"y_true": last.true}
        for suffix, model in zip(("_a", "_b") if models[1:] else ("",), models, strict=True):
            ours[f"y_pred{suffix}"] = model.pred
            if model.score is not None:
                ours[f"score{suffix}"] = from_numpy(model.score, ~np.isnan(model.score))
        if models[1:]:
            ours["a_is_right"] = from_numpy(~models[0].is_wrong)
        theirs = {
            f"{name}_" if name in (*ours, RANK, "row") else name: batch[role] for name, role in shown.items()
        }
        rows = from_numpy(wrong[order])
        columns = {name: _take(column, rows) for name, column in (theirs | ours).items()}
        return len(wrong), _Found(columns, np.nan_to_num(severity[order], nan=-np.inf), wrong[order])


def _take(column: ArrowColumn, rows: ArrowColumn) -> ArrowColumn:
    """A copy, which keeps no batch alive."""
    if pa.types.is_dictionary(column.type):
        column = unchunked(column)
        return decoded(column.dictionary).take(column.indices.take(rows))
    return unchunked(decoded(column).take(rows))


def _as_table(found: _Found, task: Task) -> Table:
    numbers = {RANK: np.arange(1, len(found.rows) + 1)}
    # A join, or rows that are left out, would give other numbers than the table's.
    if not (task.request.ids or "drop" in (task.request.extra, task.request.missing)):
        numbers["row"] = found.rows + 1
    return table_of({name: from_numpy(column) for name, column in numbers.items()} | found.columns)
