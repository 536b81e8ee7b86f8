"""Any LangChain chat model as a backend."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from pydantic import SecretStr

from ethogram.agents.agent import Backend, Terms
from ethogram.agents.hosted.failures import outcome, status_of
from ethogram.agents.secrets import guard, is_secret, scrub, without_keys
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import NoProbabilities, Response, Stop

TOP_LOGPROBS = 20
FILLER = -9000
"""OpenAI pads its top tokens with -9999."""
_AROUND = " \nĠ▁*().:"
_ROLES: dict[str, type[BaseMessage]] = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content"), "refused"),
}
_SHAPING = (
    "model",
    "model_name",
    "model_id",
    "temperature",
    "top_p",
    "max_tokens",
    "num_predict",
    "num_ctx",
    "reasoning_effort",
)
_PLACES = ("base_url", "openai_api_base", "anthropic_api_url")
_TRANSPORT = {"max_retries", "timeout", "request_timeout", "default_request_timeout", "stream", "streaming"}


class Chat(Backend):
    """A model that is `steered` was built from a spec, and gets its cap with each call; a `seeded` one, its seed."""

    def __init__(self, model: Any, terms: Terms, steered: bool = False, seeded: bool = False) -> None:
        # LangChain's cache knows no repeats: it would give one sample for all of them.
        self.model = model.model_copy(update={"cache": False}) if _cached(model) else model
        self.terms, self.steered, self.seeded = terms, steered, seeded
        self.identity = _identity(model) | ({"max_tokens": terms.cap} if terms.cap else {})
        fields = getattr(type(model), "model_fields", {})
        self.scoring_cap = 1 if steered or "top_logprobs" in fields else None
        self._note = ""
        if "Anthropic" in type(model).__name__:
            self.readouts = ("reply",)
        for name in fields:
            if isinstance(secret := getattr(model, name, None), SecretStr):
                guard(secret.get_secret_value())

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        return await self._ask(messages, candidates, 0, self.scoring_cap)

    async def generate(
        self, messages: tuple[Message, ...], seed: int, words: int = 0, cap: int | None = None
    ) -> Response:
        return await self._ask(messages, None, seed, cap if self.steered else None)

    async def close(self) -> None:
        if close := getattr(self.model, "aclose", None):
            await close()

    async def _ask(self, messages: tuple[Message, ...], candidates: Any, seed: int, cap: int | None) -> Response:
        try:
            answer = await self._answer(messages, candidates is not None, seed, cap)
        except Exception as error:
            return outcome(error, candidates is not None)
        message = answer if isinstance(answer, AIMessage) else AIMessage(str(answer))
        return written(message) if candidates is None else scored(message, candidates)

    async def _answer(self, messages: tuple[Message, ...], scoring: bool, seed: int, cap: int | None) -> Any:
        arguments: dict[str, Any] = {"max_tokens": cap} if cap else {}
        if scoring:
            arguments |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS} | ({"temperature": 1} if cap else {})
        elif self.seeded:
            arguments["seed"] = seed % 2**31
        if direct := getattr(self.model, "answer_to", None):  # our own model, which needs no callbacks or conversions
            return await direct([message._asdict() for message in messages], **arguments)
        sent, model = [_ROLES[role](content) for role, content in messages], self.model
        try:
            answer = await model.ainvoke(sent, **arguments)
        except Exception as error:
            if not (
                status_of(error) == 400
                and "temperature" in str(error)
                and getattr(model, "temperature", None) is not None
            ):
                raise
            self.model = model.model_copy(update={"temperature": None})
            self._note = "the model refuses a temperature, so it ran at its own"
            answer = await self.model.ainvoke(sent, **arguments)
        if self._note:
            answer.response_metadata["note"] = self._note
        return answer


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
        note=str(metadata.get("note") or ""),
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
    top: defaultdict[str, float] = defaultdict(float)
    for entry in tokens[0]["top_logprobs"]:
        if (logprob := entry.get("logprob")) is not None and logprob > FILLER:
            top[str(entry.get("token")).strip(_AROUND)] += math.exp(min(logprob, 0))
    weights = [sum(top[label] for label in {spelling.strip() for spelling in spellings}) for spellings in candidates]
    mass = sum(weights)
    probabilities = tuple(weight / mass for weight in weights) if mass else None
    return replace(reply, probabilities=probabilities, mass=mass, stop="done")
