"""The one place where a table's labels are checked for likely mistakes, whatever its format or task.

The checks read the distinct labels, once the rows are counted. Each mistake would give a wrong score and
could also be meant, so it is an error that names both ways out.
"""

from __future__ import annotations

import enum
import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from .._errors import LabelError, brief, listing
from .._inputs.labels import concatenate, kind_of, objects, unite
from .._kernels.search import Texts
from .._kernels.text import Vocabulary
from .._types import Array
from .inference import END, NOT_ASCII, TRUTH_VALUES, are_numbers, fractions_among, integer_of, plain_spelling
from .request import Request

# What nearest-neighbour searches fill short rows with, and what PyTorch's losses skip.
COMMON_PADDING = NO_NEIGHBOUR, MASKED = -1, -100
# What programs write for a missing value. Among words, only a spreadsheet's errors are no class.
_MISSING_NUMBERS = ("nan", "NaN", "NAN", "NA", "N/A", "n/a", "<NA>", "None", "null", "NULL", "\\N")
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_PRINTED_LIST = re.compile(r"\[(?:['\"].*['\"]|np\..*|(?:-?[\d.]+(?:e[-+]?\d+)?(?:[, ]+|(?=\])))*)\]", re.S)
_TAG = re.compile(r"[BIELSU]-.|O$")
_FOLDED_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ \t\r\n.\0" + NOT_ASCII  # `_folded` changes no others
MAX_SAMPLED = 2000  # of the labels that hold a separator or a bracket
MIN_ROWS_TO_MEET = 100  # in fewer, a model may miss every class by chance
_OR_EXACT = "If the labels are meant as they are, pass `exact_labels=True`."


class Layout(enum.Flag):
    """What the rows showed that their distinct labels do not."""

    NONE = 0
    LISTS = enum.auto()
    FROM_TEXT = enum.auto()  # the lists' labels have yet to get their type
    SPLIT = enum.auto()  # the lists were written in cells
    SEVERAL = enum.auto()  # some such cell held several labels
    PADDED = enum.auto()  # rows end in -1 or -100, as padded ones do
    NOT_PADDED = enum.auto()  # it also stands where padding does not


def padding_layout(bounds: Sequence[Array], sides: Sequence[Array], marker: int) -> Layout:
    """Padding comes twice running, or last in rows of one length. Row r is bounds[r] to bounds[r + 1]."""
    layout = Layout.NONE
    for ends, items in zip(bounds, sides, strict=True):
        if (is_marker := items == marker).any():
            has_next, lengths = is_marker.copy(), np.diff(ends)
            has_next[ends[1:] - 1] = False
            following = is_marker[1:][has_next[:-1]]
            if following.any() or (len(following) == 0 and lengths.min() == lengths.max() > 1):
                layout |= Layout.PADDED
            elif len(following):
                layout |= Layout.NOT_PADDED
    return layout


class Labels:
    """Distinct labels of one kind, in any order, and the sides on which each occurs."""

    def __init__(self, values: Array, is_true: Array, is_predicted: Array) -> None:
        self.values, self.is_true, self.is_predicted = values, is_true, is_predicted
        self.is_text = len(values) > 0 and kind_of(values) == "text"

    @classmethod
    def of_true(cls, values: Array) -> Labels:
        return cls(values, np.ones(len(values), bool), np.zeros(len(values), bool))

    @classmethod
    def of_sides(cls, true: Array, predicted: Array) -> Labels:
        """From labels that may repeat."""
        values = concatenate([side for side in (true, predicted) if len(side)] or [true])
        is_true = np.arange(len(values)) < len(true)
        return cls(values, is_true, ~is_true).distinct()

    @classmethod
    def union(cls, parts: Sequence[Labels]) -> Labels:
        arrays = zip(*((part.values, part.is_true, part.is_predicted) for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, arrays)).distinct()

    def distinct(self) -> Labels:
        values = self.values
        codes = Vocabulary().encode_objects(values, False) if self.is_text else unite([values])[1][0]
        examples = np.empty(codes.max(initial=-1) + 1, np.intp)
        examples[codes] = np.arange(len(codes))
        sides = (
            np.bincount(codes[side], minlength=len(examples)) > 0
            for side in (self.is_true, self.is_predicted)
        )
        return Labels(values[examples], *sides)

    @property
    def size(self) -> int:
        return len(self.values)

    @classmethod
    def of_counts(cls, values: Array, tp: Array, fp: Array, fn: Array) -> Labels:
        return cls(values, (tp != 0) | (fn != 0), (tp != 0) | (fp != 0))

    @cached_property
    def search(self) -> Texts:
        return Texts(self.values)

    @cached_property
    def is_number(self) -> Array:
        return are_numbers(self.values, self.search)

    def among(self, words: Collection[str]) -> Array:
        """Which text labels are one of a few words, outer spaces aside."""
        found = self.search.starting_with(bytes({ord(" "), *(word.encode()[0] for word in words)}))
        found &= self.search.ending_with(bytes({ord(" "), *(word.encode()[-1] for word in words)}))
        found[found] = [label.strip() in words for label in self.values[found].tolist()]
        return found

    def negative(self, chosen: Array) -> set[int]:
        """The negative integers among the chosen labels."""
        if self.is_text:
            found = map(integer_of, self.values[chosen & self.search.starting_with(b"-")].tolist())
            return {number for number in found if number}
        is_numeric = len(self.values) and kind_of(self.values) == "numbers"
        return set(self.values[chosen & (self.values < 0)].tolist()) if is_numeric else set()

    def shown(self, chosen: Array) -> str:
        return listing(np.sort(self.values[chosen][:MAX_SAMPLED]), 4)


