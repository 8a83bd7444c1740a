"""The maths functions that the rules in `ops` are written over, and their float versions.

A rule takes them as its argument `m`. Given floats it computes a number; given other kinds of
`m` the same rule builds Values (higher derivatives), SymPy formulas or machine code.
"""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, Protocol


class Maths(Protocol):
    """What a rule may use besides `+ - *`, `abs` and `< <= > >=`."""

    def exp(self, x: Any, /) -> Any: ...
    def log(self, x: Any, /) -> Any: ...
    def log1p(self, x: Any, /) -> Any: ...
    def sqrt(self, x: Any, /) -> Any: ...
    def sin(self, x: Any, /) -> Any: ...
    def cos(self, x: Any, /) -> Any: ...
    def tanh(self, x: Any, /) -> Any: ...
    def divide(self, a: Any, b: Any, /) -> Any: ...
    def power(self, a: Any, b: Any, /) -> Any: ...
    def equal(self, a: Any, b: Any, /) -> Any: ...
    def where(self, condition: Any, a: Any, b: Any, /) -> Any: ...

    def peak(self, xs: Sequence[Any], /) -> Any:
        """The constant to take out of exponentials so that none overflows; 0 in exact algebra."""


class Strict:
    """Floats as Python has them: a result that is undefined or too large raises."""

    exp, log, log1p, sqrt = math.exp, math.log, math.log1p, math.sqrt
    sin, cos, tanh, power = math.sin, math.cos, math.tanh, math.pow

    def divide(self, a: float, b: float) -> float:
        return a / b

    def equal(self, a: float, b: float) -> bool:
        return a == b

    def where(self, condition: float, a: float, b: float) -> float:
        return a if condition else b

    def peak(self, xs: Sequence[float]) -> float:
        top = max(xs)
        return top if math.isfinite(top) else 0.0


def _never_raising(function: Callable[..., float], instead: Callable[..., float]) -> Any:
    def total(*xs: float) -> float:
        try:
            return function(*xs)
        except (ArithmeticError, ValueError):
            return instead(*xs)

    return staticmethod(total)


def _power_out_of_range(a: float, b: float) -> float:
    if a < 0 and b % 1:
        return math.nan
    return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


class Ieee(Strict):
    """Floats as the processor has them: such a result is an infinity or NaN."""

    exp = _never_raising(math.exp, lambda x: math.inf)
    log = _never_raising(math.log, lambda x: -math.inf if x == 0 else math.nan)
    sqrt = _never_raising(math.sqrt, lambda x: math.nan)
    sin = _never_raising(math.sin, lambda x: math.nan)
    cos = _never_raising(math.cos, lambda x: math.nan)
    power = _never_raising(math.pow, _power_out_of_range)

    def divide(self, a: float, b: float) -> float:
        return a / b if b else a * math.copysign(math.inf, b)


STRICT: Any = Strict()
IEEE: Any = Ieee()


_REAL = (float, int, Real)


def is_real(x: object) -> bool:
    """Whether `x` is an int, bool, float, Fraction or real NumPy scalar."""
    if isinstance(x, _REAL):
        return True
    # NumPy's bool is the one real scalar that does not register as Real.
    return type(x).__module__ == "numpy" and type(x).__name__ in ("bool", "bool_")


def to_float(x: Any) -> float:
    """`x` as a Python float, or a TypeError that says what to write instead."""
    if is_real(x):
        return float(x)
    if hasattr(x, "local_grads"):
        cure = "use the Value itself, v.data for its number, or v.detach() for a copy"
    elif isinstance(x, str):
        cure = "convert text with float(text)"
    elif hasattr(x, "__len__"):
        cure = "for several numbers use mg.array(numbers), or one call for each"
    else:
        cure = "give an int or a float"
    raise TypeError(f"expected a real number, got {type(x).__name__}: {cure}")
