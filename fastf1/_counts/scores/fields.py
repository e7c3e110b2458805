"""What is saved of ScoreCounts. docs/limits-and-formats.md lists the fields."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from ..._engine.class_rows import ClassRows
from ..._engine.class_scores import ClassScores
from ..._engine.scored_rows import SCORE_TYPES
from ..._inputs.cells import UNKNOWN
from ..._inputs.labels import NO_LABELS, is_among, kind_of
from ..._types import Array
from ..fileformat import Fields, ensure, labels_field, numbers_field, optional_labels_field, value_field
from ..losses import losses_field
from ..multilabel.record import MultilabelRecord
from ..single_label.record import LabelRecord
from ..thresholds.record import decimals_field, distinct_fields, read_distinct
from .sums import ScoreOptions, Sums


def fields_of(options: ScoreOptions, listed: Array, sums: Sums, scores: ClassScores) -> Fields:
    fields = {**options._asdict(), "n_samples": sums.n_samples}
    if sums.n_samples == 0:
        return fields
    fields |= {**sums._asdict(), "decided": None, "columns": listed}
    nested = {f"column_{column}": distinct_fields(each) for column, each in enumerate(scores.counted)}
    if sums.decided:
        nested["decided"] = sums.decided.fields()
    if rows := scores.rows:
        nested["rows"] = {**rows._asdict(), "scores": rows.scores.astype(np.float64, copy=False)}
        if options.multilabel:
            nested["rows"] = {**nested["rows"], "true": rows.true == 1, "unknown": rows.true == UNKNOWN}
    return fields | {
        f"{part}.{name}": value for part, inner in nested.items() for name, value in inner.items()
    }


def read_fields(fields: Fields) -> tuple[ScoreOptions, Array, Sums, ClassScores]:
    options, n_samples = _read_options(fields), value_field(fields, "n_samples", int)
    if n_samples == 0:
        return options, NO_LABELS if options.classes is None else options.classes, Sums(), ClassScores()
    nested = defaultdict[str, dict[str, Any]](dict)
    for name, value in fields.items():
        part, _, inner = name.partition(".")
        nested[part][inner] = value
    listed, decided = labels_field(fields, "columns", ordered=False), None
    ensure(len(listed) and _are_among(options.classes, listed), "columns is bad")
    if not options.multilabel or options.threshold is not None:
        decided = (MultilabelRecord if options.multilabel else LabelRecord).from_fields(nested["decided"])
        ensure(decided.n_samples == n_samples and _are_among(decided.labels, listed), "decided is bad")
    weight = _number_field(fields, "weight") if "weight" in fields else None
    losses = losses_field(fields, (len(listed),) if options.multilabel else ())
    sums = Sums(
        n_samples,
        weight,
        losses,
        _number_field(fields, "max_sum_error"),
        decided,
        value_field(fields, "has_margins", bool),
    )

    rows = _read_rows(nested["rows"], options, len(listed)) if "rows" in nested else None
    n_counted = n_samples * options.curves - (len(rows.true) if rows else 0)
    counted = [read_distinct(nested[f"column_{column}"]) for column in range(len(listed) * bool(n_counted))]
    for each in counted:
        is_complete = each.n_samples == n_counted or (options.multilabel and each.n_samples < n_counted)
        ensure(is_complete and each.labels.tolist() in ([], [False, True]), "a column's counts are bad")
    return options, listed, sums, ClassScores(rows, tuple(counted))


def _are_among(labels: Array | None, others: Array) -> bool:
    return labels is None or (kind_of(labels) == kind_of(others) and bool(is_among(labels, others).all()))


def _number_field(fields: Fields, name: str) -> float:
    number: float = value_field(fields, name, float)
    ensure(0 <= number < np.inf, f"{name} is out of range")
    return number


def _read_options(fields: Fields) -> ScoreOptions:
    multilabel, logits, curves = (
        value_field(fields, name, bool) for name in ("multilabel", "logits", "curves")
    )
    ignore = fields.get("ignore") if multilabel else optional_labels_field(fields, "ignore")
    is_number = isinstance(ignore, np.ndarray) and ignore.shape == (1,) and ignore.dtype.kind in "iuf"
    ensure(not multilabel or ignore is None or (is_number and ignore not in (0, 1)), "ignore is bad")
    threshold = value_field(fields, "threshold", float) if "threshold" in fields else None
    ensure(threshold is None or (multilabel and threshold == threshold), "threshold is bad")
    keep_samples = value_field(fields, "keep_samples", bool) if "keep_samples" in fields else None
    classes, decimals = optional_labels_field(fields, "classes"), decimals_field(fields)
    return ScoreOptions(classes, multilabel, logits, curves, decimals, ignore, threshold, keep_samples)


def _read_rows(fields: Fields, options: ScoreOptions, width: int) -> ClassRows:
    score_type = value_field(fields, "score_type", str)
    ensure(score_type in SCORE_TYPES, "score_type is bad")
    scores = numbers_field(fields, "scores", (-1, width), integer=False)
    dtype: Any = np.float64 if score_type == "float64" else np.float32
    high = np.finfo(dtype).max if options.multilabel else 1
    ensure(
        len(scores) and scores.max() <= high and scores.min() >= (0 if high == 1 else -high), "a score is bad"
    )
    if options.multilabel:
        ones, unknown = (np.asarray(fields.get(name)) for name in ("true", "unknown"))
        ensure(
            all(each.dtype == bool and each.shape == scores.shape for each in (ones, unknown)), "true is bad"
        )
        true = np.where(unknown, UNKNOWN, ones != 0).astype(np.uint8)
    else:
        true = numbers_field(fields, "true", (len(scores),), integer=True, below=width)
    weights = None
    if "weights" in fields:
        weights = numbers_field(fields, "weights", (len(scores),), integer=False).astype(np.float64)
        ensure(weights.min() >= 0, "a weight is negative")
    return ClassRows(true, scores.astype(dtype, copy=False), weights, score_type)
