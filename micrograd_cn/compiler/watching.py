"""Notice a change to any name, attribute or item that a function may read.

The walk starts at the function and follows its bytecode's global names, its closure, and from every
object found, the attributes that any code on the way mentions. Each thing found becomes a probe: a
call whose result must stay the very same object. Watching too much only costs a new trace.
"""

import contextlib
import dis
import functools
import random
import sys
from collections import deque
from collections.abc import Callable, Mapping
from operator import call, eq, is_
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from .. import edits
from ..engine import Value

_LIBRARIES = {*sys.stdlib_module_names, "micrograd_cn", "numpy", "scipy", "pandas", "torch", "jax"}
_READS_ANYTHING = {"getattr", "hasattr", "vars", "__dict__", "attrgetter", "asdict", "astuple"}
_READS_ANY_GLOBAL = {"globals", "eval"}
_ATOMS = {float, int, bool, str, bytes, complex, range, type(None)}
_NOT_RUN_BY_USE = {"__init__", "__post_init__", "__new__", "__repr__", "__str__", "__eq__"}


def is_library(module: object) -> bool:
    """Whether the module of this name is one whose own variables users do not change."""
    return str(module).partition(".")[0] in _LIBRARIES


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[set[str], set[str], set[str]]:
    """The global names, attributes and modules that some code reads."""
    names: tuple[set[str], set[str], set[str]] = (set(), set(), set())
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            names[0].add(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            names[1].add(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            names[2].update((instruction.argval, instruction.argval.partition(".")[0]))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            for mine, theirs in zip(names, _names_in(inner), strict=True):
                mine |= theirs
    return names


@functools.lru_cache(maxsize=256)
def _library_members(owner: type) -> list[tuple[str, Any]]:
    """Those members of a library's class that can lead to anything of a user's."""
    kinds = (FunctionType, property, MemberDescriptorType)
    return [pair for pair in vars(owner).items() if isinstance(pair[1], kinds)]


def _same_items(items: Any, saved: list[Any]) -> bool:
    return len(items) == len(saved) and all(map(is_, items, saved))


def _has_size(items: Any, size: int) -> bool:
    return len(items) == size


def _contents(array: Any) -> tuple[Any, ...]:
    array = np.asarray(array)
    return array.shape, array.dtype, array.tobytes()


def _same_contents(array: Any, saved: tuple[Any, ...]) -> bool:
    return _contents(array) == saved


class _Probes(list[tuple[Callable[..., Any], Any, Any, Any]]):
    def add(self, read: Callable[..., Any], thing: Any, key: Any) -> Any:
        self.append((read, thing, key, found := read(thing, key)))
        return found


class Watch:
    """What a function could read, as it was when the watch was made."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.always = _Probes()
        self.after_edits = _Probes()  # on objects that note their own changes
        self.edits = edits.count
        self.generators: list[Any] = [random, np.random]
        self.seen: dict[int, Any] = {}
        _Walk(self).run(function)
        self.all = self.always + self.after_edits

    def unchanged(self) -> bool:
        count = edits.count
        try:
            for read, thing, key, found in self.always if count == self.edits else self.all:
                if read(thing, key) is not found:
                    return False
        except (AttributeError, LookupError, TypeError, ValueError):  # it is gone, or another kind
            return False
        self.edits = count
        return True

    def random_states(self) -> list[Any]:
        """The state of every random generator within the function's reach."""
        states: list[Any] = []
        for generator in self.generators:
            if hasattr(generator, "getstate"):
                states.append(generator.getstate())
            else:
                old = hasattr(generator, "get_state")
                state = generator.get_state(legacy=False) if old else generator.bit_generator.state
                states += [np.asarray(part).tolist() for part in state.pop("state").values()]
                states.append(repr(state))
        return states


class _Walk:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.probe = watch.always.add
        self.queue: deque[Any] = deque()
        self.attributes: set[str] = set()
        self.everything = False
        self.values: list[Value] = []
        self.holders: list[tuple[Any, set[Any]]] = []  # with the attributes already followed

    def run(self, function: Callable[..., Any]) -> None:
        seen = self.watch.seen  # it also keeps them alive, so that no address is used twice
        self.queue.append(function)
        while self.queue:
            while self.queue:
                thing = self.queue.popleft()
                if type(thing) not in _ATOMS and id(thing) not in seen:
                    seen[id(thing)] = thing
                    self._visit(thing)
            known = len(self.attributes) + self.everything  # both only ever grow
            for holder, followed in self.holders:
                if known not in followed:
                    followed.add(known)
                    self._follow_attributes(holder, followed)
            if not self.queue:
                self._follow_values()

    def _visit(self, thing: Any) -> None:
        if isinstance(thing, Value):
            self.values.append(thing)
        elif isinstance(thing, FunctionType):
            self._visit_function(thing)
        elif isinstance(thing, (MethodType, BuiltinFunctionType)):
            self.queue += (thing.__self__, getattr(thing, "__func__", None))
        elif isinstance(thing, property):
            self.queue.append(thing.fget)
        elif isinstance(thing, (random.Random, np.random.Generator, np.random.RandomState)):
            if not isinstance(thing, random.SystemRandom):
                self.watch.generators.append(thing)
        elif isinstance(thing, (type, ModuleType)):
            self.holders.append((thing, set()))
        elif hasattr(type(thing), "_watched"):  # ours: it lists what its results depend on
            self.queue += [getattr(thing, name) for name in thing._watched]
        elif not self._visit_container(thing) or not is_library(type(thing).__module__):
            self.holders.append((thing, set()))

    def _visit_function(self, function: FunctionType) -> None:
        if is_library(function.__globals__.get("__name__")):
            read: Any = call  # its insides never change, but they may hold users' things
        else:
            read = self.probe
            self._visit_code(read(getattr, function, "__code__"), function.__globals__)
            self.holders.append((function, set()))
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self.queue.append(read(getattr, function, name))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # a variable that is not bound yet
                self.queue.append(read(getattr, cell, "cell_contents"))

    def _visit_code(self, code: CodeType, namespace: dict[str, Any]) -> None:
        names, attributes, modules = _names_in(code)
        self.attributes |= attributes
        self.everything |= not _READS_ANYTHING.isdisjoint(names | attributes)
        if not _READS_ANY_GLOBAL.isdisjoint(names):
            names = names | {name for name in namespace if not name.startswith("_")}
        self.queue += [self.probe(dict.get, namespace, name) for name in names]
        self.queue += map(sys.modules.get, modules)

    def _visit_container(self, thing: Any) -> bool:
        probe = self.watch.after_edits.add if isinstance(thing, edits.NotedList) else self.probe
        if isinstance(thing, (tuple, frozenset)):
            self.queue += thing
        elif isinstance(thing, (list, set, deque)):
            items = list(thing)
            only_values = isinstance(thing, list) and all(isinstance(x, Value) for x in items)
            probe(eq if only_values else _same_items, thing, items)  # Values are equal by identity
            self.queue += items
        elif isinstance(thing, dict) or type(thing).__name__ == "mappingproxy":
            for view in (thing.keys(), thing.values()):
                probe(_same_items, view, list(view))
                self.queue += view
        elif hasattr(thing, "__array__") or hasattr(thing, "typecode") or type(thing) is bytearray:
            if getattr(thing, "requires_grad", False):
                thing = thing.detach()
            if not isinstance(thing, np.generic):
                probe(_same_contents, thing, _contents(thing))
                if np.asarray(thing).dtype == object:
                    self.queue += np.asarray(thing).flat
        else:
            return False
        return True

    def _follow_attributes(self, holder: Any, followed: set[Any]) -> None:
        if isinstance(holder, ModuleType):
            everything = self.everything and not is_library(holder.__name__)
            self._follow_dict(vars(holder), followed, everything, self.probe)
            return
        is_class = isinstance(holder, type)
        noted = isinstance(holder, edits.Noted)
        probe = self.watch.after_edits.add if noted else self.probe
        whole = self.everything or (
            is_library(type(holder).__module__) and not isinstance(holder, (type, FunctionType))
        )
        for owner in holder.__mro__ if is_class else type(holder).__mro__:
            library = is_library(owner.__module__)
            for name, member in _library_members(owner) if library else vars(owner).items():
                special = name.startswith("__") and callable(member)
                used = name in self.attributes or (
                    special and (is_class or name not in _NOT_RUN_BY_USE)
                )
                if library and used and isinstance(member, (FunctionType, property)):
                    whole = True  # library code reads attributes that no user's code names
                if (owner, name) in followed or not (used or whole):
                    continue
                if isinstance(member, MemberDescriptorType) and not is_class:
                    self._follow_slot(holder, name, probe)
                elif not library and (used or not name.startswith("__")):
                    self.queue.append(self.probe(type(vars(owner)).get, vars(owner), name))
                followed.add((owner, name))
        if not is_class and isinstance(getattr(holder, "__dict__", None), dict):
            if "size" not in followed and not isinstance(holder, FunctionType):
                followed.add("size")
                probe(_has_size, vars(holder), len(vars(holder)))  # a new one may hide the class's
            self._follow_dict(vars(holder), followed, whole, probe)

    def _follow_slot(self, holder: Any, name: str, probe: Callable[..., Any]) -> None:
        if (not name.startswith("__") or name == "__func__") and hasattr(holder, name):
            item = getattr(holder, name)
            if item is getattr(holder, name):  # a field of a C type is a new object at each read
                self.queue.append(probe(getattr, holder, name))

    def _follow_dict(
        self, names: Mapping[str, Any], followed: set[Any], whole: bool, probe: Callable[..., Any]
    ) -> None:
        for name in [*names] if whole else self.attributes & names.keys():
            if (None, name) not in followed and name != "__builtins__":
                followed.add((None, name))
                self.queue.append(probe(dict.get, names, name))

    def _follow_values(self) -> None:
        """Users' own attributes on Values, such as `p.mask`, and their subclasses' methods."""
        plain = []
        for value in self.values:
            if self.attributes.isdisjoint(vars(value)) and is_library(type(value).__module__):
                plain.append(value)
            else:
                self.queue.append(type(value))
                names = self.attributes & vars(value).keys()
                self.queue += [self.probe(dict.get, vars(value), name) for name in names]
        self.values = plain
