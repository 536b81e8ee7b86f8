"""Writes reference.md from the docstrings of the declared API: python docs/make_reference.py"""

import ast
import dataclasses
import importlib
import inspect
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ethogram.experiments.studies import BUILT_IN

MODULES = ("ethogram", "ethogram.study", "ethogram.models")
MEMBERS = {
    "Game": "metadata item_type settings max_options observation_size observation_bounds default_peer default_seats "
    "default_items read_items begin has_turn options numbers scene advance probes asides form facts describe",
    "Tally": "add keep",
    "Block": "item context arms seed index repeat level",
    "Setting": "name about values",
    "Choice": "action probabilities status value move reply messages",
    "Study": "name about game design score measures arms arm_settings context_settings primary figures impostors "
    "neutral recovery training fits source",
    "ResponseSchema": "name check example keys passing text",
}
"""For these classes, the members that a user needs. For the others, every documented one is listed."""
CONSTANTS = {
    "AGENT": "design.trajectory",
    "PEER": "design.trajectory",
    "RATE": "design.measure",
    "EFFECT": "design.measure",
    "Stages": "design.block",
}


def field_docs(owner: Any) -> dict[str, str]:
    """The strings that stand under the assignments in a class or a module."""
    body = ast.parse(inspect.getsource(owner)).body
    body = body[0].body if inspect.isclass(owner) else body
    return {
        ast.unparse(getattr(one, "target", None) or one.targets[0]): " ".join(ast.literal_eval(after.value).split())
        for one, after in itertools.pairwise(body)
        if isinstance(one, ast.Assign | ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def markdown(doc: str) -> str:
    """Args, Returns and Raises become a list, and each paragraph one line."""
    text, *sections = re.split(r"\n\n(Args|Returns|Raises):\n", doc)
    lines = [" ".join(paragraph.split()) + "\n" for paragraph in text.split("\n\n")]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = [" ".join(one.split()) for one in re.split(r"\n    (?=[*\w]+: )", body)]
        for entry in entries if title != "Returns" else ():
            lines.append("- {}`{}`: {}".format("Raises " * (title == "Raises"), *entry.split(": ", 1)))
        lines += [f"- Returns: {' '.join(body.split())}"] * (title == "Returns")
    return "\n".join(lines).strip()


def call(name: str, function: Any) -> str:
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values() if p.name != "self"
    ]
    return name + re.sub(r"<factory>|<function .*?>|PosixPath\('.'\)", "…", str(inspect.Signature(parameters)))


def entry(name: str, value: Any) -> Iterator[str]:
    if name in CONSTANTS:
        yield f"### `{name}`\n\n{field_docs(importlib.import_module(f'ethogram.experiments.{CONSTANTS[name]}'))[name]}"
    elif inspect.isfunction(value):
        yield f"### `{call(name, value)}`\n\n{markdown(inspect.getdoc(value))}"
    elif not inspect.isclass(value):
        yield f"### `{name}`\n\nThe type of a NumPy array of float32."
    else:
        built = dataclasses.is_dataclass(value) and name not in MEMBERS and not name.endswith(".View")
        yield f"### `{call(name, value) if built else name}`\n\n{markdown(inspect.getdoc(value))}"
        documented = field_docs(value)
        listed = [*getattr(value, "__annotations__", ()), *vars(value)]
        members = MEMBERS[name].split() if name in MEMBERS else [one for one in dict.fromkeys(listed) if one[0] != "_"]
        rows, methods = [], []
        for member in members:
            found = getattr(value, member, None)
            if member in documented or (name.endswith(".View") and member in value.__annotations__):
                rows.append(f"- `{member}`" + f": {documented.get(member)}" * (member in documented))
            elif inspect.isroutine(found) and callable(found) and found.__doc__:
                methods.append(f"**`{call(member, found)}`** {markdown(inspect.getdoc(found))}")
            elif hasattr(found, "__get__") and found.__doc__:
                rows.append(f"- `{member}`: {markdown(inspect.getdoc(found))}")
        yield from filter(None, ("\n".join(rows), *methods))


def page() -> str:
    parts = [
        "# Reference",
        "These names are the public API. This page is made from their docstrings by `python docs/make_reference.py`. "
        "Modules and names that start with an underscore are private and may change. "
        "Import paths from earlier releases keep working.",
    ]
    seen: set[str] = set()
    for module in map(importlib.import_module, MODULES):
        parts += f"## `{module.__name__}`", markdown(inspect.getdoc(module))
        for name in module.__all__:
            parts += [f"### `{name}`\n\nAs above."] if name in seen else entry(name, getattr(module, name))
            seen.add(name)
    parts += "## Observations", "`View.of(decision.observation)` names the numbers in a built-in game's observation."
    for game in (importlib.import_module(f"ethogram.envs.{name}") for name in BUILT_IN):
        parts += entry(f"{game.__name__}.View", game.View) if hasattr(game, "View") else ()
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), encoding="utf-8")
