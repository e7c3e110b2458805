"""What all tasks share: which source gives which column, and how the counts of batches add up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from ..._engine.records import ContingencyTable, add_part, merge_tables
from ..._errors import listing
from ..._inputs.column import Column
from ..._inputs.containers import as_keys, as_labels, as_numbers
from ..._inputs.labels import kind_of
from ..._tables.columns import matching_columns
from ..._tables.inference import infer_keys, label_like
from ..._tables.request import Request
from ..._tables.words import Coded
from ..._types import Array, Data
from ..classwise import distinct_labels
from ..single_label.counts import Counts

# Columns by their roles: "true", "pred0" and so on for each model, "key0" and so on, and "weight".
Batch: TypeAlias = Any


class Schema(Protocol):
    """What a task may ask of a table before its rows are read."""

    title: str
    is_files: bool

    @property
    def names(self) -> Sequence[Any]: ...

    def has(self, name: str) -> bool: ...

    def is_text(self, name: str) -> bool:
        """Whether a column comes as text that has yet to get its type."""


def _as_it_is(column: Data) -> Data:
    return column


class Field(NamedTuple):
    """The columns of a source that play one role, and what makes one column of them."""

    columns: list[str]
    decode: Callable[..., Data] = _as_it_is
    is_number: bool = False
    is_optional: bool = False  # an empty cell is no fault
    is_spare: bool = False  # nor is a file without the column


class Total(NamedTuple):
    """The counts of some rows, before labels get their type."""

    cells: Sequence[ContingencyTable] = ()  # of the keys, the true label and each prediction
    counts: Any = None  # or counts of any type, which may be grouped
    forms: frozenset[str] = frozenset()  # what the task found its columns to hold
    coded: Coded | None = None  # the rows whose labels the task has numbered

    @classmethod
    def of(cls, parts: Iterable[Total]) -> Total:
        cells, counts, forms = list[ContingencyTable](), None, frozenset[str]()
        coded: Coded | None = None
        for part in parts:
            forms |= part.forms
            if {"lists", "matrices"} <= forms:
                raise ValueError(
                    "Some rows look like lists of labels, and others like rows of a 0/1 matrix. Write all of "
                    "them in one way, or give each label a column."
                )
            for table in part.cells:
                cells = add_part(cells, table, merge_tables)
            if part.coded:
                coded = coded.plus(part.coded) if coded else part.coded
            if part.counts is not None:
                counts = part.counts if counts is None else counts + part.counts
        return cls(cells, counts, forms, coded)


class Task(ABC):
    """It holds no source, so that it can travel to Dask's workers."""

    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        self.request = request
        self.ignore = Counts(ignore=request.ignore)._ignore
        self.labels, self.classes = (
            None if given is None else distinct_labels(given, name)
            for name, given in (("labels", request.labels), ("classes", request.classes))
        )
        self.from_files = any(source.is_files for source in sources)
        self.preds = [f"pred{index}" for index in range(max(len(sources) - 1, 1))]
        self.keys = [f"key{index}" for index in range(len(request.keys))]
        self.fields: list[dict[str, Field]] = [{} for _ in sources]
        true, *preds = self.label_fields(sources[0], sources[1:] or sources)
        self.fields[0]["true"] = true
        for fields, role, field in zip(self.fields[request.apart :], self.preds, preds, strict=True):
            fields[role] = field
        for role, name in zip([*self.keys, "weight"], [*request.keys, request.weight], strict=True):
            if name is not None:
                self.fields[self._holder(sources, name)][role] = Field([name], is_number=role == "weight")

        self.columns: dict[str, str] = {}  # for messages
        self.untyped: set[str] = set()  # the roles whose text is to get its type at the end
        for source, fields in zip(sources, self.fields, strict=True):
            for role, (columns, *_) in fields.items():
                self.columns[role] = columns[0]
                if source.has(columns[0]) and source.is_text(columns[0]) and columns[0] != request.weight:
                    self.untyped.add(role)

    def _holder(self, sources: Sequence[Schema], name: str) -> int:
        """Keys and weights come from the truth if it has them, and otherwise from the first model."""
        if len(sources) == 1 or sources[0].has(name):
            return 0
        if self.request.missing_as is not None:
            raise ValueError(f"With --missing-as, the column {name!r} must be in {sources[0].title}.")
        return 1

    def label_fields(self, truth: Schema, models: Sequence[Schema]) -> list[Field]:
        """Those of the truth and of each model."""
        sides = [(truth, "true"), *((model, "pred") for model in models)]
        return [self.field(self.column_of(source, side), side) for source, side in sides]

    def field(self, column: str, side: str) -> Field:
        return Field([column])

    def free_columns(self, source: Schema) -> list[str]:
        """Those that no option gives another role."""
        names, request = [str(name) for name in source.names], self.request
        taken = [*request.ids, *request.keys, *([] if request.weight is None else [request.weight])]
        used = {index for name in taken for index in matching_columns(names, name)}
        return [name for index, name in enumerate(names) if index not in used and name.strip()]

    def column_of(self, source: Schema, side: str) -> str:
        """The column of the side "true" or "pred". Without a header, it need not be named."""
        name: str = getattr(self.request, side)
        if not source.is_files or source.has(name):
            return name
        free, may_be_unnamed = self.free_columns(source), self.request.spans or not self.request.header
        if not (may_be_unnamed and side not in self.request.given and all(map(str.isdecimal, free))):
            is_list = len(source.names) == 1 and not self.request.apart
            raise ValueError(
                f"{source.title} has no column {name!r}. Its columns are: "
                f"{listing(source.names, 40) or 'none'}. Name the column with --{side}-col; pass "
                "--multilabel if each label has a column, or --no-header if the first line is a row "
                f"({side}=, multilabel=True or header=False in Python)."
                + " For files of one label a line, name the true one with --truth (truth=)."
                * is_list
            )
        if self.request.apart and free:
            return free[-1]
        if len(free) == 2 or (self.request.spans and len(free) > 2):
            return free[-2 if side == "true" else -1]
        raise ValueError(
            f"{source.title} has the columns {listing(source.names, 40)}. Say which hold the labels, with "
            "--true-col and --pred-col (true= and pred= in Python)."
        )

    def name(self, role: str, place: str = "") -> str:
        return f"Column {self.columns[role]!r}{place}"

    def key_columns(self, batch: Batch, place: str) -> list[Column]:
        return [as_keys(batch[role], self.name(role, place)) for role in self.keys]

    def weights(self, batch: Batch, place: str) -> Array | None:
        return (
            None if self.request.weight is None else as_numbers(batch["weight"], self.name("weight", place))
        )

    def typed_keys(self, keys: Sequence[Array]) -> list[Array]:
        if not self.from_files:
            return list(keys)
        return [infer_keys(own, role in self.untyped) for role, own in zip(self.keys, keys, strict=True)]

    def like(self, given: Array | None, labels: Array) -> Array | None:
        """The labels that an option names, in the type of those in files, which its author may not know."""
        if given is None or not self.from_files or len(labels) == 0 or kind_of(given) == kind_of(labels):
            return given
        return as_labels([label_like(value, labels) for value in given.tolist()], "The option")

    def ignored(self, labels: Array) -> Array | None:
        """`ignore` in the type of the labels. Where all those are numbers, it need not name words."""
        given = self.ignore
        if given is not None and self.from_files and len(labels) and kind_of(labels) == "numbers":
            given = given[[not isinstance(label_like(value, labels), str) for value in given.tolist()]]
        return None if given is None or len(given) == 0 else self.like(given, labels)

    @property
    def by(self) -> str | list[str]:
        return self.request.by if isinstance(self.request.by, str) else self.request.keys

    def stand_in(self, column: Data) -> Data:
        """The one row that `missing_as` stands for in a column of predictions."""
        import pyarrow as pa

        row = pa.array([self.request.missing_as])
        if pa.types.is_dictionary(kind := column.type):
            kind = kind.value_type
        try:
            return row.cast(kind) if self.from_files else row
        except pa.ArrowException:  # such as a word among numbers, which all become text
            return row

    @abstractmethod
    def count(self, batch: Batch, place: str = "") -> Total:
        """Any thread may call this. `place` follows the names of columns in messages."""

    @abstractmethod
    def finish(self, total: Total) -> Any: ...
