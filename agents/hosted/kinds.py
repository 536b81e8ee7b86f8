"""The hosted kinds of agent: openai, anthropic, ollama and langchain."""

import os
import re
from typing import Any

from ethogram.agents.agent import Backend, Terms
from ethogram.agents.hosted.chat import Chat
from ethogram.agents.prices import price_of
from ethogram.agents.secrets import guard, scrub
from ethogram.agents.spec import MODEL_KEYS, TERMS, Spec
from ethogram.inputs.errors import InputError, needs_extra, quoted

_KEYS = (*MODEL_KEYS, *TERMS, "base_url", "api_key", "api_key_env")


def terms_of(spec: Spec, provider: str | None, model: str, address: str | None, cap: int | None) -> Terms:
    timeout, retries = spec.real("timeout", 0.01, 86_400), spec.whole("retries", 0, 1000)
    return Terms(
        timeout or Terms.timeout,
        Terms.retries if retries is None else retries,
        cap,
        lambda: price_of(spec, provider, model, address),
    )


def from_object(model: Any, spec: Spec) -> Backend:
    """A chat model that the user built keeps its own settings."""
    inner = getattr(model, "bound", model)
    cap = (
        getattr(model, "kwargs", {}).get("max_tokens")
        or getattr(inner, "max_tokens", None)
        or getattr(inner, "num_predict", None)
    )
    name = str(getattr(inner, "model_name", None) or getattr(inner, "model", ""))
    terms = terms_of(spec, None, name, None, cap if isinstance(cap, int) and cap > 0 else None)
    if type(model).__name__ == "ChatOllama":
        from ethogram.agents.hosted.ollama import Ollama

        return Ollama(model, terms)
    return Chat(model, terms)


def from_spec(spec: Spec) -> Backend:
    provider, _, model = spec.target.partition(":") if spec.kind == "langchain" else (spec.kind, "", spec.target)
    if not model:
        raise InputError(f"{spec.head}: write langchain:PROVIDER:MODEL.")
    spec.allow(*_KEYS, *{"openai": ["reasoning_effort"], "ollama": ["num_ctx"]}.get(provider, ()))
    fields = {"model": model, **spec.sampling(), **_access(spec)}
    fields |= {key: spec.keys[key] for key in ("reasoning_effort", "num_ctx") if key in spec.keys}
    cap = fields.pop("max_tokens", None)
    if spec.kind == "openai":
        from ethogram.agents.hosted.openai import default_address

        fields = {
            "base_url": default_address(),
            "api_key": guard(os.environ.get("OPENAI_API_KEY", "").strip()),
        } | fields
    if "base_url" in fields and not re.fullmatch(r"https?://[^/\s]+(/\S*)?", fields["base_url"]):
        raise InputError(
            f"{spec.head}: base_url should look like http://HOST:PORT/v1, not {quoted(scrub(fields['base_url']))}."
        )
    terms = terms_of(spec, provider, model, fields.get("base_url"), cap)
    try:
        return _backend(spec.kind, provider, fields, terms)
    except ImportError as error:
        if spec.kind == "langchain" and "langchain-" in str(error):
            raise InputError(f"{spec.head}: {error}") from None
        raise needs_extra(spec.head, "providers") from None
    except Exception as error:  # each provider's package has its own
        raise InputError(f"{spec.head}: {' '.join(scrub(str(error)).split())[:400]}") from None


def _access(spec: Spec) -> dict[str, Any]:
    found: dict[str, Any] = {key: spec.keys[key] for key in ("base_url", "api_key") if key in spec.keys}
    if name := spec.keys.get("api_key_env"):
        if not os.environ.get(name):
            raise InputError(f"{spec.head}: the variable that api_key_env names is not set.")
        found["api_key"] = os.environ[name].strip()
    guard(found.get("api_key", ""))
    return found


def _backend(kind: str, provider: str, fields: dict[str, Any], terms: Terms) -> Backend:
    if kind == "openai":
        from ethogram.agents.hosted.openai import OpenAIChat

        return Chat(OpenAIChat(**fields), terms, steered=True, seeded=True)
    if provider == "ollama":
        from ethogram.agents.hosted.ollama import Ollama, ollama_chat

        key = fields.pop("api_key", "")
        access = {"client_kwargs": {"headers": {"Authorization": f"Bearer {key}"}}} if key else {}
        return Ollama(ollama_chat(**fields, **access), terms, steered=True)
    from langchain.chat_models import init_chat_model

    return Chat(init_chat_model(model_provider=provider, max_retries=0, **fields), terms, steered=True)
