"""Any LangChain chat model as a backend."""

import bisect
import contextlib
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.runnables import RunnableBinding
from pydantic import SecretStr

from ethogram.agents.agent import Backend, RequestConfig
from ethogram.agents.hosted.failures import FILTERED, outcome, status_of
from ethogram.agents.hosted.features import Feature, features
from ethogram.agents.hosted.messages import as_dicts, storable, thinking_in, tool_calls_in
from ethogram.agents.hosted.providers import ending_means, error_means
from ethogram.agents.hosted.uncached import uncached
from ethogram.agents.secrets import guard, is_secret, safe_address, scrub, without_keys
from ethogram.envs.errors import InputError
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import (
    ONE_HOT,
    REASONING_ONLY,
    CallFailed,
    CallOptions,
    NoProbabilities,
    Response,
    Stop,
)
from ethogram.policies.llm.reply import answer_at

TOP_LOGPROBS = 20
MOST_TOKENS = 10**9
FILLER = -9000
"""OpenAI pads its top tokens with -9999."""
_AROUND = " \nĠ▁*().:"
LEAST_CAP = 16
"""The fewest tokens that some providers let a call ask for."""
_CACHE_SURCHARGES = {"ephemeral_5m_input_tokens": 0.25, "ephemeral_1h_input_tokens": 1.0}
"""What Anthropic adds for each token that is written to its cache, as a share of the input price."""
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

    def __init__(self, model: Any, terms: RequestConfig, steered: bool = False, seeded: bool = False) -> None:
        self.model = _without_own_cache(model)
        self.terms, self.steered, self.seeded = terms, steered, seeded
        self.identity = model_identity(model) | ({"max_tokens": terms.cap} if terms.cap else {})
        fields = getattr(type(model), "model_fields", {})
        self.scoring_cap = 1 if steered or "top_logprobs" in fields else None
        self._note = ""
        self.shares_answers = steered
        self._inner, self._refused = getattr(model, "bound", model), set[tuple[str, str]]()
        binds = getattr(type(self._inner), "bind_tools", BaseChatModel.bind_tools)
        self.takes_tools = binds is not BaseChatModel.bind_tools or hasattr(model, "answer_to")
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

    async def respond(
        self, messages: tuple[Message, ...], seed: int, words: int, options: CallOptions, cap: int | None = None
    ) -> Response:
        """A feature that the server refuses is left out from then on."""
        while True:
            used: dict[str, Feature] = {}
            for feature in features(self._inner, options, cap, self.steered):
                if (feature.name, feature.refusal) not in self._refused:
                    used.setdefault(feature.name, feature)
            more = {key: value for feature in used.values() for key, value in feature.arguments.items()}
            more |= {"tools": options.tools} if options.tools else {}
            try:
                answer = await self._answer(messages, False, seed, cap if self.steered else None, **more)
            except Exception as error:
                refusal = status_of(error) in (400, 403, 422, 500, 501) or isinstance(error, TypeError | ValueError)
                named = [one for one in used.values() if refusal and re.search(one.refusal, str(error), re.I)]
                if not named or error_means(status_of(error), str(error)):
                    return outcome(error, False)
                self._refused.add((named[0].name, named[0].refusal))
            else:
                return with_label_probabilities(replace(written(answer), constrained="schema" in used), answer, options)

    async def close(self) -> None:
        if close := getattr(self.model, "aclose", None):
            await close()

    async def _ask(self, messages: tuple[Message, ...], candidates: Any, seed: int, cap: int | None) -> Response:
        try:
            answer = await self._answer(messages, candidates is not None, seed, cap)
        except Exception as error:
            if cap and cap < LEAST_CAP and error_means(status_of(error), str(error)) == "cap too small":
                if candidates is not None:
                    self.scoring_cap = LEAST_CAP  # the next attempt reserves this much before it asks for it
                    raise CallFailed(f"the server wants a limit of at least {LEAST_CAP} tokens", "server") from None
                raise InputError(f"the server wants max_tokens to be at least {LEAST_CAP}.") from None
            return outcome(error, candidates is not None)
        message = answer if isinstance(answer, AIMessage) else AIMessage(str(answer))
        return written(message) if candidates is None else scored(message, candidates)

    async def _answer(
        self, messages: tuple[Message, ...], scoring: bool, seed: int, cap: int | None, **arguments: Any
    ) -> Any:
        arguments |= {"max_tokens": cap} if cap else {}
        if scoring:
            arguments |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS} | ({"temperature": 1} if cap else {})
        elif self.seeded:
            arguments["seed"] = seed % 2**31
        if direct := getattr(self.model, "answer_to", None):  # our own model, which needs no callbacks or conversions
            return await direct(as_dicts(messages), **arguments)
        sent, model, tools = convert_to_messages(as_dicts(messages)), self.model, arguments.pop("tools", None)
        try:
            answer = await invoked(model, tools, sent, arguments)
        except Exception as error:
            if not (
                (status_of(error) == 400 or isinstance(error, TypeError | ValueError))  # a client may refuse it itself
                and "temperature" in str(error)
                and getattr(model, "temperature", None) is not None
            ):
                raise
            self.model = model.model_copy(update={"temperature": None})
            self._note = "the model refuses a temperature, so it ran at its own"
            answer = await invoked(self.model, tools, sent, arguments)
        if self._note:
            answer.response_metadata["note"] = self._note
        return answer


async def invoked(model: Any, tools: Any, sent: Any, arguments: Mapping[str, Any]) -> Any:
    with uncached():
        return await (model.bind_tools(tools) if tools else model).ainvoke(sent, **arguments)


