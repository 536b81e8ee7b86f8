"""A lean LangChain chat model for OpenAI's chat completions, and for servers that speak the same protocol."""

import asyncio
import functools
import json
import os
import re
import urllib.request
from typing import Any

import aiohttp
import orjson
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field, PrivateAttr, SecretStr
from yarl import URL

from ethogram.agents.hosted.failures import Refusal
from ethogram.agents.hosted.features import EFFORT
from ethogram.agents.hosted.providers import ending_means
from ethogram.agents.waiting import wait_for
from ethogram.envs.errors import InputError

OPENAI = "https://api.openai.com/v1"
OPENROUTER = "openrouter.ai"
"""It drops the parameters that a provider lacks, unless it is told to use only providers that have them all."""
_NO_ROUTE = "No endpoints found that can handle the requested parameters"
_ROLES = {"human": "user", "ai": "assistant"}
WHOLE_DISTRIBUTION = {"top_k": -1, "top_p": 1.0, "min_p": 0.0}
"""Other servers than OpenAI's cut the samples by default, unless they are told not to."""
_HEADERS = {"OpenAI-Organization": ("OPENAI_ORG_ID", "OPENAI_ORGANIZATION"), "OpenAI-Project": ("OPENAI_PROJECT_ID",)}
_QUIRKS = {
    "max_tokens": r"(?:unsupported|unknown|unrecognized|not supported).*max_tokens|max_tokens.*not supported",
    "temperature": r"temperature.*(?:support|permit|allow|deprecated)|(?:unsupported|unknown).*temperature",
    "top_k": r"\btop_?k\b",
    "min_p": r"\bmin_?p\b",
    "top_p": r"\btop_?p\b",
    "seed": r"\bseed\b",
    "top_logprobs": r"logprobs.*(?:less than|at most|maximum|max allowed|between|<=)",
    "system": r"system.{0,30}(?:not supported|unsupported)|not support 'system'|roles must alternate",
}
"""What some servers and reasoning models refuse, and how their errors say so."""


class OpenAIChat(BaseChatModel):
    """Learns from a server's errors which parameters it refuses, and goes on without them."""

    model: str
    base_url: str = Field(default=OPENAI, repr=False)
    api_key: SecretStr = Field(default=SecretStr(""), exclude=True)
    account_headers: dict[str, str] = Field(default_factory=lambda: _account(), exclude=True, repr=False)
    temperature: float = 1.0
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    _quirks: set[str] = PrivateAttr(default_factory=set)
    _sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = PrivateAttr(default_factory=dict)

    @property
    def _llm_type(self) -> str:
        return "openai-compatible"

    async def aclose(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.close()

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        async def once() -> ChatResult:
            try:
                return await self._agenerate(messages, stop, **kwargs)
            finally:
                await self.aclose()

        return wait_for(once())

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        sent = [{"role": _ROLES.get(m.type, getattr(m, "role", m.type)), "content": m.content} for m in messages]
        return ChatResult(generations=[ChatGeneration(message=await self.answer_to(sent, stop=stop, **kwargs))])

    async def answer_to(self, sent: list[dict[str, Any]], **arguments: Any) -> AIMessage:
        own: dict[str, Any] = {"model": self.model, "max_tokens": self.max_tokens}
        own |= sampling_fields(self.base_url, self.temperature, self.reasoning_effort)
        asked = {k: v for k, v in {**own, "messages": sent, **arguments}.items() if v is not None}
        suspects: set[str] = set()
        while True:
            known = self._quirks | suspects
            body, notes = _adapted(asked, known)
            try:
                message = message_of(await self._post(body))
            except Refusal as refusal:
                if _NO_ROUTE in str(refusal):
                    suspects.add(_next_suspect(body, refusal))
                else:
                    self._quirks |= _quirks_in(refusal, body, known)
            else:
                self._quirks |= suspects
                message.response_metadata["note"] = "; ".join(notes)
                return message

    async def _post(self, body: dict[str, Any]) -> Any:
        loop = asyncio.get_running_loop()
        session = self._sessions.get(loop) or self._sessions.setdefault(loop, self._session())
        async with session.post(_endpoint(self.base_url), data=orjson.dumps(body), allow_redirects=False) as response:
            data = await response.read()
        if response.status != 200:
            raise Refusal(response.status, _error_text(data), response.headers)
        try:
            answer = orjson.loads(data)
        except orjson.JSONDecodeError:  # orjson refuses -Infinity, and half of a surrogate pair
            answer = json.loads(data.decode(errors="replace"))
        choices = answer.get("choices") if isinstance(answer, dict) else None
        for part in (answer, *(choices[:1] if isinstance(choices, list) else ())):  # gateways send errors as 200
            if isinstance(part, dict) and (error := part.get("error")):
                code = error.get("code") if isinstance(error, dict) else None
                raise Refusal(int(str(code)) if re.fullmatch("[0-9]{3}", str(code)) else 500, _described(error), {})
        return answer

    def _session(self) -> aiohttp.ClientSession:
        url, key = URL(self.base_url), self.api_key.get_secret_value()
        if not key and self.base_url == OPENAI:
            raise InputError("OPENAI_API_KEY is not set.")
        direct = url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host or "")
        proxies = {} if direct else urllib.request.getproxies()
        if (proxy := proxies.get(url.scheme) or proxies.get("all")) and proxy.startswith("socks"):
            raise InputError("the proxy in ALL_PROXY or HTTPS_PROXY is a SOCKS one, and only HTTP proxies work here.")
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=20),
            proxy=proxy,
            headers={"Content-Type": "application/json", **self.account_headers}
            | ({"Authorization": f"Bearer {key}"} if key and not url.user else {}),
        )


