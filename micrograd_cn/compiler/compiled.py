"""`mg.compile`: a function of one sample that also runs on whole batches."""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import functional
from ..closures import Unrecorded
from ..engine import Value, record
from ..errors import CompileError
from ..modes import active, mode, no_grad
from .batch import Batch
from .layout import Layout
from .lifting import lift
from .lowering import Job
from .program import Program, Workspace
from .rows import Rows
from .shapes import dimensions, put_together, size_of, take_apart
from .shortcut import Shortcut, key_of
from .trace import UNRECORDED, Argument, Trace
from .tracing import call_with, trace_function
from .watching import Watch

_MOST_PLANS = 32  # kinds of arguments to remember
_NAMES = {False: "compiled", True: "batch"}  # of the gate for one row, and for many

# From the fastest to the most careful. The next is tried if a gradient comes out as NaN.
_GRADIENT_JOBS = (
    Job(gradient=True),
    Job(gradient=True, exact_cuts=True),
    Job(gradient=True, exact_cuts=True, lift=False),
)


class Plan:
    """A function's trace for one kind of arguments, and the programs made from it."""

    def __init__(self, trace: Trace, watch: Watch) -> None:
        self.trace, self.watch = trace, watch
        self.layout = Layout(trace.leaves)
        self.products = lift(trace, self.layout)
        for store in self.layout.offsets:
            store.compiled = True
        self.programs: dict[Job, Program] = {}
        self.care = 0  # the first of _GRADIENT_JOBS that is worth trying

    def program(self, job: Job) -> Program:
        if job not in self.programs:
            self.programs[job] = Program(self.trace, self.layout, self.products, job)
        return self.programs[job]

    def eager_is_quicker(self, rows: int) -> bool:
        """Each output is a gate with an edge to every leaf; an eager graph shares those edges."""
        leaves = len(self.trace.leaves) + sum(
            size_of(a.shape) for a in self.trace.arguments if a.has_values
        )
        return len(self.trace.outputs) * leaves > 4 * rows * (leaves + 10 * len(self.trace.gates))

    def gradient_program(self) -> Program:
        return self.program(_GRADIENT_JOBS[self.care])


class _Alarm(Exception):
    """Eager code may raise on some row."""


class Compiled:
    """What `compile` returns. Call it as the plain function, or use `mean` and `map` on rows."""

    _watched = ("function",)

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(
                f"compile takes a function, got {type(function).__name__}: "
                "write mg.compile(lambda x, y: ...)"
            )
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._plans: dict[tuple[Argument, ...], Plan] = {}
        self._shortcuts: dict[bool, dict[Any, Shortcut]] = {False: {}, True: {}}  # one row; many
        self._tracing = threading.RLock()

    def __reduce__(self) -> Any:
        return Compiled, (self.function,)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> "Compiled":
        """As a decorator on a method, it gives each instance a compiled method of its own."""
        if instance is None:
            return self
        return vars(instance).setdefault(self._name, Compiled(self.function.__get__(instance)))

    def __repr__(self) -> str:
        return f"mg.compile({self.function!r})"

    def __call__(self, *args: Any, **named: Any) -> Any:
        """The function's result, each Value in it being one gate."""
        shortcut = None if named or active else self._shortcuts[False].get(key_of(args))
        if shortcut and (gate := shortcut.run(args)) is not None:
            return gate
        return self.function(*args, **named) if mode.tracer else self._call(args, named, False)

    def mean(self, *args: Any, **named: Any) -> Any:
        """The mean of the function over the rows of the arguments, as one gate."""
        shortcut = None if named or active else self._shortcuts[True].get(key_of(args))
        if shortcut and (gate := shortcut.run(args)) is not None:
            return gate
        if mode.tracer:
            return eager_mean(self.function, Rows(args, named, batch=True))
        return self._call(args, named, True)

    def _call(self, args: tuple[Any, ...], named: dict[str, Any], batch: bool) -> Any:
        rows = Rows(args, named, batch)
        plan = self.plan(rows)
        result = self._mean(plan, rows)
        if isinstance(result, Batch) and not named and (key := key_of(args)) is not None:
            program, shortcuts = plan.gradient_program(), self._shortcuts[batch]
            if rows.count <= program.capacity and program.threads_for(rows.count) == 1:
                if len(shortcuts) > 8 * _MOST_PLANS:
                    shortcuts.clear()
                shortcuts[key] = Shortcut(program, plan.watch, rows.count, _NAMES[batch])
        return result

    def map(self, *args: Any, **named: Any) -> Any:
        """An array with the function's result for each row. It records no graph."""
        if active and mode.tracer:
            mode.tracer.refuse("calls map(), which gives plain numbers")
        rows = Rows(args, named, batch=True)
        plan = self.plan(rows)
        results, alarmed = self._map(plan, rows)
        for row in alarmed:
            with no_grad():
                flat = _eager_row(self.function, rows, row)[1]
            results[row] = [x.data if isinstance(x, Value) else x for x in flat]
        return results.reshape(rows.count, *dimensions(plan.trace.result))

    def plan(self, rows: Rows) -> Plan:
        """The plan for such arguments, traced again if anything that it read has changed."""
        with self._tracing:
            plan = self._plans.get(rows.arguments)
            if plan is None or not plan.watch.unchanged():
                self._shortcuts = {False: {}, True: {}}
                self._plans.pop(rows.arguments, None)
                if len(self._plans) >= _MOST_PLANS:
                    del self._plans[next(iter(self._plans))]
                traced = trace_function(
                    self.function, rows.arguments, lambda: _eager_row(self.function, rows, 0)
                )
                plan = self._plans[rows.arguments] = Plan(*traced)
            return plan

    def _map(self, plan: Plan, rows: Rows) -> tuple[Any, list[int]]:
        """Each row's results, and the rows on which eager code may raise."""
        results = np.empty((rows.count, len(plan.trace.outputs)))
        alarmed: list[int] = []

        def collect(space: Workspace, part: slice, _: None) -> None:
            table = space.tables["results"][: part.stop - part.start]
            results[part] = table[:, :-1]
            if not math.isfinite(space.totals[-1]):
                alarmed.extend((np.flatnonzero(~np.isfinite(table[:, -1])) + part.start).tolist())

        plan.program(Job(rows_out=True)).in_chunks(rows.tables, rows.count, 0, collect)
        return results, sorted(alarmed)

    def _mean(self, plan: Plan, rows: Rows) -> Any:
        try:
            if mode.recording and plan.eager_is_quicker(rows.count):
                return eager_mean(self.function, rows)
            if mode.recording:
                gates = self._gates(plan, rows)
            else:
                totals = _sums(plan.program(Job()), rows, 0)[0][plan.layout.size : -1]
                gates = [_unrecorded(x / rows.count) for x in totals.tolist()]
            return put_together(plan.trace.result, iter(gates))
        except _Alarm:
            pass
        # Eager code has the last word: it raises, or else it gives the result.
        for row in self._map(plan, rows)[1] if rows.batch else ():
            with no_grad():
                _eager_row(self.function, rows, row)
        return eager_mean(self.function, rows)

    def _gates(self, plan: Plan, rows: Rows) -> list[Value]:
        """One gate for each output. Only those that have a gradient need a run of their own."""
        outputs, size = plan.trace.outputs, plan.layout.size
        gates: list[Value] = []
        found = None
        for number, output in enumerate(outputs):
            if found is not None and output in plan.trace.fixed:
                gates.append(Value(found.item(2 * size + number) / rows.count))
            else:
                gate, found = self._gate(plan, rows, number)
                gates.append(gate)
            if output >= 0 and plan.trace.gates[output].op is UNRECORDED:
                gates[-1] = _unrecorded(gates[-1].data)
        return gates

    def _gate(self, plan: Plan, rows: Rows, output: int) -> tuple[Value, Any]:
        size = plan.layout.size
        for care in range(plan.care, len(_GRADIENT_JOBS)):
            program = plan.program(_GRADIENT_JOBS[care])
            found, given, finite = _sums(program, rows, output)
            data = found.item(2 * size + output) / rows.count
            slopes = [local for _, local in given]
            if (finite and math.isfinite(sum(slopes))) or not (
                np.isnan(found[size : 2 * size]).any() or np.isnan(slopes).any()
            ):
                plan.care = care
                break
            if not program.cuts or math.isnan(data):
                break
        return Batch(_NAMES[rows.batch], data, plan.layout, found, given), found


