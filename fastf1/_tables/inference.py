"""Gives labels that were read as text their type, and one spelling each.

All of it works on distinct labels. Results match their input element for element.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import listing
from .._inputs.labels import around_missing, integers, kind_of, objects, split_missing, with_missing
from .._kernels.search import Texts
from .._types import Array

SPACES = " \t\r\n\u00a0\u3000"
TRUTH_VALUES = {"false": 0, "true": 1}
DIGITS, NOT_ASCII = b"0123456789", bytes(range(128, 256))
END = "\0"  # follows each label, where many are treated as one string
_INTEGER = re.compile(r"(-?(?:0|[1-9][0-9]{0,19}))(?:\.0+)?")
# Only as programs print numbers: R's 1e+05, Java's 1.0E7 and NumPy's 1.000e+00. A code such as 2E1 is none.
_SCIENTIFIC = re.compile(r"-?[0-9](?:(?:\.[0-9]+)?[eE]\+[0-9]{2}|\.[0-9]+E[0-9]{1,2})")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"[-+]?(?:[0-9]*[.,]0*[1-9][0-9]*(?:[eE]-[0-9]+|[eE]\+?0+)?|[0-9.]+[eE]-[0-9]+)")
_ASCII_SPACES = b" \t\r\n"
_MAX_BOOLEAN_SPELLINGS = 100


def infer_labels(sides: Sequence[Array], is_text: Sequence[bool], exact: bool = False) -> list[Array]:
    """The true labels and each model's, as one kind: numbers if all the text allows it, and else text."""
    if not any(is_text):
        return list(sides)
    kinds = {kind_of(side) for side, text in zip(sides, is_text, strict=True) if len(side) and not text}
    is_exact = exact and not kinds  # stored numbers were never typed in any way
    if kinds <= {"numbers"}:
        for convert in (integers_of,) if is_exact else (integers_of, _booleans_of):
            numbers = [
                convert(side, is_exact) if text else side for side, text in zip(sides, is_text, strict=True)
            ]
            known = [side for side in numbers if side is not None]
            if len(known) == len(sides) and (convert is integers_of or _are_booleans(sides, known)):
                return known
    sides = [as_text(side) for side in sides]
    if exact:
        return sides
    names = common_names(sides)
    return [renamed(side, names) for side in sides]


def infer_keys(keys: Array, is_text: bool, exact: bool = False) -> Array:
    """The keys of one column of groups. In text, an empty one is missing."""
    if not is_text or len(keys) == 0:
        return keys
    present, is_none = split_missing(keys)
    if len(present) == 0 or kind_of(present) != "text":
        return keys
    search = Texts(present)
    if (is_blank := search.made_of(_ASCII_SPACES) | (search.lengths == 0)).any():
        present, is_none[~is_none] = present[~is_blank], is_blank
    return with_missing(infer_labels([present], [True], exact)[0] if len(present) else present, is_none)


def _booleans_of(texts: Array, exact: bool) -> Array | None:
    if len(texts) > _MAX_BOOLEAN_SPELLINGS:
        return None
    values = [(TRUTH_VALUES | {"0": 0, "1": 1}).get(plain_spelling(text)) for text in texts]
    return None if None in values else np.array(values, np.int64)


def _are_booleans(sides: Sequence[Array], numbers: Sequence[Array]) -> bool:
    """True and false become 1 and 0 only where they meet those."""
    has_number = any(plain_spelling(str(label)) not in TRUTH_VALUES for side in sides for label in side[:100])
    is_stored = any(side.dtype == bool for side in sides)
    return (has_number or is_stored) and all(np.isin(side, (0, 1)).all() for side in numbers)


def integer_of(text: str) -> int | None:
    """The number, if it is written as a program writes an integer: 7, 7.0 or 1e+05, but not 007."""
    text = text.strip(SPACES)
    if match := _INTEGER.fullmatch(text):
        return int(match[1])
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer() and abs(float(text)) < 2**53:
        return int(float(text))
    return None


def integers_of(texts: Array, exact: bool = False) -> Array | None:
    """The numbers, if all are integers of 64 bits. With `exact`, each must be written as Python prints it."""
    if len(texts) and (integer_of(texts[0]) is None or integer_of(texts[-1]) is None):
        return None
    search = Texts(texts)
    is_plain = search.made_of(DIGITS) & (search.lengths <= 18)
    is_plain &= ~search.starting_with(b"0") | (search.lengths == 1)
    others = []
    for text in texts[~is_plain].tolist():
        if (number := integer_of(text)) is None or (exact and str(number) != text):
            return None
        others.append(number)
    rest, plain = integers(others), texts[is_plain].astype(np.int64)
    if rest.dtype.kind == "O":
        return None
    numbers = np.empty(len(texts), rest.dtype)
    numbers[is_plain], numbers[~is_plain] = plain, rest
    return numbers


def are_numbers(labels: Array, search: Texts) -> Array:
    """Which of some text is a number of any kind."""
    found = search.made_of(DIGITS)
    others = np.flatnonzero(search.made_of(DIGITS + b"+-.,eE") & ~found)
    found[others] = [bool(_NUMBER.fullmatch(label)) for label in labels[others].tolist()]
    return found


