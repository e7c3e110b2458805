"""Reads the columns of a task's fields from a source, and deals with labels that are missing."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from typing import TypeVar

import numpy as np

from .._counts.tasks.base import Batch, Field, Task
from .._errors import LabelError, RowError, warn
from .._inputs.labels import bad_label
from .._tables.columns import Wanted
from .._types import Array, Data
from .opening import AnySource

_Result = TypeVar("_Result")

_USUAL_ADVICE = "Fill it in, or drop that row."


def read(
    source: AnySource, fields: Mapping[str, Field], task: Task, work: Callable[[Batch], _Result]
) -> Generator[_Result, None, None]:
    """The result of `work` on each batch of the source, in their order.

    A label that the options allow to be missing is null in the batches of one side, which go through
    `completed` and `over_kept_rows` once they are paired. Those of a table with both sides have done so.
    """
    request, dropped = task.request, _dropped_roles(task)
    labels = {role: field for role, field in fields.items() if role in ("true", *task.preds)}
    single = {
        role: field.columns[0] for role, field in labels.items() if not (field.is_number or field.columns[1:])
    }
    nullable = single.keys() & {*dropped, *(task.preds if request.missing_as is not None else ())}
    if request.long:  # where a row without a label says that its id has none
        nullable.clear()
    left_out: list[tuple[str, int]] = []  # a list, which threads may add to

    def decode(columns: Mapping[str, Data]) -> list[_Result]:
        batch = {
            role: decode_around_gaps(field, columns[single[role]], source.is_text(single[role]), task)
            if role in nullable
            else field.decode(*(columns[name] for name in field.columns))
            for role, field in fields.items()
        }
        left_out.extend((single[role], _n_missing(batch, role)) for role in nullable.intersection(dropped))
        if request.apart or not nullable:
            return [work(batch)]
        return over_kept_rows(work, completed(batch, task), task)

    def names(chosen: Mapping[str, Field], is_wanted: Callable[[Field], bool] = bool) -> list[str]:
        return [name for field in chosen.values() if is_wanted(field) for name in field.columns]

    wanted = Wanted(
        list(dict.fromkeys(names(fields))),
        numbers=frozenset(names(fields, lambda field: field.is_number)),
        optional=frozenset(names(fields, lambda field: field.is_optional or field.is_spare))
        | {single[role] for role in nullable},
        spare=frozenset(names(fields, lambda field: field.is_spare)),
        labels=frozenset(names(labels)),
        matrix=request.reads_lists,
    )
    ahead = 1 if request.apart or request.reads_lists else 4  # a join gets entire rows, not their counts
    with _advising(single, task), closing(source.map(decode, wanted, ahead)) as results:
        yield from chain.from_iterable(results)
    for name in single.values():
        if rows := sum(rows for column, rows in left_out if column == name):
            warn(f"Column {name!r}{source.place} is empty in {rows:,} row{'s' * (rows > 1)}, left out.")


def _n_missing(batch: Batch, role: str) -> int:
    """An engine that has merged equal rows says how many each one stands for."""
    if "rows" not in batch:
        return int(batch[role].null_count)
    return sum(batch["rows"].filter(batch[role].is_null()).to_pylist())


def _dropped_roles(task: Task) -> list[str]:
    """Those whose missing labels leave a row out."""
    request = task.request
    return ["true"] * (request.extra == "drop") + task.preds * (request.missing == "drop")


def decode_around_gaps(field: Field, column: Data, is_text: bool, task: Task) -> Data:
    import pyarrow as pa

    from .._tables import arrow
    from .._tables.gaps import find_gaps

    has_text = arrow.is_text(arrow.value_type(column))
    # An empty cell of text is a list of no labels.
    if (field.is_optional and has_text) or (gaps := find_gaps(column, is_text)) is None:
        return field.decode(column)
    if gaps.all():  # what text or lists would be decoded to is not known
        is_known = not (task.request.reads_lists and (has_text or column.type.num_fields))
        return pa.nulls(len(gaps), arrow.value_type(column) if is_known else pa.null())
    rows = np.flatnonzero(~gaps)
    with _positions_among(rows):
        values = field.decode(arrow.decoded(column).take(arrow.from_numpy(rows)))
    return values.take(arrow.from_numpy(np.maximum(np.cumsum(~gaps) - 1, 0), valid=~gaps))


def completed(batch: Batch, task: Task) -> Batch:
    """The rows of all sides, with `missing_as` for each prediction that is missing."""
    import pyarrow as pa

    from .._tables.arrow import filled

    columns = {role: batch[role] for role in getattr(batch, "column_names", batch)}
    if task.request.missing_as is not None:
        for role in task.preds:
            column = columns.get(role, pa.nulls(len(batch["true"])))  # a model without rows has no columns
            columns[role] = filled(column, task.stand_in(column))
    return columns


def over_kept_rows(work: Callable[[Batch], _Result], batch: Batch, task: Task) -> list[_Result]:
    """`work` of a completed batch, without the rows that a missing label leaves out. Nothing if all are."""
    from .._tables.arrow import decoded, from_numpy, to_numpy

    if not (with_nulls := [batch[role] for role in _dropped_roles(task) if batch[role].null_count]):
        return [work(batch)]
    rows = np.flatnonzero(np.logical_and.reduce([to_numpy(column.is_valid()) for column in with_nulls]))
    if not len(rows):
        return []
    with _positions_among(rows):
        return [work({role: decoded(column).take(from_numpy(rows)) for role, column in batch.items()})]


@contextmanager
def _positions_among(rows: Array) -> Iterator[None]:
    """Makes the position of a fault among some rows of a batch its position in the batch."""
    try:
        yield
    except RowError as error:
        raise RowError(int(rows[error.row]), error.problem) from None
    except LabelError as error:
        if not error.culprit or not isinstance(error.culprit[1], int) or error.culprit[1] >= len(rows):
            raise
        name, position, value = error.culprit
        raise bad_label(name, int(rows[position]), value) from None


@contextmanager
def _advising(columns: Mapping[str, str], task: Task) -> Iterator[None]:
    """Dropping the rows that a model left empty would raise its score, so the error names the options."""
    try:
        yield
    except ValueError as error:
        fault = str(error).removesuffix(_USUAL_ADVICE)
        for role, name in columns.items():
            if fault != str(error) and f"olumn {name!r}" in fault:
                advice = (
                    "Fill it in, or pass `extra='drop'` to leave such rows out."
                    if role == "true"
                    else task.missing_advice
                )
                raise type(error)(fault + advice) from None
        raise


def check_not_indicators(task: Task, sources: Sequence[AnySource]) -> None:
    """Matrices of 0 and 1 may be masks, or have one row a sample and one column a label."""
    if task.request.reads_lists or task.request.flatten:
        return
    sides = [
        (source, fields[role].columns[0])
        for source, fields in zip(sources, task.fields, strict=True)
        for role in fields.keys() & {"true", *task.preds}
    ]
    if all(source.is_indicator_matrix(name) for source, name in sides):
        raise ValueError(
            "The labels are 2-D arrays of 0 and 1. If each row is a sample and each column a label, pass "
            "`multilabel=True`. To score each element, as in a mask, pass `flatten=True`."
        )
