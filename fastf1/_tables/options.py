"""The options of `count`. Each is declared once, for its keyword and for its flag.

Those that every count type takes are here, with those that several take. The rest lie with their type.
"""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._errors import invalid_parameter
from .._kernels.hashing import MAX_COLUMNS
from .._metrics.options import check_choice, check_flag
from .._metrics.scoring import DEFAULT_POS_LABEL


@dataclass(frozen=True)
class Option:
    """With a default of True or False it is a switch, whose flag takes no value."""

    keyword: str
    help: str | None  # the flag's; without it there is no flag
    default: Any = None
    check: Callable[[str, Any], object] | None = None  # given the keyword and a value other than the default
    choices: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # one of these keywords must be given too
    excludes: tuple[str, ...] = ()
    flag: str | None = None  # by default the keyword with dashes
    metavar: str | None = None
    flag_type: type = str  # bool makes the flag a switch
    repeats: bool = False  # the flag may repeat, for a list
    # For an option that names a table: from the request and `count`, the request with that table read.
    read: Callable[[Any, Callable[..., Any]], Any] | None = None

    @property
    def is_switch(self) -> bool:
        return self.flag_type is bool or isinstance(self.default, bool)

    @property
    def in_message(self) -> str:
        return f"`{self.keyword}={not self.default if self.is_switch else ''}`"

    def is_set_by(self, value: Any) -> bool:
        return value is not None if self.default is None else bool(value != self.default)

    def validate(self, value: Any) -> None:
        if value is self.default:
            return
        if self.is_switch:
            check_flag(self.keyword, value)
        if self.choices:
            check_choice(self.keyword, value, self.choices)
        if self.check:
            self.check(self.keyword, value)


def as_names(given: Any) -> list[str]:
    """One name of a column, or a list of them, or None for none."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def check_column(keyword: str, name: Any) -> None:
    if not isinstance(name, str):
        raise invalid_parameter(keyword, name, "the name of a column, as a string")


def check_columns(keyword: str, given: Any, limit: int | None = None) -> None:
    names = as_names(given)
    for name in names:
        check_column(keyword, name)
    if not 0 < len(set(names)) == len(names) <= (limit or len(names)):
        raise invalid_parameter(
            keyword, given, f"1 {f'to {limit}' if limit else 'or more'} different columns"
        )


def _check_finite(keyword: str, value: Any) -> None:
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise invalid_parameter(keyword, value, "a finite number")


def _check_separator(keyword: str, value: Any) -> None:
    if not (isinstance(value, str) and value):
        raise invalid_parameter(keyword, value, "some text, such as '|'")


def _check_not_blank(keyword: str, value: Any) -> None:
    if isinstance(value, str) and not value.strip():
        raise invalid_parameter(keyword, value, "a label")


_column = partial(Option, check=check_column, metavar="COL")
_columns = partial(Option, metavar="COL", repeats=True)
_labels = partial(Option, metavar="LABEL", repeats=True)
_policy = partial(Option, default="stop", choices=("stop", "drop"), needs=("on",))

TRUE = _column("true", "The true labels.", "y_true", flag="--true-col")
PRED = _column("pred", "The predictions.", "y_pred", flag="--pred-col")

COMMON = (
    TRUE,
    PRED,
    _column("weight", "The rows' weights.", flag="--weight-col"),
    _columns(
        "by", "Also score each group of this column.", check=partial(check_columns, limit=MAX_COLUMNS - 2)
    ),
    Option("header", "The files have no header. Their columns are named 1, 2, 3 and so on.", True),
    Option("exact_labels", "Compare labels as they are typed, and take none for a mistake.", False),
    Option("pos_label", "The positive one of two classes.", DEFAULT_POS_LABEL, metavar="LABEL"),
    Option("keep_samples", "Keep, and save, each row's labels, which some intervals need.", flag_type=bool),
    Option(
        "truth", "Take the true labels from here: a table, .npy, or one a line.", metavar="FILE", repeats=True
    ),
    _columns(
        "on",
        "Pair rows with the truth by this column, not by position.",
        check=partial(check_columns, limit=MAX_COLUMNS),
        needs=("truth",),
    ),
    Option(
        "by_position",
        "Pair rows by position, even where a column that both files have differs.",
        False,
        needs=("truth",),
        excludes=("on",),
    ),
    _policy("missing", "For ids of the truth that have no prediction."),
    Option(
        "missing_as",
        "Count a missing prediction as this label instead.",
        check=_check_not_blank,
        excludes=("missing",),
        metavar="LABEL",
    ),
    _policy("extra", "For predictions whose true label is empty, or whose id is not in the truth.", needs=()),
    _policy("repeated", "For ids that come more than once.", choices=("stop", "first", "last")),
)

IGNORE = _labels("ignore", "Drop the rows that have this true label.")
LABELS = _labels("labels", "Average over this class. No row is dropped.", flag="--label")
CLASSES = _labels("classes", "The class of each place in a list of scores, in order.", flag="--class")
LABEL_COLUMNS = _columns(
    "label_columns",
    "Where each label has a column, read this one.",
    check=check_columns,
    flag="--label-column",
)
LABEL_SEPARATOR = Option(
    "label_separator",
    "What separates the labels of a list in one cell.",
    check=_check_separator,
    metavar="TEXT",
)
LONG = Option(
    "long",
    "The tables have one row for each id and label, in any order.",
    False,
    needs=("on",),
    excludes=("repeated", "label_columns"),
)
SCORE = _column(
    "score", "With --long, the score of each predicted label.", needs=("long",), flag="--score-col"
)
PADDING = Option("padding", "What fills short lists, such as -1. It is left out.", metavar="LABEL")
THRESHOLD = Option(
    "threshold",
    "Scores from this one up are positive. With --multilabel, by default 0.5.",
    check=_check_finite,
    flag_type=float,
)
