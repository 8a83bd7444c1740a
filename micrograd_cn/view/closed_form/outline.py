"""Run a function for the shape of its graph alone, so that no point needs choosing."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ... import ops
from ...engine import Value
from ...maths import to_float
from ...modes import mode, using
from ...ops import CUT, Op


class NoClosedForm(ValueError):
    """A derivative cannot be written as a formula, or not as one that anybody could read."""


# Conditions, as gates whose value is 1 or 0.
_TESTS = {
    symbol: Op(symbol, symbol, value, lambda m, y, a, b: (CUT, CUT))
    for symbol, value in {
        "<": lambda m, a, b: m.where(a < b, 1, 0),
        "<=": lambda m, a, b: m.where(a <= b, 1, 0),
        ">": lambda m, a, b: m.where(a > b, 1, 0),
        ">=": lambda m, a, b: m.where(a >= b, 1, 0),
        "&": lambda m, a, b: m.where(a, b, 0),
        "|": lambda m, a, b: m.where(a, 1, b),
    }.items()
}


class _Blank(Value):
    """A gate without numbers. Conditions are such gates too, so both branches are kept."""

    def __init__(self, op: Op, operands: Sequence[Any]) -> None:
        super().__init__(math.nan)
        self.rule, self.scope = op, mode.scope
        self.operands = tuple(x if isinstance(x, Value) else to_float(x) for x in operands)
        self.inputs = tuple(x for x in operands if isinstance(x, Value))
        self.local_grads = (math.nan,) * len(self.inputs)

    def __and__(self, other: Any) -> Value:
        return _Blank(_TESTS["&"], (self, other))

    def __or__(self, other: Any) -> Value:
        return _Blank(_TESTS["|"], (self, other))


class _Outliner:
    """A `modes.Tracer`."""

    def __init__(self, what: str) -> None:
        self.what = what

    def apply(self, op: Op, operands: Sequence[Any]) -> Value:
        return _Blank(op, operands)

    def compare(self, symbol: str, a: Any, b: Any) -> Value:
        return _Blank(_TESTS[symbol], (a, b)) if symbol in _TESTS else self.refuse("uses ==")

    def call(self, name: str, *args: Any) -> Any:
        if name == "Value":
            return args[1]
        if name == "where":
            return _Blank(ops.WHERE, [x() if callable(x) else x for x in args])
        return 0.0 if name == "peak" else self.refuse(f"uses {name}")

    def refuse(self, action: str) -> NoReturn:
        raise NoClosedForm(
            f"{self.what} {action}, which needs a number: write it with mg functions "
            "(mg.exp, not math.exp; mg.where, not if)"
        )


def outline(what: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What the function returns, made of gates that hold no numbers. Errors call it `what`."""
    with using("tracer", _Outliner(what)):
        return function(*args, **kwargs)
