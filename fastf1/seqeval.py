"""A drop-in for `seqeval.metrics`: the same arguments, values and report.

Where seqeval's number is wrong, this one differs; docs/entities.md lists those cases.

>>> from fastf1.seqeval import f1_score
>>> float(f1_score([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "O", "O", "B-LOC"]]))
0.5
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np

from ._counts.report import make_report
from ._engine.pairs import count_pairs
from ._engine.spans import count_spans
from ._errors import LabelError, UndefinedMetricWarning, invalid_parameter, warn
from ._inputs.containers import as_columns, check_is_container
from ._inputs.label_lists import as_label_lists
from ._inputs.sentences import Sentences, as_sentences, check_same_lengths
from ._inputs.tags import SCHEMES, TagCodes, scheme_name
from ._metrics import formulas
from ._metrics.options import check_choice, check_count, fill_value, undefined_message
from ._types import Array, Data, ZeroDivision

__all__ = ["accuracy_score", "classification_report", "f1_score", "precision_score", "recall_score"]

_Scheme: TypeAlias = str | type | None
_AVERAGES = ("micro", "macro", "weighted")


class _Entities(NamedTuple):
    types: list[str]
    counts: Array
    zero_division: Any

    def score(self, ratio: formulas.Ratio, average: str | None, warns: bool = True) -> Any:
        check_choice("average", average, (*_AVERAGES, None))
        fill = fill_value(self.zero_division)
        counts = formulas.pooled(self.counts) if average == "micro" else self.counts
        scores, undefined = formulas.class_scores(ratio, counts, fill)
        if ratio is formulas.F1:
            # From the rounded precision and recall, or a report's last digit could differ from seqeval's.
            precision = formulas.class_scores(formulas.PRECISION, counts, fill)[0]
            recall = formulas.class_scores(formulas.RECALL, counts, fill)[0]
            np.divide(2 * precision * recall, precision + recall, out=scores, where=counts[0] != 0)
        if warns and undefined is not None and self.zero_division == "warn":
            warn(undefined_message(ratio, len(scores)), UndefinedMetricWarning, module="seqeval.metrics.v1")
        if average is None:
            return scores
        support = formulas.support(counts)
        if average == "weighted" and support.sum() == 0:
            return fill if ratio is formulas.RECALL or not counts.any() else 0.0
        return np.average(scores, weights=support if average == "weighted" else None)


def _count(
    y_true: Data, y_pred: Data, suffix: bool, mode: Any, scheme: Any, sample_weight: Data, zero_division: Any
) -> _Entities:
    if zero_division not in ("warn", 0, 1):
        raise invalid_parameter("zero_division", zero_division, "'warn', 0 or 1")
    name = scheme_name(scheme)
    true, pred = as_sentences(y_true, "y_true"), as_sentences(y_pred, "y_pred")
    record = count_spans(
        true, pred, TagCodes(name if mode == "strict" else None, suffix=suffix), sample_weight
    )
    _check_not_empty(record.n_samples)
    return _Entities(record.labels.tolist(), record.counts, zero_division)


def _check_not_empty(size: int) -> None:
    if size == 0:
        raise LabelError("y_true and y_pred are empty. Pass at least one sentence of tags.")


def _detect_scheme(y_true: Data, suffix: bool) -> str:
    """The scheme that the true tags' prefixes suggest. IOB1 and IOE1 cannot be told by those."""
    true, code_of = as_sentences(y_true, "y_true"), TagCodes(None, suffix=suffix)
    count_spans(true, true, code_of)
    prefixes = {tag[-1 if suffix else 0] for tag in code_of} - {"O"}
    fitting = [name for name in ("IOB2", "IOE2", "IOBES", "BILOU") if prefixes <= set(SCHEMES[name])]
    if prefixes <= {"I"} or not fitting:
        raise ValueError(f"The prefixes of y_true, {sorted(prefixes)}, do not tell its scheme. Pass scheme.")
    return fitting[0]


@overload
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: str = ...,
    suffix: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> float: ...
@overload
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: None,
    suffix: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> Array: ...
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: str | None = "micro",
    suffix: bool = False,
    mode: str | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
    scheme: _Scheme = None,
) -> float | Array:
    """The F1 of whole entities, each of which is right only if its bounds and its type are.

    Parameters
    ----------
    y_true, y_pred : list of lists of str
        The tags of each sentence. List columns and 2-D arrays work too.
    average : {"micro", "macro", "weighted", None}, default "micro"
    suffix : bool, default False
        Whether tags are written as PER-B.
    mode : "strict", optional
        With a scheme, counts only the entities that are well formed. By default any tag may start one.
    sample_weight : array-like, optional
        One weight a sentence.
    zero_division : "warn", 0 or 1, default "warn"
        What an undefined score becomes. "warn" is 0 with a warning.
    scheme : str or class of seqeval.scheme, optional
        "IOB1", "IOB2", "IOE1", "IOE2", "IOBES" or "BILOU".

    Returns
    -------
    float, or an array with one score a type, in sorted order, for `average=None`

    Examples
    --------
    >>> from fastf1.seqeval import f1_score
    >>> float(f1_score([["B-PER", "O"]], [["I-PER", "O"]], mode="strict", scheme="IOB2"))
    0.0
    """
    entities = _count(y_true, y_pred, suffix, mode, scheme, sample_weight, zero_division)
    return entities.score(formulas.F1, average)


