"""Run a function on symbols and record its gates, or say why that cannot stand for the function."""

import linecache
import math
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..engine import Value
from ..errors import CompileError
from ..functional import elementwise
from ..gates import Primitive
from ..maths import to_float
from ..modes import mode, using
from ..ops import Op
from . import randomness
from . import trace as extra
from .shapes import put_together, size_of, take_apart
from .trace import Argument, Gate, Trace
from .watching import Watch, is_library

MOST_GATES = 2_000_000

_BRANCH = "choose with mg.where(condition, a, b), and index with mg.take(values, index)"
_CURES = {
    "reads .data": f"use the Value itself, or v.detach(); {_BRANCH}",
    "branches on data": _BRANCH,
    "uses == on a Value": f"compare with < <= > >=; {_BRANCH}",
    "indexes or counts with data": f"{_BRANCH}; close over a fixed count instead of passing it",
    "turns a Value into a float": "use mg.exp, mg.log and so on, which take numbers and Values",
    "assigns a _backward closure": "define the operation with mg.primitive",
    "uses & or | on numbers": "they join comparisons only, as in (x > 0) & (y > 0)",
    "adds two comparisons": "Python would count them and NumPy would not: use |, or 1.0 * (x > 0)",
    "takes a gradient": "second derivatives need the plain function",
    "draws a random number": "draw it outside and pass it in as an argument",
    "gives different gates each time it runs": (
        "pass what changes (a random draw, a counter, the time) in as an argument"
    ),
}


