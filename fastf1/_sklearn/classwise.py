"""Chooses the classes that a call scores, and computes ratios over them with scikit-learn's warnings."""

from __future__ import annotations

from typing import Any

from .._engine.multilabel import counts_of_columns
from .._engine.pairs import count_directly
from .._engine.records import ClassCounts, ContingencyTable
from .._errors import UndefinedMetricWarning, brief
from .._inputs.containers import as_labels
from .._inputs.labels import locate
from .._kernels.means import mean_ratio
from .._metrics.formulas import Ratio
from .._metrics.options import (
    check_choice,
    fill_value,
    find_classes,
    positive_class,
    take_classes,
    undefined_message,
)
from .._metrics.scoring import AVERAGES, averaged, averaged_by_sample
from .._types import Array, Data
from .targets import Labels, Matrices, check_pos_label, read_targets, warn_like_sklearn

_OF_CLASSES = ("binary", "macro", "micro", "weighted")


def chosen_classes(labels: Array, counts: Array, wanted: Data) -> Array:
    if wanted is None:
        return counts
    return take_classes(counts, find_classes(labels, as_labels(wanted, "labels"), "labels"))


def chosen_columns(targets: Matrices, record: ClassCounts, wanted: Data) -> Array:
    columns = targets.columns(wanted)
    if columns is None:
        return counts_of_columns(record, targets.true.shape[1])
    return take_classes(record.counts, locate(record.labels, columns))


def count_for_average(
    y_true: Data, y_pred: Data, labels: Data, pos_label: Any, average: Any, sample_weight: Data
) -> Array | ContingencyTable:
    """The counts that an average runs over: of classes, or the outcomes of samples."""
    is_plain = labels is sample_weight is None and type(pos_label) is int and pos_label == 1
    if (
        is_plain
        and type(average) is str
        and average in _OF_CLASSES
        and (direct := count_directly(y_true, y_pred))
    ):
        classes, counts = direct
        if average != "binary":
            return counts
        is_second = len(classes) == 2 and classes.item(1) == 1
        return counts[:, 1:] if is_second else take_classes(counts, positive_class(classes, pos_label))
    check_choice("average", average, AVERAGES)
    check_pos_label(pos_label)
    targets = read_targets(y_true, y_pred, sample_weight)
    if average != "binary" and pos_label not in (None, 1):
        warn_like_sklearn(
            f"pos_label={brief(pos_label)} has no effect with average={average!r}. "
            f"To score that class alone, pass labels=[{brief(pos_label)}]."
        )
    if isinstance(targets, Labels):
        if average == "samples":
            raise ValueError("average='samples' needs multilabel input. Pass 'micro', 'macro' or 'weighted'.")
        classes, counts = targets.class_counts()
        if average == "binary":
            return take_classes(counts, positive_class(classes, pos_label))
        return chosen_classes(classes, counts, labels)
    if average == "binary":
        raise ValueError(
            f"average='binary' needs one label a sample, but y_true has shape {targets.true.shape}. "
            "Pass average='micro', 'macro', 'weighted', 'samples' or None."
        )
    if average == "samples":
        return targets.only(labels).samples()
    record = targets.counted()
    return record.counts if average == "micro" and labels is None else chosen_columns(targets, record, labels)


def score_ratio(
    ratio: Ratio, counts: Array | ContingencyTable, average: Any, zero_division: Any, warns: bool = True
) -> Any:
    fill = fill_value(zero_division)
    if (
        average in ("macro", "binary")
        and (mean := mean_ratio(counts, ratio.fp_cost, ratio.fn_cost)) is not None
    ):
        return mean
    if isinstance(counts, ContingencyTable):
        score, undefined = averaged_by_sample(ratio, counts.values(), counts.counts, counts.rows, fill)
    else:
        score, undefined = averaged(ratio, counts, average, fill)
    if undefined and warns and isinstance(zero_division, str):
        size = int(counts.rows.sum()) if isinstance(counts, ContingencyTable) else counts.shape[1]
        message = undefined_message(ratio, 1 if average == "micro" else size, average == "samples")
        warn_like_sklearn(message, UndefinedMetricWarning)
    return score if average is None else float(score)