@overload
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: str = ...,
    suffix: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> float: ...
@overload
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: None,
    suffix: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> Array: ...
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: str | None = "micro",
    suffix: bool = False,
    mode: str | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
    scheme: _Scheme = None,
) -> float | Array:
    """The share of the predicted entities that are right.

    Parameters
    ----------
    y_true, y_pred, average, suffix, mode, sample_weight, zero_division, scheme
        As for `f1_score`.

    Returns
    -------
    float, or an array with one score a type, in sorted order, for `average=None`

    Examples
    --------
    >>> from fastf1.seqeval import precision_score
    >>> float(precision_score([["B-PER", "O"]], [["B-PER", "B-LOC"]]))
    0.5
    """
    entities = _count(y_true, y_pred, suffix, mode, scheme, sample_weight, zero_division)
    return entities.score(formulas.PRECISION, average)


@overload
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: str = ...,
    suffix: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> float: ...
@overload
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: None,
    suffix: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> Array: ...
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    average: str | None = "micro",
    suffix: bool = False,
    mode: str | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
    scheme: _Scheme = None,
) -> float | Array:
    """The share of the true entities that were found.

    Parameters
    ----------
    y_true, y_pred, average, suffix, mode, sample_weight, zero_division, scheme
        As for `f1_score`.

    Returns
    -------
    float, or an array with one score a type, in sorted order, for `average=None`

    Examples
    --------
    >>> from fastf1.seqeval import recall_score
    >>> float(recall_score([["B-PER", "B-LOC"]], [["B-PER", "O"]]))
    0.5
    """
    entities = _count(y_true, y_pred, suffix, mode, scheme, sample_weight, zero_division)
    return entities.score(formulas.RECALL, average)


def accuracy_score(y_true: Data, y_pred: Data) -> float:
    """The share of the tags that are right, O included.

    Parameters
    ----------
    y_true, y_pred : list of lists, or one flat list
        Tags of any form.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastf1.seqeval import accuracy_score
    >>> accuracy_score([["B-PER", "I-PER"], ["O", "O"]], [["B-PER", "O"], ["O", "O"]])
    0.75
    """
    check_is_container(y_true, "y_true")
    first = next(iter(y_true), None)
    if isinstance(first, str | bytes) or not hasattr(first, "__len__"):
        true, pred, _ = as_columns(y_true, y_pred, None)
    else:
        (true_bounds, true), (pred_bounds, pred) = (
            as_label_lists(y_true, "y_true"),
            as_label_lists(y_pred, "y_pred"),
        )
        check_same_lengths(Sentences("y_true", true_bounds, true), Sentences("y_pred", pred_bounds, pred))
    _check_not_empty(true.size)
    return int(count_pairs(true, pred, None, False).counts[0].sum()) / true.size


@overload
def classification_report(
    y_true: Data,
    y_pred: Data,
    digits: int = ...,
    suffix: bool = ...,
    output_dict: Literal[False] = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> str: ...
@overload
def classification_report(
    y_true: Data,
    y_pred: Data,
    digits: int = ...,
    suffix: bool = ...,
    *,
    output_dict: Literal[True],
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> dict[str, dict[str, float]]: ...
@overload
def classification_report(
    y_true: Data,
    y_pred: Data,
    digits: int = ...,
    suffix: bool = ...,
    output_dict: bool = ...,
    mode: str | None = ...,
    sample_weight: Data = ...,
    zero_division: ZeroDivision = ...,
    scheme: _Scheme = ...,
) -> str | dict[str, dict[str, float]]: ...
def classification_report(
    y_true: Data,
    y_pred: Data,
    digits: int = 2,
    suffix: bool = False,
    output_dict: bool = False,
    mode: str | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
    scheme: _Scheme = None,
) -> str | dict[str, dict[str, float]]:
    """Precision, recall, F1 and support by type of entity, with their averages.

    Parameters
    ----------
    y_true, y_pred, suffix, mode, sample_weight, zero_division, scheme
        As for `f1_score`. Under `mode="strict"` a missing scheme is told from the prefixes of y_true.
    digits : int, default 2
    output_dict : bool, default False

    Returns
    -------
    str, or a dict of dicts with `output_dict`

    Examples
    --------
    >>> from fastf1.seqeval import classification_report
    >>> print(classification_report([["B-PER", "O", "B-PER"]], [["B-PER", "O", "O"]]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             PER       1.00      0.50      0.67         2
    <BLANKLINE>
       micro avg       1.00      0.50      0.67         2
       macro avg       1.00      0.50      0.67         2
    weighted avg       1.00      0.50      0.67         2
    <BLANKLINE>
    """
    check_count("digits", digits, 0)
    if mode == "strict" and scheme is None:
        scheme = _detect_scheme(y_true, suffix)
    entities = _count(y_true, y_pred, suffix, mode, scheme, sample_weight, zero_division)

    def score(ratio: formulas.Ratio, average: str | None) -> Any:
        return entities.score(
            ratio, average, warns=average is None or (average == "micro" and not entities.types)
        )

    report = make_report(entities.types, formulas.support(entities.counts), score, _AVERAGES)
    if not output_dict:
        return report.as_text(digits)
    support_type = int if sample_weight is None else float
    return {name: row | {"support": support_type(row["support"])} for name, row in report.as_dict().items()}
