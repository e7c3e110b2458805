"""The contract of a task, which turns the batches of a table into one type of counts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._engine.encoding import encode
from ..._engine.threads import in_threads
from ..._errors import LabelError, RowError, brief, warn
from ..._inputs.arrow import ArrowSlices
from ..._inputs.column import Column
from ..._inputs.containers import as_array, as_column, as_keys, as_labels, as_numbers, is_instance
from ..._inputs.labels import NO_LABELS, is_among, is_missing, kind_of, unite
from ..._inputs.scores import Scores
from ..._kernels.floats import BFLOAT16
from ..._metrics.options import distinct_labels, ignored_labels
from ..._tables.checks import Labels, check_ignored, missing_values, named_labels
from ..._tables.inference import as_text, infer_keys, infer_labels, label_like, plain_spellings, renamed
from ..._tables.keys import keys_with_missing
from ..._tables.request import Request
from ..._types import Array, Data
from ..grouped.columns import GroupColumns
from ..grouped.counts import GroupedCounts
from ..grouped.keys import split_rows
from ..grouped.store import GroupList
from .fields import Field as Field
from .fields import Schema as Schema
from .fields import column_of, holder_of
from .mistakes import Mistakes as Mistakes
from .total import Total as Total

# The roles are "true", "pred0" and so on for each model, "key0" and so on, and "weight".
Batch: TypeAlias = Mapping[str, Any]

MISSING_SCORES_ADVICE = (
    "To count such rows, pass `missing_as=` with the scores to give them, written as those of a row are."
)
NUMBERS = np.zeros(1, np.int64)  # stands for any labels that are numbers
# Groups with more rows than this, on average, are counted faster one by one: see the benchmark `group-types`.
MAX_ROWS_TO_COUNT_TOGETHER = 1000
SLICE_ROWS = 1 << 16  # counted together at a time, which bounds the memory of the counts of single samples


class Grouping(NamedTuple):
    """Which predictions an engine may take for equal, when it counts equal rows itself."""

    threshold: float | None = None  # those on one side of it
    argmax: bool = False  # lists of scores with their greatest in one place


class Task(ABC):
    """An engine reads `fields`, calls `count` on each batch, adds the results with `Total.of`, and gives the
    sum to `finish`. A task holds no source, so that it can travel to workers.

    A type whose `update` takes the true column, the predictions and the weights needs only `empty`.
    Others also override `field`, `count_model`, `conclude` or `mistakes`.
    """

    takes_negative_weights = True
    missing_advice = "To count such rows as predictions of some label, pass `missing_as=LABEL`."

    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        self.request = request
        self.ignore = ignored_labels(request.ignore)
        self.labels, self.classes = (
            None if given is None else distinct_labels(given, name)
            for name, given in (("labels", request.labels), ("classes", request.classes))
        )
        self.from_files = any(source.is_files for source in sources)
        self.preds = [f"pred{index}" for index in range(max(len(sources) - 1, 1))]
        self.keys = [f"key{index}" for index in range(len(request.keys))]
        self.fields: list[dict[str, Field]] = [{} for _ in sources]  # for each source, by role
        true, *preds = self.label_fields(sources[0], sources[1:] or sources)
        self.fields[0]["true"] = true
        for fields, role, field in zip(self.fields[request.apart :], self.preds, preds, strict=True):
            fields[role] = field
        for role, name in zip(self.keys, request.keys, strict=True):
            self.fields[holder_of(sources, name, request)][role] = Field([name], is_optional=True)
        if (name := request.weight) is not None:
            self.fields[holder_of(sources, name, request)]["weight"] = Field([name], is_number=True)
        # NumPy rounds a threshold to the type of the scores, but bfloat16 ones come widened.
        self.is_bfloat16 = sources[-1].has(name := preds[-1].columns[0]) and sources[-1].is_bfloat16(name)
        like = Scores(name, [np.empty(0, BFLOAT16 if self.is_bfloat16 else np.float64)])
        self.threshold = None if request.threshold is None else float(like.rounded(request.threshold))

        self.columns: dict[str, str] = {}  # for messages
        self.untyped: set[str] = set()  # the roles whose text is to get its type at the end
        for source, fields in zip(sources, self.fields, strict=True):
            for role, (columns, *_) in fields.items():
                self.columns[role] = columns[0]
                if source.has(columns[0]) and source.is_text(columns[0]) and columns[0] != request.weight:
                    self.untyped.add(role)

    @abstractmethod
    def empty(self) -> Any:
        """The counts of no rows."""

    def field(self, column: str, side: str) -> Field:
        """How to read the column of the side "true" or "pred"."""
        return Field([column])

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        """The counts of the predictions that have that role."""
        return Total(self.count_groups(self._update, [batch["true"], batch[role]], batch, place))

    def conclude(self, counts: Any, total: Total) -> Any:
        """Checks and types the labels in the counts of all rows, which may be grouped."""
        return counts

    def grouping(self) -> Grouping | None:
        """None unless `count` takes batches with the role "rows": how many rows each entry stands for."""
        return None

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        """The rows whose prediction is not their true label, for a batch of PyArrow's columns."""
        roles, request = ("true", role), self.request
        (true, (true_codes,)), (pred, (pred_codes,)) = (
            encode([as_column(batch[side], self.name(side))]) for side in roles
        )
        is_counted = ~self.is_ignored(true)
        if (request.missing_as is not None or request.extra == "drop") and not request.exact_labels:
            labels = Labels.of_sides(as_text(true[is_counted]), as_text(pred))
            if missing := labels.values[missing_values(labels, named_labels(request))].tolist():
                is_counted &= ~np.isin(as_text(true), missing)
                pred = renamed(as_text(pred), dict.fromkeys(missing, str(request.missing_as)))
        places = np.full(len(true), -1)
        sides = [true[is_counted], pred]
        is_text = [len(side) > 0 and kind_of(side) == "text" for side in sides]
        if all(is_text):  # else text meets numbers, and takes their type
            is_text = [side in self.untyped for side in roles]
        _, (places[is_counted], pred_places) = unite(infer_labels(sides, is_text, request.exact_labels))
        is_wrong = is_counted[true_codes] & (places[true_codes] != pred_places[pred_codes])
        return Mistakes(is_wrong, batch["true"], batch[role])

    def score_field(self, field: Field) -> Field | None:
        """Reads a model's columns again, as "score of" its role, if `field` drops what `mistakes` needs."""
        return None

    def label_fields(self, truth: Schema, models: Sequence[Schema]) -> list[Field]:
        """Those of the truth and of each model."""
        sides = [(truth, "true"), *((model, "pred") for model in models)]
        return [self.field(column_of(source, side, self.request), side) for source, side in sides]

    def stand_in(self, column: Data) -> Data:
        """The one row that `missing_as` stands for in a column of predictions."""
        import pyarrow as pa

        given = self.request.missing_as
        if pa.types.is_dictionary(kind := column.type):
            kind = kind.value_type
        if pa.types.is_boolean(kind):  # a cast would make any number but 0 true
            if (number := label_like(given, NUMBERS)) not in (0, 1):
                raise ValueError(
                    f"The predictions are true or false, so {brief(given)} cannot stand for a missing one. "
                    "Pass `missing_as=0` or `missing_as=1`."
                )
            return pa.array([bool(number)])
        row = pa.array([given])
        try:
            return row.cast(kind) if self.from_files else row
        except pa.ArrowException:  # such as a word among numbers, which all become text
            return row

    def count(self, batch: Batch, place: str = "") -> Total:
        """Any thread may call this. `place` follows the names of columns in messages."""
        try:
            return self.count_model(batch, self.preds[0], place)
        except LabelError as error:  # counting meets a missing key for free, where a search would take a pass
            names = {self.name(role, place): role for role in self.keys}
            if not (error.culprit and error.culprit[0] in names and is_missing(error.culprit[2])):
                raise
        keys = {role: keys_with_missing(batch[role], name) for name, role in names.items()}
        return self.count_model({**batch, **keys}, self.preds[0], place)

    def finish(self, total: Total) -> Any:
        counts = self.empty() if total.counts is None else total.counts
        if self.keys and total.counts is None:
            counts = GroupedCounts._of(self.by, GroupList([NO_LABELS] * len(self.keys), [], counts._empty))
        elif self.keys:
            counts = GroupedCounts._of(self.by, counts._store.rekeyed(self.typed_keys(counts._store.keys)))
        warn_of_dropped(total.n_dropped)
        return self.conclude(counts, total)

    def count_groups(
        self,
        count: Callable[..., Any],
        columns: Sequence[Data],
        batch: Batch,
        place: str,
        count_together: Callable[..., GroupColumns] | None = None,
    ) -> Any:
        """Calls `count` with the columns and the weights, once for each group. It gives new counts.

        Small groups go to `count_together`, after their keys and the sorted place among those of each row.
        """
        columns = [*columns, self.weights(batch, place)]
        if not self.keys:
            return count(*columns)
        keys, order, bounds = split_rows(self.key_columns(batch, place))
        columns = [None if column is None else _take(column, order) for column in columns]
        if count_together and len(order) < MAX_ROWS_TO_COUNT_TOGETHER * len(keys[0]):
            return GroupedCounts._of(self.by, _count_in_slices(count_together, keys, bounds, columns))
        parts = [count(*_between(columns, *rows)) for rows in pairwise(bounds.tolist())]
        return GroupedCounts._of(
            self.by, GroupList.of(keys, [part._record() for part in parts], parts[0]._empty)
        )

    def _update(self, *columns: Data) -> Any:
        return self.empty().update(*columns)

    def without_keys_and_weights(self) -> Task:
        plain = copy(self)
        plain.keys, plain.request = [], self.request.replace(by=None, weight=None)
        return plain

    @property
    def by(self) -> str | list[str]:
        return self.request.by if isinstance(self.request.by, str) else self.request.keys

    def name(self, role: str, place: str = "") -> str:
        return f"Column {self.columns[role]!r}{place}"

    def key_columns(self, batch: Batch, place: str) -> list[Column]:
        keys = {self.name(role, place): batch[role] for role in self.keys}
        return [data if isinstance(data, Column) else as_keys(data, name) for name, data in keys.items()]

    def weights(self, batch: Batch, place: str) -> Array | None:
        if self.request.weight is None:
            return None
        weights = as_numbers(batch["weight"], self.name("weight", place))
        if not self.takes_negative_weights and weights.min(initial=0) < 0:
            row = int(weights.argmin())
            found = f"has {brief(weights[row])} in column {self.request.weight!r}"
            raise RowError(row, f"{found}. Scores need weights of 0 or more.")
        return weights

    def typed_keys(self, keys: Sequence[Array]) -> list[Array]:
        return [
            infer_keys(column, role in self.untyped, self.request.exact_labels)
            for role, column in zip(self.keys, keys, strict=True)
        ]

    def like(self, given: Array | None, labels: Array) -> Array | None:
        """The labels that an option names, as files have them, which the option's author may not know."""
        if given is None or not self.from_files or len(labels) == 0:
            return given
        if kind_of(given) == kind_of(labels) and (kind_of(labels) != "text" or self.request.exact_labels):
            return given
        return as_labels([label_like(value, labels) for value in given.tolist()], "The option")

    def ignored(self, labels: Array) -> Array | None:
        """`ignore` in the type of the labels. Where all those are numbers, it need not name words."""
        given = self.ignore
        if given is not None and self.from_files and len(labels) and kind_of(labels) == "numbers":
            given = given[[not isinstance(label_like(value, labels), str) for value in given.tolist()]]
        return None if given is None or len(given) == 0 else self.like(given, labels)

    def is_ignored(self, true: Array) -> Array:
        """Which distinct true labels `ignore` names, before they are typed."""
        ignore, exact = self.ignore, self.request.exact_labels
        if ignore is None or len(true) == 0:
            return np.zeros(len(true), bool)
        if kind_of(ignore) == kind_of(true) != "text":
            return is_among(true, ignore)
        if not (self.from_files or kind_of(ignore) == kind_of(true)):  # which the counts refuse
            return np.zeros(len(true), bool)
        true, ignore = as_text(true), as_text(ignore)
        if "true" in self.untyped and not exact:
            true, ignore = (renamed(labels, plain_spellings(labels)) for labels in (true, ignore))
        is_ignored = is_among(true, ignore)
        if not exact:
            check_ignored(ignore[~is_among(ignore, true[is_ignored])], true[~is_ignored])
        return is_ignored


