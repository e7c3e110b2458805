"""The options of `count`, checked before anything is read."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._errors import invalid_parameter
from .._kernels.hashing import MAX_COLUMNS
from .._metrics.options import check_choice, check_count, check_flag
from .._types import Data, Label
from .columns import plain_name

_FLAGS = {"label_columns": "--label-column", "classes": "--class"}


def _names(option: str, given: Any, most: int | None = None) -> list[str]:
    """One name of a column, or a list of them, or None for none."""
    names = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    for name in names:
        if not isinstance(name, str):
            raise invalid_parameter(option, name, "the name of a column, as a string")
    if given is not None and not 0 < len(set(names)) == len(names) <= (most or len(names)):
        raise invalid_parameter(option, given, f"1 {f'to {most}' if most else 'or more'} different columns")
    return names


class Policy(NamedTuple):
    """What to do about ids that do not pair one to one."""

    missing: str = "stop"
    missing_as: Any = None
    extra: str = "stop"
    repeated: str = "stop"


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `count` but the tables. `apart` says that the truth lies in a table of its own."""

    true: str = "y_true"
    pred: str = "y_pred"
    weight: str | None = None
    by: Any = None
    labels: Data = None
    ignore: Data = None
    pairs: bool = True
    header: bool = True
    apart: bool = False
    on: Any = None
    missing: str = "stop"
    missing_as: Any = None
    extra: str = "stop"
    repeated: str = "stop"
    multilabel: bool = False
    label_columns: Any = None
    label_separator: str | None = None
    scores: bool = False
    threshold: float | None = None
    classes: Data = None
    pos_label: Label = 1
    decimals: int | None = None
    top_k: int | None = None
    spans: bool = False
    scheme: Any = None
    keep_samples: bool | None = None
    exact_labels: bool = False
    by_position: bool = False
    flatten: bool = False
    padding: Label = None

    def __post_init__(self) -> None:
        self._check_values()
        self._check_pairing()
        self._check_kind()

    @property
    def keys(self) -> list[str]:
        return _names("by", self.by, MAX_COLUMNS - 2)

    @property
    def ids(self) -> list[str]:
        return _names("on", self.on, MAX_COLUMNS)

    @property
    def chosen_columns(self) -> list[str]:
        return _names("label_columns", self.label_columns)

    @property
    def policy(self) -> Policy:
        return Policy(self.missing, self.missing_as, self.extra, self.repeated)

    @property
    def has_lists(self) -> bool:
        return self.multilabel or self.spans or self.top_k is not None

    def _check_values(self) -> None:
        _names("true", [self.true])
        _names("pred", [self.pred])
        _names("weight", None if self.weight is None else [self.weight])
        _ = self.keys, self.ids, self.chosen_columns
        for flag in (
            "pairs",
            "header",
            "multilabel",
            "scores",
            "spans",
            "exact_labels",
            "by_position",
            "flatten",
        ):
            check_flag(flag, getattr(self, flag))
        check_choice("missing", self.missing, ("stop", "drop"))
        check_choice("extra", self.extra, ("stop", "drop"))
        check_choice("repeated", self.repeated, ("stop", "first", "last"))
        if self.top_k is not None:
            check_count("top_k", self.top_k, 1)
        if self.threshold is not None and not (
            isinstance(self.threshold, numbers.Real) and math.isfinite(self.threshold)
        ):
            raise invalid_parameter("threshold", self.threshold, "a finite number (--threshold)")
        if self.label_separator is not None and not (
            isinstance(self.label_separator, str) and self.label_separator
        ):
            raise invalid_parameter("label_separator", self.label_separator, "some text, such as '|'")

    def _check_pairing(self) -> None:
        if not self.apart and plain_name(self.true) == plain_name(self.pred):
            raise ValueError(f"The true and the predicted labels are both {self.true!r}. Name two columns.")
        self._needs("on", self.apart, "truth")
        for option in Policy._fields:
            self._needs(option, self.on is not None, "on")
        is_blank = isinstance(self.missing_as, str) and not self.missing_as.strip()
        if self.missing_as is not None and (self.missing == "drop" or is_blank):
            raise ValueError(
                "--missing-as needs a label, and cannot go with --missing drop (missing_as= and missing= in "
                "Python)."
            )

    def _check_kind(self) -> None:
        self._needs("threshold", self.multilabel or self.scores, "multilabel", "scores")
        self._needs("label_columns", self.multilabel or bool(self.top_k), "multilabel", "top_k")
        self._needs("label_separator", self.has_lists, "multilabel", "top_k", "spans")
        self._needs("classes", self.multilabel or self.scores or self.spans, "scores", "multilabel", "spans")
        self._needs("scheme", self.spans, "spans")
        self._needs("decimals", self.scores, "scores")
        self._excludes("spans", "multilabel", "scores", "top_k", "pairs")
        self._excludes("top_k", "threshold", "ignore", "pairs", "decimals")
        if self.top_k is not None and not self.multilabel:
            self._excludes("top_k", "labels")
        self._excludes("multilabel", "ignore", "pairs", "decimals")

    def _is_given(self, option: str) -> bool:
        value, default = getattr(self, option), getattr(Request, option)
        return value is not None if default is None else bool(value != default)

    def _needs(self, option: str, is_met: bool, *others: str) -> None:
        if self._is_given(option) and not is_met:
            raise ValueError(_in_both_forms(option, "needs", *others))

    def _excludes(self, option: str, *others: str) -> None:
        for other in others:
            if self._is_given(option) and self._is_given(other):
                raise ValueError(_in_both_forms(option, "cannot go with", other))


def _in_both_forms(option: str, relation: str, *others: str) -> str:
    """A rule about options, as the command spells them and as Python does."""
    flag, *flags = (_FLAGS.get(name, "--" + name.replace("_", "-")) for name in (option, *others))
    keywords = ", ".join(f"{name}=" for name in (option, *others))
    return f"{flag} {relation} {' or '.join(flags)} ({keywords} in Python)."
