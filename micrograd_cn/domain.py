"""What happens where an operation has no value."""

from collections.abc import Sequence
from typing import Any

from .errors import DomainError
from .maths import IEEE
from .modes import mode
from .ops import Op


def outside_domain(
    op: Op, operands: Sequence[Any], numbers: list[float], error: Exception
) -> float:
    """Raise DomainError, naming the operation, its numbers and their labels.

    Inside a local gradient, return IEEE's infinity or NaN instead.
    """
    if mode.ieee:
        return float(op.value(IEEE, *numbers))
    labels = [getattr(x, "label", "") for x in operands]
    shown = [f"{name}={x!r}" if name else repr(x) for name, x in zip(labels, numbers, strict=True)]
    if op.name in ("/", "**"):
        call = f"({shown[0]}) {op.name} ({shown[1]})"
    else:
        call = f"{op.name}({', '.join(shown)})"
    reason = "is too large for a float" if isinstance(error, OverflowError) else "is undefined"
    raise DomainError(f"{call} {reason}") from None
