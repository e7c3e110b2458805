"""The options of a report, checked before anything is read, and the steps from counts to an Evaluation."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._counts.fileformat import check_replaceable
from .._counts.plan import Choices
from .._counts.resampling import Bootstrap
from .._counts.saving import Saveable
from .._counts.tasks.registry import COUNT_TYPES, request_for
from .._errors import UndefinedMetricWarning, invalid_parameter, listing, warn
from .._errors import require as require_module
from .._io.saved import merge
from .._metrics.options import PADDING, check_count, check_flag, fill_value
from .._metrics.scoring import parse_metric
from .._tables.options import THRESHOLD, check_columns
from .._tables.request import ReportNeeds
from .baseline import about_baseline, add_baseline, check_comparable
from .evaluation import Evaluation
from .gates import judge, parse_requirement
from .outputs import PAGES, PICTURES, TABLES, check_distinct, output_path, paths_in, write_together
from .scoring import Scorer, key_names, no_classes, total_by
from .summary import CONFIDENCE, Drawings, Measure, Summary, Table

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


@contextmanager
def _without_warnings_of_undefined() -> Iterator[None]:
    """The report shows those scores as undefined, and its plan warns of the ones that count as 0."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        yield


class Job:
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
        self.min_support, self.is_paired, self._given_baseline = min_support, is_paired, baseline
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
        has_baseline, min_support = self.is_paired or self._given_baseline is not None, self.min_support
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
        check_distinct(list(self.outputs.values()), [*inputs, self._given_baseline])
        if "save" in self.outputs:
            check_replaceable(self.outputs["save"])
        if self.finder:
            from . import errors_file

            errors_file.check_replaceable(self.outputs["errors"])
        given = self._given_baseline
        return None if given is None else counts_of(given, "baseline", self.choices.exact_labels)

    def check_groups(self, by: Sequence[str], remedy: str = "`by=`") -> None:
        if not by and (self.slices or self._gated("group")):
            raise ValueError(f"{'`slices=True`' if self.slices else '`require_each_group=`'} needs {remedy}.")

    @property
    def asked(self) -> list[str]:
        """The metrics of the total and of groups that the user named, in gates too."""
        gated = (gate.metric for gate in self.gates if gate.each != "class")
        return list(dict.fromkeys([*self.metrics, *gated]))

    def _gated(self, each: str | None, only_relative: bool = False) -> list[str]:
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
            is_stored="save" in self.outputs or self._given_baseline is not None,
        )
        options |= {
            each.selector.keyword: True for each in COUNT_TYPES if each.selector and each.is_implied(needs)
        }
        return {**options, **request_for(**options).count_type.for_report(needs)}

    def scorer(self, counts: Any) -> Scorer:
        """Options that shaped the counts are not applied again, and a saved `pos_label` is the default."""
        choices, context = self.choices, counts._context
        if choices.threshold is not None and context.get("threshold") is not None:
            counts._check_alike(counts._with_context(threshold=choices.threshold))
            choices = choices._replace(threshold=None)
        if choices.pos_label is None:
            choices = choices._replace(pos_label=context.get("pos_label"))
        return Scorer(counts, choices, self.cluster)

    def group_columns(self, counts: Any) -> list[str]:
        names = key_names(counts)
        for keyword, wanted in (("by", self.by), ("cluster", as_list(self.cluster))):
            if unknown := [name for name in wanted if name not in names]:
                have = f"only by {listing(names)}" if names else "by no column"
                raise ValueError(f"`{keyword}=` names {listing(unknown)}, but these counts are {have}.")
        return self.by or [name for name in names if name != self.cluster]

    def groupings(self, by: list[str]) -> list[list[str]]:
        alone = [[name] for name in by] if self.slices and len(by) > 1 else []
        return [*alone, by] if by else []

    def summarise(self, scorer: Scorer, baseline: Scorer | None) -> Summary:
        """Every number of the report. The gates have yet to be judged."""
        by = self.group_columns(scorer.counts)
        self.check_groups(by, "counts that were made with `by=`")
        with _without_warnings_of_undefined():
            summary = self._scores(scorer, by)
            if baseline:
                with about_baseline():
                    self._add_baseline(summary, scorer, baseline)
            undefined = list(scorer.plan.undefined()) if self.choices.zero_division is None else []
        for message in undefined:
            warn(message, UndefinedMetricWarning)
        return summary

    def _scores(self, scorer: Scorer, by: list[str]) -> Summary:
        plan, asked = scorer.plan, self.asked
        defaults, main = plan.defaults, asked or plan.defaults.main
        resampled = main if self.interval else [], self.n_resamples
        of_groups = list(dict.fromkeys([*defaults.groups, *main]))
        summary = Summary(
            plan.unit,
            scorer.total(list(dict.fromkeys([*defaults.total, *main])), self._gated(None), *resampled),
            scorer.classes(self._gated("class")),
            [
                scorer.groups(keys, of_groups, self._gated("group"), bool(self.min_support), *resampled)
                for keys in self.groupings(by)
            ],
            main,
            [name for name in defaults.secondary if name not in asked],
            notes=list(plan.notes()),
            details=plan.details(),
            min_support=self.min_support or -math.inf,
        )
        if plan.classes:
            summary.class_lead, summary.ignored = plan.classes.lead, plan.classes.ignored
        return summary

    def _add_baseline(self, summary: Summary, scorer: Scorer, baseline: Scorer) -> None:
        check_comparable(scorer, baseline)
        relative = {each: self._gated(each, only_relative=True) for each in (None, "class", "group")}
        # A default metric that the baseline lacks, as a binary one can be, is no error.
        known = {*baseline.plan.defaults.total, *self.metrics, *relative[None], *relative["group"]}
        known |= set(self.asked) - {*scorer.plan.defaults.total}

        def shared(table: Table) -> list[str]:
            return [name for name in table.measures if name in known]

        add_baseline(summary.total, baseline.total(shared(summary.total), relative[None]))
        add_baseline(summary.classes, baseline.classes(self._gated("class")))
        summary.notes += _unmatched_classes(summary.classes)
        for table in summary.groups:
            if set(keys := list(table.keys)) <= set(key_names(baseline.counts)):
                add_baseline(
                    table, baseline.groups(keys, shared(table), relative["group"], bool(self.min_support))
                )
            elif relative["group"]:
                raise ValueError(f"`require_each_group=` needs it to be saved by {listing(keys)} too.")
            else:
                summary.notes.append(
                    f"The baseline is not saved by {listing(keys)}, so those groups have none."
                )

    def finish(
        self,
        summary: Summary,
        scorer: Scorer | None,
        baseline: Scorer | None,
        more_files: Mapping[Path, Iterable[bytes]] | None = None,
    ) -> Evaluation:
        """Judges the gates. Nothing is written until everything is computed."""
        summary.verdicts = [judge(gate, summary, self.allow_unmatched) for gate in self.gates]
        files = dict(more_files or {})
        if finder := self.finder:
            from . import errors_file

            path, n_found, n_written = self.outputs["errors"], finder.n_found, len(finder.table)
            files[path] = errors_file.content(finder.table, path)
            summary.details["errors"] = {"found": n_found, "written": n_written}
            summary.notes.append(
                f"{str(path)!r} lists {n_written:,} of the {n_found:,} wrong {summary.unit}."
            )
            self.finder = None  # the Evaluation keeps this job, but no row
        evaluation = Evaluation._of(summary, partial(self._drawings, summary, scorer, baseline))
        shown = [path for name, path in self.outputs.items() if name in ("report", "plot")]
        write_together(files | {path: evaluation._content(path) for path in shown})
        return evaluation

    def _drawings(self, summary: Summary, scorer: Scorer | None, baseline: Scorer | None) -> Drawings:
        from .grids import worst_classes
        from .outline import MAX_CLASSES

        with _without_warnings_of_undefined():
            drawings = Drawings(
                scorer.plan.charts() if scorer else [], baseline.plan.charts() if baseline else []
            )
            if scorer and self.interval and len(summary.classes):
                rows = worst_classes(summary, MAX_CLASSES)[1]
                drawings.class_interval = scorer.class_interval(
                    summary.class_focus, rows[rows < len(summary.classes)], self.n_resamples
                )
        return drawings

    def evaluate(self, counts: Any, baseline: Any, name: str, drop_samples: bool = False) -> Evaluation:
        """`drop_samples` keeps out of the saved counts those that were kept only for an interval."""
        scorer, before = self.scorer(counts), None
        if scorer.view(None, []).n_samples:
            before = None if baseline is None else Scorer(baseline, scorer.choices)
            summary = self.summarise(scorer, before)
        elif "save" in self.outputs:  # one shard of many may well be empty
            summary = self._empty_summary()
        else:
            raise ValueError("The input has no rows to score.")
        summary.name, summary.baseline_name = name, name_of(self._given_baseline)
        files = {}
        if path := self.outputs.get("save"):
            saved = total_by(counts, self.group_columns(counts))
            if drop_samples:
                saved = saved._mapped(lambda record: record.keeping_samples(None))
            context = _context_of(scorer) if summary.n_samples else {}
            files[path] = [saved._with_context(**context)._encode(with_samples=False)]
        return self.finish(summary, scorer if summary.n_samples else None, before, files)

    def _empty_summary(self) -> Summary:
        none, no_rows = np.full(1, math.nan), np.zeros(1, np.int64)
        measures = {name: Measure(none, strict=none, strict_baseline=none) for name in self.asked}
        classes = no_classes()
        classes.measures = {
            name: Measure(none[:0], strict=none[:0], strict_baseline=none[:0])
            for name in self._gated("class")
        }
        total = Table({}, {"n_samples": no_rows}, measures, no_rows)
        return Summary("samples", total, classes, [], self.asked)


def _context_of(scorer: Scorer) -> dict[str, Any]:
    """What saved counts must tell `merge`, and a job that takes them as its baseline."""
    context: dict[str, Any] = {"weighted": scorer.is_weighted}
    if scorer.choices.pos_label is not None and "pos_label" not in scorer.counts._settings:
        positive = scorer.plan.pos_label
        context["pos_label"] = str(scorer.choices.pos_label if positive is None else positive)
    return context


def _unmatched_classes(classes: Table) -> Iterator[str]:
    assert classes.is_new is not None
    is_new = classes.is_new if classes.is_covered is None else classes.is_new & classes.is_covered
    gone = classes.gone.keys["label"] if classes.gone else np.empty(0)
    for labels, where in ((classes.keys["label"][is_new], "this job"), (gone, "the baseline")):
        if len(labels):
            yield f"Averages differ in what they cover, as only {where} has the classes {listing(labels)}."
