"""Writes reference.md from the docstrings of the declared API: python docs/make_reference.py"""

import ast
import dataclasses
import importlib
import inspect
import itertools
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ethogram.experiments.studies import BUILT_IN

MODULES = ("ethogram", "ethogram.study", "ethogram.models")


def field_docs(owner: Any) -> dict[str, str]:
    """The names that a class or a module assigns, each with the string that stands under it, if there is one."""
    body = ast.parse(inspect.getsource(owner)).body
    docs = {}
    for one, after in itertools.pairwise([*(body[0].body if inspect.isclass(owner) else body), None]):
        if isinstance(one, ast.Assign | ast.AnnAssign):
            name = ast.unparse(one.target if isinstance(one, ast.AnnAssign) else one.targets[0])
            docs[name] = markdown(ast.literal_eval(after.value)) if isinstance(after, ast.Expr) else ""
    return docs


def home_of(name: str, module: Any) -> Any:
    """The module from which a public module imports a name."""
    imports = (one for one in ast.walk(ast.parse(inspect.getsource(module))) if isinstance(one, ast.ImportFrom))
    return next(importlib.import_module(one.module) for one in imports if name in [alias.name for alias in one.names])


def markdown(doc: str) -> str:
    """Args, Returns and Raises become a list, and each paragraph one line."""
    text, *sections = re.split(r"\n\n(Args|Returns|Raises):\n", doc)
    lines = [" ".join(paragraph.split()) + "\n" for paragraph in text.split("\n\n")]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Returns":
            lines.append(f"- Returns: {' '.join(body.split())}")
            continue
        for one in re.split(r"\n    (?=[*\w]+: )", body):
            name, text = " ".join(one.split()).split(": ", 1)
            lines.append(f"- Raises `{name}`: {text}" if title == "Raises" else f"- `{name}`: {text}")
    return "\n".join(lines).strip()


def call(name: str, function: Any) -> str:
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values() if p.name != "self"
    ]
    unprintable = r"<factory>|<(function|class) (<\w+>|[^>])*>|PosixPath\('.'\)"
    return name + re.sub(unprintable, "…", str(inspect.Signature(parameters)))


def class_entry(name: str, value: type) -> Iterator[str]:
    """Every field of a record, and any other member that has a docstring."""
    is_record = dataclasses.is_dataclass(value) or issubclass(value, tuple)
    built = is_record and not name.endswith(".View")
    yield f"### `{call(name, value) if built else name}`\n\n{markdown(inspect.getdoc(value))}"
    fields = {field: doc for field, doc in field_docs(value).items() if field[0] != "_" and (doc or is_record)}
    rows, methods = [f"- `{field}`: {doc}" if doc else f"- `{field}`" for field, doc in fields.items()], []
    for member, own in vars(value).items():
        if member[0] == "_" or member in fields or not own.__doc__:
            continue
        if isinstance(own, property | cached_property):
            rows.append(f"- `{member}`: {markdown(inspect.getdoc(own))}")
        elif inspect.isroutine(own):
            methods.append(f"**`{call(member, getattr(value, member))}`** {markdown(inspect.getdoc(own))}")
    yield from filter(None, ("\n".join(rows), *methods))


def entry(name: str, module: Any) -> Iterator[str]:
    value = getattr(module, name)
    if name in (constants := field_docs(home_of(name, module))):
        yield f"### `{name}`\n\n{constants[name]}".strip()
    elif inspect.isclass(value):
        yield from class_entry(name, value)
    else:
        yield f"### `{call(name, value)}`\n\n{markdown(inspect.getdoc(value) or '')}".strip()


def page() -> str:
    parts = [
        "# Reference",
        "These names are the public API. This page is made from their docstrings by `python docs/make_reference.py`. "
        "Every other module and name is private, and may change.",
    ]
    seen: set[str] = set()
    for module in map(importlib.import_module, MODULES):
        parts += f"## `{module.__name__}`", markdown(inspect.getdoc(module))
        for name in module.__all__:
            parts += [f"### `{name}`\n\nAs above."] if name in seen else entry(name, module)
            seen.add(name)
    parts += "## Observations", "`View.of(decision.observation)` names the numbers in a built-in game's observation."
    for game in (importlib.import_module(f"ethogram.envs.{name}") for name in BUILT_IN):
        if hasattr(game, "View"):
            parts += class_entry(f"{game.__name__}.View", game.View)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
