"""A model behind OpenAI's Batch format: the body of a request, and the meaning of a line of output."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ethogram.agents.agent import Backend, RequestConfig
from ethogram.agents.hosted._features import schema_format
from ethogram.agents.hosted._messages import as_dicts
from ethogram.agents.hosted.chat import TOP_LOGPROBS, scored, with_label_probabilities, written
from ethogram.agents.hosted.failures import Refusal, outcome
from ethogram.agents.hosted.openai import message_of
from ethogram.agents.prices import Price, price_of
from ethogram.agents.spec import MODEL_KEYS, Spec
from ethogram.inputs.errors import InputError, Stopped
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, CallOptions, NoProbabilities, Response

Candidates = tuple[tuple[str, ...], ...]


class Batch(Backend):
    """Nothing can be learnt from a server's errors here, so a request has only the settings that the spec gives."""

    batched = takes_tools = True

    def __init__(self, spec: Spec) -> None:
        spec.allow(*MODEL_KEYS, "reasoning_effort", "input_price", "output_price")
        own: dict[str, Any] = dict(spec.sampling())
        own |= {key: spec.keys[key] for key in ("reasoning_effort",) if key in spec.keys}
        self.identity = {"class": "Batch", "model": spec.target, **own}
        self.terms = RequestConfig(cap=own.get("max_tokens"), price=lambda: _price(spec))
        self._settings = {{"max_tokens": "max_completion_tokens"}.get(key, key): value for key, value in own.items()}

    async def generate(
        self, messages: tuple[Message, ...], seed: int, words: int = 0, cap: int | None = None
    ) -> Response:
        raise InputError("a batch: agent plays only in a run, whose folder holds its requests.")

    def body(self, messages: tuple[Message, ...], asked: int | Candidates, options: CallOptions) -> dict[str, Any]:
        """`asked` is the seed of a written reply, or the candidates to score."""
        body = {"model": self.identity["model"], "messages": as_dicts(messages), **self._settings}
        if not isinstance(asked, int):
            return body | {"logprobs": True, "top_logprobs": TOP_LOGPROBS, "temperature": 1, "max_completion_tokens": 1}
        body |= {"tools": options.tools} if options.tools else {}
        return body | {"seed": asked % 2**31} | schema_format(options)

    def response(self, completion: Mapping[str, Any], asked: int | Candidates, options: CallOptions) -> Response:
        if answer := error_as_answer(completion):
            return answer
        message = message_of(completion)
        if isinstance(asked, int):
            return with_label_probabilities(
                replace(written(message), constrained=bool(schema_format(options))), message, options
            )
        try:
            return scored(message, asked)
        except NoProbabilities:  # its one token is all that there is
            return replace(written(message), stop="done")


def error_as_answer(completion: Mapping[str, Any]) -> Response | None:
    """An error that would only come again: the prompt is too long, or a filter refused it."""
    try:
        return (
            outcome(Refusal(completion["status"], completion["error"], {}), False) if "status" in completion else None
        )
    except (CallFailed, InputError, Stopped):
        return None


def _price(spec: Spec) -> Price | None:
    listed = price_of(spec, None, spec.target, None)
    if listed is None or "input_price" in spec.keys:
        return listed
    return Price(lambda read, written: listed.of(read, written) / 2, "half the list price, from genai-prices")
