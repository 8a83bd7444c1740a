"""What is in force in this thread while gates are made: `no_grad`, tracing, a named group."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, Protocol

from .ops import Op


class Tracer(Protocol):
    """Takes over from the engine, to record a function instead of running it."""

    def apply(self, op: Op, operands: Sequence[Any]) -> Any: ...
    def compare(self, symbol: str, a: Any, b: Any) -> Any: ...
    def call(self, name: str, *args: Any) -> Any:
        """Stand in for `Value(...)`, `detach`, `where` or `take`."""

    def refuse(self, action: str) -> NoReturn:
        """Raise, because the function did something that needs a Value's number."""


class Scope:
    """One call of a `mg.gate` function, neuron, layer or model, which views can fold.

    Each gate points to the innermost scope that it was made in. `kind` is "gate", "neuron",
    "layer" or "model"; `args` are the arguments of a "gate" call.
    """

    __slots__ = ("args", "kind", "name", "parent")

    def __init__(self, kind: str, name: str, args: tuple[Any, ...] = ()) -> None:
        self.kind, self.name, self.args = kind, name, args
        self.parent: Scope | None = mode.scope


class _Mode(threading.local):
    recording = True
    ieee = False  # local gradients are being built, and those never raise DomainError
    tracer: Tracer | None = None
    scope: Scope | None = None
    on_grad: Callable[[Any], None] | None = None  # told of each Value whose `grad` is used


mode = _Mode()

# One entry for each `using` block open in any thread. While it is empty, as it mostly is, the
# engine need not read the slower thread-local `mode`.
active: list[None] = []


class using:
    """Set one field of `mode` for the length of a `with` block."""

    __slots__ = ("field", "value")

    def __init__(self, field: str, value: object) -> None:
        self.field, self.value = field, value

    def _swap(self) -> None:
        previous = getattr(mode, self.field)
        setattr(mode, self.field, self.value)
        self.value = previous

    def __enter__(self) -> None:
        active.append(None)
        self._swap()

    def __exit__(self, *exception: object) -> None:
        self._swap()
        active.pop()


def refuse_if_tracing(action: str) -> None:
    if active and mode.tracer:
        mode.tracer.refuse(action)


def before_using_grad(value: object) -> None:
    refuse_if_tracing("uses .grad")
    if mode.on_grad:
        mode.on_grad(value)


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute values without recording a graph, in this thread. Also a decorator.

    >>> import micrograd_cn as mg
    >>> with no_grad():
    ...     y = mg.Value(2.0) * 3
    >>> y.data, y.inputs
    (6.0, ())
    """
    with using("recording", False):
        yield
