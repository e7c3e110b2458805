"""Pictures, drawn with Matplotlib. Each function takes `ax=` and returns the axes."""

from typing import Any

import numpy as np

from .._counts.confusion import cells_among, dense_matrix
from .._counts.counts import Counts
from .._counts.multilabel import MultilabelCounts
from .._counts.report import printable
from .._decisions.thresholds import best_of, sweep_binary
from .._errors import invalid_parameter, require
from .._metrics import formulas
from .._metrics.options import check_beta, check_count
from .._types import Array, Data

LONGEST_LABEL = 28
MOST_ANNOTATED_CLASSES = 20
MOST_CURVE_POINTS = 4000
# Matplotlib would typeset a label such as $5 or $x$.
_AS_TEXT = {"parse_math": False, "usetex": False}


def _axes(ax: Any, width: float, height: float) -> Any:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", "plot").subplots(figsize=(width, height), layout="constrained")[1]


def _names(labels: Array) -> list[str]:
    """Long names lose their middle, unless that makes two alike."""
    names, half = list(map(printable, labels)), LONGEST_LABEL // 2
    short = [name if len(name) <= LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}" for name in names]
    return [brief if short.count(brief) == 1 else name for name, brief in zip(names, short, strict=True)]


def _check_counts(counts: Any, *types: type) -> None:
    if not isinstance(counts, types):
        expected = " or ".join(kind.__name__ for kind in types)
        raise invalid_parameter("counts", counts, f"{expected}, such as Counts().update(y_true, y_pred)")
    counts._scorable()  # type: ignore[attr-defined]


def _most_confused(counts: Counts, top: int) -> Array:
    """The classes of the most frequent mistakes, then those with the most mistakes, in label order."""
    cells = counts._cells(counts._record(), "A confusion matrix")
    (true, pred), amounts = cells.codes, cells.amounts
    wrong = np.flatnonzero(true != pred)
    wrong = wrong[np.argsort(-amounts[wrong], kind="stable")]
    by_errors = np.argsort(-(counts.fp + counts.fn), kind="stable")
    ranked = np.concatenate([np.column_stack([true[wrong], pred[wrong]]).ravel(), by_errors])
    return np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])[:top]])


def plot_confusion_matrix(counts: Counts, *, top: int = 20, ax: Any = None) -> Any:
    """Draw the confusion matrix, shaded by each cell's share of its true class.

    Of more than `top` classes, it shows those of the most frequent mistakes, and a last column for
    predictions of any other class.

    >>> ax = fastf1.plot_confusion_matrix(fastf1.Counts().update(["cat", "hen"], ["cat", "cat"]))
    >>> ax.figure.savefig("confusion.png")
    """
    _check_counts(counts, Counts)
    check_count("top", top, 1)
    shown = _most_confused(counts, top)
    labels, support, size = counts.labels[shown], counts.support[shown], len(shown)
    matrix, names = dense_matrix(cells_among(counts._record(), labels)), _names(labels)
    is_whole = size == len(counts.labels)
    if not is_whole:
        matrix = np.column_stack([matrix, np.maximum(support - matrix.sum(axis=1), 0)])
    shares = matrix / np.where(support == 0, 1, support)[:, np.newaxis]

    side = min(3.5 + 0.3 * size, 12)
    ax = _axes(ax, side + 1.2, side)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="share of the true class")
    columns = names if is_whole else [*names, "(all others)"]
    ax.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor", **_AS_TEXT)
    ax.set_yticks(range(size), names, **_AS_TEXT)
    title = "Confusion matrix" if is_whole else f"The {size} most confused of {len(counts.labels):,} classes"
    ax.set(xlabel="predicted", ylabel="true", title=title)
    if size <= MOST_ANNOTATED_CLASSES:
        for row, column in np.argwhere(matrix):
            colour = "white" if shares[row, column] > 0.55 else "black"
            text = _short(matrix[row, column])
            ax.text(column, row, text, ha="center", va="center", color=colour, size=10 if size <= 10 else 7)
    return ax


