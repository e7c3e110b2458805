"""The arguments of a call of `count`, checked before anything is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .columns import plain_name
from .options import COMMON, Option, as_names


class Policy(NamedTuple):
    """What to do about ids that do not pair one to one."""

    missing: str = "stop"
    missing_as: Any = None
    extra: str = "stop"
    repeated: str = "stop"
    is_long: bool = False
    for_long: str = "`long=True`"  # what to pass for one row an id and label


class ReportNeeds(NamedTuple):
    """What a report will ask of counts that are made for it."""

    metrics: Sequence[str]  # those that the user named, in gates too
    pairs: bool  # which class was taken for which
    intervals: bool  # from resampling rows
    intervals_of_classes: bool  # the same, for a metric that needs each class's counts
    options: Mapping[str, Any]  # the keywords of `count` that were given
    is_stored: bool  # the counts are saved, or set beside a baseline's


class CountType(NamedTuple):
    """How `count` reaches a type of counts."""

    selector: Option | None  # the option that asks for it; the default type has none
    options: Sequence[Option]  # the others that it takes, beside the common ones
    load_task: Callable[[], Any]  # imports the class of its task, which may need PyArrow
    reads_lists: bool = False  # a cell may hold a list, and a 2-D array has one row a sample
    reads_sentences: bool = False  # a row is a sentence, and plain text is CoNLL
    for_report: Callable[[ReportNeeds], Mapping[str, Any]] = lambda _: {}  # the keywords that a report sets
    # The keywords that shape its counts without being their settings, each with its value if not given.
    context: Mapping[str, Any] = {}
    is_implied: Callable[[ReportNeeds], bool] = lambda _: False  # whether a report turns its selector on
    load_pairing: Callable[[], Any] | None = None  # imports a finer way than blocks to compare two models

    @property
    def accepted(self) -> dict[str, Option]:
        selectors = [self.selector] if self.selector else []
        return {option.keyword: option for option in (*COMMON, *selectors, *self.options)}


def options_of(count_types: Sequence[CountType]) -> dict[str, Option]:
    return {keyword: option for each in count_types for keyword, option in each.accepted.items()}


class Request:
    """Every keyword is an attribute, but for `truth`: a request travels to workers, so it holds no table.

    `apart` says that there was one.
    """

    shows_rows = False  # some rows are to be taken from the batches, which must then be PyArrow's

    def __init__(self, keywords: Mapping[str, Any], count_types: Sequence[CountType]) -> None:
        options = options_of(count_types)
        for keyword, value in keywords.items():
            if keyword not in options:
                raise TypeError(f"count() got an unexpected keyword argument {keyword!r}")
            options[keyword].validate(value)
        self.given = [keyword for keyword, value in keywords.items() if options[keyword].is_set_by(value)]
        self.count_type = _choose(count_types, self.given)
        self._check_combination(count_types, options)
        values = {keyword: keywords.get(keyword, option.default) for keyword, option in options.items()}
        self.apart = values.pop("truth") is not None
        vars(self).update(values)
        if not self.apart and plain_name(self.true) == plain_name(self.pred):
            raise ValueError(f"The true and the predicted labels are both {self.true!r}. Name two columns.")

    if TYPE_CHECKING:

        def __getattr__(self, keyword: str) -> Any: ...

    def _check_combination(self, count_types: Sequence[CountType], options: Mapping[str, Option]) -> None:
        selector, accepted = self.count_type.selector, self.count_type.accepted
        for keyword in self.given:
            option = accepted.get(keyword)
            if option is None and selector:
                raise _conflict(options[keyword], "cannot go with", [selector])
            if option is None:
                takers = [each.selector for each in count_types if each.selector and keyword in each.accepted]
                raise _conflict(options[keyword], "needs", takers)
            if option.needs and not any(other in self.given for other in option.needs):
                raise _conflict(option, "needs", [options[other] for other in option.needs])
            if excluded := [options[other] for other in option.excludes if other in self.given]:
                raise _conflict(option, "cannot go with", excluded)

    def replace(self, **changes: Any) -> Request:
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    @property
    def context(self) -> dict[str, Any]:
        """What the counts must remember, so that they are never added to or compared with others."""
        return {
            keyword: np.array(getattr(self, keyword)).item() if keyword in self.given else default
            for keyword, default in self.count_type.context.items()
        }

    @property
    def keys(self) -> list[str]:
        return as_names(self.by)

    @property
    def ids(self) -> list[str]:
        return as_names(self.on)

    @property
    def chosen_columns(self) -> list[str]:
        return as_names(self.label_columns)

    @property
    def policy(self) -> Policy:
        for_long = "`long=True`" + " and `multilabel=True`" * ("long" not in self.count_type.accepted)
        return Policy(self.missing, self.missing_as, self.extra, self.repeated, self.long, for_long)

    @property
    def reads_lists(self) -> bool:
        return self.count_type.reads_lists and "flatten" not in self.given

    @property
    def reads_sentences(self) -> bool:
        return self.count_type.reads_sentences


def _choose(count_types: Sequence[CountType], given: Sequence[str]) -> CountType:
    """Of the types that are asked for, the one that takes the others' selectors, as sets take `top_k`."""
    asked = [each for each in count_types if each.selector and each.selector.keyword in given]
    candidates = asked or [each for each in count_types if each.selector is None]
    selectors = {each.selector.keyword for each in asked if each.selector}
    return max(candidates, key=lambda each: len(selectors & each.accepted.keys()))


def _conflict(option: Option, relation: str, others: Sequence[Option]) -> ValueError:
    return ValueError(f"{option.in_message} {relation} {' or '.join(other.in_message for other in others)}.")
