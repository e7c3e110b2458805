"""The confusion matrices."""

import numpy as np

from .._counts.single_label.confusion import cells_among, check_dense_size, dense_matrix
from .._engine.records import MAX_INTEGER_TOTAL, ClassCounts, ContingencyTable
from .._errors import listing
from .._inputs.containers import as_labels
from .._metrics import formulas
from .._metrics.options import check_choice, check_flag, find_classes
from .._types import Array, Data
from .classwise import chosen_classes, chosen_columns
from .targets import Labels, Matrices, read_labels, read_targets, warn_like_sklearn


def warn_of_single_label(n_classes: int) -> None:
    if n_classes == 1:
        warn_like_sklearn(
            "There is only one label, so the confusion matrix is 1 by 1. "
            "Where the function takes labels, pass all the classes there."
        )


def chosen_cells(record: ClassCounts, chosen: Array | None, true_name: str = "y_true") -> ContingencyTable:
    """The cells that scikit-learn's confusion matrix would hold."""
    assert record.table
    if chosen is not None:
        if len(chosen) == 0:
            raise ValueError("labels is empty. Name at least one label, or pass None.")
        if not np.isin(find_classes(record.labels, chosen, "labels"), record.table.codes[0]).any():
            raise ValueError(f"None of labels ({listing(chosen)}) occurs in {true_name}. At least one must.")
    warn_of_single_label(len(record.labels if chosen is None else chosen))
    return cells_among(record, chosen)


def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: str | None = None,
) -> Array:
    """True classes by predicted classes, for up to 32,768 classes.

    Parameters
    ----------
    y_true, y_pred : array-like
        One label a sample.
    labels : array-like, optional
        Picks and orders the classes. A sample with either side outside them is dropped.
    sample_weight : array-like, optional
    normalize : "true", "pred", "all" or None, default None
        Divides by the sums of the rows, of the columns or of the matrix.

    Returns
    -------
    array of shape (classes, classes)

    Examples
    --------
    >>> fastf1.confusion_matrix(["cat", "cat", "hen"], ["cat", "hen", "hen"])
    array([[1, 1],
           [0, 1]])
    """
    check_choice("normalize", normalize, ("true", "pred", "all", None))
    chosen = None if labels is None else as_labels(labels, "labels")
    check_dense_size(0 if chosen is None else len(chosen))
    targets = read_labels("confusion_matrix", y_true, y_pred, sample_weight)
    matrix = dense_matrix(chosen_cells(targets.counted(pairs=True), chosen))
    if normalize is None:
        return matrix
    with np.errstate(all="ignore"):
        shares: Array = matrix / matrix.sum(
            axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True
        )
    return np.nan_to_num(shares, copy=False)


def multilabel_confusion_matrix(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, labels: Data = None, samplewise: bool = False
) -> Array:
    """[[tn, fp], [fn, tp]] for each class.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    sample_weight : array-like, optional
    labels : array-like, optional
        Picks and orders the classes.
    samplewise : bool, default False
        Gives one matrix for each multilabel sample in place of each class.

    Returns
    -------
    array of shape (classes or samples, 2, 2)

    Examples
    --------
    >>> fastf1.multilabel_confusion_matrix([0, 0, 1], [0, 1, 1], labels=[1])
    array([[[1, 1],
            [0, 1]]])
    """
    check_flag("samplewise", samplewise)
    targets = read_targets(y_true, y_pred, sample_weight)
    if isinstance(targets, Labels):
        if samplewise:
            raise ValueError("samplewise=True needs multilabel input: 0/1 matrices of samples by labels.")
        classes, counts = targets.class_counts()
        table = _with_negatives(chosen_classes(classes, counts, labels), formulas.support(counts).sum())
    elif samplewise:
        table = _by_sample(targets.only(labels))
    else:
        total = targets.true.shape[0] if targets.weights is None else targets.weights.sum(dtype=np.float64)
        table = _with_negatives(chosen_columns(targets, targets.counted(), labels), total)
    return table.T.reshape(-1, 2, 2)


def _with_negatives(counts: Array, total: object) -> Array:
    tp, fp, fn = counts
    return np.stack([formulas.true_negatives(counts, total), fp, fn, tp])


def _by_sample(targets: Matrices) -> Array:
    (n_samples, width), weights = targets.true.shape, targets.weights
    counts = np.empty((3, n_samples), np.int64)
    targets.counted(each_sample=counts)
    table = _with_negatives(counts, width)
    if weights is None:
        return table
    is_integer = (
        weights.dtype.kind != "f" and np.abs(weights.astype(np.float64)).max() * width < MAX_INTEGER_TOTAL
    )
    return table * weights.astype(np.int64 if is_integer else np.float64)
