"""The options of a report, checked before anything is read."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

from .._counts.fileformat import check_replaceable
from .._counts.plan import Choices
from .._counts.resampling import Bootstrap
from .._counts.saving import Saveable
from .._counts.tasks.registry import COUNT_TYPES, request_for
from .._errors import invalid_parameter
from .._errors import require as require_module
from .._io.saved import merge
from .._metrics.options import PADDING, check_count, check_flag, fill_value
from .._metrics.scoring import parse_metric
from .._tables.options import THRESHOLD, check_columns
from .._tables.request import ReportNeeds
from .gates import parse_requirement
from .outputs import PAGES, PICTURES, TABLES, check_distinct, output_path, paths_in
from .summary import CONFIDENCE

if TYPE_CHECKING:
    from .._io.mistakes import MistakeFinder

DEFAULT_MAX_ERRORS = 1000


def as_list(given: Any) -> list[Any]:
    """One value, several, or None for none."""
    if given is None:
        return []
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    return [given] if is_one else given.tolist() if hasattr(given, "tolist") else list(given)


def name_of(source: Any) -> str:
    paths = paths_in(source)
    return "" if not paths else paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"


def counts_of(given: Any, keyword: str, exact_labels: bool) -> Any:
    """A copy of counts, which later updates leave alone, or the sum of saved ones."""
    if isinstance(given, Saveable):
        return copy(given)
    if not paths_in(given):
        raise invalid_parameter(keyword, given, "counts, such as those of fastf1.count, or files of them")
    return merge(given, exact_labels=exact_labels)


class ReportOptions:
    """It takes the keywords of `evaluate`. `is_paired` is for a comparison, whose model A is the baseline."""

    def __init__(
        self,
        *,
        metrics: Any = None,
        baseline: Any = None,
        require: Any = None,
        require_each_class: Any = None,
        require_each_group: Any = None,
        min_support: float | None = None,
        allow_unmatched: bool = False,
        by: Any = None,
        slices: bool = False,
        interval: bool = False,
        cluster: str | None = None,
        n_resamples: int | None = None,
        threshold: float | None = None,
        pos_label: Any = None,
        labels: Any = None,
        exclude_labels: Any = None,
        zero_division: Any = "warn",
        exact_labels: bool = False,
        save: Any = None,
        report: Any = None,
        plot: Any = None,
        errors: Any = None,
        max_errors: int | None = None,
        error_columns: Any = None,
        is_paired: bool = False,
    ) -> None:
        flags = {"allow_unmatched": allow_unmatched, "slices": slices, "interval": interval}
        for keyword, value in (flags | {"exact_labels": exact_labels}).items():
            check_flag(keyword, value)
        THRESHOLD.validate(threshold)
        conditions = {None: require, "class": require_each_class, "group": require_each_group}
        self.gates = [
            parse_requirement(text, each) for each in conditions for text in as_list(conditions[each])
        ]
        self.metrics = [parse_metric(n.lower() if isinstance(n, str) else n).name for n in as_list(metrics)]
        self.by, self.cluster = list(dict.fromkeys(as_list(by))), cluster
        self.slices, self.interval, self.allow_unmatched = slices, interval, allow_unmatched
        self.min_support, self.is_paired, self.given_baseline = min_support, is_paired, baseline
        self.n_resamples = (
            10_000 if n_resamples is None else Bootstrap(CONFIDENCE, n_resamples, 0).n_resamples
        )
        fill = (
            None if isinstance(zero_division, str) and zero_division == "warn" else fill_value(zero_division)
        )
        self.choices = Choices(
            threshold, pos_label, as_list(labels), as_list(exclude_labels), fill, exact_labels, bool(cluster)
        )
        outputs = (
            ("save", save, ()),
            ("report", report, PAGES),
            ("plot", plot, PICTURES),
            ("errors", errors, TABLES),
        )
        self.outputs = {
            name: output_path(name, path, ends) for name, path, ends in outputs if path is not None
        }
        for keyword, given in (("cluster", cluster), ("n_resamples", n_resamples)):
            if given is not None and not (interval or is_paired):
                raise ValueError(f"`{keyword}=` needs `interval=True`.")
        for keyword, given in (("max_errors", max_errors), ("error_columns", error_columns)):
            if given is not None and errors is None:
                raise ValueError(f"`{keyword}=` needs `errors=`.")
        self.finder = None if errors is None else self._finder(max_errors, error_columns)
        self._check_combination()

    def _finder(self, max_errors: int | None, columns: Any) -> MistakeFinder:
        require_module("pyarrow", "cli")
        from .._io.mistakes import MistakeFinder

        check_count("max_errors", max_errors := DEFAULT_MAX_ERRORS if max_errors is None else max_errors, 1)
        if columns is not None:
            check_columns("error_columns", columns)
        return MistakeFinder(max_errors, as_list(columns), self.choices.threshold)

    def _check_combination(self) -> None:
        has_baseline, min_support = self.is_paired or self.given_baseline is not None, self.min_support
        if self.choices.labels and self.choices.exclude_labels:
            raise ValueError("Give `labels=` or `exclude_labels=`, not both.")
        for gate in self.gates:
            if gate.is_relative and not has_baseline:
                raise ValueError(f"{gate} needs `baseline=`, with the counts of another model.")
        if self.allow_unmatched and not any(gate.is_relative and gate.each for gate in self.gates):
            raise ValueError(
                "`allow_unmatched=True` needs a requirement on each class or group, with baseline."
            )
        if min_support is None:
            return
        if not (isinstance(min_support, numbers.Real) and 0 <= float(min_support) < math.inf):
            raise invalid_parameter("min_support", min_support, "a number from 0 up")
        if not (has_baseline or any(gate.each for gate in self.gates)):
            raise ValueError(
                "`min_support=` needs `require_each_class=`, `require_each_group=` or `baseline=`."
            )

    def prepare(self, *inputs: Any) -> Any:
        """Refuses outputs that would destroy something, and then gives the baseline's counts."""
        check_distinct(list(self.outputs.values()), [*inputs, self.given_baseline])
        if "save" in self.outputs:
            check_replaceable(self.outputs["save"])
        if self.finder:
            from . import errors_file

            errors_file.check_replaceable(self.outputs["errors"])
        given = self.given_baseline
        return None if given is None else counts_of(given, "baseline", self.choices.exact_labels)

    def check_groups(self, by: Sequence[str], remedy: str = "`by=`") -> None:
        if not by and (self.slices or self.gated("group")):
            raise ValueError(f"{'`slices=True`' if self.slices else '`require_each_group=`'} needs {remedy}.")

    @property
    def asked(self) -> list[str]:
        """The metrics of the total and of groups that the user named, in gates too."""
        gated = (gate.metric for gate in self.gates if gate.each != "class")
        return list(dict.fromkeys([*self.metrics, *gated]))

    def gated(self, each: str | None, only_relative: bool = False) -> list[str]:
        gates = (gate for gate in self.gates if gate.each == each and (gate.is_relative or not only_relative))
        return list(dict.fromkeys(gate.metric for gate in gates))

    def counting_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of `count` that serve this report, from those that the report does not take."""
        choices, keys = self.choices, list(dict.fromkeys([*self.by, *as_list(self.cluster)]))
        options = {**options, "by": keys[0] if len(keys) == 1 else keys or None}
        keeps_pairs = options.pop("pairs", True)
        options |= {"threshold": choices.threshold, "exact_labels": choices.exact_labels}
        if choices.pos_label is not None:
            options["pos_label"] = choices.pos_label
        if str(PADDING) in map(str, choices.labels):  # which is counted as a class only if it is named
            options["labels"] = choices.labels
        resamples_rows = self.interval and self.cluster is None
        averages = {parse_metric(name).average for name in self.asked}
        is_by_class = choices.labels or choices.exclude_labels or averages & {"macro", "weighted"}
        needs = ReportNeeds(
            metrics=[*self.metrics, *(gate.metric for gate in self.gates)],
            pairs=bool(keeps_pairs or keys or self.outputs or self.interval),
            intervals=resamples_rows,
            intervals_of_classes=resamples_rows and bool(is_by_class),
            options=dict(options),
            is_stored="save" in self.outputs or self.given_baseline is not None,
        )
        options |= {
            each.selector.keyword: True for each in COUNT_TYPES if each.selector and each.is_implied(needs)
        }
        return {**options, **request_for(**options).count_type.for_report(needs)}
