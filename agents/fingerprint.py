"""A digest of what can be read of a user's function or chain, so that an edited one is not taken for the old one."""

import dataclasses
import dis
import functools
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ethogram.agents.secrets import is_secret

_PLAIN = (str, bytes, int, float, Path, type(None))
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_GRAPH_PARTS = {
    "nodes",
    "bound",
    "writers",
    "steps",
    "func",
    "afunc",
    "tools_by_name",
    "_tools_by_name",
    "system_prompt",
}
_LABELS = {"name", "metadata", "tags", "config"}


def fingerprint(given: Any) -> str:
    """Covers the user's own code, the constants that it refers to, and a chain's steps, prompts and models' settings.

    Lists, dictionaries and most attributes of objects are left out, since they may hold logs and counters.
    """
    return hashlib.sha256("\0".join(_parts(given, set())).encode(errors="replace")).hexdigest()[:16]


def _parts(value: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif id(value) not in seen:
        seen.add(id(value))
        yield type(value).__name__
        for part in _inside(value):
            yield from _parts(part, seen)


def _inside(value: Any) -> list[Any]:
    runnables = sys.modules.get("langchain_core.runnables")
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *_flat(value.keywords)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, FunctionType):
        return _of_function(value) if _is_own(value) else [value.__qualname__, *_built_with(value)]
    if isinstance(value, ModuleType):
        return [_source(value)] if _is_own(value) else []
    if isinstance(value, type):
        return [part for kind in value.__mro__ if _is_own(kind) for part in (_source(kind), *_methods(kind))]
    if isinstance(wrapped := getattr(value, "__wrapped__", None), FunctionType):  # as under functools.cache
        return [wrapped]
    if hasattr(value, "_llm_type"):  # a chat model
        from ethogram.agents.hosted.chat import model_identity

        own = vars(value) if _is_own(type(value)) else {}
        settings = [pair for pair in own.items() if isinstance(pair[1], str | float) and not is_secret(pair[0])]
        return [repr(sorted(model_identity(value).items())), type(value), *settings]
    if type(value).__module__.startswith(("langgraph.", "langchain.")) and hasattr(value, "__dict__"):
        return _flat({name: part for name, part in sorted(vars(value).items()) if name in _GRAPH_PARTS})
    if type(value).__module__.startswith("langchain_core.messages") and hasattr(
        value, "content"
    ):  # its id is drawn anew
        return [value.type, *_flat(value.content)]
    if runnables and (isinstance(value, runnables.Runnable) or type(value).__module__.startswith("langchain_core.")):
        return _flat({name: part for name, part in vars(value).items() if name not in _LABELS and name[0] != "_"})
    if getattr(getattr(value, "__dataclass_params__", None), "frozen", False):
        return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    return [type(value)] if callable(value) else []


def _built_with(function: FunctionType) -> list[Any]:
    """`create_agent` keeps its model and its system prompt in the closures of its nodes."""
    if not function.__module__.startswith(("langchain.agents", "langgraph.prebuilt")):
        return []
    return [cell.cell_contents for cell in function.__closure__ or () if "empty" not in repr(cell)]


def _methods(kind: type) -> list[FunctionType]:
    return [member for member in vars(kind).values() if isinstance(member, FunctionType) and _source(member)]


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in _flat(list(pair))]
    return [part for one in value for part in _flat(one)] if isinstance(value, list) else [value]


def _of_function(function: FunctionType) -> list[Any]:
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = [step for code in codes for step in dis.get_instructions(code)]
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    read = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    outside = {name: function.__globals__.get(name) for name in read} | {
        name: cell.cell_contents for name, cell in cells
    }
    constants = [constant for code in codes for constant in code.co_consts if isinstance(constant, _PLAIN)]
    return [
        _source(function) or function.__code__.co_code,
        *sorted(set(map(repr, constants))),
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *(value for name, value in outside.items() if name not in assigned),
    ]


def _is_own(value: Any) -> bool:
    """Is it the user's, and neither a library's nor ours?"""
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if module is not None and module.__name__.partition(".")[0] in ("ethogram", *sys.stdlib_module_names):
        return False
    return not str(getattr(module, "__file__", "")).startswith(_LIBRARIES)


def _source(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):
        return ""
