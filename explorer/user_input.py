"""Numbers and lists as a user types them on a page or on the command line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


def parse_number(name: str, value: object) -> float:
    """Parse a number with a decimal point or an unambiguous decimal comma."""
    text = str(value).strip().replace("−", "-")
    integer_part, _, fraction = text.lstrip("-").partition(",")
    if len(fraction) == 3 and integer_part != "0":
        raise ValueError(f"For {name!r}, write {text!r} with a decimal point, or with no mark.")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"{name!r} needs a number, not {text[:40]!r}.") from None


def parse_number_list(name: str, text: str) -> list[float]:
    """Parse numbers between commas or spaces. Decimal commas need semicolons between the numbers.

    >>> parse_number_list("size", "1, 2.5, 4"), parse_number_list("size", "0,5; 2")
    ([1.0, 2.5, 4.0], [0.5, 2.0])
    """
    if ";" not in text and re.search(r"\d,\d", text) and re.search(r"\S\s+\S", text):
        raise ValueError(
            f"The values {text[:40]!r} of {name!r} are ambiguous. Put semicolons between them."
        )
    items = re.split(";" if ";" in text else r"[,\s]", text)
    return [parse_number(name, item) for item in items if item.strip()]


def split_outcomes(text: str) -> list[str]:
    """Split `text` at line breaks if it has several lines, and otherwise at commas."""
    lines = [line for line in text.splitlines() if line.strip()]
    return lines if len(lines) > 1 else text.split(",")


@contextmanager
def rename_parameters(names: Mapping[str, str]) -> Iterator[None]:
    """Replace parameter names by `names` in a ValueError from the block, except within quotes."""
    pattern = rf"""(?<!\w)'[^']*'|"[^"]*"|\b({"|".join(names)})\b=?"""
    try:
        yield
    except ValueError as error:

        def replace_name(match: re.Match[str]) -> str:
            return names[match[1]] + " " * match[0].endswith("=") if match[1] else match[0]

        raise ValueError(re.sub(pattern, replace_name, str(error))) from error
