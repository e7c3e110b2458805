"""Average precision and the best threshold of each of many sweeps at once."""

import math

import numpy as np

from .._engine.sparse_sweep import SparseRows, Sweeps
from .._types import Array
from .curves import warn_of_curve
from .formulas import Ratio, class_scores
from .tuning import TIE


def average_precision(rows: SparseRows, average: str | None) -> float | Array:
    """Of each label, or an average. Cells that have no score tie below all others."""
    (n_rows, width), weights = rows.true.shape, rows.weights
    n_samples = n_rows if weights is None else float(weights.sum())
    if average == "micro":
        return float(_average_precisions(rows.sweep("all"), n_samples * width)[0])
    if average == "samples":
        sweeps = rows._replace(weights=None).sweep("sample")
        return float(np.average(_average_precisions(sweeps, width, "samples"), weights=weights))
    areas = _average_precisions(sweeps := rows.sweep("label"), n_samples)
    if average == "weighted":
        return float(np.average(areas, weights=sweeps.positives)) if sweeps.positives.any() else 0.0
    return areas if average is None else float(areas.mean())


def _average_precisions(sweeps: Sweeps, size: float, keys: str = "labels") -> Array:
    """`size` is the weight of all of a key's cells, and `keys` what the warning calls the keys."""
    n_keys, positives = len(sweeps.positives), sweeps.positives
    if n_empty := np.count_nonzero(positives == 0):
        where = f"{n_empty:,} of {n_keys:,} {keys}" if n_keys > 1 else "the matrix"
        warn_of_curve(f"y_true has no positives in {where}, where average precision is 0.", UserWarning)
    scored = np.bincount(sweeps.keys, sweeps.weights * sweeps.tp / sweeps.predicted, n_keys)
    unscored = positives - np.bincount(sweeps.keys, sweeps.weights, n_keys)
    return (scored + unscored * positives / size) / np.where(positives == 0, 1, positives)


def best_thresholds(sweeps: Sweeps, ratio: Ratio) -> tuple[Array, Array]:
    """Each key's highest best threshold, or inf if no positive has a score; and its tp, fp and fn."""
    keys, tp, n_keys = sweeps.keys, sweeps.tp, len(sweeps.positives)
    swept = np.array([tp, sweeps.predicted - tp, sweeps.positives[keys] - tp]).clip(0)
    scores, peaks = class_scores(ratio, swept, 0)[0], np.zeros(n_keys)
    np.maximum.at(peaks, keys, scores)
    best = np.flatnonzero(scores >= peaks[keys] * (1 - TIE))
    best = best[np.diff(keys[best], prepend=-1) > 0]
    thresholds, counts = np.full(n_keys, math.inf), np.zeros((3, n_keys))
    counts[2] = sweeps.positives
    thresholds[keys[best]], counts[:, keys[best]] = sweeps.thresholds[best], swept[:, best]
    return thresholds, counts
