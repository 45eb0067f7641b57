"""Text with TeX formulas, converted to MathML, which browsers typeset without a script."""

import re
from functools import lru_cache

from math_core import LatexToMathML

from explorer.views.blocks import Markup

CONVERTER = LatexToMathML(fancy_error=False)
FORMULA_PATTERN = re.compile(r"(\$\$?)(.+?)\1", re.DOTALL)


def render_formulas(text: str) -> Markup:
    r"""Convert trusted HTML with TeX in $inline$ or $$display$$ delimiters to HTML with MathML.

    `text` must not contain a user's text. Join that to the result, after `escape_text`.

    Examples
    --------
    >>> render_formulas(r"Noise $\gamma$")
    'Noise <math><mi>γ</mi></math>'
    """
    return Markup(FORMULA_PATTERN.sub(lambda match: _convert_tex(match[2], match[1] == "$$"), text))


def render_paragraphs(*paragraphs: str) -> tuple[Markup, ...]:
    return tuple(map(render_formulas, paragraphs))


@lru_cache(maxsize=1024)
def _convert_tex(tex: str, is_display: bool) -> str:
    return CONVERTER.convert_with_local_state(tex, displaystyle=is_display)
