"""A compiled call as one gate of the computation graph."""

from collections.abc import Sequence
from typing import Any

from ..closures import Opaque
from ..engine import Value, walking
from ..modes import active, mode, refuse_if_tracing
from .layout import Layout

_WHY = "it is compiled; second derivatives need the plain function"


class Batch(Value):
    """Its inputs are all the Values that the function read; its local gradients are one vector.

    The tuples that other gates have are made only if something asks for them.
    """

    __slots__ = ("_given", "_layout", "_name", "_record")

    def __init__(
        self,
        name: str,
        data: float,
        layout: Layout,
        record: Any,
        given: Sequence[tuple[Value, float]] = (),
    ) -> None:
        """`record`: the layout's numbers, then their gradient. `given`: (argument, gradient)."""
        self._data, self._grad, self._walk = data, 0.0, None
        self._name, self._record = name, record
        self._layout: Layout | None = layout
        self._given = [(value._data, local) for value, local in given] if given else ()
        self.operands = self.inputs = (
            layout.leaves + tuple([value for value, _ in given]) if given else layout.leaves
        )
        if active and mode.scope:
            self.scope = mode.scope

    def __getattr__(self, name: str) -> Any:
        if name not in ("rule", "local_grads") or (layout := self._layout) is None:
            raise AttributeError(f"'Value' object has no attribute {name!r}")
        if name == "rule":
            numbers = self._record[layout.positions].tolist() + [x for x, _ in self._given]
            self.rule = Opaque(self._name, _WHY, numbers)
            return self.rule
        vector = self._record[layout.size + layout.positions]
        self.local_grads = (*vector.tolist(), *(local for _, local in self._given))
        return self.local_grads

    def backward(self) -> None:
        """When it leads straight to leaves, the whole backward pass is one vector addition."""
        layout = self._layout
        if layout is None or self._given or not layout.only_leaves:
            return super().backward()
        refuse_if_tracing("calls backward()")
        with walking:
            self._grad += 1.0
            layout.add_to_grads(self._record[layout.size :])
        return None

    def __getstate__(self) -> Any:
        ancestors, fields = super().__getstate__()
        return ancestors, {**fields, "_layout": None, "_record": None}
