"""Tags such as B-PER: the schemes that join them into entities, and the codes that the kernel reads."""

from __future__ import annotations

import numbers
import re
import threading
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from .._errors import brief, invalid_parameter
from .._kernels.spans import CONTINUES, ENDS, IGNORED, ILLEGAL, INVALID, STARTS, CodeTable
from .._types import Array

PREFIXES = "OBIESLUM"
# The prefixes of each scheme besides O. None stands for the lenient rules.
SCHEMES = {
    None: "BIESLUM",
    "IOB1": "BI",
    "IOB2": "BI",
    "IOE1": "IE",
    "IOE2": "IE",
    "IOBES": "BIES",
    "BILOU": "BILU",
}
# The type of a bare B or I, as seqeval names it.
NO_TYPE = "_"
MAX_TABLE_IDS = 1 << 16

_TAG = re.compile(r"(?P<prefix>[A-Z])(?:(?:-|(?=_))(?P<type>|\S(?:.*\S)?))?")
_SUFFIXED_TAG = re.compile(r"(?:(?P<type>|\S(?:.*\S)?)(?:-|(?<=_)))?(?P<prefix>[A-Z])")


def scheme_name(scheme: Any) -> str | None:
    """Takes a name in any case, or one of seqeval's classes."""
    is_class = isinstance(scheme, type) and scheme.__module__ == "seqeval.scheme"
    name = scheme.__name__ if is_class else scheme
    if name is None or (isinstance(name, str) and name.upper() in SCHEMES):
        return name and name.upper()
    raise invalid_parameter("scheme", scheme, f"{', '.join(map(repr, filter(None, SCHEMES)))} or None")


def _rule(scheme: str | None, first: str, second: str, same_type: bool) -> int:
    """What happens between two tags with the prefixes O, B, I, E or S."""
    continues = same_type and first in "BI" and second in "IE"
    # The lenient rules: whatever does not continue an entity ends it and starts another.
    starts, ends = second != "O" and not continues, first != "O" and not continues
    is_stray, is_unfinished = second in "IE" and not continues, first in "BI" and not continues
    touches_same_type = same_type and "O" not in (first, second)
    if scheme is None:
        illegal = is_stray
    elif scheme == "IOB1":  # B only parts two entities of one type
        illegal = second == "B" and not touches_same_type
        starts = (starts and not illegal) or (continues and first == "B")
        ends = ends and not (illegal and first == "B")
    elif scheme == "IOE1":  # and here E does
        illegal = first == "E" and not touches_same_type
        ends = ends and not illegal
    else:
        is_stray, is_unfinished = is_stray and scheme != "IOE2", is_unfinished and scheme != "IOB2"
        starts, ends, illegal = starts and not is_stray, ends and not is_unfinished, is_stray or is_unfinished
    return STARTS * starts | CONTINUES * continues | ENDS * ends | ILLEGAL * illegal


@cache
def rules_of(scheme: str | None) -> tuple[int, ...]:
    """For types that differ and then that agree, and each first prefix: four bits for each second one."""
    roles = PREFIXES.translate(str.maketrans("LUM", "ESI"))
    return tuple(
        sum(_rule(scheme, first, second, same_type) << 4 * place for place, second in enumerate(roles))
        for same_type, first in product((False, True), roles)
    )


def _plain(tag: Any) -> Any:
    """A loop over a tensor gives tensors of one id."""
    return tag.item() if getattr(tag, "ndim", None) == 0 else tag


class TagCodes(dict[Any, int]):
    """The code of each tag, or of each id of one, worked out when it first comes. Threads may share it."""

    def __init__(
        self, scheme: str | None, tags: Sequence[str] = (), ignore: Sequence[Any] = (), suffix: bool = False
    ) -> None:
        super().__init__(dict.fromkeys(ignore, IGNORED))
        self.scheme, self.tags, self.ignore, self.suffix = scheme, tags, ignore, suffix
        self._by_id: dict[Any, str] = dict(enumerate(tags))
        self._types, self._lock = {"": 0}, threading.Lock()

    def __missing__(self, tag: Any) -> int:
        code = INVALID
        if not isinstance(tag, str):
            code = self[self._by_id[tag]] if tag in self._by_id else INVALID
        elif tag == "O":
            code = 0
        elif (parts := self._parts(tag)) and parts["prefix"] in SCHEMES[self.scheme]:
            with self._lock:
                number = self._types.setdefault(parts["type"] or NO_TYPE, len(self._types))
            code = number << 3 | PREFIXES.index(parts["prefix"])
        if code != INVALID:
            self[tag] = code
        return code

    def _parts(self, tag: str) -> re.Match[str] | None:
        return (_SUFFIXED_TAG if self.suffix else _TAG).fullmatch(tag)

    def types(self) -> list[str]:
        """The name of each type by its number. The first is that of O."""
        with self._lock:
            return list(self._types)

    def codes_of(self, tags: Iterable[Any]) -> Array:
        codes = [self[tag] if isinstance(tag, str | numbers.Real) else INVALID for tag in map(_plain, tags)]
        return np.array(codes, np.int32)

    @cached_property
    def table_of_ids(self) -> CodeTable | None:
        """None if an ignored id lies too far from the others for one table."""
        ids = [*range(len(self.tags)), *(tag for tag in self.ignore if not isinstance(tag, str))]
        low, high = min(ids, default=0), max(ids, default=0)
        if max(-low, high) > len(self.tags) + MAX_TABLE_IDS:
            return None
        codes = [INVALID] * (high - low + 1)
        for tag_id in ids:
            codes[tag_id - low] = self[tag_id]
        return CodeTable(codes, low)

    def tags_of(self, codes: Iterable[int]) -> list[str]:
        types = self.types()
        parts = [(PREFIXES[code & 7], types[code >> 3]) for code in codes]
        return [prefix if name in ("", NO_TYPE) else f"{prefix}-{name}" for prefix, name in parts]

    def explain(self, tag: Any) -> str:
        """Why a value has no code."""
        tag = _plain(tag)
        if isinstance(tag, numbers.Real) and tag == tag:
            if not self.tags:
                return (
                    f"{brief(tag)}, which is no tag. For ids, name the tag of each with SpanCounts(tags=...)."
                )
            if tag not in self._by_id:
                return (
                    f"{brief(tag)}, but tags names the ids 0 to {len(self.tags) - 1}. If that id marks "
                    f"padding, pass `ignore={brief(tag)}`."
                )
            tag = self._by_id[tag]
        parts = self._parts(tag) if isinstance(tag, str) else None
        if parts and parts["prefix"] in SCHEMES[None]:
            fitting = [name for name, prefixes in SCHEMES.items() if name and parts["prefix"] in prefixes]
            return (
                f"{brief(tag)}, which {self.scheme} lacks: its prefixes are "
                f"{', '.join(SCHEMES[self.scheme])} and O. Mend the tag, or use "
                f"{' or '.join([*fitting, 'no scheme'])}."
            )
        example = "PER-B" if self.suffix else "B-PER"
        return (
            f"{brief(tag)}, which is no tag of an entity. A tag is O, or like {example} with B, I, E, S, L, "
            "U or M, and no space around it. Score other labels one by one, as classes."
        )