def _place(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The first of the frames that is in the user's code, with its line."""
    for frame, line in frames:
        if not is_library(frame.f_globals.get("__name__")):
            file = frame.f_code.co_filename
            return f"\n  {file}, line {line}\n    {linecache.getline(file, line).strip()}".rstrip()
    return ""


def _here() -> str:
    return _place(traceback.walk_stack(sys._getframe()))


def _refusal(action: str, place: str) -> CompileError:
    cure = _CURES.get(action, "do that outside the compiled function")
    return CompileError(f"cannot compile a function that {action}: {cure}{place}")


def _refusing(action: str) -> Any:
    def refuse(self: "Traced", *args: object) -> NoReturn:
        self.tracer.refuse(action)

    return refuse


class Traced(Value):
    """What a function gets while it is traced: a gate with no number."""

    __slots__ = ("gate", "tracer")

    def __init__(self, tracer: "Tracer", gate: int) -> None:
        self.tracer, self.gate, self.label, self.scope = tracer, gate, "", None

    def __getattr__(self, name: str) -> NoReturn:
        if name in Value.__slots__:
            raise CompileError(
                "a Value made inside a compiled function has no number and no graph: "
                f"return it instead of keeping it{_here()}"
            )
        raise AttributeError(f"'Value' object has no attribute {name!r}")

    __eq__ = __ne__ = _refusing("uses == on a Value")
    __hash__ = __index__ = __int__ = _refusing("indexes or counts with data")

    def __and__(self, other: Any) -> Value:
        return self.tracer.logic(ops.MIN, self, other)

    def __or__(self, other: Any) -> Value:
        return self.tracer.logic(ops.MAX, self, other)

    __rand__, __ror__ = __and__, __or__

    def __repr__(self) -> str:
        return "Value(being traced)"


def _comparing(ufunc: Any) -> Any:
    return lambda self, other: ufunc(self, other, dtype=object)


class _TracedArray(np.ndarray[Any, Any]):
    """An array whose comparisons stay symbols, where NumPy would ask each for True or False."""

    __lt__, __le__ = _comparing(np.less), _comparing(np.less_equal)
    __gt__, __ge__ = _comparing(np.greater), _comparing(np.greater_equal)

    def __array_wrap__(self, array: Any, *details: Any) -> Any:
        return array.view(_TracedArray) if array.ndim else array.item()


class Tracer:
    """Stands in for the engine during one run of a function."""

    def __init__(self, arguments: tuple[Argument, ...], places: bool = False) -> None:
        self.trace = Trace(arguments)
        self.known: dict[Gate, int] = {}
        self.values: dict[Value, int] = {}
        self.guard: int | None = None  # the condition under which the current `where` branch runs
        self.checking = True
        self.truths: set[int] = set()  # the gates that are eagerly True or False
        self.error: CompileError | None = None
        self.places: list[str] | None = [] if places else None

    def refuse(self, action: str) -> NoReturn:
        self.error = self.error or _refusal(
            action, _here()
        )  # kept, in case the function catches it
        raise self.error

    def _add(self, op: Any, *args: Any) -> int:
        trace, gate = self.trace, Gate(op, args)
        number = self.known.setdefault(gate, len(trace.gates))
        if number == len(trace.gates):
            if number >= MOST_GATES:
                self.refuse(f"makes more than {MOST_GATES:,} gates for one sample")
            trace.gates.append(gate)
            if self.places is not None:
                self.places.append(_here())
            if isinstance(op, Op):
                if not trace.varying.isdisjoint(args):
                    trace.varying.add(number)
                if op in extra.FLAT or trace.fixed.issuperset(args):
                    trace.fixed.add(number)
        return number

    def _gate_of(self, x: Any) -> int:
        if type(x) is Traced:
            if x.tracer is not self:
                self.refuse("keeps a Value from an earlier call")
            return x.gate
        if isinstance(x, Value):
            number = self.values.get(x)
            if number is None:
                number = self.values[x] = ~len(self.trace.leaves)
                self.trace.leaves.append(x)
            return number
        number = self._add("constant", to_float(x).hex())  # as text, NaN equals itself
        self.trace.fixed.add(number)
        return number

    def _check(self, gate: int) -> None:
        if self.checking:
            self.trace.checks.append((gate, self.guard))

    def apply(self, op: Op, operands: Sequence[Any]) -> Traced:
        if isinstance(op, Primitive):
            gate = self._primitive(op, operands)
        elif op is ops.ADD and self.truths and self._are_truths(operands):
            self.refuse("adds two comparisons")
        else:
            gate_of = self._gate_of  # spared where possible: a layer has thousands of operands
            gate = self._add(
                op,
                *[
                    x.gate if type(x) is Traced and x.tracer is self else gate_of(x)
                    for x in operands
                ],
            )
            if op.partial:
                self._check(gate)
        return Traced(self, gate if mode.recording else self._add(extra.UNRECORDED, gate))

    def _primitive(self, op: Primitive, operands: Sequence[Any]) -> int:
        inputs = [self._gate_of(x) for x in operands]
        # Only these stand-ins may be used inside: an outside Value would get no gradient.
        given = [
            Traced(self, self._add(extra.DETACH, gate)) if isinstance(x, Value) else to_float(x)
            for x, gate in zip(operands, inputs, strict=True)
        ]
        first = len(self.trace.gates)
        value = self._gate_of(op.value(None, *given))
        checking, self.checking = self.checking, False  # a local gradient follows IEEE
        try:
            local_grads = [self._gate_of(x) for x in op.local_grads(None, None, *given)]
        finally:
            self.checking = checking
        inside = [value, *local_grads, *range(first, len(self.trace.gates))]
        if not self.trace.fixed.issuperset(inside):
            self.refuse(f"has a primitive, {op.name!r}, that uses a Value from outside it")
        return self._add(extra.PRIMITIVE, value, *inputs, *local_grads)

    def compare(self, symbol: str, a: Any, b: Any) -> Traced:
        if symbol == "==":
            self.refuse("uses == on a Value")
        op = extra.LESS_EQUAL if "=" in symbol else extra.LESS
        return self._truth(self.apply(op, (a, b) if "<" in symbol else (b, a)))

    def _truth(self, condition: Traced) -> Traced:
        self.truths.add(condition.gate)
        return condition

    def _are_truths(self, operands: Sequence[Any]) -> bool:
        return all(
            x.gate in self.truths if type(x) is Traced else isinstance(x, (bool, np.bool_))
            for x in operands
        )

    def logic(self, op: Op, a: Any, b: Any) -> Traced:
        if not self._are_truths((a, b)):
            self.refuse("uses & or | on numbers")
        return self._truth(self.apply(op, (a, b)))

    def call(self, name: str, *args: Any) -> Any:
        return getattr(self, f"_{name.lower()}")(*args)

    def _value(self, value: Value, data: Any, children: Any) -> Any:
        """`Value(x)` inside the function: a new leaf each call, whose gradient nobody can read."""
        if children:
            self.refuse("assigns a _backward closure")
        if isinstance(data, Value) and self._gate_of(data) not in self.trace.fixed:
            return data  # for the engine to reject, as it does eagerly
        self.values[value] = self._gate_of(data)
        return math.nan if isinstance(data, Value) else data

    def _detach(self, x: Value) -> Traced:
        return self.apply(extra.DETACH, (x,))

    def _peak(self, xs: Sequence[Any]) -> Traced:
        return self.apply(extra.PEAK, xs)

    def _where(self, condition: Any, *branches: Any) -> Any:
        if not isinstance(condition, Value):
            taken = branches[0 if to_float(condition) else 1]
            branches = (taken() if callable(taken) else taken,) * 2
        results = []
        outer = self.guard
        for branch, sides in zip(branches, ((1.0, 0.0), (0.0, 1.0)), strict=True):
            if callable(branch):
                guard = self.apply(ops.WHERE, (condition, *sides)).gate
                self.guard = guard if outer is None else self._add(ops.MUL, outer, guard)
                try:
                    branch = branch()
                finally:
                    self.guard = outer
            results.append(branch)
        with using("recording", True):  # eagerly, it is the branch itself that comes back
            return elementwise(ops.WHERE, condition, *results)

    def _require(self, holds: Any) -> None:
        self._check(self.apply(ops.WHERE, (holds, 0.0, math.nan)).gate)

    def _index(self, index: Any, lowest: int, count: int) -> Any:
        self._require(
            self._truth(self.apply(extra.IS_WHOLE, (index,))) & (index >= lowest) & (index < count)
        )
        index = self._detach(index)
        return index + count * (index < 0) if lowest < 0 else index

    def _take(self, values: Sequence[Any], index: Any) -> Any:
        index = self._index(index, -len(values), len(values))
        rows: list[list[Any]] = [[] for _ in range(len(values))]
        shapes = {take_apart(values[i], row) for i, row in enumerate(rows)}
        if len(shapes) != 1:
            self.refuse("takes from items of different shapes, or from none")
        columns = zip(*rows, strict=True)
        with using("recording", True):  # eagerly, it is the item itself that comes back
            taken = [self.apply(extra.TAKE, (index, *column)) for column in columns]
        return put_together(shapes.pop(), iter(taken), _TracedArray)

    def run(self, function: Callable[..., Any]) -> Trace:
        trace = self.trace
        given = []
        for position, argument in enumerate(trace.arguments):
            gates = [self._add("input", position, k) for k in range(size_of(argument.shape))]
            trace.varying.update(gates)
            if not argument.has_values:
                trace.fixed.update(gates)
            given.append(
                put_together(argument.shape, (Traced(self, gate) for gate in gates), _TracedArray)
            )
        outputs: list[Any] = []
        try:
            with using("tracer", self), using("recording", True), np.errstate(all="ignore"):
                result = call_with(function, trace.arguments, given)
        finally:
            if self.error:
                raise self.error
        trace.result = take_apart(result, outputs)
        trace.outputs = [self._gate_of(output) for output in outputs]
        return trace


def call_with(function: Callable[..., Any], arguments: Sequence[Argument], given: Any) -> Any:
    """Call the function, passing by keyword what the user passed by keyword."""
    named = {a.keyword: x for a, x in zip(arguments, given, strict=True) if a.keyword}
    return function(*given[: len(given) - len(named)], **named)


def _place_of_draw(function: Callable[..., Any], arguments: Any, watch: Watch) -> str | None:
    """Run the function line by line. Where does it first draw a random number, if anywhere?"""
    before = randomness.states(watch.generators)
    places, drawn = [""], False

    def on_line(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal drawn
        module = frame.f_globals.get("__name__")
        drawn = drawn or module == "random"  # NumPy's new generators get their seeds there too
        if drawn or is_library(module):
            return None
        if randomness.states(watch.generators) != before:
            drawn = True
        elif event == "return":
            places.append(_place(traceback.walk_stack(frame.f_back)))
        else:
            places.append(_place([(frame, frame.f_lineno)]))
        return on_line

    previous = sys.gettrace()
    sys.settrace(on_line)
    try:
        Tracer(arguments).run(function)
    finally:
        sys.settrace(previous)
    return places[-1] if drawn else None


def _place_of_difference(function: Callable[..., Any], arguments: Any) -> str:
    tracers = [Tracer(arguments, places=True) for _ in range(2)]
    first, second = (tracer.run(function).gates for tracer in tracers)
    pairs = zip(first, second, tracers[0].places or (), strict=False)
    return next((place for a, b, place in pairs if a != b), "")


def trace_function(
    function: Callable[..., Any], arguments: tuple[Argument, ...], eagerly: Callable[[], Any]
) -> tuple[Trace, Watch]:
    """The function's trace, and a watch on what it reads. `eagerly` runs it on a real sample."""
    watch = Watch(function)
    try:
        trace = Tracer(arguments).run(function)
    except CompileError:
        raise
    except Exception as error:
        failure = error
    else:
        # A second run shows up what cannot be intercepted. The first may have set things up.
        for _ in range(2):
            states = randomness.states(watch.generators)
            trace, first = Tracer(arguments).run(function), trace
            suspect = watch.makes_generators or randomness.states(watch.generators) != states
            if suspect and (drawn := _place_of_draw(function, arguments, watch)) is not None:
                raise _refusal("draws a random number", drawn)
            if trace == first:
                return trace, watch if watch.unchanged() else Watch(function)
        place = _place_of_difference(function, arguments)
        raise _refusal("gives different gates each time it runs", place)
    eagerly()  # a plain mistake raises here, as it would without the compiler
    place = _place(reversed([*traceback.walk_tb(failure.__traceback__)]))
    raise CompileError(
        f"cannot compile a function that needs plain numbers ({type(failure).__name__}: {failure}):"
        f" write it with operators and mg functions; {_BRANCH}{place}"
    ) from failure