def check_labels(labels: Labels, request: Request, n_rows: int, layout: Layout = Layout.NONE) -> None:
    if request.exact_labels:
        return
    named = named_labels(request)
    _check_padding(labels, request, named, layout)
    if not labels.is_text:
        return
    _check_missing(labels, named, layout)
    _check_not_scores(labels, request)
    if Layout.LISTS not in layout:
        _check_not_lists(labels, request)
    elif Layout.SPLIT in layout and request.label_separator is None:
        _check_separator(labels, request, layout)
    if request.multilabel:
        _check_not_tags(labels)
    check_look_alikes(labels, named=named_labels(request, "missing_as"))
    _check_sides_meet(labels, named_labels(request, "missing_as"), 0 if Layout.LISTS in layout else n_rows)


def named_labels(request: Request, *options: str) -> set[str]:
    """The labels that the user wrote in options, as text. They are meant."""
    given = [
        getattr(request, option)
        for option in options or ("labels", "classes", "ignore", "missing_as", "pos_label")
        if option in request.given
    ]
    return {str(label) for value in given for label in np.array(value, object, ndmin=1).tolist()}


def _check_padding(labels: Labels, request: Request, named: set[str], layout: Layout) -> None:
    true = labels.negative(labels.is_true)
    is_masked = true - {NO_NEIGHBOUR} == {MASKED} and str(MASKED) not in named
    if Layout.LISTS not in layout:
        if is_masked:
            otherwise = _OR_EXACT if request.scores else "If it is a class, name every class in `labels=`."
            raise ValueError(
                f"A true label is {MASKED}, which usually marks rows to skip. To drop them, pass "
                f"`ignore={MASKED}`. {otherwise}"
            )
        return
    negative = true | labels.negative(labels.is_predicted)
    is_padded = layout & (Layout.PADDED | Layout.NOT_PADDED) == Layout.PADDED
    if is_masked or (is_padded and negative and negative <= {NO_NEIGHBOUR, MASKED}):
        padding = MASKED if is_masked else max(negative)
        if str(padding) not in named:
            raise ValueError(
                f"The lists hold {padding}, which usually fills short rows. To leave it out, pass "
                f"`padding={padding}`. {_OR_EXACT}"
            )


def missing_values(labels: Labels, named: set[str]) -> Array:
    """Which text labels stand for an empty cell."""
    is_missing = labels.among({*_MISSING_NUMBERS, *_SPREADSHEET_ERRORS})
    if not is_missing.any():
        return is_missing
    is_named = is_missing.copy()
    is_named[is_missing] = [label.strip() in named for label in labels.values[is_missing].tolist()]
    others = ~is_missing & ~labels.is_number
    words = {plain_spelling(label) for label in labels.values[others][:100].tolist() if label not in named}
    is_among_numbers = not is_missing.all() and words <= TRUTH_VALUES.keys()
    return (is_missing if is_among_numbers else labels.among(_SPREADSHEET_ERRORS)) & ~is_named


def _check_missing(labels: Labels, named: set[str], layout: Layout) -> None:
    if not (is_missing := missing_values(labels, named)).any():
        return
    if Layout.LISTS in layout:
        side, advice = "lists", f"To leave it out, pass `padding={labels.values[is_missing][0]!r}`."
    elif (is_true := is_missing & labels.is_true).any():
        side, is_missing, advice = "true labels", is_true, "To leave those rows out, pass `extra='drop'`."
    else:
        side, advice = "predictions", "To count those rows as predicting a label, pass `missing_as=LABEL`."
    raise LabelError(
        f"The {side} hold {labels.shown(is_missing)}, which stands for a missing value. {advice} {_OR_EXACT}"
    )