def _without_own_cache(model: Any) -> Any:
    """A cache would give one sample for all repeats. `uncached` sets the global one aside."""
    if isinstance(model, RunnableBinding):
        return model.model_copy(update={"bound": _without_own_cache(model.bound)})
    return model.model_copy(update={"cache": False}) if isinstance(model, BaseChatModel) and model.cache else model


def model_identity(model: Any) -> dict[str, Any]:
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
        return scrub(safe_address(value))
    return value if value is None or isinstance(value, int | float) else type(value).__name__


def written(message: AIMessage) -> Response:
    """A reply is whole only if its ending is known to be good, or if the model is of a kind that gives none."""
    metadata, notes = message.response_metadata, [message.response_metadata.get("note")]
    reasons = [(metadata.get("incomplete_details") or {}).get("reason")]
    reasons += [metadata.get(key) for key in ("finish_reason", "stop_reason", "stopReason", "done_reason")]
    reason = next((str(reason) for reason in reasons if reason), "")
    stop = ending_means(reason) if reason or metadata.keys() & {"finish_reason", "stop_reason"} else "done"
    if stop == "failed":
        raise CallFailed(f"the server gave up on the answer ({reason[:100]})", "lost")
    if stop in ("broken", "refused"):
        notes.append(f"{FILTERED if stop == 'refused' else 'the reply has no good ending'} ({reason[:100] or 'none'})")
    refusal, thought, calls = message.additional_kwargs.get("refusal"), thinking_in(message), tool_calls_in(message)
    text = str(refusal or message.text)
    if stop == "done" and not text.strip() and not calls and thought and isinstance(message.content, str):
        text = f"<think>{thought}</think>"
        notes.append(REASONING_ONLY)
    return Response(
        without_keys(text).encode(errors="replace").decode(),
        stop="refused" if refusal else cast(Stop, stop),
        note="; ".join(map(str, filter(None, notes))),
        thinking=thought,
        tool_calls=calls,
        model=served_model(message),
        **billed(message.usage_metadata or {}),
    )


def served_model(message: AIMessage) -> str:
    """The model that the server says has answered. Empty where it names none."""
    names = (message.response_metadata.get(key) for key in ("model_name", "model", "model_id"))
    return next((str(storable(name.strip(), 200)) for name in names if name and isinstance(name, str)), "")


def billed(usage: Mapping[str, Any]) -> dict[str, Any]:
    """Some providers count reasoning only in the total. Counts that make no sense count as not reported."""
    read, written, total = (usage.get(key, -1) for key in ("input_tokens", "output_tokens", "total_tokens"))
    if not all(0 <= count < MOST_TOKENS for count in (read, written)):
        return {}
    details = usage.get("input_token_details") or {}
    surcharge = sum(share * (details.get(key) or 0) for key, share in _CACHE_SURCHARGES.items())
    surcharge = surcharge or min(_CACHE_SURCHARGES.values()) * (details.get("cache_creation") or 0)
    written = max(written, total - read) if total < MOST_TOKENS else written
    return {"input_tokens": read, "output_tokens": written, "surcharge": max(surcharge, 0.0)}


def scored(message: AIMessage, candidates: tuple[tuple[str, ...], ...]) -> Response:
    """The candidates' probabilities at the reply's first token. One outside the top tokens gets none."""
    reply = written(message)
    if reply.stop == "refused":
        return reply
    return _at_token(reply, message, 0, candidates)


def with_label_probabilities(reply: Response, message: AIMessage, options: CallOptions) -> Response:
    """Adds the labels' probabilities at the token where a written reply names its answer, if it has logprobs."""
    with contextlib.suppress(NoProbabilities, LookupError, TypeError):
        tokens = [str(entry["token"]) for entry in _logprobs(message)] if options.labels else []
        at = answer_at("".join(tokens), options.answer_mark)
        if at is not None and reply.stop == "done":
            index = bisect.bisect(list(itertools.accumulate(map(len, tokens))), at)
            found = _at_token(reply, message, index, tuple((label,) for label in options.labels))
            return found if (found.mass or 0) >= 0.5 else reply
    return reply


def _logprobs(message: AIMessage) -> Any:
    logprobs = message.response_metadata.get("logprobs")
    return logprobs["content"] if isinstance(logprobs, Mapping) else logprobs


def _at_token(reply: Response, message: AIMessage, index: int, candidates: tuple[tuple[str, ...], ...]) -> Response:
    try:
        entries = _logprobs(message)[index]["top_logprobs"]
        distinct = {repr(entry): entry for entry in entries}.values()  # two tokens may print alike, and both count
        tokens = [(str(e["token"]), float(e["logprob"])) for e in distinct if e["logprob"] is not None]
    except (LookupError, TypeError, ValueError):
        tokens = []
    shares = [(token, math.exp(min(logprob, 0))) for token, logprob in tokens if logprob > FILLER]
    if not shares or any(not logprob < 0.01 for _, logprob in tokens):
        raise NoProbabilities(
            f"its answer has {'logprobs that are no probabilities' if tokens else 'no logprobs'}", reply
        )
    top: defaultdict[str, float] = defaultdict(float)
    for token, share in shares:
        top[token.strip(_AROUND)] += share
    weights = [sum(top[label] for label in {spelling.strip() for spelling in spellings}) for spellings in candidates]
    mass = sum(weights)
    probabilities = tuple(weight / mass for weight in weights) if mass else None
    *others, likeliest = sorted(share for _, share in shares)
    notes = message.response_metadata.get("note"), ONE_HOT * (likeliest > 1 - 1e-6 and sum(others) < 1e-40)
    return replace(reply, probabilities=probabilities, mass=mass, stop="done", note="; ".join(filter(None, notes)))
