"""The groups of options that commands share. One that says what to count is named as its keyword of count."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import click

from .._counts.resampling import LEAST_RESAMPLES, MOST_RESAMPLES

_Decorator: TypeAlias = Callable[[Any], Any]


def _one_value(_: click.Context, option: click.Parameter, values: Sequence[Any]) -> Any:
    if len(set(values)) > 1:
        raise click.UsageError(f"{option.opts[0]} takes one value, but is given {len(values)} times.")
    return values[0] if values else None


def once(*names: str, default: Any = None, **settings: Any) -> _Decorator:
    """An option with one value. Left to itself, click would keep the last of several."""
    defaults = () if default is None else (default,)
    return click.option(
        *names, multiple=True, callback=_one_value, default=defaults, show_default=True, **settings
    )


def repeated(*names: str, help: str, **settings: Any) -> _Decorator:
    return click.option(*names, multiple=True, help=f"{help} May repeat.", **settings)


def flag(*names: str, help: str) -> _Decorator:
    return click.option(*names, is_flag=True, help=help)


def _choice(*names: str, choices: Sequence[str], help: str) -> _Decorator:
    return once(*names, type=click.Choice(choices, case_sensitive=False), default=choices[0], help=help)


def _group(*options: _Decorator) -> _Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

columns = _group(
    once("--true-col", "true", default="y_true", metavar="COL", help="The true labels."),
    once("--pred-col", "pred", default="y_pred", metavar="COL", help="The predictions."),
    once("--weight-col", "weight", metavar="COL", help="The rows' weights."),
    once("--cluster-col", "cluster", metavar="COL", help="Resample whole clusters, such as users, not rows."),
    flag("--no-header", help="The files have no header. Their columns are named 1, 2, 3 and so on."),
    repeated("--ignore", metavar="LABEL", help="Drop the rows that have this true label."),
    flag("--exact-labels", help="Compare labels as they are typed, and take none for a mistake."),
    flag("--flatten", help="Score each element of 2-D arrays of 0 and 1, as in masks."),
)

pairing = _group(
    repeated("--truth", metavar="FILE", help="Take the true labels from here: a table, .npy, or one a line."),
    repeated("--on", metavar="ID", help="Pair rows with the truth by this column, not by position."),
    flag("--by-position", help="Pair rows by position, even where a column that both files have differs."),
    _choice("--missing", choices=("stop", "drop"), help="For ids of the truth that have no prediction."),
    once("--missing-as", metavar="LABEL", help="Count those as predictions of this label instead."),
    _choice("--extra", choices=("stop", "drop"), help="For predictions whose id is not in the truth."),
    _choice("--repeated", choices=("stop", "first", "last"), help="For ids that come more than once."),
)

tasks = _group(
    flag("--multilabel", help="Several labels a row: one column a label, lists, or a .npy matrix."),
    repeated("--label-column", "label_columns", metavar="COL", help="With --multilabel, one label's column."),
    once("--label-separator", metavar="TEXT", help="What separates the labels of a list in one cell."),
    once("--padding", metavar="LABEL", help="What fills short lists, such as -1. It is left out."),
    flag("--keep-samples", help="Keep, and save, each row's labels, which some intervals need."),
    flag("--spans", help="Score whole entities, from CoNLL files or from lists of tags."),
    once("--scheme", metavar="NAME", help="With --spans, be strict: IOB1, IOB2, IOE1, IOE2, IOBES or BILOU."),
)

scoring = _group(
    once("--threshold", type=float, help="The least positive score. With --multilabel, by default 0.5."),
    once("--pos-label", metavar="LABEL", help="The positive one of two classes.  [default: 1]"),
    repeated("--label", "labels", metavar="LABEL", help="Average over this class. No row is dropped."),
    repeated("--exclude-label", "exclude_labels", metavar="LABEL", help="Leave this class out of averages."),
    once(
        "--resamples",
        "n_resamples",
        type=click.IntRange(LEAST_RESAMPLES, MOST_RESAMPLES),
        metavar="N",
        help="The number of resamples behind an interval.  [default: 10000]",
    ),
    _choice("--format", "output_format", choices=("text", "json", "csv"), help="How to print the result."),
)

reporting = _group(
    scoring,
    repeated("--metric", "metrics", metavar="NAME", help="Also report this, such as f2_macro."),
    flag("--interval", help="Add 95% bootstrap intervals, for the total and for each group."),
    repeated("--require", metavar="'f1_macro>=0.9'", help="Exit with 1 unless this holds over all rows."),
    repeated("--require-each-class", metavar="'recall>=0.5'", help="The same, for each averaged class."),
    repeated("--require-each-group", metavar="'f1_macro>=0.8'", help="The same, for each group."),
    once(
        "--min-support",
        type=click.FloatRange(0),
        metavar="N",
        help="Judge only the classes and groups that have this much support.",
    ),
    repeated("--baseline", metavar="FILE", help="Saved counts to compare with: 'f1_macro>=baseline-0.01'."),
    once("--save", type=_OUTPUT_FILE, help="Write the counts, for merge, --baseline or fastf1.load."),
    once("--plot", type=_OUTPUT_FILE, help="Draw the result: .png, .svg or .pdf."),
)