def _check_not_scores(labels: Labels, request: Request) -> None:
    is_guess = labels.is_predicted & ~labels.is_true
    if request.scores or not is_guess.any() or not labels.is_number[labels.is_predicted].all():
        return
    true, guesses = labels.values[labels.is_true], labels.values[is_guess]
    if not any(fractions_among(true, Texts(true))):
        for fraction in fractions_among(guesses, Texts(guesses)):
            raise ValueError(
                f"The predictions hold {brief(fraction)}, but no true label is a fraction. If they are "
                f"probabilities or scores, pass `scores=True`. {_OR_EXACT}"
            )


def _sample(labels: Labels, chosen: Array) -> list[str]:
    places = np.flatnonzero(chosen)
    return sorted(labels.values[places[:: len(places) // MAX_SAMPLED + 1]].tolist())


def _items(label: str, separator: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, label.split(separator))))


def _joined_labels(labels: Labels, separator: str) -> list[str]:
    """Labels that come in two orders, or whose items are labels too, unless chance explains so few.

    A class such as "very good" beside "good" and "very bad" is neither.
    """
    has_separator = labels.search.containing(separator.encode())
    split = {label: _items(label, separator) for label in _sample(labels, has_separator)}
    if not split:
        return []
    known = set().union(*split.values()).intersection(labels.values[~has_separator].tolist())
    orders: dict[frozenset[str], str] = {}
    lists: dict[str, None] = {}
    for label, items in split.items():
        other = orders.setdefault(items, label)
        if len(items) > 1 and (items <= known or other.split() != label.split()):
            lists |= dict.fromkeys([other, label])
    # Names of several words are common, such as "red wine" beside "red" and "wine".
    is_likely = len(lists) > max(1, len(split) / 2) if separator == " " else 10 * len(lists) >= len(split)
    return list(lists) if is_likely else []


def _are_names(labels: Sequence[str]) -> bool:
    """In names such as "north east" and "south east", a word either leads or ends. In lists some do both."""
    split = [label.split() for label in labels]
    leading, following = (
        {word for words in split for word in words[at]} for at in (slice(-1), slice(1, None))
    )
    return leading.isdisjoint(following) and not all(map(str.isdigit, leading | following))


def _check_not_lists(labels: Labels, request: Request) -> None:
    bracketed = _sample(labels, labels.search.starting_with(b"[("))
    lists, option = list(filter(_PRINTED_LIST.fullmatch, bracketed)), ""
    if 2 * len(lists) <= len(bracketed):  # such as the bins [0,10] and (10,20]
        for separator in "|;, ":
            lists = _joined_labels(labels, separator)
            if lists := [] if separator == " " and _are_names(lists) else lists:
                option = "" if separator == "|" else f" and `label_separator={separator!r}`"
                break
    if lists:
        others = "" if request.scores else " For tags, pass `spans=True`, and for scores `scores=True`."
        raise ValueError(
            f"Some labels look like lists: {listing(lists, 4)}. If a row can have several labels, pass "
            f"`multilabel=True`{option}.{others} {_OR_EXACT}"
        )


def _check_separator(labels: Labels, request: Request, layout: Layout) -> None:
    """Where no cell was split, much less is needed to show that cells have another separator."""
    for separator in ";" if Layout.SEVERAL in layout else ";, ":
        lists = _joined_labels(labels, separator)
        has_separator = labels.search.containing(separator.encode())
        if Layout.SEVERAL not in layout and has_separator.any():
            sample = _sample(labels, labels.is_true | labels.is_predicted)
            share_items = len(set().union(*(_items(label, separator) for label in sample))) <= len(sample)
            is_ranking = (request.top_k or 0) > 1 and has_separator[labels.is_predicted].all()
            if is_ranking or separator == ";" or (share_items and (separator == "," or request.multilabel)):
                lists = _sample(labels, has_separator)
        if lists:
            raise ValueError(
                f"Some labels look like lists: {listing(lists, 4)}. To split them, pass "
                f"`label_separator={separator!r}`. {_OR_EXACT}"
            )


def _check_not_tags(labels: Labels) -> None:
    if not all(map(_TAG.match, labels.values)) or len(tags := set(labels.values.tolist())) < 2:
        return
    if "O" in tags or any(tag[0] == "B" and f"I{tag[1:]}" in tags for tag in tags):
        raise ValueError(
            f"The labels {listing(sorted(tags), 4)} look like tags, whose order is lost in a set. To score "
            f"entities, pass `spans=True` in place of `multilabel=True`. {_OR_EXACT}"
        )


def _folded(labels: Array) -> Array:
    """Without what sets look-alikes apart: case, Unicode form, spare spaces, a last full stop and ".0"."""
    if (joined := END.join([*labels.tolist(), ""])).count(END) > len(labels):
        joined = "".join(label.replace(END, "\1") + END for label in labels)
    if not joined.isascii():
        joined = unicodedata.normalize("NFKC", joined)
    joined = joined.casefold()
    for space in "\t\r\n":
        joined = joined.replace(space, " ")
    if " " in joined:
        while "  " in joined:
            joined = joined.replace("  ", " ")
        joined = joined.replace(" " + END, END).replace(END + " ", END).removeprefix(" ")
    if "." in joined:
        joined = joined.replace("." + END, END)
    if ".0" + END in joined:
        joined = re.sub(r"(?<![^\0])(-?[0-9]+)\.0\0", "\\1\0", joined)
    return objects(joined.split(END)[:-1])


def _may_look_alike(labels: Labels, suspects: Array) -> Array:
    """The suspects that may be folded to the text of another label, and those. A hash rules out most."""
    hashes = labels.search.loose_hashes()
    if (not_ascii := labels.search.containing(NOT_ASCII)).any():
        hashes[not_ascii] = Texts(_folded(labels.values[not_ascii])).loose_hashes()
    bits = min(int(np.count_nonzero(suspects)).bit_length() + 7, 26)
    slots = np.right_shift(hashes, 32 - bits, dtype=np.intp)
    has_suspect, has_other = np.zeros((2, 1 << bits), bool)
    has_suspect[slots[suspects]] = True
    found = ~suspects & has_suspect[slots]
    has_other[slots[found]] = True
    found[suspects] = has_other[slots[suspects]]
    return found


def _look_alikes(values: Array, suspects: Array, models: Array) -> list[tuple[int, int]]:
    """The place of each suspect that is folded to the text of a model, with that of the model."""
    codes = (vocabulary := Vocabulary()).encode_objects(_folded(values), False)
    model_of = np.full(len(vocabulary), -1)
    model_of[codes[models]] = np.flatnonzero(models)
    places = np.flatnonzero(suspects & (model_of[codes] >= 0))
    return list(zip(places.tolist(), model_of[codes[places]].tolist(), strict=True))


def check_look_alikes(labels: Labels, named: Collection[str] = ()) -> None:
    """Two spellings that are both true, as a and A in OCR, are two classes."""
    if not labels.is_text or not (is_guess := labels.is_predicted & ~labels.is_true).any():
        return
    if not labels.search.containing(_FOLDED_BYTES).any():
        return
    near = np.flatnonzero(_may_look_alike(labels, is_guess))
    found = _look_alikes(values := labels.values[near], is_guess[near], labels.is_true[near])
    pairs = [values[list(pair)].tolist() for pair in found[:MAX_SAMPLED]]
    if pairs := sorted(pair for pair in pairs if pair[0] not in named):
        more = f" So it is with {len(found) - 1:,} more." * (len(found) > 1)
        raise ValueError(
            f"{brief(pairs[0][0])} is predicted but never true, and looks like the true label "
            f"{brief(pairs[0][1])}.{more} Write them alike. {_OR_EXACT}"
        )


def _check_sides_meet(labels: Labels, named: set[str], n_rows: int) -> None:
    true, predicted = labels.is_true, labels.is_predicted
    if (true & predicted).any() or not true.any():
        return
    predicted = predicted & ~labels.among(named) if named else predicted
    if not predicted.any():
        return
    kinds = [set(np.unique(labels.is_number[side]).tolist()) for side in (true, predicted)]
    if kinds[0].isdisjoint(kinds[1]) or (n_rows >= MIN_ROWS_TO_MEET and min(true.sum(), predicted.sum()) > 1):
        raise LabelError(
            f"No predicted label ({labels.shown(predicted)}) is among the true ones ({labels.shown(true)}). "
            f"Map one side to the labels of the other. {_OR_EXACT}"
        )


def check_ignored(unused: Array, true: Array, advice: str = "") -> None:
    """A label to ignore need not occur, but one that only resembles a true label is a mistake."""
    parts = [(text, part) for text in unused.tolist() for part in dict.fromkeys([text, *text.split(",")])]
    if not (parts and len(true)):
        return
    values = np.concatenate([objects([part for _, part in parts]), true])
    is_part = np.arange(len(values)) < len(parts)
    for part, label in _look_alikes(values, is_part, ~is_part):
        raise ValueError(
            f"`ignore=` names {brief(parts[part][0])}, which no row has, while the true label "
            f"{brief(values[label])} still counts. "
            f"{advice or 'Write each label as the table does, and by itself.'} {_OR_EXACT}"
        )
