"""Offsets to the classes' log-probabilities, with the gain that they give on held-out rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.encoding import encode
from .._engine.records import margins
from .._engine.scored_rows import check_not_negative
from .._errors import listing
from .._inputs.alignment import check_row_order, column_names, order_of_names
from .._inputs.column import Column
from .._inputs.containers import as_column, check_same_shape
from .._inputs.labels import is_among
from .._inputs.predictions import classes_of_columns
from .._inputs.scores import as_finite_weights, as_probabilities
from .._metrics.options import PADDING, check_count, distinct_labels, find_classes, has_padding
from .._metrics.scoring import Average, parse_metric, single_score
from .._pickling import PickledByName
from .._progress import progress
from .._types import Array, Data, Label
from .ascent import MAX_ROUNDS, Ascent, score_of


@dataclass(frozen=True)
class Offsets(PickledByName):
    """One offset for each of `labels`, and the metric without them and with them.

    Attributes
    ----------
    labels, offsets : array
    baseline, score : float
        The metric without and with the offsets, on the rows that were tuned on.
    held_out_score, held_out_gain : float
        The metric on rows that each fold's tuning did not see, and its gain, which is what to expect on
        new data. Where the gain is not above 0, do not use the offsets.

    Examples
    --------
    >>> tuned = fastf1.tune_offsets([0, 1] * 10, [[0.9, 0.1], [0.6, 0.4]] * 10)
    >>> round(tuned.baseline, 2), tuned.score, round(tuned.held_out_gain, 2)
    (0.33, 1.0, 0.67)
    """

    labels: Array
    offsets: Array
    baseline: float
    score: float
    held_out_score: float

    @property
    def held_out_gain(self) -> float:
        """held_out_score - baseline.

        >>> fastf1.tune_offsets([0, 1] * 10, [[0.9, 0.1], [0.4, 0.6]] * 10).held_out_gain
        0.0
        """
        return self.held_out_score - self.baseline

    def predict(self, y_proba: Data) -> Array:
        """The label of the highest log(y_proba) + offsets in each row.

        Parameters
        ----------
        y_proba : array-like
            Probabilities, with the columns that were tuned. Those named after `labels` are matched by name.

        Returns
        -------
        array of labels

        Examples
        --------
        >>> fastf1.tune_offsets([0, 1] * 10, [[0.9, 0.1], [0.6, 0.4]] * 10).predict([[0.55, 0.45]])
        array([1])
        """
        columns, logs = column_names(y_proba), _logs(y_proba)
        if logs.shape[1] != len(self.labels):
            raise ValueError(f"y_proba has {logs.shape[1]} columns, but {len(self.labels)} were tuned.")
        order = order_of_names(columns, tuple(map(str, self.labels)), ("y_proba", "labels"))
        logs = logs if order is None else logs[:, order]
        return self.labels[(logs + self.offsets).argmax(axis=1)]


def tune_offsets(
    y_true: Data,
    y_proba: Data,
    metric: str = "f1_macro",
    *,
    labels: Data = None,
    sample_weight: Data = None,
    folds: int = 5,
    seed: int | None = 0,
    average: Average = "binary",
    pos_label: Label = 1,
) -> Offsets:
    """Offsets to add to log(y_proba) so that its argmax scores higher, with the gain on held-out folds.

    Parameters
    ----------
    y_true : array-like
        One label a sample.
    y_proba : array-like
        Probabilities, with one row a sample and one column a class.
    metric : str, default "f1_macro"
        "accuracy", "balanced_accuracy", or an average of precision, recall, Jaccard or an F-score.
    labels : array-like, optional
        The class of each column, as a model's `classes_` gives them. By default they are the columns' names,
        or else the sorted labels of y_true, or its integers themselves.
    sample_weight : array-like, optional
    folds : int, default 5
    seed : int or None, default 0
        Deals the samples into folds.
    average, pos_label
        As for `Counts.score`.

    Returns
    -------
    Offsets

    Examples
    --------
    >>> y_proba = [[0.9, 0.1], [0.6, 0.4]] * 10
    >>> fastf1.tune_offsets(["out", "single"] * 10, y_proba).predict(y_proba[:2]).tolist()
    ['out', 'single']
    """
    check_count("folds", folds, 2)
    if seed is not None:
        check_count("seed", seed, 0)
    check_row_order(y_true=y_true, y_proba=y_proba, sample_weight=sample_weight)
    columns, logs, column = column_names(y_proba), _logs(y_proba), as_column(y_true, "y_true")
    check_same_shape("y_true", column.shape, "y_proba", logs.shape[:1])
    if len(logs) < folds:
        raise ValueError(f"{len(logs)} rows are too few for `folds={folds}`.")
    weights = as_finite_weights(sample_weight, len(logs))
    check_not_negative(weights)
    seen, (codes,) = encode([column])
    if columns:
        labels = _labels_of_named_columns(columns, labels, column, seen)
    names = _names_of_columns(seen, labels, logs.shape[1])
    order = np.argsort(names)  # the metric takes its classes sorted
    true = find_classes(names[order], seen, "y_true")
    if np.any(true < 0):
        raise ValueError(f"y_true holds {listing(seen[true < 0])}, which `labels=` does not name.")
    logs, true, place = logs.take(order, axis=1), true[codes], np.argsort(order)
    weights = np.ones(len(logs)) if weights is None else weights
    scoring = single_score(parse_metric(metric, average, pos_label)).over(names[order])

    def predict(rows: Any, offsets: Array) -> Array:
        """As Offsets.predict does, where the first of the user's columns wins a tie."""
        return place[(logs[rows] + offsets).take(place, axis=1).argmax(axis=1)]

    everything, held_out, fold = slice(None), np.empty(len(logs), np.intp), _deal(true, folds, seed)
    with progress("Tuning", (folds + 1) * MAX_ROUNDS * len(names)) as shown:

        def tune(rows: Any) -> Array:
            return Ascent(logs[rows], true[rows], weights[rows], scoring).run(shown)

        offsets = tune(everything)
        for index in range(folds):
            held_out[fold == index] = predict(fold == index, tune(fold != index))
    predictions = predict(everything, 0 * offsets), predict(everything, offsets), held_out
    scores = (score_of(scoring, margins(true, pred, weights, len(names))) for pred in predictions)
    return Offsets(names, offsets[place], *scores)


