"""The steps from counts to an Evaluation."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import UndefinedMetricWarning, listing, warn
from .baseline import about_baseline, add_baseline, check_comparable
from .evaluation import Evaluation
from .gates import judge
from .options import ReportOptions, as_list, name_of
from .outputs import write_together
from .scoring import Scorer, key_names, no_classes, total_by
from .summary import Drawings, Measure, Summary, Table


@contextmanager
def _without_warnings_of_undefined() -> Iterator[None]:
    """The report shows those scores as undefined, and its plan warns of the ones that count as 0."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)
        yield


class Job(ReportOptions):
    """It summarises counts, has the gates judge the summary, and writes the files."""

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
            scorer.total(list(dict.fromkeys([*defaults.total, *main])), self.gated(None), *resampled),
            scorer.classes(self.gated("class")),
            [
                scorer.groups(keys, of_groups, self.gated("group"), bool(self.min_support), *resampled)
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
        relative = {each: self.gated(each, only_relative=True) for each in (None, "class", "group")}
        # A default metric that the baseline lacks, as a binary one can be, is no error.
        known = {*baseline.plan.defaults.total, *self.metrics, *relative[None], *relative["group"]}
        known |= set(self.asked) - {*scorer.plan.defaults.total}

        def shared(table: Table) -> list[str]:
            return [name for name in table.measures if name in known]

        add_baseline(summary.total, baseline.total(shared(summary.total), relative[None]))
        add_baseline(summary.classes, baseline.classes(self.gated("class")))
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
        summary.name, summary.baseline_name = name, name_of(self.given_baseline)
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
            name: Measure(none[:0], strict=none[:0], strict_baseline=none[:0]) for name in self.gated("class")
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
