"""Number formatting for page text."""

import math


def format_number(value: float, digits: int = 3) -> str:
    """Round to `digits` significant digits: 1,230 or 0.0123; 1.23×10⁻⁶ outside [10⁻³, 10⁷)."""
    if math.isinf(value):
        return "∞"
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if value and not -3 <= int(exponent) < 7:
        return f"{mantissa}×{format_power_of_ten(int(exponent))}"
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def format_power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def format_percent(fraction: float) -> str:
    """Round to two significant digits, but never up to 100%."""
    return "100%" if fraction >= 1 - 1e-9 else f"{format_number(min(100 * fraction, 99), 2)}%"
