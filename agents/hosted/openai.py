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

from ethogram.agents.hosted.failures import TOO_LONG, Refusal
from ethogram.agents.waiting import wait_for
from ethogram.inputs.errors import InputError

OPENAI = "https://api.openai.com/v1"
_ROLES = {"human": "user", "ai": "assistant"}
_QUIRKS = {
    "max_tokens": r"(?:unsupported|unknown|unrecognized|not supported).*max_tokens|max_tokens.*not supported",
    "temperature": r"temperature.*(?:support|permit|allow|deprecated)|(?:unsupported|unknown).*temperature",
    "seed": r"\bseed\b",
    "top_logprobs": r"logprobs.*(?:less than|at most|maximum|max allowed|between|<=)",
    "system": r"system.{0,30}(?:not supported|unsupported)|not support 'system'|roles must alternate",
}
"""What some servers and reasoning models refuse, and how their errors say so."""


class OpenAIChat(BaseChatModel):
    """Learns from a server's errors which parameters it refuses, and goes on without them."""

    model: str
    base_url: str = OPENAI
    api_key: SecretStr = Field(default=SecretStr(""), exclude=True)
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
        own = {name: getattr(self, name) for name in ("model", "temperature", "max_tokens", "reasoning_effort")}
        asked = {k: v for k, v in {**own, "messages": sent, **arguments}.items() if v is not None}
        while True:
            known = set(self._quirks)
            body, notes = _adapted(asked, known)
            try:
                message = _message(await self._post(body))
            except Refusal as refusal:
                text = str(refusal)
                if refusal.status_code not in (400, 422, 500):
                    raise
                if found := {name for name, says in _QUIRKS.items() if re.search(says, text, re.I)} - known:
                    self._quirks |= found
                elif asked.get("max_tokens", 0) > 1 and (
                    TOO_LONG.search(text) or re.search("max_.*tokens.*too large", text)
                ):
                    del asked["max_tokens"]  # the server's own limit is the lower one
                else:
                    raise
            else:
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
        if isinstance(answer, dict) and isinstance(error := answer.get("error"), dict):  # gateways send errors as 200
            raise Refusal(code if isinstance(code := error.get("code"), int) else 500, _error_text(data), {})
        return answer

    def _session(self) -> aiohttp.ClientSession:
        url, key = URL(self.base_url), self.api_key.get_secret_value()
        if not key and self.base_url == OPENAI:
            raise InputError("OPENAI_API_KEY is not set.")
        direct = url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host or "")
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=20),
            proxy=None if direct else urllib.request.getproxies().get(url.scheme),
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key}"} if key and not url.user else {}),
        )


@functools.cache
def _endpoint(address: str) -> URL:
    base = URL(address)
    return base.with_path(
        base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions", keep_query=True
    )


def default_address() -> str:
    return os.environ.get("OPENAI_BASE_URL") or OPENAI


def _adapted(asked: dict[str, Any], quirks: set[str]) -> tuple[dict[str, Any], list[str]]:
    """The request as this server takes it, and what of that a reader of the results should know."""
    body, notes = dict(asked), []
    if "max_tokens" in quirks and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    if "temperature" in quirks and body.pop("temperature", 1) != 1:
        notes.append("the model refuses a temperature, so it ran at its own")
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
        error = orjson.loads(data)["error"]
        return f"{error['message']} [{error.get('code') or error.get('type')}]"
    except (ValueError, LookupError, TypeError):
        return data[:2000].decode(errors="replace")


def _message(answer: Any) -> AIMessage:
    try:
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        message, reason = choice["message"], choice.get("finish_reason")
        content, refusal = message.get("content") or "", message.get("refusal")
    except (LookupError, TypeError, AttributeError):
        raise Refusal(502, "the answer is not a chat completion", {}) from None
    if reason in ("error", "abort"):
        raise Refusal(502, f"the server gave up on the answer ({reason})", {})
    read, written = usage.get("prompt_tokens"), usage.get("completion_tokens")
    counted: UsageMetadata | None = None
    if isinstance(read, int) and isinstance(written, int):
        counted = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return AIMessage(
        content,
        additional_kwargs={"refusal": refusal} if refusal else {},
        response_metadata={
            "finish_reason": reason,
            "logprobs": choice.get("logprobs"),
            "model_name": answer.get("model"),
        },
        usage_metadata=counted,
    )
