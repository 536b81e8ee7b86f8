"""From what the user gave, a spec or a Python object, to an agent."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ethogram.agents.agent import Agent, Backend
from ethogram.agents.fingerprint import fingerprint
from ethogram.agents.hosted.kinds import PROVIDERS, from_object, from_spec, request_config_of
from ethogram.agents.person import Person
from ethogram.agents.secrets import scrub
from ethogram.agents.spec import MODEL_KEYS, REQUEST_KEYS, Spec
from ethogram.inputs import plugins
from ethogram.inputs.errors import InputError, needs_extra, quoted, unknown
from ethogram.inputs.modules import fault, load_module
from ethogram.policies import scripted
from ethogram.policies.llm.policy import READOUTS


def agent(given: Any, **keys: Any) -> Agent:
    """Build an agent.

    Args:
        given: A spec such as "openai:gpt-5-mini", a LangChain chat model, a `Backend`, or a function of a `Decision`.
        **keys: The keys of a spec, such as `name`, `persona` and `readout`.

    Returns:
        An agent for `run` and `rollout`.

    Raises:
        InputError: If the kind of agent or a key is unknown, or the model can't be found.
    """
    added = {key: str(value) for key, value in keys.items()}
    if isinstance(given, Agent):
        return replace(given, **added)  # type: ignore[arg-type]
    if not isinstance(given, str):
        return _from_object(given, Spec("python", _name_of(given), added))
    spec = Spec.parse(given)
    spec.keys.update(added)
    kinds = KINDS if spec.kind in KINDS else KINDS | _plugged_in()
    if spec.kind not in kinds:
        if "/" in spec.kind and not spec.target:
            raise InputError(f"agent {quoted(spec.kind)} has no kind. Did you mean 'hf:{given.partition(',')[0]}'?")
        raise unknown("kind of agent", scrub(spec.kind), kinds, "an agent is written kind:name")
    if not spec.target and spec.kind in KINDS.keys() - {"human"}:
        raise InputError(f"agent '{spec.kind}' needs a name after a colon.")
    return replace(kinds[spec.kind](spec), spec=spec.written(), holds_key="api_key" in spec.keys)


def with_backend(spec: Spec, backend: Backend, name: str = "") -> Agent:
    readout, persona = spec.keys.get("readout", "auto"), spec.keys.get("persona", "")
    if readout not in ("auto", *READOUTS):
        raise unknown("readout", readout, ("auto", *READOUTS), spec.head)
    if readout not in ("auto", *backend.readouts):
        raise InputError(f"{spec.head} can't be read by '{readout}'. Choose from: {', '.join(backend.readouts)}.")
    identity = {**backend.identity, "persona": persona}
    return Agent(name or spec.name, identity, backend=backend, readout=readout, persona=persona)


def _scripted(spec: Spec) -> Agent:
    given = {key: value for key, value in spec.keys.items() if key != "name"}
    identity = {"script": spec.target, **given}
    return Agent(spec.name, identity, lambda game: scripted.build(game.name(), spec.target, given))


def _embedded(spec: Spec) -> Agent:
    spec.allow(*MODEL_KEYS, "dtype", "device", "revision")
    try:
        from ethogram.agents.hf.backend import Embedded
        from ethogram.agents.hf.chat import EmbeddedChat
    except ImportError:
        raise needs_extra(spec.head, "local") from None
    where: dict[str, Any] = {key: spec.keys[key] for key in ("dtype", "device", "revision") if key in spec.keys}
    return with_backend(spec, Embedded(EmbeddedChat(model=spec.target, **where, **spec.sampling())))


def _learned(spec: Spec) -> Agent:
    from ethogram.agents import learned

    return (learned.trained if spec.kind == "rl" else learned.best)(spec)


def _person(spec: Spec) -> Agent:
    spec.allow("name")
    return Agent(spec.name, {"person": spec.name}, backend=Person(spec.name), readout="label", interactive=True)


def _plugged_in() -> dict[str, Callable[[Spec], Agent]]:
    """A plug-in's kind takes the name after the colon and the spec's own keys, and gives any agent."""
    loaders = plugins.installed("ethogram.agents")
    for kinds in plugins.declared("AGENT_KINDS"):
        loaders |= {kind: partial(kinds.get, kind) for kind in kinds}

    def build(spec: Spec) -> Agent:
        common = {
            key: value for key, value in spec.keys.items() if key in ("name", "persona", "readout", *REQUEST_KEYS)
        }
        own = {key: value for key, value in spec.keys.items() if key not in common}
        make = loaders[spec.kind]()
        try:
            made = make(spec.target, **own)
        except Exception as error:
            raise InputError(f"{spec.head}: {scrub(fault(error))}") from None
        built = _from_object(made, replace(spec, keys=common), spec.name)
        return replace(built, identity={**built.identity, "spec": replace(spec, keys=own).written()})

    return dict.fromkeys(loaders, build)


def _python(spec: Spec) -> Agent:
    source, _, attribute = spec.target.rpartition(":")
    if not source:
        raise InputError(f"{spec.head}: write python:MODULE:ATTR, or python:FILE.py:ATTR.")
    module = load_module(source)
    if not hasattr(module, attribute):
        raise unknown("attribute", attribute, [name for name in vars(module) if not name.startswith("_")], spec.head)
    return _from_object(getattr(module, attribute), spec, spec.name)


def _from_object(given: Any, spec: Spec, name: str = "") -> Agent:
    name = name or spec.keys.get("name") or spec.target
    if isinstance(given, Backend):
        spec.allow("name", "persona", "readout", *REQUEST_KEYS)
        if not given.local and given.terms is Backend.terms:
            given.terms = request_config_of(spec, None, "", None, None)
        return with_backend(spec, given, name)
    chat = sys.modules.get("langchain_core.runnables")  # only loaded if the user has built such a model
    if chat and isinstance(given, chat.Runnable):
        spec.allow("name", "persona", "readout", *REQUEST_KEYS)
        if any(kind.__name__ == "EmbeddedChat" for kind in type(given).__mro__):
            return with_backend(spec, importlib.import_module("ethogram.agents.hf.backend").Embedded(given), name)
        return replace(with_backend(spec, from_object(given, spec), name), fingerprint=fingerprint(given))
    if not callable(given):
        raise InputError(f"an agent is a spec, a LangChain chat model or a function, not {quoted(scrub(repr(given)))}.")
    spec.allow("name")
    return Agent(
        name,
        {"function": _name_of(given), "source": _source_digest(given)},
        lambda game: given,
        fingerprint=fingerprint(given),
    )


def _name_of(given: Any) -> str:
    for attribute in ("__name__", "model_name", "model", "name"):
        if isinstance(name := getattr(given, attribute, None), str):
            return name
    return type(given).__name__


def _source_digest(function: Any) -> str:
    """Of its code, and of the plain values that it closes over or was bound to."""
    inner = getattr(function, "func", function)
    try:
        source = inspect.getsource(inner if inspect.isroutine(inner) else type(inner))
    except (OSError, TypeError):
        source = repr(getattr(getattr(inner, "__code__", None), "co_code", ""))
    values = [cell.cell_contents for cell in getattr(inner, "__closure__", None) or ()]
    values += [*getattr(function, "args", ()), *getattr(function, "keywords", {}).values()]
    plain = [value for value in values if isinstance(value, int | float | str | Path)]
    return hashlib.sha256(f"{source}{plain}".encode()).hexdigest()[:16]


KINDS: dict[str, Callable[[Spec], Agent]] = {
    "scripted": _scripted,
    "hf": _embedded,
    "python": _python,
    "rl": _learned,
    "best": _learned,
    "human": _person,
}
KINDS |= dict.fromkeys(PROVIDERS, lambda spec: with_backend(spec, from_spec(spec)))