def _unrecorded(data: float) -> Value:
    return record(Unrecorded.OP, data, (), (), ())


def _eager_row(function: Callable[..., Any], rows: Rows, row: int) -> tuple[Any, list[Any]]:
    """The plain function's result on one row, taken apart. An error names the row."""
    try:
        result = call_with(function, rows.arguments, rows.sample(row))
    except Exception as error:
        if rows.batch and not isinstance(error, (KeyError, CompileError)):
            error.args = (f"{error} (in row {row})",)
            vars(error)["row"] = row
        raise
    flat: list[Any] = []
    return take_apart(result, flat), flat


def eager_mean(function: Callable[..., Any], rows: Rows) -> Any:
    """What `mean` gives, from the plain function."""
    shapes, results = zip(*(_eager_row(function, rows, k) for k in range(rows.count)), strict=True)
    means = results[0] if rows.count == 1 else map(functional.mean, zip(*results, strict=True))
    return put_together(shapes[0], (x if isinstance(x, Value) else Value(x) for x in means))


def _sums(program: Program, rows: Rows, output: int) -> tuple[Any, list[tuple[Value, float]], bool]:
    """A workspace's record for all the rows, the arguments' gradients, and whether it is finite."""
    size = program.layout.size
    values = rows.values if program.job.gradient else []
    slopes = {k: np.empty((rows.count, program.tables[k][1])) for k, _, _ in values}

    def collect(space: Workspace, part: slice, found: Any) -> Any:
        for position, table in slopes.items():
            table[part] = space.tables["grad", position][: part.stop - part.start]
        return space.record.copy() if found is None else add(found, space.record)

    def add(found: Any, more: Any) -> Any:
        with np.errstate(all="ignore"):
            found[size:] += more[size:]
        return found

    found: Any = functools.reduce(add, program.in_chunks(rows.tables, rows.count, output, collect))
    if not math.isfinite(found[-1]):
        raise _Alarm
    given: list[tuple[Value, float]] = []
    for position, places, items in values:
        given += zip(items, slopes[position].take(places).tolist(), strict=True)
    return found, given, bool(np.isfinite(found[size:]).all())


def compile(function: Callable[..., Any]) -> Compiled:
    """Compile ordinary code for one sample. Gradients reach every Value it gets or closes over.

    >>> w = Value(2.0)
    >>> loss = compile(lambda x, y: (w * x - y) ** 2)
    >>> loss.map([1, 2], [0, 0])
    array([ 4., 16.])
    >>> loss.mean([1, 2], [0, 0]).backward()
    >>> w.grad
    10.0
    """
    return Compiled(function)
