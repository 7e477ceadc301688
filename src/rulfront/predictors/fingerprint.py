"""A hash of what a user's code does, so that a study can tell when a model was edited under the same name.

It follows a function's bytecode, defaults, closure and the globals that it names, and an object's class and attributes.
Installed libraries count by name alone. Comments and layout do not count, and nor do files that the code reads.
"""

import dis
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import torch

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, torch.dtype, range)
_DEEPEST = 40
_ADDERS = ("append", "extend", "add", "update", "setdefault", "write")


def fingerprint(*things: Any) -> str:
    return hashlib.sha256("\n".join(_Reader().read(things, 0)).encode()).hexdigest()[:12]


class _Reader:
    def __init__(self) -> None:
        # The objects are kept, so that no id is used twice.
        self._seen: dict[int, Any] = {}

    def read(self, thing: Any, depth: int) -> Iterator[str]:
        if isinstance(thing, _PLAIN):
            yield repr(thing)
        elif isinstance(thing, torch.nn.Parameter):
            # Its values are a random start.
            yield f"parameter {tuple(thing.shape)}"
        elif isinstance(thing, np.ndarray | torch.Tensor):
            yield hashlib.sha256(repr(thing.tolist()).encode()).hexdigest()
        elif isinstance(thing, set | frozenset):
            yield from sorted(map(fingerprint, thing))
        elif id(thing) not in self._seen and depth < _DEEPEST:
            if not isinstance(thing, tuple | list | Mapping):
                self._seen[id(thing)] = thing
            for part in _parts(thing):
                yield from self.read(part, depth + 1)


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, tuple | list):
        return [len(thing), *thing]
    if isinstance(thing, Mapping):
        return [len(thing), *thing.items()]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if inspect.ismethod(thing):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, CodeType):
        return [thing.co_argcount, *((step.opname, step.argval) for step in _instructions(thing))]
    if inspect.ismodule(thing):
        return [thing.__name__]
    if inspect.isclass(thing) or inspect.isroutine(thing):
        if _is_library(thing):
            return [thing.__name__, getattr(thing, "__wrapped__", None)]
        return _of_function(thing) if isinstance(thing, FunctionType) else _of_class(thing)
    if hasattr(thing, "get_params"):
        return [type(thing), thing.get_params(deep=False)]
    return [type(thing), _attributes(thing), getattr(thing, "__wrapped__", None)]


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]


def _of_function(function: FunctionType) -> list[Any]:
    names, written = _names_in(function.__code__), _written(function.__code__)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    used = [function.__globals__[name] for name in names if name in function.__globals__ and name not in written]
    used += [cell.cell_contents for name, cell in cells if name not in written]
    # Of the user's own modules, the members that it names: `nets.Wide`.
    own_modules = [vars(module) for module in used if inspect.ismodule(module) and not _is_library(module)]
    members = [module[name] for module in own_modules for name in names if name in module]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used, members]


def _names_in(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names_in(constant))
    return list(dict.fromkeys([*code.co_names, *inner]))


def _written(code: CodeType) -> set[str]:
    """The names that the code assigns or adds to. They are its log or its state, and say nothing of what it does."""
    steps = _instructions(code)
    found = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")}
    for step, then, later in zip(steps, steps[1:], steps[2:], strict=False):
        adds = then.opname in ("LOAD_METHOD", "LOAD_ATTR") and then.argval in _ADDERS
        # `name[key] = ...`, or `name[key] += ...`, which copies both.
        sets_item = later.opname == "STORE_SUBSCR" or (later.opname, later.arg) == ("COPY", 2)
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR") and (adds or sets_item):
            found.add(step.argval)
    # A variable of its own that an inner function reads is no outside state.
    found -= set(code.co_cellvars)
    return found.union(*(_written(constant) for constant in code.co_consts if isinstance(constant, CodeType)))


def _written_by_methods(kind: type) -> set[str]:
    members = (item for base in inspect.getmro(kind) for item in vars(base).items())
    methods = [member for name, member in members if inspect.isfunction(member) and "init__" not in name]
    return set().union(*(_written(method.__code__) for method in methods))


def made_with(thing: object) -> dict[str, Any]:
    """The attributes that an object was given when it was made, and that none of its methods changes."""
    written = _written_by_methods(type(thing))
    return {name: value for name, value in getattr(thing, "__dict__", {}).items() if name not in written}


def _of_class(kind: Any) -> list[Any]:
    written = _written_by_methods(kind) if inspect.isclass(kind) else set()
    members = {
        name: member
        for name, member in vars(kind).items()
        if inspect.isfunction(member) or not (name.startswith(("__", "_abc_")) or name in written)
    }
    return [getattr(kind, "__bases__", ()), members]


def _attributes(thing: Any) -> dict[str, Any]:
    """Without a library's private ones, which change with its version. A torch module keeps its layers there."""
    kept = ("_modules", "_parameters", "_buffers")
    private_too = not (_is_library(type(thing)) or isinstance(thing, torch.nn.Module))
    found = getattr(thing, "__dict__", {}) if _is_library(type(thing)) else made_with(thing)
    return {name: value for name, value in found.items() if private_too or name in kept or not name.startswith("_")}


def _is_library(thing: Any) -> bool:
    name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or "builtins"
    if name == "__main__":
        return False
    if name == "builtins" or name not in sys.modules:
        # Code made by `exec` has no module of its own.
        return not any(map(inspect.isfunction, (thing, *getattr(thing, "__dict__", {}).values())))
    if name.partition(".")[0] in ("rulfront", *sys.builtin_module_names):
        return True
    return (getattr(sys.modules.get(name), "__file__", None) or "").startswith(_LIBRARIES)
