"""Pictures of what each threshold gives. Each function takes `ax=` and returns the axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._counts.charts import thinned
from .._counts.saving import Saveable
from .._counts.scores.counts import ScoreCounts
from .._counts.thresholds.counts import ThresholdCounts
from .._decisions.thresholds import best_f_score, count_two_classes
from .._engine.sweep import BinaryCounts
from .._errors import invalid_parameter
from .._metrics import curves, formulas
from .._metrics.options import check_beta
from .._metrics.scoring import DEFAULT_POS_LABEL
from .._types import Array, Data, Label
from .plots import add_legend, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CURVE_POINTS = 4000


def _counts_of(counts: Data, y_score: Data, options: dict[str, Any], sample_weight: Data) -> Any:
    """The counts that were given, or those of arrays. `options` are those of ThresholdCounts."""
    if y_score is not None and not isinstance(counts, Saveable):
        return ThresholdCounts(**options).update(counts, y_score, sample_weight)
    if not isinstance(counts, ThresholdCounts | ScoreCounts):
        raise invalid_parameter("counts", counts, "ThresholdCounts, or y_true and then y_score")
    settings = counts._settings
    is_same = [v is DEFAULT_POS_LABEL or v is False or v == settings.get(name) for name, v in options.items()]
    if y_score is not None or sample_weight is not None or not all(is_same):
        raise ValueError("Counts hold their own scores, weights and options, so leave those out.")
    return counts


def _binary(counts: Data, y_score: Data, pos_label: Label, sample_weight: Data) -> BinaryCounts:
    counts = _counts_of(counts, y_score, {"pos_label": pos_label}, sample_weight)
    if isinstance(counts, ScoreCounts):
        raise invalid_parameter("counts", counts, "those of one class: counts[label]")
    binary: BinaryCounts = counts._scorable().binary()
    return binary


def _check_has(weights: Array, kind: str) -> None:
    if not weights.any():
        raise ValueError(f"y_true has no {kind} sample, so there is nothing to draw. Check `pos_label=`.")


def _finish(ax: Axes, label: str | None, summary: str, title: str, xlabel: str, ylabel: str) -> Axes:
    """Names the last line, and labels the axes."""
    ax.lines[-1].set_label(summary if label is None else f"{label} ({summary})")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=xlabel, ylabel=ylabel, title=title, aspect="equal")
    ax.grid(alpha=0.3)
    add_legend(ax, "lower left" if xlabel == "recall" else "lower right")
    return ax


def plot_roc_curve(
    counts: ThresholdCounts | Data,
    y_score: Data = None,
    *,
    pos_label: Label = DEFAULT_POS_LABEL,
    sample_weight: Data = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ROC curve, with its area in the legend and chance as a dashed line.

    Parameters
    ----------
    counts : ThresholdCounts, or the true labels
    y_score, pos_label, sample_weight
        With true labels, as for `ThresholdCounts` and its `update`.
    label : str, optional
        The model's name, for several curves on one axes.
    ax : matplotlib Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> counts = fastf1.ThresholdCounts().update([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])
    >>> fastf1.plot_roc_curve(counts).figure.savefig("roc.png")
    """
    binary = _binary(counts, y_score, pos_label, sample_weight)
    _check_has(binary.positives, "positive")
    _check_has(binary.negatives, "negative")
    ax = axes_or_new(ax, 5.5, 5.5)
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1)
    ax.plot(*thinned(*curves.roc_curve(binary, drop_intermediate=False)[:2], MAX_CURVE_POINTS))
    summary = f"AUC {curves.roc_auc(*binary[1:]):.3f}"
    return _finish(ax, label, summary, "ROC curve", "false positive rate", "true positive rate")