def sampling_fields(
    address: str, temperature: float = 1.0, reasoning_effort: str | None = None, think: bool = False
) -> dict[str, Any]:
    """The fields of a request that say how the server at this address is to sample and reason, live or in a batch."""
    fields: dict[str, Any] = {"temperature": temperature}
    if effort := reasoning_effort or (think and EFFORT):
        fields["reasoning_effort"] = effort
    if address != OPENAI:
        fields |= WHOLE_DISTRIBUTION
    if f".{URL(address).host}".endswith(f".{OPENROUTER}"):
        fields |= {"top_k": 0, "provider": {"require_parameters": True}}
    return fields


def _quirks_in(refusal: Refusal, body: dict[str, Any], known: set[str]) -> set[str]:
    """What is newly learnt from an error. One that teaches nothing is raised."""
    if refusal.status_code in (400, 422, 500):
        if found := {name for name, says in _QUIRKS.items() if re.search(says, str(refusal), re.I)} - known:
            return found
        if "top_k" in body and re.search(_QUIRKS["top_k"], str(refusal), re.I):
            return {"any top_k"}
    raise refusal


def _next_suspect(body: dict[str, Any], refusal: Refusal) -> str:
    """OpenRouter doesn't say which parameter its providers lack, so ours are left out one by one, at no charge.

    After that the error is raised, and names a feature that the caller may be able to do without.
    """
    for name in ("seed", "min_p", "top_k", "top_p"):
        if name in body:
            return "any top_k" if name == "top_k" else name
    if body.get("temperature") == 1:
        return "temperature"
    for name in ("logprobs", "response_format", "reasoning_effort", "temperature", "tools"):
        if name in body:
            raise Refusal(400, f"{refusal} The likely cause is {name}.", {})
    raise refusal


@functools.cache
def _endpoint(address: str) -> URL:
    base = URL(address)
    return base.with_path(
        base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions", keep_query=True
    )


def _account() -> dict[str, str]:
    return {header: os.environ[name] for header, names in _HEADERS.items() for name in names if os.environ.get(name)}


def default_address() -> str:
    return os.environ.get("OPENAI_BASE_URL") or OPENAI


