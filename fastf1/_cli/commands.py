"""The commands, and their exit statuses: 0, 1 for an unmet gate, and 2 for anything that went wrong."""

import io
import traceback
from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from .._report.evaluate import evaluate, evaluate_tables
from .._report.evaluation import Evaluation
from .._version import __version__
from . import options
from .flags import with_flags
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


def _show(result: Evaluation, output_format: str) -> int:
    print_result(result.render(output_format))
    for failure in result.failures:
        tell("unmet", with_flags(failure, fastf1))
    return 0 if result.passed else 1


@fastf1.command()
@click.argument("files", nargs=-1, required=True)
@options.counting()
@options.reporting
@options.saving
@options.errors
def score(files: Sequence[str], output_format: str, **given: Any) -> int:
    """Score predictions in Parquet, CSV, TSV, JSON Lines, .npy, .npz or CoNLL files.

    FILES are paths, globs, folders, s3:// URLs, or - for standard input.
    """
    return _show(evaluate_tables(list(files), pairs=False, **options.as_keywords(given)), output_format)


@fastf1.command()
@click.argument("files", nargs=-1, required=True)
@options.reporting
@options.saving
def merge(files: Sequence[str], output_format: str, **given: Any) -> int:
    """Add up counts that --save wrote, and score them."""
    return _show(evaluate(list(files), **options.as_keywords(given)), output_format)


@fastf1.command()
@click.argument("a")
@click.argument("b")
@options.counting()
@options.reporting
@options.flag(
    "--significant", help="Fail a gate on the baseline only where its paired interval shows it broken."
)
@options.errors
def compare(a: str, b: str, output_format: str, **given: Any) -> int:
    """Is model B better than model A? A is the baseline, and each change is tested on the rows of --truth."""
    from .._report.comparison import compare_tables

    if not given["truth"]:
        raise click.UsageError("compare needs --truth.")
    return _show(compare_tables(a, b, **options.as_keywords(given)), output_format)
