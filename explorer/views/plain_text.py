"""The text of a view as plain text, for a script to print."""

import re
from collections.abc import Iterable
from html import unescape

from explorer.views.blocks import Headline, Markup


def format_plain_text(content: object) -> str:
    """Convert a list of `Headline`, or `Markup`, to lines of text. Table cells end in tabs."""
    if isinstance(content, Headline):
        return f"{content.label}: {content.value}" + (f" ({content.note})" if content.note else "")
    if isinstance(content, Iterable) and not isinstance(content, str):
        return "\n".join(map(format_plain_text, content))
    if not isinstance(content, Markup):
        return str(content)
    text = re.sub(r"<br>|(?<=\.)<div[^>]*>|</(tr|p|div|li|h\d)>", "\n", content)
    text = re.sub(r"</t[dh]>", "\t", text).replace("<sup>", "^")
    return unescape(re.sub(r"<[^>]*>", "", text)).strip()
