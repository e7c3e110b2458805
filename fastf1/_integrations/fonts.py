"""Users' text in a plot: never typeset as mathematics, and never drawn as empty boxes."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from .._errors import require


def drawable(texts: Iterable[str]) -> tuple[list[str], dict[str, Any]]:
    """The texts, and the Matplotlib properties to draw them with.

    Installed fonts fill in for characters that the chosen ones lack. A character that no font has becomes
    its escape, such as \\u732b, so that different labels still look different.
    """
    texts = list(texts)
    # Matplotlib would typeset a label such as $5 or $x$.
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    missing = {char for text in texts for char in text if not char.isascii()}
    if missing:
        chosen = list(require("matplotlib", "plot").rcParams["font.family"])
        missing = _without_glyphs(missing, chosen)
        fallbacks, missing = _fallbacks(missing)
        if fallbacks:
            properties["fontfamily"] = chosen + fallbacks
    escapes = {ord(char): ascii(char)[1:-1] for char in missing}
    return [text.translate(escapes) for text in texts], properties


def _without_glyphs(chars: set[str], families: list[str]) -> set[str]:
    fonts = require("matplotlib.font_manager", "plot")
    for family in families:
        glyphs = _glyphs(fonts.findfont(fonts.FontProperties(family=[family])))
        chars = {char for char in chars if ord(char) not in glyphs}
    return chars


def _fallbacks(missing: set[str]) -> tuple[list[str], set[str]]:
    """Installed families that have some of the characters, and the characters that none has."""
    families = []
    installed = require("matplotlib.font_manager", "plot").fontManager.ttflist
    for font in sorted(installed, key=lambda font: ("Sans" not in font.name, font.name)):
        # Matplotlib's Last Resort has a glyph for every character, which is the box.
        is_usable = font.style == "normal" and "LastResort" not in font.name.replace(" ", "")
        if is_usable and any(ord(char) in _glyphs(font.fname) for char in missing):
            families.append(font.name)
            missing = _without_glyphs(missing, [font.name])
    return families, missing


@cache
def _glyphs(path: str) -> frozenset[int]:
    try:
        return frozenset(require("matplotlib.font_manager", "plot").get_font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts is cached, and may name one that is gone
        return frozenset()
