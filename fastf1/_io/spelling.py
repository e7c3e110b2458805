"""Labels as people type them: when text is a number, and when two labels may be meant as one."""

import re
import unicodedata
from collections.abc import Iterable

from .._engine.records import ContingencyTable
from .._errors import brief, listing, warn
from .._inputs.labels import integers, kind_of, unite
from .._types import Array
from .request import Part

_WHOLE = re.compile(r"\s*(-?(?:0|[1-9][0-9]{0,19}))(?:\.0+)?\s*")
_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*")


def whole_numbers(texts: Iterable[str]) -> Array | None:
    """The numbers, if every text is a plainly written whole one: 7 or 7.0, but not 007 or 7e0."""
    numbers = []
    for text in texts:
        if not (match := _WHOLE.fullmatch(text)):
            return None
        numbers.append(int(match[1]))
    array = integers(numbers)
    return None if array.dtype.kind == "O" else array


def as_typed(tuples: ContingencyTable, n_keys: int) -> ContingencyTable:
    """Tuples of text, with numbers for each key column that allows it, and for the labels if all do."""
    numbers = [whole_numbers(labels) for labels in tuples.labels]
    true, *preds = tuples.labels[n_keys:]
    if any(column is None for column in numbers[n_keys:]):
        for pred in preds:
            _check_predictions(true, pred)
        _warn_of_words_among_numbers(unite(tuples.labels[n_keys:])[0])
        numbers[n_keys:] = tuples.labels[n_keys:]
    labels = [text if whole is None else whole for text, whole in zip(tuples.labels, numbers, strict=True)]
    return tuples.rebuilt(labels, tuples.codes)


def _check_predictions(true: Array, pred: Array) -> None:
    if not any(re.search(r"[.,]0*[1-9]|e-", label) for label in true) and all(map(_NUMBER.fullmatch, pred)):
        for label in pred:
            if not float(label.replace(",", ".")).is_integer():
                raise ValueError(
                    f"The predictions hold {brief(label)}, but no true label is a fraction. If they are "
                    "probabilities or scores, turn them into labels first."
                )
    if len(true) and set(true).isdisjoint(pred):
        warn(
            f"No predicted label ({listing(pred, 4)}) is among the true ones ({listing(true, 4)}). "
            "Check that both are written in the same way."
        )


def _warn_of_words_among_numbers(labels: Array) -> None:
    words = [label for label in labels if not _NUMBER.fullmatch(label)]
    if words and len(labels) > 2 * len(words):
        warn(
            f"The labels are numbers but for {listing(words)}, which count as classes too. "
            "If they stand for missing values, drop those rows."
        )


def warn_of_spelling(part: Part, n_keys: int) -> None:
    if not isinstance(part, ContingencyTable):
        _warn_of_look_alikes(part.labels, "labels")
        return
    _warn_of_look_alikes(unite(part.labels[n_keys:])[0], "labels")
    for keys in part.labels[:n_keys]:
        _warn_of_look_alikes(keys, "group keys")


def _warn_of_look_alikes(labels: Array, what: str) -> None:
    if len(labels) == 0 or kind_of(labels) != "text":
        return
    first: dict[str, str] = {}
    alike = []
    for label in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        number = _WHOLE.fullmatch(plain)
        other = first.setdefault(number[1] if number else plain, label)
        if other != label:
            alike.append((other, label))
    if alike:
        warn(
            f"Some {what} differ only by case, spaces or Unicode form, or as 1 does from 1.0, and count "
            f"apart: {listing(alike, 5)}. If they are meant as one, write them alike."
        )
