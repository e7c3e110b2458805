"""Gives labels that were read as text their type, and warns of labels that look like slips.

All of it works on distinct labels, once the rows are counted. Results match their input element for element.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .._errors import brief, listing, warn
from .._inputs.labels import integers, kind_of, objects
from .._types import Array

_WHOLE = re.compile(r"\s*(-?(?:0|[1-9][0-9]{0,19}))(?:\.0+)?\s*")
_AS_NUMPY_SAVES = re.compile(r"-?[0-9]\.[0-9]{18}e\+(?:0[0-9]|1[0-4])")  # np.savetxt's default
_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*")
_TRUTH_VALUES = {"false": 0, "true": 1}
# Slips are made by hand, in few labels. Searching millions for them would take longer than counting.
MOST_SEARCHED = 100_000


def infer_labels(sides: Sequence[Array], is_text: Sequence[bool], multilabel: bool = False) -> list[Array]:
    """The true labels and each model's, as one kind: numbers if all the text allows it, and else text."""
    kinds = {kind_of(side) for side, text in zip(sides, is_text, strict=True) if len(side) and not text}
    if any(is_text) and kinds <= {"numbers"}:
        numbers = [whole_numbers(side) if text else side for side, text in zip(sides, is_text, strict=True)]
        known = [side for side in numbers if side is not None]
        if known and all(np.isin(side, (0, 1)).all() for side in known):
            numbers = [
                _truth_values(side) if whole is None else whole
                for side, whole in zip(sides, numbers, strict=True)
            ]
        if all(side is not None for side in numbers):
            return [side for side in numbers if side is not None]
    if any(is_text):
        sides = [as_text(side) for side in sides]
        if not multilabel:
            for pred in sides[1:]:
                _check_predictions(sides[0], pred)
    if all(len(side) <= MOST_SEARCHED and (len(side) == 0 or kind_of(side) == "text") for side in sides):
        labels = sorted(set(chain.from_iterable(sides)))
        if any(is_text):
            _warn_of_words_among_numbers(labels)
        _warn_of_look_alikes(labels, "labels")
        if not multilabel:
            _warn_of_lists(labels)
    return list(sides)


def infer_keys(keys: Array, is_text: bool) -> Array:
    """The keys of one column of groups."""
    if is_text and (numbers := whole_numbers(keys)) is not None:
        return numbers
    if 0 < len(keys) <= MOST_SEARCHED and kind_of(keys) == "text":
        _warn_of_look_alikes(keys, "group keys")
    return keys


def whole_numbers(texts: Iterable[str]) -> Array | None:
    """The numbers, if every text is a plainly written whole one: 7 or 7.0, but not 007 or 7e0."""
    numbers = []
    for text in texts:
        if match := _WHOLE.fullmatch(text):
            numbers.append(int(match[1]))
        elif _AS_NUMPY_SAVES.fullmatch(text) and float(text).is_integer():
            numbers.append(int(float(text)))
        else:
            return None
    array = integers(numbers)
    return None if array.dtype.kind == "O" else array


def as_text(labels: Array) -> Array:
    """Labels as a text file would hold them."""
    if len(labels) == 0 or kind_of(labels) == "text":
        return labels
    if kind_of(labels) == "bytes":
        return objects([label.decode(errors="surrogateescape") for label in labels])
    return (labels.astype(int) if labels.dtype == bool else labels).astype(str).astype(object)


def label_like(value: Any, labels: Array) -> Any:
    """A label that an option gives, perhaps as text, in the kind of `labels`. If it has none, it stays."""
    kind = kind_of(labels) if len(labels) else None
    if not isinstance(value, str):
        return str(value) if kind == "text" and isinstance(value, int | np.integer) else value
    if kind == "numbers":
        whole = _WHOLE.fullmatch(value)
        return int(whole[1]) if whole else _TRUTH_VALUES.get(value.strip().lower(), value)
    return value.encode() if kind == "bytes" else value


def _truth_values(texts: Array) -> Array | None:
    if len(texts) > 100:
        return None
    values = [_TRUTH_VALUES.get(text.strip().lower()) for text in texts]
    return None if None in values else np.array(values, np.int64)


def _check_predictions(true: Array, pred: Array) -> None:
    if all(map(_NUMBER.fullmatch, pred)) and not any(re.search(r"[.,]0*[1-9]|e-", label) for label in true):
        for label in pred:
            if not float(label.replace(",", ".")).is_integer():
                raise ValueError(
                    f"The predictions hold {brief(label)}, but no true label is a fraction. If they are "
                    "probabilities or scores, pass --scores (scores=True), or turn them into labels first."
                )
    if len(true) and set(true[:100]).isdisjoint(pred) and set(true).isdisjoint(pred):
        warn(
            f"No predicted label ({listing(pred, 4)}) is among the true ones ({listing(true, 4)}). "
            "Check that both are written in the same way."
        )


def _warn_of_words_among_numbers(labels: Sequence[str]) -> None:
    words = [label for label in labels if not _NUMBER.fullmatch(label)]
    if words and len(labels) > 2 * len(words):
        warn(
            f"The labels are numbers but for {listing(words)}, which count as classes too. "
            "If they stand for missing values, drop those rows."
        )


def _warn_of_look_alikes(labels: Iterable[str], what: str) -> None:
    first: dict[str, str] = {}
    alike = []
    for label in labels:
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
        number = _WHOLE.fullmatch(plain)
        other = first.setdefault(number[1] if number else plain, label)
        if other != label:
            alike.append((other, label))
    if alike:
        warn(
            f"Some {what} differ only by case, spaces or Unicode form, by a full stop, or as 1 does from "
            f"1.0, and count apart: {listing(alike, 5)}. If they are meant as one, write them alike."
        )


def _warn_of_lists(labels: Sequence[str]) -> None:
    """Lists are in brackets, or come in two orders, or are made of items that are labels too.

    A class such as "very good" beside "good" and "very bad" is none of those.
    """
    option = ""
    lists = [label for label in labels if re.fullmatch(r"\[(?:|['\"\d].*)\]", label)]
    known = set(labels)
    for separator in "" if lists else "|;, ":
        orders: dict[frozenset[str], str] = {}
        for label in labels:
            if separator in label:
                items = frozenset(filter(None, map(str.strip, label.split(separator))))
                other = orders.setdefault(items, label)
                if len(items) > 1 and (items <= known or other.split() != label.split()):
                    lists += dict.fromkeys([other, label])
        # A large set of phrases has a few such labels by chance.
        if lists and 10 * len(lists) >= len(orders):
            option = f" --label-separator '{separator}'"
            break
        lists = []
    if lists:
        warn(
            f"Some labels look like lists, yet each counts as one class: {listing(lists, 4)}. "
            "If they are the tags of a sentence, pass --spans, and for scores --scores. "
            f"If a row can have several labels, pass --multilabel{option}."
        )
