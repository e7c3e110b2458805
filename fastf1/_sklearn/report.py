"""classification_report, to the letter: it shows how scikit-learn holds labels and adds up weights."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

import numpy as np

from .._counts.report import make_report
from .._engine.encoding import encode
from .._engine.records import ContingencyTable
from .._inputs.column import Column
from .._inputs.containers import as_labels, check_is_container, is_instance, only_column
from .._inputs.encoders import Dictionary
from .._inputs.labels import is_among, kind_of
from .._metrics import formulas
from .._metrics.formulas import Ratio
from .._metrics.options import check_count, check_flag
from .._types import Array, Data, ZeroDivision
from .classwise import chosen_classes, chosen_columns, score_ratio
from .targets import Labels, Matrices, read_targets, warn_like_sklearn

if TYPE_CHECKING:
    from typing_extensions import Unpack

    class Options(TypedDict, total=False):
        labels: Data
        target_names: Data
        sample_weight: Data
        digits: int
        zero_division: ZeroDivision


@overload
def classification_report(
    y_true: Data, y_pred: Data, *, output_dict: Literal[False] = ..., **options: Unpack[Options]
) -> str: ...
@overload
def classification_report(
    y_true: Data, y_pred: Data, *, output_dict: Literal[True], **options: Unpack[Options]
) -> dict[str, Any]: ...
@overload
def classification_report(
    y_true: Data, y_pred: Data, *, output_dict: bool, **options: Unpack[Options]
) -> str | dict[str, Any]: ...
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | dict[str, Any]:
    """Precision, recall, F1 and support, by class and on average.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    labels, sample_weight, zero_division
        As for `f1_score`.
    target_names : list of str, optional
        A name for each of the labels.
    digits : int, default 2
    output_dict : bool, default False

    Returns
    -------
    str, or a dict of dicts with `output_dict`

    Examples
    --------
    >>> print(fastf1.classification_report([0, 0, 1], [0, 1, 1], target_names=["cat", "hen"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             cat       1.00      0.50      0.67         2
             hen       0.50      1.00      0.67         1
    <BLANKLINE>
        accuracy                           0.67         3
       macro avg       0.75      0.75      0.67         3
    weighted avg       0.83      0.67      0.67         3
    <BLANKLINE>
    """
    check_count("digits", digits, 0)
    check_flag("output_dict", output_dict)
    targets = read_targets(y_true, y_pred, sample_weight)
    samples: ContingencyTable | None = None
    if isinstance(targets, Labels):
        classes, all_counts = targets.class_counts()
        counts = chosen_classes(classes, all_counts, labels)
        covers_all = labels is None or bool(is_among(classes, as_labels(labels, "labels")).all())
        shown = _as_sklearn_holds(classes, all_counts, targets, y_true, y_pred)
    else:
        record = targets.counted(by_sample=labels is None)
        counts, covers_all = chosen_columns(targets, record, labels), False
        samples = targets.only(labels).samples(record)
        shown = np.arange(targets.true.shape[1])

    def score(ratio: Ratio, average: str | None) -> Any:
        return score_ratio(
            ratio, samples if samples and average == "samples" else counts, average, zero_division
        )

    names = _names(shown, labels, target_names)
    prints_sums = targets.weights is not None and not output_dict
    support = _support_in_row_order(targets, counts, labels) if prints_sums else formulas.support(counts)
    report = make_report(
        names,
        support,
        score,
        ["accuracy" if covers_all else "micro", "macro", "weighted", *(["samples"] if samples else [])],
    )
    if output_dict:
        return report.as_dict()
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            "target_names must be strings in a text report. Convert them, or pass output_dict=True."
        )
    if not names:
        raise ValueError("labels or target_names is empty, so the report has no rows.")
    return report.as_text(digits)


def _names(shown: Array, labels: Data, target_names: Data) -> list[Any]:
    if target_names is None:
        if labels is not None:
            wanted = as_labels(labels, "labels")
            shown = wanted if wanted.dtype.kind == "O" else np.asarray(labels)
        return list(map(str, shown.tolist() if shown.dtype.kind in "biu" else shown))
    check_is_container(target_names, "target_names")
    expected = len(shown if labels is None else labels)
    if len(target_names) != expected:
        mismatch = f"There are {expected:,} labels but {len(target_names):,} target_names"
        if labels is None:
            raise ValueError(f"{mismatch}. Pass labels, to say which class each name belongs to.")
        warn_like_sklearn(f"{mismatch}, so those left over have no row.")
    return list(target_names)


def _dtype_in_sklearn(data: Data, column: Column) -> np.dtype[Any]:
    data, (values, encoder) = only_column(data), column.chunks[0]
    dtype = getattr(data, "dtype", None)
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        return np.asarray(dtype.categories[:0]).dtype  # type: ignore[union-attr]
    if is_instance(dtype, "pandas.api.extensions", "ExtensionDtype") and hasattr(dtype, "numpy_dtype"):
        return np.dtype(np.float64)
    holds_labels = isinstance(values, np.ndarray) and not isinstance(encoder, Dictionary)
    return values.dtype if holds_labels else encoder.dtype


def _as_sklearn_holds(classes: Array, counts: Array, targets: Labels, y_true: Data, y_pred: Data) -> Array:
    """Numbers take the dtype of y_true, and that of y_pred too if it adds a class."""
    if kind_of(classes) != "numbers":
        return classes
    dtype = _dtype_in_sklearn(y_true, targets.true)
    if not formulas.support(counts).all():
        dtype = np.result_type(dtype, _dtype_in_sklearn(y_pred, targets.pred))
    converted = classes.astype(dtype)
    # Large ids stay integers, where floats would give two classes one name.
    return converted if dtype.kind != "f" or converted.tolist() == classes.tolist() else classes


def _support_in_row_order(targets: Labels | Matrices, counts: Array, labels: Data) -> Array:
    """The text prints weighted support to its last digit, which depends on the order of the additions."""
    if isinstance(targets, Labels):
        classes, (true, pred) = encode([targets.true, targets.pred])
        assert targets.weights is not None
        weights = targets.weights.astype(np.float64)
        sums = np.stack(
            [np.bincount(true, part, len(classes)) for part in (weights * (true == pred), weights)]
        )
        hits, support = chosen_classes(classes, sums, labels)
    else:
        hits, support = (
            counts[0],
            chosen_columns(targets, targets._replace(pred=targets.true).counted(), labels)[0],
        )
    return hits + (support - hits)