def warn_of_dropped(n_rows: int) -> None:
    if n_rows:
        warn(f"In {n_rows:,} of the rows, the true label stands for a missing value. They are left out.")


def _count_in_slices(
    count: Callable[..., GroupColumns], keys: list[Array], bounds: Array, columns: Sequence[Data]
) -> GroupColumns:
    """A slice ends with a group, so that the sum has nothing to sort, unless that group is long."""
    groups, cuts = np.arange(len(keys[0])).repeat(np.diff(bounds)), np.arange(0, bounds[-1], SLICE_ROWS)
    starts = bounds[groups[cuts]]
    slices = list(pairwise([*np.where(cuts - starts < SLICE_ROWS, starts, cuts).tolist(), len(groups)]))

    def count_slice(rows: tuple[int, int]) -> tuple[GroupColumns, Array]:
        first, last = groups[rows[0]], groups[rows[1] - 1]
        some_keys = [column[first : last + 1] for column in keys]
        return count(some_keys, groups[slice(*rows)] - first, *_between(columns, *rows)), np.arange(
            first, last + 1
        )

    stores, places = zip(*in_threads(count_slice, slices, len(slices)), strict=True)
    store: GroupColumns = stores[0]
    return store.merged(keys, stores, places) if stores[1:] else store


def _between(columns: Sequence[Data], start: int, stop: int) -> list[Data]:
    return [None if column is None else column[start:stop] for column in columns]


def _take(column: Data, rows: Array) -> Data:
    if isinstance(column, ArrowSlices):  # of a stream
        values, (codes,) = encode([as_keys(column, "A column")])
        return values[codes[rows]]
    if not is_instance(column, "pyarrow", "Array", "ChunkedArray"):
        return as_array(column, "A column")[rows]
    from ..._tables.arrow import from_numpy

    return column.take(from_numpy(rows))