def _logs(y_proba: Data) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(as_probabilities(y_proba), dtype=np.float64)


def _labels_of_named_columns(columns: tuple[str, ...], labels: Data, true: Column, seen: Array) -> Data:
    """Where the columns are not named after the classes, as with p0 and p1, they go by position."""
    named = classes_of_columns(columns, labels, true, "labels")
    if labels is not None or (named is not None and is_among(seen, named).all()):
        return named
    order = order_of_names(tuple(map(str, seen)), columns, ("the sorted labels", "y_proba"))
    return None if order is None else seen[order]


def _names_of_columns(seen: Array, labels: Data, width: int) -> Array:
    if labels is None and has_padding(seen):
        raise ValueError(
            f"Some true labels are {PADDING}, which usually marks padding. Leave those rows out. If it is a "
            "class, pass `labels=` with the class of each column."
        )
    names = seen if labels is None else distinct_labels(labels, "labels")
    if labels is None and len(seen) < width and seen.dtype.kind == "i" and seen[0] >= 0 and seen[-1] < width:
        return np.arange(width)
    if len(names) != width:
        raise ValueError(
            f"y_proba has {width} columns for the {len(names)} classes {listing(names)}. "
            "Pass `labels=` with the class of each column, such as model.classes_."
        )
    return names


def _deal(true: Array, folds: int, seed: int | None) -> Array:
    """A fold for each row, with each class spread evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(true))
    fold = np.empty(len(true), np.intp)
    fold[shuffled[np.argsort(true[shuffled], kind="stable")]] = np.arange(len(true)) % folds
    return fold
