"""Pictures, drawn with Matplotlib. Each function takes `ax=` and returns the axes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._counts.charts import Confusions, short_number
from .._counts.classwise import ClasswiseCounts
from .._counts.report import printable
from .._counts.saving import Saveable
from .._counts.single_label.confusion import most_confused
from .._counts.single_label.counts import Counts
from .._errors import invalid_parameter, require
from .._metrics.options import check_count
from .._types import Data
from .fonts import drawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LABEL_LENGTH = 28
MAX_ANNOTATED_CLASSES = 20
# The attribute by which a model's marks hold the rows of their classes. It goes when the axes are cleared.
_ROWS = "_fastf1_rows"


class _Row(NamedTuple):
    place: int
    label: Any
    supports: list[str]  # one for each model


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", "plot").subplots(figsize=(width, height), layout="constrained")[1]


def add_legend(ax: Axes, place: str) -> None:
    """A legend of every named line, those of earlier calls included, with the names as plain text."""
    named = [line for line in ax.lines if not re.fullmatch(r"_child\d+", str(line.get_label()))]
    names, style = drawable(str(line.get_label()) for line in named)
    # Matplotlib would leave out a name that starts with an underscore.
    legend = ax.legend(named, [""] * len(named), loc=place)  # type: ignore[call-overload, unused-ignore]
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **style)


def short_names(labels: Iterable[Any]) -> tuple[list[str], dict[str, Any]]:
    """The names, and how to draw them. Long ones lose their middle, unless that makes two alike."""
    (names, style), half = drawable(map(printable, labels)), MAX_LABEL_LENGTH // 2
    short = [name if len(name) <= MAX_LABEL_LENGTH else f"{name[:half]}…{name[1 - half :]}" for name in names]
    return [cut if short.count(cut) == 1 else name for name, cut in zip(names, short, strict=True)], style


def _counts_of(counts: Any, y_pred: Data, kind: type, expected: str) -> Any:
    """The counts that were given, or those of two arrays of labels."""
    if isinstance(counts, Saveable) and y_pred is not None:
        raise ValueError("Counts hold their own predictions, so leave out y_pred.")
    counts = counts if y_pred is None else Counts().update(counts, y_pred)
    if not isinstance(counts, kind):
        raise invalid_parameter("counts", counts, f"{expected}, or y_true and then y_pred")
    counts._scorable()  # type: ignore[attr-defined]
    return counts


def plot_confusion_matrix(
    counts: Counts | Data, y_pred: Data = None, *, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the confusion matrix, shaded by each cell's share of its true class.

    Parameters
    ----------
    counts : Counts
        What to draw. The true labels may take its place.
    y_pred : array-like, optional
        The predictions that go with true labels.
    top : int, default=20
        Of more classes than this, it shows those of the most frequent mistakes, and a last column for
        predictions of any other class.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = fastf1.plot_confusion_matrix(fastf1.Counts().update(["cat", "hen"], ["cat", "cat"]))
    >>> ax.figure.savefig("confusion.png")
    """
    counts = _counts_of(counts, y_pred, Counts, "Counts")
    check_count("top", top, 1)
    confusions = most_confused(counts._record(), top)
    side = min(3.5 + 0.3 * len(confusions.labels), 12)
    return draw_confusions(confusions, axes_or_new(ax, side + 1.2, side))


def draw_confusions(confusions: Confusions, ax: Axes, whose: str = "") -> Axes:
    matrix, shares, (names, style) = confusions.matrix, confusions.shares, short_names(confusions.labels)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="share of the true class")
    columns = [*names, "(all others)"][: matrix.shape[1]]
    ax.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor", **style)
    ax.set_yticks(range(len(names)), names, **style)
    ax.set(xlabel="predicted", ylabel="true", title=confusions.title + whose)
    if len(names) <= MAX_ANNOTATED_CLASSES:
        for row, column in np.argwhere(matrix):
            colour = "white" if shares[row, column] > 0.55 else "black"
            text, size = short_number(matrix[row, column]), 10 if len(names) <= 10 else 7
            ax.text(column, row, text, ha="center", va="center", color=colour, size=size)
    return ax


def _rows_on(ax: Axes) -> dict[Any, _Row]:
    """The classes that earlier calls gave rows to, on these axes or any that share their y axis."""
    marks = (line for axes in ax.get_shared_y_axes().get_siblings(ax) for line in axes.lines)
    return next((vars(line)[_ROWS] for line in marks if _ROWS in vars(line)), {})


def plot_f1_by_class(
    counts: ClasswiseCounts[Any] | Data,
    y_pred: Data = None,
    *,
    top: int = 30,
    confidence: float | None = 0.95,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's F1 with its interval, worst first.

    To compare models, draw them on the same axes. Each class keeps its row, and a later model's worst
    classes are added below.

    Parameters
    ----------
    counts : Counts, MultilabelCounts or SpanCounts
        What to draw. The true labels may take its place.
    y_pred : array-like, optional
        The predictions that go with true labels.
    top : int, default=30
        How many of the worst classes to draw.
    confidence : float or None, default=0.95
        The level of the intervals. None leaves them out, as weighted counts need.
    name : str, optional
        The model's name in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> counts = fastf1.Counts.from_pairs([0, 0, 1, 1], [0, 1, 0, 1], [400, 100, 100, 400])
    >>> fastf1.plot_f1_by_class(counts).figure.savefig("f1.png")
    """
    counts = _counts_of(counts, y_pred, ClasswiseCounts, "Counts, MultilabelCounts or SpanCounts")
    check_count("top", top, 1)
    scores, rows = counts.f1(None, zero_division=0), {} if ax is None else _rows_on(ax)
    shown = np.lexsort([-counts.support, scores])[:top]
    if rows:
        earlier = [index for index, label in enumerate(counts.labels.tolist()) if label in rows]
        shown = np.array([*dict.fromkeys([*shown, *earlier])])
    labels, interval = counts.labels[shown], None
    if confidence is not None:
        interval = counts.interval("f1", confidence, average=None, labels=labels, zero_division=0)

    ax = axes_or_new(ax, 7, 1.6 + 0.25 * len(shown))
    places = []
    for key, label, support in zip(labels.tolist(), labels, counts.support[shown], strict=True):
        row = rows.setdefault(key, _Row(len(rows), label, []))
        row.supports.append(short_number(support))
        places.append(row.place)
    models = sum(_ROWS in vars(line) for line in ax.lines)
    colour = f"C{models}"
    if interval:
        ax.hlines(places, interval.low, interval.high, linewidth=2, alpha=0.6, color=colour)
    (marks,) = ax.plot(scores[shown], places, "osD^v"[models % 5], color=colour, clip_on=False)
    setattr(marks, _ROWS, rows)
    legend = "macro F1" if name is None else f"macro F1 of {printable(name)}"
    ax.axvline(counts.f1("macro", zero_division=0), color=colour, linestyle="--", linewidth=1, label=legend)

    names, style = short_names([row.label for row in rows.values()])
    supports = [", ".join(dict.fromkeys(row.supports)) for row in rows.values()]
    ax.set_yticks(range(len(rows)), list(map("{} ({})".format, names, supports)), **style)
    ax.set(
        xlim=(0, 1),
        ylim=(len(rows) - 0.5, -0.5),
        xlabel="F1" if confidence is None else f"F1, with its {100 * confidence:g}% interval",
        ylabel="class (support)",
        title=f"The worst {len(shown)} of {len(scores):,} classes"
        if len(shown) < len(scores)
        else "F1 by class",
    )
    ax.grid(axis="x", alpha=0.3)
    add_legend(ax, "lower left")
    return ax
