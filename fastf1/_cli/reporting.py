"""The end of `score` and `merge`: the report, the files and the gate."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from .._counts.counts import Counts
from .._counts.fileformat import atomic_writer
from .._errors import require
from .._integrations.plots import plot_confusion_matrix, plot_f1_by_class
from .._metrics.scoring import parse_metric
from . import formats
from .requirements import parse_requirement
from .summary import Counted, summarise
from .terminal import tell

_FORMATS = {"text": formats.summary_as_text, "json": formats.as_json, "csv": formats.summary_as_csv}
_PICTURES = (".png", ".svg", ".pdf")


def print_result(text: str) -> None:
    with suppress(BrokenPipeError):  # as after `| head`
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
        sys.stdout.buffer.flush()


class Reporter:
    """Checks the output options before the job starts, so that a typing error does not waste it."""

    def __init__(
        self,
        output_format: str,
        metrics: Sequence[str],
        requirements: Sequence[str],
        pos_label: str | None,
        interval: bool,
        save: Path | None,
        plot: Path | None,
    ) -> None:
        self.format, self.pos_label, self.interval = output_format, pos_label, interval
        self.metrics = [parse_metric(name.lower()).name for name in metrics]
        self.requirements = [parse_requirement(text) for text in requirements]
        self.save, self.plot = save, plot
        if plot:
            require("matplotlib", "plot")
            if plot.suffix.lower() not in _PICTURES:
                raise ValueError(f"--plot {str(plot)!r} must end in one of {', '.join(_PICTURES)}.")
            self.protect([save] if save else [], plot)
        for path in filter(None, (save, plot)):
            if not path.parent.is_dir():
                raise ValueError(
                    f"{str(path)!r} cannot be written, as there is no folder {str(path.parent)!r}."
                )

    def protect(self, paths: Iterable[Path], *outputs: Path | None) -> None:
        taken = set(map(os.path.realpath, paths))
        for output in filter(None, outputs):
            if os.path.realpath(output) in taken:
                raise ValueError(f"{str(output)!r} is already a file of this job. Write to another.")

    def report(self, counted: Counted) -> int:
        """Nothing is written until everything is computed. Returns the exit status."""
        summary = summarise(counted, self.metrics, self.requirements, self.pos_label, self.interval)
        text, files = _FORMATS[self.format](summary), {}
        if self.plot:
            files[self.plot] = self._picture(counted, self.plot.suffix[1:].lower())
        if self.save:
            files[self.save] = counted.counts.__getstate__()
        with ExitStack() as stack:
            for path, content in files.items():
                stack.enter_context(atomic_writer(path)).write(content)
        print_result(text)
        unmet = [result for result in summary.get("requirements", []) if not result["met"]]
        for result in unmet:
            score = summary["metrics"][result["metric"]]
            tell(
                "unmet",
                f"{result['require']}: it is {'undefined' if score is None else format(score, '.10g')}.",
            )
        return 1 if unmet else 0

    def _picture(self, counted: Counted, kind: str) -> bytes:
        total = counted.total
        has_matrix = isinstance(total, Counts) and total._pairs
        height = 4.5 + 0.2 * min(len(total.labels), 20)
        figure: Any = require("matplotlib.figure", "plot").Figure(
            (7 + 1.15 * height * has_matrix, height), layout="constrained"
        )
        *left, right = figure.subplots(
            1, 1 + has_matrix, squeeze=False, width_ratios=[1.15 * height, 6][not has_matrix :]
        )[0]
        if left and isinstance(total, Counts):
            plot_confusion_matrix(total, ax=left[0])
        # The classes' intervals take rows to be independent.
        plot_f1_by_class(
            total, confidence=0.95 if self.interval and counted.clusters is None else None, ax=right
        )
        picture = io.BytesIO()
        figure.savefig(picture, format=kind)
        return picture.getvalue()
