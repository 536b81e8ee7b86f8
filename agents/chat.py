"""Any LangChain chat model as a backend."""

import math
from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ethogram.agents.agent import Backend
from ethogram.agents.secrets import is_secret, scrub, without_keys
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, NoProbabilities, Response, Stop

TOP_LOGPROBS = 20
_ROLES: dict[str, type[BaseMessage]] = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content"), "refused"),
}
_SHAPING = ("model", "model_name", "model_id", "temperature", "top_p", "max_tokens", "num_predict", "reasoning_effort")
_PLACES = ("base_url", "openai_api_base", "anthropic_api_url")
_TRANSPORT = {"max_retries", "timeout", "request_timeout", "default_request_timeout", "stream", "streaming"}


class Chat(Backend):
    def __init__(self, model: Any) -> None:
        # LangChain's cache knows no repeats: it would give one sample for all of them.
        self.model = model.model_copy(update={"cache": False}) if _cached(model) else model
        self.identity = _identity(model)

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        fields = getattr(type(self.model), "model_fields", {})
        arguments: dict[str, Any] = {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        if "top_logprobs" in fields and "max_tokens" in fields:
            arguments |= {"max_tokens": 1, "temperature": 1}
        try:
            message = await self._invoke(messages, arguments)
        except TypeError as error:
            raise NoProbabilities(scrub(str(error))) from None
        return scored(message, candidates)

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        return written(await self._invoke(messages, {}))

    async def _invoke(self, messages: tuple[Message, ...], arguments: dict[str, Any]) -> AIMessage:
        try:
            answer = await self.model.ainvoke([_ROLES[role](content) for role, content in messages], **arguments)
        except Exception as error:
            if arguments and isinstance(error, TypeError):
                raise
            raise CallFailed(scrub(f"{type(error).__name__}: {error}")[:300]) from None
        return answer if isinstance(answer, AIMessage) else AIMessage(str(answer))


def _cached(model: Any) -> bool:
    from langchain_core.globals import get_llm_cache

    return isinstance(model, BaseChatModel) and bool(model.cache or (model.cache is None and get_llm_cache()))


def _identity(model: Any) -> dict[str, Any]:
    inner = getattr(model, "bound", model)
    found = {name: getattr(inner, name, None) for name in (*_SHAPING, *_PLACES)}
    found |= {**getattr(inner, "_identifying_params", {}), **getattr(model, "kwargs", {})}
    kept = {name: value for name, value in found.items() if value is not None and name not in _TRANSPORT}
    return {"class": type(inner).__name__, **_plain(kept)}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items() if not is_secret(str(key))}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, str):
        return scrub(value)
    return value if value is None or isinstance(value, int | float) else type(value).__name__


def written(message: AIMessage) -> Response:
    metadata, usage = message.response_metadata, message.usage_metadata
    reasons = [metadata.get(key) for key in ("finish_reason", "stop_reason", "done_reason")]
    reasons.append((metadata.get("incomplete_details") or {}).get("reason"))
    stop: Stop = next((_STOPS[key] for reason in reasons if (key := str(reason).lower()) in _STOPS), "done")
    refusal = message.additional_kwargs.get("refusal")
    text = without_keys(str(refusal or message.text)).encode(errors="replace").decode()
    return Response(
        text,
        stop="refused" if refusal else stop,
        input_tokens=usage["input_tokens"] if usage else None,
        output_tokens=usage["output_tokens"] if usage else None,
    )


def scored(message: AIMessage, candidates: tuple[tuple[str, ...], ...]) -> Response:
    """The candidates' probabilities at the reply's first token. One outside the top tokens gets none."""
    reply = written(message)
    if reply.stop == "refused":
        return reply
    logprobs = message.response_metadata.get("logprobs")
    tokens = logprobs.get("content") if isinstance(logprobs, Mapping) else logprobs
    if not tokens or not tokens[0].get("top_logprobs"):
        raise NoProbabilities("its answer has no logprobs", reply)
    top = {str(entry["token"]): entry["logprob"] for entry in tokens[0]["top_logprobs"]}
    weights = [
        sum(math.exp(min(top[spelling], 0)) for spelling in spellings if top.get(spelling) is not None)
        for spellings in candidates
    ]
    mass = sum(weights)
    probabilities = tuple(weight / mass for weight in weights) if mass else None
    return Response(reply.text, probabilities, mass, "done", reply.input_tokens, reply.output_tokens)