def is_fraction(text: str) -> bool:
    return bool(_FRACTION.fullmatch(text))


def fractions_among(labels: Array, search: Texts) -> Iterable[str]:
    may_be = search.made_of(DIGITS + b"+-.,eE")
    return filter(is_fraction, labels[may_be & search.containing(b".,-")].tolist() if may_be.any() else ())


def plain_spelling(text: str) -> str:
    """What all the ways to write one label have in common."""
    text = _tidied(text)
    if text.lower() in TRUTH_VALUES:
        return text.lower()
    return text if (number := integer_of(text)) is None else str(number)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(SPACES) or text)


def plain_spellings(labels: Array, search: Texts | None = None) -> dict[str, str]:
    """Those that differ from the label's own."""
    search = search or Texts(labels)
    may_differ = search.starting_with(_ASCII_SPACES) | search.ending_with(_ASCII_SPACES)
    may_differ |= search.starting_with(b"tTfF") & search.ending_with(b"eE") & (search.lengths <= 5)
    if (is_numeral := search.made_of(DIGITS + b"+-.eE")).any():
        may_differ |= is_numeral & search.containing(b".+-")
    joined = END + END.join(labels[not_ascii := search.containing(NOT_ASCII)].tolist()) + END
    is_padded = any(space + END in joined or END + space in joined for space in SPACES[-2:])
    if is_padded or not unicodedata.is_normalized("NFC", joined):
        may_differ |= not_ascii
    candidates = labels[may_differ].tolist()
    return {label: plain for label in candidates if (plain := plain_spelling(label)) != label}


def common_names(sides: Sequence[Array]) -> dict[str, str]:
    """The name of each spelling, plain ones included, that is not a label's name itself.

    True and false keep the case of the first side that has them. So does 2.0 keep its point beside 2.1,
    where it is a version or a code.
    """
    searches = [Texts(side) for side in sides]
    variants = [plain_spellings(*pair) for pair in zip(sides, searches, strict=True)]
    plain = {label: spelling for found in variants for label, spelling in found.items()}
    if not plain:
        return {}
    are_codes = any(any(fractions_among(*pair)) for pair in zip(sides, searches, strict=True))
    as_typed = {s for s in plain.values() if s in TRUTH_VALUES or (are_codes and integer_of(s) is not None)}
    names: dict[str, str] = {}
    for index, (side, found) in enumerate(zip(sides, variants, strict=True) if as_typed else ()):
        for label in sorted({*as_typed.intersection(side.tolist()), *map(_tidied, found)}, key=_shortest):
            if (spelling := plain_spelling(label)) in as_typed:
                name = names.setdefault(spelling, label)
                if name != label and index == 0 < len(sides) - 1 and spelling not in TRUTH_VALUES:
                    raise ValueError(
                        f"The true labels {listing([name, label])} are one number, but beside fractions "
                        "they may be two codes. Write them alike, or pass `exact_labels=True`."
                    )
    changes = names | {label: names.get(spelling, spelling) for label, spelling in plain.items()}
    return {label: name for label, name in changes.items() if label != name}


def _shortest(label: str) -> tuple[int, str]:
    return len(label), label


def renamed(labels: Array, names: Mapping[str, str]) -> Array:
    """The same array where there is nothing to rename."""
    return objects([names.get(label, label) for label in labels.tolist()]) if names else labels


def as_text(labels: Array) -> Array:
    """Labels as a text file would hold them."""
    if len(labels) == 0 or kind_of(labels) == "text":
        return labels
    if labels.dtype.kind == "O" and None in labels:
        return around_missing(as_text, labels)
    if kind_of(labels) == "bytes":
        return objects([label.decode(errors="surrogateescape") for label in labels])
    return (labels.astype(int) if labels.dtype == bool else labels).astype(str).astype(object)


def spelled_like(given: Array, labels: Array) -> Array:
    """Text that an option gives, in the spelling that some labels have for it."""
    absent = set(given.tolist()).difference(labels.tolist())
    if not absent:
        return given
    wanted = {plain_spelling(text) for text in absent}
    names = {plain: label for label, plain in plain_spellings(labels).items()}
    names |= {label: label for label in wanted.intersection(labels.tolist())}
    return renamed(given, {text: names.get(plain_spelling(text), text) for text in absent})


def label_like(value: Any, labels: Array) -> Any:
    """A label that an option gives, perhaps as text, in the kind of `labels`. If it has none, it stays."""
    kind = kind_of(labels) if len(labels) else None
    if not isinstance(value, str):
        return str(value) if kind == "text" and isinstance(value, int | np.integer) else value
    plain = plain_spelling(value)
    if kind == "numbers":
        return TRUTH_VALUES.get(plain, value) if (number := integer_of(plain)) is None else number
    if kind == "text" and (plain != value or plain in TRUTH_VALUES):
        return spelled_like(objects([value]), labels)[0]
    return value.encode() if kind == "bytes" else value
