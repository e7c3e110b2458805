"""Everything that a job reports, in the shape of its JSON."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._counts.counts import Counts
from .._counts.grouped import GroupedCounts
from .._counts.multilabel import MultilabelCounts
from .._errors import UndefinedMetricWarning, listing, warn
from .._io.spelling import whole_numbers
from .._metrics.options import column_of_label
from .._metrics.scoring import parse_metric
from .._types import Array
from .requirements import Requirement

CLASS_SCORES = ("precision", "recall", "f1")
RATIOS = (*CLASS_SCORES, "jaccard")
AVERAGES = ("macro", "weighted", "micro")
GROUP_METRICS = ("accuracy", "precision_macro", "recall_macro", "f1_macro", "f1_weighted")


class Counted(NamedTuple):
    """A job's counts, and the same rows by cluster if they are resampled that way."""

    counts: Counts | MultilabelCounts | GroupedCounts
    clusters: GroupedCounts | None = None

    @property
    def total(self) -> Counts | MultilabelCounts:
        return self.counts.total() if isinstance(self.counts, GroupedCounts) else self.counts


def label_of_option(text: str, labels: Array) -> Any:
    """A label typed on the command line, in the kind of the data's."""
    if labels.dtype.kind == "b":
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
    number = whole_numbers([text]) if labels.dtype.kind in "iu" else None
    return text if number is None else number.item()


def _plain(column: Array) -> list[Any]:
    """Values that JSON holds."""
    if column.dtype.kind in "mM":
        return column.astype(str).tolist()
    values: list[Any] = column.tolist()
    if column.dtype.kind == "f":
        return [value if math.isfinite(value) else None for value in values]
    if values and isinstance(values[0], bytes):
        return [value.decode(errors="backslashreplace") for value in values]
    return values


def _records(columns: dict[str, Array]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*map(_plain, columns.values()), strict=True)]


def _usual_metrics(total: Counts | MultilabelCounts, is_binary: bool) -> list[str]:
    if isinstance(total, MultilabelCounts):
        return ["accuracy", "hamming_loss", *(f"{r}_{a}" for a in (*AVERAGES, "samples") for r in RATIOS)]
    averaged = [*(RATIOS if is_binary else ()), *(f"{r}_{a}" for a in AVERAGES for r in RATIOS)]
    return ["accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa", *averaged]


def summarise(
    counted: Counted,
    metrics: Sequence[str],
    requirements: Sequence[Requirement],
    pos_label: str | None,
    interval: bool,
) -> dict[str, Any]:
    total = counted.total
    if total.n_samples == 0:
        raise ValueError("The input has no rows to score.")
    positive, labels = label_of_option(pos_label or "1", total.labels), total.labels
    is_binary = isinstance(total, Counts) and len(labels) <= 2 and column_of_label(labels, positive) >= 0
    asked = list(dict.fromkeys([*metrics, *(requirement.metric for requirement in requirements)]))
    bare = [name for name in asked if parse_metric(name).average == "binary"]
    if not is_binary and (bare or pos_label is not None):
        raise ValueError(
            f"{bare[0] if bare else '--pos-label'} needs two classes, with --pos-label as the positive "
            f"one (by default 1). The classes are {listing(labels)}. Or use an average such as f1_macro."
        )
    options = {"pos_label": positive, "zero_division": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)  # the output shows them as null
        scores = {name: total.score(name, **options) for name in (*_usual_metrics(total, is_binary), *asked)}
        groups = _groups(
            counted.counts, [*GROUP_METRICS, *(CLASS_SCORES if is_binary else ()), *asked], positive
        )
    _warn_of_undefined(total)
    by_class = {name: total.score(name, average=None, zero_division=0) for name in CLASS_SCORES}
    summary = {
        "n_samples": total.n_samples,
        "metrics": dict(zip(scores, _plain(np.array([*scores.values()])), strict=True)),
        "classes": _records({"label": labels, **by_class, "support": total.support}),
        "groups": groups,
    }
    if interval:
        usual = (
            ("f1_macro", "accuracy") if isinstance(total, Counts) else ("f1_micro", "f1_samples", "accuracy")
        )
        summary["intervals"] = _intervals(counted.clusters or total, asked or usual, options)
    if requirements:
        summary["requirements"] = [
            {"require": str(r), "metric": r.metric, "met": r.is_met(scores[r.metric])} for r in requirements
        ]
    return summary


def _warn_of_undefined(total: Counts | MultilabelCounts) -> None:
    for absent, consequence in (
        (total.tp + total.fp == 0, "are never predicted, so their precision"),
        (total.support == 0, "are never true, so their recall"),
    ):
        if absent.any():
            warn(f"Some classes {consequence} counts as 0: {listing(total.labels[absent])}.")


def _groups(counts: object, metrics: Sequence[str], positive: Any) -> list[dict[str, Any]]:
    if not isinstance(counts, GroupedCounts):
        return []
    scores = counts.scores(metrics, pos_label=positive, zero_division=0)
    for name in counts._names:
        del scores[name]
    sizes = _records({name: scores.pop(name) for name in ("n_samples", "support")})
    rows = zip(_records(counts._key_columns()), sizes, _records(scores), strict=True)
    return [{"key": key, **size, "metrics": values} for key, size, values in rows]


def _intervals(counts: Any, metrics: Sequence[str], options: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(counts, GroupedCounts) and counts._record().weighted:
        raise ValueError(
            "An interval of weighted rows needs --cluster-col, with a row id if there is no cluster."
        )
    found = {name: counts.interval(name, **options) for name in metrics}
    return {name: {"low": interval.low, "high": interval.high} for name, interval in found.items()}
