"""The commands, and their exit statuses: 0, 1 for an unmet --require, and 2 for anything that went wrong."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from .._counts.resampling import Bootstrap
from .._counts.saving import load
from .._decisions.comparison import compare_tuples
from .._engine.records import ContingencyTable
from .._io.files import count_files
from .._io.multilabel import count_columns, count_paired_columns
from .._io.paired import count_paired
from .._io.paths import find_paths
from .._io.request import Part, Request
from .._metrics.scoring import parse_metric
from .._version import __version__
from . import formats, options
from .reporting import Reporter, print_result
from .summary import Counted, label_of_option
from .terminal import plain_warnings, progress_bar, tell


def run(arguments: Sequence[str]) -> int:
    try:
        with plain_warnings():
            return int(fastf1.main(arguments, "fastf1", standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except click.Abort:
        return 130
    except (ValueError, OSError, OverflowError, MemoryError, ModuleNotFoundError) as error:
        is_about_file = isinstance(error, OSError) and error.filename
        tell("error", f"{error.strerror}: {error.filename!r}" if is_about_file else str(error) or repr(error))  # type: ignore[union-attr]
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as DuckDB reports Ctrl-C
            return 130
        traceback.print_exc()  # a fault of ours, which must not pass for an unmet requirement
    return 2


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="fastf1 %(version)s")
def fastf1() -> None:
    """Classification metrics for files of any size.

    The exit status is 0, 1 for an unmet --require, or 2 for bad input.
    """


@fastf1.command()
@click.argument("files", nargs=-1, required=True)
@options.columns
@click.option("--by", multiple=True, metavar="COL", help="Also score each group of this column. May repeat.")
@options.pairing
@click.option("--multilabel", is_flag=True, help="Read one column a label, of 0/1 or of probabilities.")
@click.option("--threshold", type=float, help="With --multilabel, the least positive score.  [default: 0.5]")
@options.reporting
def score(
    files: Sequence[str],
    true_col: str,
    pred_col: str,
    weight_col: str | None,
    cluster_col: str | None,
    by: Sequence[str],
    multilabel: bool,
    threshold: float | None,
    **others: Any,
) -> int:
    """Score predictions in Parquet, CSV, TSV or JSON Lines: files, globs or folders."""
    truth = options.take_truth(others)
    reporter = Reporter(**others)
    if threshold is not None and not (multilabel and math.isfinite(threshold)):
        raise click.UsageError("--threshold takes a finite number, and needs --multilabel.")
    if multilabel and (by or cluster_col):
        raise click.UsageError("--multilabel cannot go with --by or --cluster-col.")
    if cluster_col and not reporter.interval:
        raise click.UsageError("--cluster-col needs --interval.")
    keys = list(dict.fromkeys([*by, *([cluster_col] if cluster_col else [])]))
    request = Request.checked(true_col, pred_col, weight_col, keys or None, apart=truth is not None)
    for patterns in (files, [truth.pattern]) if truth else (files,):
        reporter.protect(find_paths(patterns), reporter.save, reporter.plot)
    with progress_bar() as progress:
        if multilabel and truth:
            counted = Counted(count_paired_columns(files, truth, request, threshold, progress))
        elif multilabel:
            counted = Counted(count_columns(files, request, threshold, progress))
        else:
            part = (
                request.part_of(count_paired([files], truth, request, progress))
                if truth
                else count_files(files, request, progress)
            )
            counted = Counted(
                _by(part, request, by), _by(part, request, [cluster_col]) if cluster_col else None
            )
    return reporter.report(counted)


def _by(part: Part, request: Request, keys: Sequence[str]) -> Any:
    """The counts by some of the keys that were counted, or by none."""
    keys = list(dict.fromkeys(keys))
    fewer = request._replace(by=keys[0] if len(keys) == 1 else keys or None)
    if isinstance(part, ContingencyTable):
        columns = [*map(request.keys.index, keys), -2, -1]
        part = fewer.part_of(
            part.rebuilt([part.labels[c] for c in columns], [part.codes[c] for c in columns])
        )
    return fewer.finish(part)


@fastf1.command()
@click.argument("files", nargs=-1, required=True)
@options.reporting
def merge(files: Sequence[str], **others: Any) -> int:
    """Add up counts that --save wrote, and score them."""
    reporter, (first, *rest) = Reporter(**others), find_paths(files)
    reporter.protect([first, *rest], reporter.plot)
    total = load(first)
    for path in rest:
        counts = load(path)
        try:
            if type(counts) is not type(total):
                raise ValueError(f"It holds {type(counts).__name__}, and they hold {type(total).__name__}.")
            total += counts
        except ValueError as error:
            raise ValueError(f"{str(path)!r} cannot be merged with the files before it. {error}") from error
    return reporter.report(Counted(total))


@fastf1.command()
@click.argument("a")
@click.argument("b")
@options.columns
@options.pairing
@options.printing
@click.option("--metric", default="f1_macro", show_default=True, metavar="NAME", help="What to compare.")
def compare(
    a: str,
    b: str,
    true_col: str,
    pred_col: str,
    weight_col: str | None,
    cluster_col: str | None,
    output_format: str,
    pos_label: str | None,
    metric: str,
    **others: Any,
) -> int:
    """Is model B better than model A? Both are scored on the same resamples of the rows of --truth."""
    truth, parsed = options.take_truth(others), parse_metric(metric.lower())
    if truth is None:
        raise click.UsageError("compare needs --truth.")
    # Without clusters, only rows of one weight are interchangeable.
    request = Request.checked(true_col, pred_col, weight_col, cluster_col or weight_col, apart=True)
    with progress_bar() as progress:
        tuples = count_paired([[a], [b]], truth, request, progress)
    parsed = parsed._replace(pos_label=label_of_option(pos_label or "1", tuples.labels[-3]))
    comparison = compare_tuples(tuples, cluster_col is not None, parsed, Bootstrap(0.95, 10_000, 0))
    result = {"metric": parsed.name, "n_samples": int(tuples.rows.sum()), **asdict(comparison)}
    if output_format == "text":
        print_result(formats.comparison_as_text(result, [a, b]))
    else:
        print_result(
            formats.as_json(result) if output_format == "json" else formats.comparison_as_csv(result)
        )
    return 0
