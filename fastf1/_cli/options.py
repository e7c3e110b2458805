"""The groups of options that commands share. Each is named as its keyword in Python."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import click

from .._counts.tasks.registry import COUNT_TYPES
from .._tables.options import Option
from .._tables.request import options_of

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
    return click.option(*names, is_flag=True, flag_value=True, default=None, help=help)


def _choice(*names: str, choices: Sequence[str], help: str) -> _Decorator:
    return once(*names, type=click.Choice(choices, case_sensitive=False), default=choices[0], help=help)


def _group(*options: _Decorator) -> _Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_COUNT_OPTIONS = options_of(COUNT_TYPES)
_ALSO_FOR_REPORTS = ("by", "threshold", "pos_label", "labels", "exact_labels")


def _flag_of(option: Option) -> _Decorator:
    """A flag that is not given has the value None or (), so that `count` applies its default."""
    assert option.help
    dashed = option.keyword.replace("_", "-")
    names = option.flag or (f"--no-{dashed}" if option.default is True else f"--{dashed}"), option.keyword
    if option.is_switch:
        return click.option(
            *names, is_flag=True, flag_value=not option.default, default=None, help=option.help
        )
    kind = click.Choice(option.choices, case_sensitive=False) if option.choices else option.flag_type
    help = option.help if option.default is None else f"{option.help}  [default: {option.default}]"
    return (repeated if option.repeats else once)(*names, type=kind, metavar=option.metavar, help=help)


def counting() -> _Decorator:
    """The flags for the keywords of `count`, but for those that `reporting` has."""
    return _group(
        *(
            _flag_of(each)
            for each in _COUNT_OPTIONS.values()
            if each.help and each.keyword not in _ALSO_FOR_REPORTS
        )
    )


def as_keywords(values: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given."""
    given = {name: value for name, value in values.items() if value is not None and value != ()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}


def _zero_division(_: click.Context, option: click.Parameter, values: Sequence[str]) -> float | None:
    value = _one_value(_, option, values)
    return None if value is None else float(value)


reporting = _group(
    *(_flag_of(_COUNT_OPTIONS[keyword]) for keyword in _ALSO_FOR_REPORTS),
    repeated("--exclude-label", "exclude_labels", metavar="LABEL", help="Leave this class out of averages."),
    click.option(
        "--zero-division",
        multiple=True,
        callback=_zero_division,
        type=click.Choice(("0", "1", "nan"), case_sensitive=False),
        help="What an undefined score becomes. Otherwise it shows as 0, and meets no requirement.",
    ),
    repeated("--metric", "metrics", metavar="NAME", help="Report this too, and first, such as f2_macro."),
    flag("--slices", help="Report by each --by column alone, as well as by all of them."),
    flag("--interval", help="Add 95% bootstrap intervals, for the total and for each group."),
    once("--cluster-col", "cluster", metavar="COL", help="Resample whole clusters, such as users, not rows."),
    once(
        "--resamples",
        "n_resamples",
        type=int,
        metavar="N",
        help="The number of resamples behind an interval.  [default: 10000]",
    ),
    repeated("--require", metavar="'f1_macro>=0.9'", help="Exit with 1 unless this holds over all rows."),
    repeated("--require-each-class", metavar="'recall>=0.5'", help="The same, for each averaged class."),
    repeated("--require-each-group", metavar="'f1_macro>=0.8'", help="The same, for each group."),
    once("--min-support", type=float, metavar="N", help="Judge only classes and groups with this support."),
    flag("--allow-unmatched", help="Leave out of gates the classes and groups that only one side has."),
    _choice("--format", "output_format", choices=("text", "json", "csv"), help="How to print the result."),
    once("--report", metavar="FILE", help="Write the result as a page: .html, or .md for a pull request."),
    once("--plot", metavar="FILE", help="Draw the result: .png, .svg or .pdf."),
)

saving = _group(
    repeated("--baseline", metavar="FILE", help="Saved counts to compare with: 'f1_macro>=baseline-0.01'."),
    once("--save", metavar="FILE", help="Write the counts, for merge, --baseline or fastf1.load."),
)

errors = _group(
    once(
        "--errors",
        metavar="FILE",
        help="Write the wrong rows, the most confident first: .parquet, .csv or .jsonl.",
    ),
    once("--max-errors", type=int, metavar="N", help="The most rows to write there.  [default: 1000]"),
    repeated("--error-col", "error_columns", metavar="COL", help="Write this column there too."),
)
