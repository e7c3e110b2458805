"""The end of `score` and `merge`: the report, the files and the gates."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from .._counts.fileformat import atomic_writer
from .._counts.loading import read_counts
from .._counts.merging import with_one_label_type
from .._counts.single_label.counts import Counts
from .._errors import require
from .._integrations.curve_plots import plot_precision_recall_curve, plot_roc_curve
from .._integrations.plots import plot_confusion_matrix, plot_f1_by_class
from .._io.readers.paths import find_files
from .._metrics.scoring import parse_metric
from .._progress import progress
from .._report import formats, text
from .._report.requirements import parse_requirement
from .._report.scoring import CONFIDENCE, Choices, Levels, Scorer
from .._report.summary import Wanted, about_baseline, summarise
from .terminal import print_result, tell, unwinding_on_sigterm

_FORMATS = {"text": text.summary_as_text, "json": formats.summary_as_json, "csv": formats.summary_as_csv}
_PICTURES = (".png", ".svg", ".pdf")


def add_saved(patterns: Sequence[str]) -> Any:
    """The sum of the counts in some files."""
    files, parts = find_files(patterns), []
    with progress("Merging", 2 * len(files)) as work:
        for file in files:
            with file.open() as stream:
                parts.append(read_counts(stream, str(file)))
            work.advance()
        total, *others = with_one_label_type(parts)
        for file, counts in zip(files[1:], others, strict=True):
            try:
                if type(counts) is not type(total):
                    raise ValueError(
                        f"It holds {type(counts).__name__}, and they hold {type(total).__name__}."
                    )
                total += counts
            except ValueError as error:
                raise ValueError(f"{file} cannot be merged with the files before it. {error}") from error
            work.advance()
    return total


def take_choices(options: dict[str, Any]) -> Choices:
    """Takes the options that say how counts are scored out of a command's."""
    choices = Choices(*(options.pop(name) for name in Choices._fields))
    if choices.labels and choices.exclude_labels:
        raise click.UsageError("Give --label or --exclude-label, not both.")
    if choices.threshold is not None and not math.isfinite(choices.threshold):
        raise click.UsageError("--threshold takes a finite number.")
    return choices._replace(n_resamples=choices.n_resamples or 10_000)


class Reporter:
    """Checks the options of the report before the job starts, so that a typing error does not waste it."""

    def __init__(self, options: dict[str, Any]) -> None:
        """Takes its options out of a command's."""
        take = options.pop
        if options["n_resamples"] and not options["interval"]:
            raise click.UsageError("--resamples needs --interval.")
        self.choices, self.format = take_choices(options), take("output_format")
        self.save, self.plot = take("save"), take("plot")
        baseline, min_support = take("baseline"), take("min_support")
        gates = {
            None: take("require"),
            "class": take("require_each_class"),
            "group": take("require_each_group"),
        }
        requirements = [parse_requirement(given, each) for each in gates for given in gates[each]]
        metrics = [parse_metric(name.lower()).name for name in take("metrics")]
        self.wanted = Wanted(metrics, requirements, min_support or -math.inf, take("interval"))
        self.needs_groups = bool(gates["group"])
        for requirement in requirements:
            if requirement.is_relative and not baseline:
                raise click.UsageError(f"{requirement} needs --baseline, with counts that --save wrote.")
        if min_support is not None and not (
            math.isfinite(min_support) and (baseline or gates["class"] or gates["group"])
        ):
            raise click.UsageError(
                "--min-support takes a number, and needs --require-each-class, --require-each-group or "
                "--baseline."
            )
        self._check_outputs()
        self.protect(baseline, self.save, self.plot)
        self.baseline = add_saved(baseline) if baseline else None

    @property
    def needs_samples(self) -> bool:
        """Whether an interval averages over classes, for which each sample's own must be kept."""
        is_narrowed = bool(self.choices.labels or self.choices.exclude_labels)
        averages = {parse_metric(name).average for name in self.wanted.names}
        return self.wanted.interval and (is_narrowed or not averages.isdisjoint({"macro", "weighted"}))

    def _check_outputs(self) -> None:
        if self.plot:
            require("matplotlib", "plot")
            if self.plot.suffix.lower() not in _PICTURES:
                raise ValueError(f"--plot {str(self.plot)!r} must end in one of {', '.join(_PICTURES)}.")
            _check_distinct([self.save] if self.save else [], self.plot)
        for path in filter(None, (self.save, self.plot)):
            if str(path) in (".", "-") or path.parts[0] == "s3:":
                raise ValueError("--save and --plot need the name of a local file, which can then be copied.")
            if not path.parent.is_dir():
                raise ValueError(
                    f"{str(path)!r} cannot be written, as there is no folder {str(path.parent)!r}."
                )

    def protect(self, patterns: Sequence[str], *outputs: Path | None) -> None:
        """Refuses to write over an input."""
        local = [pattern for pattern in patterns if not pattern.startswith("s3://")]
        for output in filter(None, outputs):
            if local and output.exists():
                _check_distinct((file.name for file in find_files(local)), output)

    def report(self, counted: Levels) -> int:
        """Nothing is written until everything is computed. Returns the exit status."""
        scorer, baseline = Scorer(counted, self.choices), None
        if self.baseline is not None:
            with about_baseline():
                baseline = Scorer(Levels(self.baseline), self.choices)
        summary, files = summarise(scorer, baseline, self.wanted), {}
        if self.plot:
            files[self.plot] = self._picture(scorer, self.plot.suffix[1:].lower())
        if self.save:
            files[self.save] = (counted.total if counted.groups is None else counted.groups)._encode(
                with_samples=False
            )
        with unwinding_on_sigterm(), ExitStack() as stack:
            for path, content in files.items():
                stack.enter_context(atomic_writer(path)).write(content)
        print_result(_FORMATS[self.format](summary))
        unmet = [verdict for verdict in summary.verdicts if not verdict.is_met]
        for verdict in unmet:
            tell("unmet", text.failure(verdict))
        return 1 if unmet else 0

    def _picture(self, scorer: Scorer, kind: str) -> bytes:
        total, panels = scorer.total, list[tuple[Callable[..., Any], float]]()
        height = 4.5 + 0.2 * min(len(scorer.labels), 20)
        if scorer.has_scores:
            for draw in (plot_roc_curve, plot_precision_recall_curve):
                panels.append((partial(draw, scorer.counted.total), height))
        if isinstance(total, Counts) and total._record().pairs:
            panels.append((partial(plot_confusion_matrix, total), 1.15 * height))
        if scorer.has_classes and not scorer.has_scores:
            # The classes' intervals take rows to be independent.
            confidence = CONFIDENCE if self.wanted.interval and scorer.counted.cluster is None else None
            panels.append((partial(plot_f1_by_class, total, confidence=confidence), 6))
        if not panels:
            raise ValueError("--plot draws classes or curves, and this report has neither.")
        widths = [width for _, width in panels]
        figure = require("matplotlib.figure", "plot").Figure((1 + sum(widths), height), layout="constrained")
        axes = figure.subplots(1, len(panels), squeeze=False, width_ratios=widths)[0]
        for (draw, _), ax in zip(panels, axes, strict=True):
            draw(ax=ax)
        picture = io.BytesIO()
        figure.savefig(picture, format=kind)
        return picture.getvalue()


def _check_distinct(paths: Iterable[str | Path], output: Path) -> None:
    if os.path.realpath(output) in map(os.path.realpath, paths):
        raise ValueError(f"{str(output)!r} is already a file of this job. Write to another.")
