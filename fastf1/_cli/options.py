"""The groups of options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .._io.paired import Truth
from .._io.pairing import Policy

_OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


def _group(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _choice(flag: str, *choices: str, name: str | None = None, text: str) -> Callable[[Any], Any]:
    kind = click.Choice(choices, case_sensitive=False)
    return click.option(flag, name or flag[2:], type=kind, default=choices[0], show_default=True, help=text)


columns = _group(
    click.option("--true-col", default="y_true", show_default=True, metavar="COL", help="The true labels."),
    click.option("--pred-col", default="y_pred", show_default=True, metavar="COL", help="The predictions."),
    click.option("--weight-col", metavar="COL", help="The rows' weights."),
    click.option("--cluster-col", metavar="COL", help="Resample whole clusters, such as users, not rows."),
)

pairing = _group(
    click.option(
        "--truth", metavar="FILE", help="Take the true labels from here: a table, .npy, or one a line."
    ),
    click.option("--on", metavar="ID", help="Pair rows with the truth by this column, not by position."),
    _choice("--missing", "stop", "drop", text="For ids of the truth that have no prediction."),
    click.option("--missing-as", metavar="LABEL", help="Count those as predictions of this label instead."),
    _choice("--extra", "stop", "drop", text="For predictions whose id is not in the truth."),
    _choice("--repeated", "stop", "first", "last", text="For ids that come more than once."),
)

printing = _group(
    _choice("--format", "text", "json", "csv", name="output_format", text="How to print the result."),
    click.option("--pos-label", metavar="LABEL", help="The positive one of two classes.  [default: 1]"),
)

reporting = _group(
    printing,
    click.option(
        "--metric", "metrics", multiple=True, metavar="NAME", help="Also report this, such as f2_macro."
    ),
    click.option(
        "--require",
        "requirements",
        multiple=True,
        metavar="'f1_macro>=0.9'",
        help="Exit with 1 unless this holds over all rows.",
    ),
    click.option("--interval", is_flag=True, help="Add 95% bootstrap intervals."),
    click.option("--save", type=_OUTPUT_FILE, help="Write the counts, for merge or fastf1.load."),
    click.option(
        "--plot", type=_OUTPUT_FILE, help="Draw the classes' scores and confusions: .png, .svg or .pdf."
    ),
)


def take_truth(options: dict[str, Any]) -> Truth | None:
    """Takes the `pairing` options out of a command's."""
    pattern, on = options.pop("truth"), options.pop("on")
    policy = Policy(*(options.pop(name) for name in Policy._fields))
    if on is not None and pattern is None:
        raise click.UsageError("--on needs --truth.")
    if on is None and policy != Policy():
        raise click.UsageError("--missing, --missing-as, --extra and --repeated need --on.")
    if policy.missing_as is not None and (policy.missing == "drop" or not policy.missing_as.strip()):
        raise click.UsageError("--missing-as needs a label, and cannot go with --missing drop.")
    return None if pattern is None else Truth(pattern, on, policy)