def _short(amount: float) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(amount) >= 0.9995 * unit:
            return f"{amount / unit:.3g}{suffix}"
    return f"{amount:.3g}"


def plot_f1_by_class(
    counts: Counts | MultilabelCounts, *, top: int = 30, confidence: float | None = 0.95, ax: Any = None
) -> Any:
    """Draw each class's F1 with its interval, worst first, for up to `top` classes.

    `confidence=None` leaves the intervals out, as weighted counts need.

    >>> counts = fastf1.Counts.from_pairs([0, 0, 1, 1], [0, 1, 0, 1], [400, 100, 100, 400])
    >>> fastf1.plot_f1_by_class(counts).figure.savefig("f1.png")
    """
    _check_counts(counts, Counts, MultilabelCounts)
    check_count("top", top, 1)
    scores = counts.f1(None, zero_division=0)
    shown = np.lexsort([-counts.support, scores])[:top]
    labels, places = counts.labels[shown], np.arange(len(shown))
    interval = None
    if confidence is not None:
        interval = counts.interval("f1", confidence, average=None, labels=labels, zero_division=0)

    ax = _axes(ax, 7, 1.6 + 0.25 * len(shown))
    if interval:
        ax.hlines(places, interval.low, interval.high, linewidth=2, alpha=0.6, color="C0")
    ax.plot(scores[shown], places, "o", color="C0", clip_on=False)
    ax.axvline(formulas.mean(scores), color="grey", linestyle="--", linewidth=1, label="macro F1")
    names = [f"{name} ({_short(n)})" for name, n in zip(_names(labels), counts.support[shown], strict=True)]
    ax.set_yticks(places, names, **_AS_TEXT)
    ax.set(
        xlim=(0, 1),
        ylim=(len(shown) - 0.5, -0.5),
        xlabel="F1" if confidence is None else f"F1, with its {100 * confidence:g}% interval",
        ylabel="class (support)",
        title="F1 by class" if len(shown) == len(scores) else f"The worst {top} of {len(scores):,} classes",
    )
    ax.grid(axis="x", alpha=0.3)
    ax.legend(loc="lower left")
    return ax


def plot_thresholds(
    y_true: Data,
    y_score: Data,
    beta: float = 1.0,
    *,
    pos_label: Any = 1,
    sample_weight: Data = None,
    ax: Any = None,
) -> Any:
    """Draw precision, recall and F-beta against the threshold, and mark what best_threshold gives.

    >>> fastf1.plot_thresholds([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]).figure.savefig("thresholds.png")
    """
    check_beta(beta)
    swept = sweep_binary(y_true, y_score, pos_label, sample_weight, only_gains=False)
    if swept.tp[-1] == 0:
        raise ValueError(f"y_true has no sample of pos_label={pos_label!r}, so there is nothing to draw.")
    best, rising = best_of(swept, beta), swept.thresholds[::-1].astype(np.float64)
    points = np.arange(len(rising))
    if len(points) > MOST_CURVE_POINTS:
        even = np.append(np.linspace(rising[0], rising[-1], MOST_CURVE_POINTS), best.threshold)
        points = np.unique(rising.searchsorted(even))
    counts = swept.counts()[:, ::-1][:, points]

    ax = _axes(ax, 7, 4.5)
    curves = {"precision": formulas.PRECISION, "recall": formulas.RECALL, f"F{beta:g}": formulas.f_beta(beta)}
    for name, ratio in curves.items():
        ax.step(rising[points], formulas.class_scores(ratio, counts, 0)[0], where="pre", label=name)
    ax.plot(best.threshold, best.score, "ko", label=f"best: {best.score:.3f} at {best.threshold:.3g}")
    ax.set(xlabel="threshold", ylabel="score", ylim=(0, 1.02), title="Scores against the threshold")
    ax.grid(alpha=0.3)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=4, frameon=False)
    return ax
