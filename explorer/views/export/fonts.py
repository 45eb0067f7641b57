"""Choose fonts that have a glyph for each character, and wrap text to a width."""

import re
import textwrap
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

BUNDLED_FAMILIES = ("DejaVu Sans", "STIXGeneral")  # matplotlib ships both
REGULAR = 400, "normal"  # a font's weight and style


def select_font_families(texts: Iterable[str]) -> list[str]:
    """Return the bundled families, and the installed ones that other scripts in `texts` need."""
    missing = {ord(character) for text in texts for character in text if character.isprintable()}
    fonts = font_manager.fontManager.ttflist
    installed = {font.name: font.fname for font in fonts if (font.weight, font.style) == REGULAR}
    others = sorted(name for name in installed if not name.startswith("Last Resort"))
    families = []
    for family in [*BUNDLED_FAMILIES, *others]:
        if covered := missing & _list_code_points(installed[family]):
            families.append(family)
            missing -= covered
        if not missing:
            break
    return list(dict.fromkeys([BUNDLED_FAMILIES[0], *families, "sans-serif"]))


@cache
def _list_code_points(path: str) -> frozenset[int]:
    try:
        font = font_manager.get_font(path)
    except OSError, RuntimeError:  # the font has been removed, or FreeType cannot scale it
        return frozenset()
    return frozenset(font.get_charmap())


def remove_control_characters(text: str) -> str:
    """Replace line breaks, and the characters that XML forbids, with spaces."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)


def measure_text(text: str, size: float | str) -> float:
    """Return the width of the longest line of `text` in points, at the font size `size`."""
    font = FontProperties(size=size)
    extents = (text_to_path.get_text_width_height_descent(s, font, False) for s in text.split("\n"))
    return float(max(extent[0] for extent in extents))


def wrap_text(text: str, width: float, size: float | str, max_line_count: int = 4) -> str:
    """Break `text` into lines of at most `width` points, and truncate it after the last line."""
    wrapped = text = remove_control_characters(text)[:1000]
    column_count = len(text)
    while column_count > 4 and (excess := measure_text(wrapped, size) / width) > 1:
        column_count = max(min(column_count - 1, int(column_count / excess)), 4)
        wrapped = textwrap.fill(text, column_count, max_lines=max_line_count, placeholder="…")
    return wrapped
