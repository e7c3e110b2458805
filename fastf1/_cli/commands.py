"""The commands, and their exit statuses: 0, 1 for an unmet gate, and 2 for anything that went wrong."""

import io
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from .._counts.thresholds.counts import ThresholdCounts
from .._io.count import count
from .._metrics.scoring import parse_metric
from .._report import formats, text
from .._report.scoring import Levels, warn_of_mistyped_ignore
from .._version import __version__
from . import options
from .flags import with_flags
from .reporting import Reporter, add_saved, take_choices
from .terminal import plain_warnings, print_result, tell, write_stderr


def run(arguments: Sequence[str]) -> int:
    try:
        return int(fastf1.main(arguments, "fastf1", standalone_mode=False))
    except click.ClickException as error:
        error.show(usage := io.StringIO())
        write_stderr(with_flags(usage.getvalue(), fastf1))
    except (click.Abort, KeyboardInterrupt):
        return 130
    except OSError as error:  # from printing the help
        tell("error", error)
    return 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> int:
        """Errors end here. Further out, click would give some of them the status of an unmet gate."""
        try:
            with plain_warnings(partial(with_flags, commands=self)):
                return int(super().invoke(ctx))
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            return 130
        except OSError as error:
            tell("error", f"{error.strerror}: {error.filename!r}" if error.filename else error)
        except (ValueError, OverflowError, MemoryError, ModuleNotFoundError) as error:
            tell("error", with_flags(error, self) or repr(error))
        except Exception:
            write_stderr(traceback.format_exc())  # a fault of ours
        return 2


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="fastf1 %(version)s")
def fastf1() -> None:
    """Classification metrics for files of any size.

    The exit status is 0, 1 for an unmet requirement, 2 for bad input, or 130 after Ctrl-C.
    """


@fastf1.command()
@click.argument("files", nargs=-1, required=True)
@options.counting()
@options.cluster
@options.reporting
def score(files: Sequence[str], by: Sequence[str], cluster: str | None, **given: Any) -> int:
    """Score predictions in Parquet, CSV, TSV, JSON Lines, .npy or CoNLL files.

    FILES are paths, globs, folders, s3:// URLs, or - for standard input.
    """
    reporter, by = Reporter(given), list(dict.fromkeys(by))
    if cluster is not None and not reporter.wanted.interval:
        raise click.UsageError("--cluster-col needs --interval.")
    if reporter.needs_groups and not by:
        raise click.UsageError("--require-each-group needs --by.")
    if reporter.plot and given["top_k"] and not given["multilabel"]:
        raise click.UsageError("--plot draws classes or curves, and rankings have neither.")
    for patterns in (files, given["truth"]):
        reporter.protect(patterns, reporter.save, reporter.plot)

    keys, choices = list(dict.fromkeys(by if cluster is None else [*by, cluster])), reporter.choices
    given["by"] = keys[0] if len(keys) == 1 else keys or None
    # One score a row is counted at every threshold, so --threshold is then left to the report.
    is_swept = given["scores"] and not given["multilabel"]
    given |= {"pos_label": choices.pos_label} if is_swept else {"threshold": choices.threshold}
    if (
        reporter.wanted.interval
        and not cluster
        and (given["spans"] or (given["multilabel"] and reporter.needs_samples))
    ):
        given["keep_samples"] = True
    # On very many classes, keeping each (true, predicted) pair takes most of the time.
    is_other_task = any(given[task] for task in ("multilabel", "scores", "spans", "top_k"))
    pairs = bool(is_other_task or keys or reporter.save or reporter.plot or reporter.wanted.interval)
    counted = Levels(count(list(files), pairs=pairs, **options.as_keywords(given)), by, cluster)
    if is_swept:
        _check_threshold(
            counted, reporter, "The predictions hold several scores a row, and the greatest wins"
        )
    warn_of_mistyped_ignore(counted.total, given["ignore"])
    return reporter.report(counted)


def _check_threshold(counted: Levels, reporter: Reporter, reason: str) -> None:
    if reporter.choices.threshold is not None and not isinstance(counted.total, ThresholdCounts):
        raise ValueError(f"{reason}, so --threshold has no meaning.")


@fastf1.command()
@click.argument("files", nargs=-1, required=True)
@options.reporting
def merge(files: Sequence[str], **given: Any) -> int:
    """Add up counts that --save wrote, and score them."""
    reporter = Reporter(given)
    reporter.protect(files, reporter.plot)
    counted = Levels(add_saved(files))
    if reporter.needs_groups and counted.groups is None:
        raise ValueError("--require-each-group needs counts that were saved with --by.")
    _check_threshold(counted, reporter, "These counts hold no scores")
    return reporter.report(counted)


@fastf1.command()
@click.argument("a")
@click.argument("b")
@options.counting(without=("by", "classes", "decimals", "top_k"))
@options.cluster
@options.scoring
@options.once("--metric", metavar="NAME", help="What to compare.  [default: f1_macro; f1_micro with --spans]")
def compare(a: str, b: str, metric: str | None, output_format: str, **given: Any) -> int:
    """Is model B better than model A? Both are scored on the same resamples of the rows of --truth."""
    from .._io.compare import compare_tables

    name = parse_metric((metric or ("f1_micro" if given["spans"] else "f1_macro")).lower()).name
    choices = take_choices(given)
    if not given["truth"]:
        raise click.UsageError("compare needs --truth.")
    comparison, n_samples = compare_tables(
        a, b, metric=name, **options.as_keywords(given | choices._asdict())
    )
    result = {"metric": name, "n_samples": n_samples, **asdict(comparison), **formats.doubt_of(comparison)}
    if output_format == "text":
        print_result(text.comparison_as_text(result, [a, b]))
    else:
        print_result(
            formats.as_json(result) if output_format == "json" else formats.comparison_as_csv(result)
        )
    return 0
