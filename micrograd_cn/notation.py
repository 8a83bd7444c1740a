"""Numbers and names as a textbook prints them."""

import math
import re

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def number(x: float, decimals: int = 2) -> str:
    """`x` rounded for reading: never -0.00, and never 0.00 for what is not zero.

    >>> [number(x) for x in (0.7311, -0.0, 0.00123, 3e-7, 1.5e9)]
    ['0.73', '0.00', '0.0012', '3.0e-7', '1.5e9']
    """
    if not math.isfinite(x):
        return "NaN" if math.isnan(x) else "∞" if x > 0 else "-∞"
    if x == 0 or (abs(x) < 1e6 and round(x, decimals) != 0):
        return f"{x + 0.0:.{decimals}f}"
    if 1e-4 <= abs(x) < 1:
        return f"{x:.2g}"
    mantissa, exponent = f"{x:.{max(decimals - 1, 1)}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def subscripted(label: str) -> str:
    """A name that ends in digits, with those lowered. Any other label is left as typed.

    >>> subscripted("w12"), subscripted("P(a|b)")
    ('w₁₂', 'P(a|b)')
    """
    match = re.fullmatch(r"([^\W\d_]+)([0-9]+)", label)
    return match[1] + match[2].translate(_SUBSCRIPTS) if match else label
