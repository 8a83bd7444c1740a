"""What a formula's signs do to numbers, Values and arrays of either. A vector is a column.

NumPy is loaded only once there is an array.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import functional as F
from .. import ops
from ..engine import Value

LARGEST_ARRAY = 1_000_000


class Misfit(Exception):
    """The operands do not suit the operation. The formula adds where that happened."""


def shape(x: Any) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def describe(x: Any) -> str:
    """
    >>> describe(1.0), describe(stack(1.0, 2.0))
    ('a number', 'a vector of 2')
    """
    return describe_shape(shape(x))


def describe_shape(sizes: tuple[int, ...]) -> str:
    if len(sizes) < 2:
        return f"a vector of {sizes[0]}" if sizes else "a number"
    return f"a {'×'.join(map(str, sizes))} {'matrix' if len(sizes) == 2 else 'array'}"


def _require_small(*sizes: int) -> None:
    if math.prod(sizes) > LARGEST_ARRAY:
        raise Misfit(f"this makes {describe_shape(sizes)}; the limit is {LARGEST_ARRAY:,} entries")


def _aligned(a: Any, b: Any) -> tuple[Any, Any]:
    """A vector beside a matrix, turned to the one side of it that it fits."""
    if len(shape(a)) == 1 and len(shape(b)) == 2:
        b, a = _aligned(b, a)
    elif len(shape(a)) == 2 and len(shape(b)) == 1 and len(b) == len(a):
        if a.shape[1] == len(b) > 1:
            raise Misfit(
                f"{describe(b)} fits both the rows and the columns of {describe(a)}: "
                "give it as a column, [[1],[2]], or as a row, [[1,2]]"
            )
        b = b.reshape(-1, 1)
    return a, b


def each(function: Callable[..., Any], *xs: Any) -> Any:
    """`function` of numbers, applied entry by entry if there is an array."""
    if not any(map(shape, xs)):
        return function(*xs)
    import numpy as np

    if len(xs) == 2:
        xs = _aligned(*xs)
    try:
        _require_small(*np.broadcast_shapes(*map(shape, xs)))
    except ValueError:
        raise Misfit(f"{' and '.join(map(describe, xs))} do not match entry by entry") from None
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, len(xs), 1)(*xs)


def entrywise(op: ops.Op) -> Callable[..., Any]:
    """An operation of the table. On plain numbers it makes no gate."""
    one = partial(F.evaluate, op)

    def run(*xs: Any) -> Any:
        for x in xs:
            if not isinstance(x, (float, Value)):
                return each(one, *xs)
        return one(*xs)

    return run


multiply = entrywise(ops.MUL)
_raise = entrywise(ops.POW)


def power(a: Any, b: Any) -> Any:
    if len(shape(a)) == 2 and len(a) == a.shape[1] > 1 and isinstance(b, float) and b == -1:
        raise Misfit("there is no matrix inverse: write 1/W for the reciprocal of each entry")
    return _raise(a, b)


def matmul(a: Any, b: Any) -> Any:
    """The matrix product, with one dot gate for each entry. A single entry becomes a number."""
    if not shape(a) or not shape(b):
        return multiply(a, b)
    import numpy as np

    if a.ndim == 1 and b.ndim == 2 and len(b) == 1:  # q·xᵀ
        a = a.reshape(-1, 1)
    if max(a.ndim, b.ndim) > 2 or a.shape[-1] != len(b):
        raise Misfit(
            f"{describe(a)} and {describe(b)} have no matrix product: "
            "is a transpose missing, or should this be '*', entry by entry?"
        )
    sizes = a.shape[:-1] + b.shape[1:]
    _require_small(*sizes)
    rows, columns = a.reshape(-1, len(b)).tolist(), b.reshape(len(b), -1).T.tolist()
    entries = [
        F.dot(row, column) if len(b) > 1 else multiply(row[0], column[0])
        for row in rows
        for column in columns
    ]
    return entries[0] if len(entries) == 1 else np.array(entries, dtype=object).reshape(sizes)


def star(a: Any, b: Any) -> Any:
    """`*` is entry by entry. NumPy and MATLAB disagree on a matrix and a vector."""
    if {len(shape(a)), len(shape(b))} == {1, 2} and min(a.size, b.size) > 1:
        raise Misfit(
            f"'*' between {describe(a)} and {describe(b)} is ambiguous: "
            "write '@' for the matrix product, or '⊙' for entry by entry"
        )
    return multiply(a, b)


def beside(a: Any, b: Any) -> Any:
    """A product with no sign, or with ×."""
    if not (shape(a) and shape(b)):
        return multiply(a, b)
    if len(shape(a)) == len(shape(b)) == 1 and max(len(a), len(b)) > 1:
        raise Misfit(
            "this product of two vectors is ambiguous: write a*b for entry by entry, "
            "a@b for the dot product, or a@b.T for the outer product"
        )
    return matmul(a, b)


def transpose(x: Any) -> Any:
    if not shape(x):
        return x
    return x.reshape(1, -1) if x.ndim == 1 else x.T


def stack(*items: Any) -> Any:
    """[a, b, …]"""
    import numpy as np

    if len({*map(shape, items)}) > 1:
        raise Misfit("the rows of a matrix must all have the same length")
    if len(shape(items[0])) > 1:
        raise Misfit("an array is a vector or a matrix: this one has a third dimension")
    _require_small(len(items), *shape(items[0]))
    return np.array(items, dtype=object)


def entry(x: Any, *position: float) -> Any:
    """x[i] or x[i, j]"""
    if not shape(x):
        raise Misfit("only an array has entries: for a product write '*'")
    if len(position) > x.ndim or any(map(operator.ge, position, x.shape)):
        raise Misfit(f"{describe(x)} has no such entry: they are counted from 0")
    return x[tuple(map(int, position))]


def entries(*xs: Any) -> list[Any]:
    return [item for x in xs for item in (x.flat if shape(x) else (x,))]


def _comparison(test: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """1 where it holds, else 0. While compiling, the engine gives a recorded Value instead."""

    def one(a: Any, b: Any) -> Any:
        holds = test(a, b)
        return F.where(holds, 1.0, 0.0) if isinstance(holds, Value) else float(holds)

    return lambda a, b: each(one, a, b)


COMPARISONS = {
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
}
SUMS = {"+": entrywise(ops.ADD), "-": entrywise(ops.SUB)}
PRODUCTS = {
    "*": star,
    "/": entrywise(ops.DIV),
    "@": matmul,
    "·": matmul,
    "×": beside,
    "⊙": multiply,
}
negate = entrywise(ops.NEG)
