"""The comparison key for labels, shared by the learners, the experiments and the tables."""

import re
import unicodedata


def make_label_key(label: object) -> str:
    """Return a key that ignores case, whitespace, a final period and the format of an integer.

    >>> make_label_key(" Yes.") == make_label_key("yes")
    True
    >>> make_label_key("1.0") == make_label_key(1)
    True
    >>> len(set(map(make_label_key, ["1.1", "1.10", "11", "1 1", "1¹", "A+", "A-", "+", "-"])))
    9
    """
    key = str(label)
    if not key.isascii():
        key = unicodedata.normalize("NFC", "".join(map(_normalize_character, key)))
    words = " ".join(key.casefold().replace("−", "-").split())
    key = re.sub(r"(?<!\d) | (?!\d)", "", words)  # a space between digits is significant
    return re.sub(r"^\+?(-?\d+)(?:[.,]0{0,2})?$|(?<=\w)\.$", r"\1", key)


def _normalize_character(character: str) -> str:
    """Apply NFKC, except where it would turn 10² into 102, or 1½ into 11⁄2."""
    if unicodedata.decomposition(character).startswith(("<super>", "<sub>", "<fraction>")):
        return character
    return unicodedata.normalize("NFKC", character)