def _adapted(asked: dict[str, Any], quirks: set[str]) -> tuple[dict[str, Any], list[str]]:
    """The request as this server takes it, and what of that a reader of the results should know."""
    body, notes = dict(asked), []
    if "max_tokens" in quirks and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if "temperature" in quirks and body.pop("temperature", 1) != 1:
        notes.append("the model refuses a temperature, so it ran at its own")
    if "top_k" in quirks and "top_k" in body:
        body["top_k"] = 0  # what some servers take for "no cut" in place of -1
    refused = [name for name in WHOLE_DISTRIBUTION if ("any top_k" if name == "top_k" else name) in quirks]
    if refused := [name for name in refused if body.pop(name, None) is not None]:
        notes.append(f"the server refuses {' and '.join(refused)}, so any default of its own cuts the samples")
    if "seed" in quirks:
        body.pop("seed", None)
    if "top_logprobs" in quirks and "top_logprobs" in body:
        body["top_logprobs"] = 5
    if "system" in quirks and len(body["messages"]) > 1 and body["messages"][0]["role"] == "system":
        system, first, *rest = body["messages"]
        body["messages"] = [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
        notes.append("the model refuses a system message, so its text opened the first user message")
    return body, notes


def _error_text(data: bytes) -> str:
    try:
        return _described(orjson.loads(data)["error"])
    except (ValueError, LookupError, TypeError):
        return data[:2000].decode(errors="replace")


def _described(error: Any) -> str:
    """OpenRouter keeps the cause that its own provider gave in `metadata`."""
    if not (isinstance(error, dict) and "message" in error):
        return str(error)[:2000]
    more = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    causes = "".join(f": {more[key]}" for key in ("raw", "reasons", "limit_source") if more.get(key))
    return f"{error['message']}{causes} [{error.get('code') or error.get('type')}]"


def message_of(answer: Any) -> AIMessage:
    try:
        blocked = not answer.get("choices") and re.search("block_?reason", str(answer), re.I)
        choice: Any = {"finish_reason": "content_filter: the prompt was blocked"} if blocked else answer["choices"][0]
        message, reason = choice.get("message") or {}, choice.get("finish_reason")
        if not message and ending_means(str(reason)) in ("done", "broken"):  # a filter has taken it out
            reason = f"content_filter: a choice without a message, ending in {reason}"
        extras = {"refusal": message.get("refusal")}
        extras["reasoning_content"] = message.get("reasoning_content") or message.get("reasoning")
        extras["tool_calls"] = [  # LangChain parses them from here. Some servers send no arguments for none.
            {
                "id": "",
                **call,
                "function": call["function"] | {"arguments": _as_json(call["function"].get("arguments"))},
            }
            for call in message.get("tool_calls") or ()
        ]
        return AIMessage(
            message.get("content") or "",
            additional_kwargs={key: value for key, value in extras.items() if value},
            response_metadata={
                "finish_reason": reason,
                "logprobs": choice.get("logprobs"),
                "model_name": answer.get("model"),
            },
            usage_metadata=_usage(answer.get("usage")),
        )
    except (LookupError, TypeError, AttributeError, ValueError):
        raise Refusal(502, "the answer is not a chat completion", {}) from None


def _as_json(arguments: Any) -> str:
    return arguments if arguments and isinstance(arguments, str) else json.dumps(arguments or {})


def _usage(usage: Any) -> UsageMetadata | None:
    def count(*path: str) -> int:
        """-1 where there is none."""
        value = usage
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else -1

    read, written = count("prompt_tokens"), count("completion_tokens")
    if min(read, written) < 0:
        return None
    reasoning = max(count("completion_tokens_details", "reasoning_tokens"), count("reasoning_tokens"))
    total = max(count("total_tokens"), read + written + reasoning * (reasoning > written))
    cached = max(count("prompt_tokens_details", "cache_write_tokens"), count("cache_creation_input_tokens"), 0)
    return {
        "input_tokens": read,
        "output_tokens": written,
        "total_tokens": total,
        "input_token_details": {"cache_creation": cached},
    }