def plot_precision_recall_curve(
    counts: ThresholdCounts | Data,
    y_score: Data = None,
    *,
    pos_label: Label = DEFAULT_POS_LABEL,
    sample_weight: Data = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall, with average precision in the legend and chance as a dashed line.

    Parameters
    ----------
    counts, y_score, pos_label, sample_weight, label, ax
        As for `plot_roc_curve`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> counts = fastf1.ThresholdCounts().update([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])
    >>> fastf1.plot_precision_recall_curve(counts).figure.savefig("precision-recall.png")
    """
    binary = _binary(counts, y_score, pos_label, sample_weight)
    _check_has(binary.positives, "positive")
    precision, recall, _ = curves.precision_recall_curve(binary, drop_intermediate=False)
    ax = axes_or_new(ax, 5.5, 5.5)
    ax.axhline(precision[0], color="grey", linestyle="--", linewidth=1)
    # The steps whose area is average precision.
    ax.step(*thinned(recall, precision, MAX_CURVE_POINTS), where="post")
    summary = f"average precision {curves.average_precision(*binary[1:]):.3f}"
    return _finish(ax, label, summary, "Precision-recall curve", "recall", "precision")


def plot_calibration_curve(
    counts: ThresholdCounts | ScoreCounts | Data,
    y_score: Data = None,
    *,
    pos_label: Label = DEFAULT_POS_LABEL,
    logits: bool = False,
    sample_weight: Data = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the reliability curve over 15 equal bins, with the calibration error in the legend.

    Parameters
    ----------
    counts : ThresholdCounts, ScoreCounts, or the true labels
        ScoreCounts give the curve of the top class, or that of all their labels together.
    y_score, pos_label, logits, sample_weight
        With true labels, as for `ThresholdCounts` and its `update`.
    label, ax
        As for `plot_roc_curve`.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> fastf1.plot_calibration_curve([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]).figure.savefig("calibration.png")
    """
    counts = _counts_of(counts, y_score, {"pos_label": pos_label, "logits": logits}, sample_weight)
    observed, predicted = counts.calibration_curve()
    ax = axes_or_new(ax, 5.5, 5.5)
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1)
    ax.plot(predicted, observed, marker="o")
    summary = f"calibration error {counts.score('calibration_error'):.3f}"
    return _finish(ax, label, summary, "Calibration", "predicted probability", "share that came true")


def plot_thresholds(
    y_true: Data,
    y_score: Data = None,
    beta: float = 1.0,
    *,
    pos_label: Label = DEFAULT_POS_LABEL,
    sample_weight: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision, recall and F-beta against the threshold, and mark the best.

    Parameters
    ----------
    y_true, y_score, beta, pos_label, sample_weight
        As for `best_threshold`, for two classes. `ThresholdCounts` may take the place of all but `beta`.
    ax : matplotlib Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> fastf1.plot_thresholds([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9]).figure.savefig("thresholds.png")
    """
    check_beta(beta)
    if not isinstance(y_true, ThresholdCounts):
        binary = count_two_classes(y_true, y_score, pos_label, sample_weight)
    elif y_score is None and sample_weight is None and pos_label in (1, y_true.pos_label):
        binary = y_true._scorable().binary()
    else:
        raise ValueError("ThresholdCounts hold their own scores, weights and pos_label. Pass only `beta=`.")
    _check_has(binary.positives, "positive")
    best, rising = best_f_score(binary, beta), binary.scores[::-1].astype(np.float64)
    points = np.arange(len(rising))
    if len(points) > MAX_CURVE_POINTS:
        even = np.append(np.linspace(rising[0], rising[-1], MAX_CURVE_POINTS), best.threshold)
        points = np.unique(rising.searchsorted(even))
    swept = curves.sweep(binary)[:, ::-1][:, points]

    ax = axes_or_new(ax, 7, 4.5)
    ratios = {"precision": formulas.PRECISION, "recall": formulas.RECALL, f"F{beta:g}": formulas.f_beta(beta)}
    for name, ratio in ratios.items():
        ax.step(rising[points], formulas.class_scores(ratio, swept, 0)[0], where="pre", label=name)
    ax.plot(best.threshold, best.score, "ko", label=f"best: {best.score:.3f} at {best.threshold:.3g}")
    ax.set(xlabel="threshold", ylabel="score", ylim=(0, 1.02), title="Scores against the threshold")
    ax.grid(alpha=0.3)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=4, frameon=False)
    return ax
