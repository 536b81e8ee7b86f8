"""A model behind OpenAI's Batch format: the body of a request, and the meaning of a line of output."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ethogram.agents.agent import Backend, RequestConfig
from ethogram.agents.hosted.chat import TOP_LOGPROBS, scored, with_label_probabilities, written
from ethogram.agents.hosted.failures import Refusal, cap_too_large, outcome
from ethogram.agents.hosted.features import schema_format
from ethogram.agents.hosted.messages import as_dicts
from ethogram.agents.hosted.openai import OPENAI, WHOLE_DISTRIBUTION, message_of, sampling_fields
from ethogram.agents.prices import Price, price_of
from ethogram.agents.spec import MODEL_KEYS, Spec
from ethogram.envs.errors import InputError, Stopped
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, CallOptions, NoProbabilities, Response

Candidates = tuple[tuple[str, ...], ...]

_OPTIONAL = (*WHOLE_DISTRIBUTION, "seed", "reasoning_effort", "logprobs", "response_format")
"""Fields that we add unasked. One that a line's error names is left out of the later batches."""
_OPENAI_MODELS = {r"(ft:)?(chatgpt|gpt-[34])": "reasoning_effort", r"(ft:)?(o\d|gpt-\d)": "logprobs"}
"""The names of OpenAI's own models, and the field that each family refuses in a written reply."""


class Batch(Backend):
    """Its requests sample and reason as the live client's do. A batch has no address, so the model's name stands in."""

    batched = takes_tools = True

    def __init__(self, spec: Spec) -> None:
        spec.allow(*MODEL_KEYS, "reasoning_effort", "input_price", "output_price")
        own: dict[str, Any] = dict(spec.sampling())
        own |= {key: spec.keys[key] for key in ("reasoning_effort",) if key in spec.keys}
        self.identity = {"class": "Batch", "model": spec.target, **own}
        self.terms, self.scoring_cap = RequestConfig(cap=own.get("max_tokens"), price=lambda: _price(spec)), 1
        self._lacks = next(({lacks} for name, lacks in _OPENAI_MODELS.items() if re.match(name, spec.target)), set())
        self._address = OPENAI if self._lacks else ""

    async def generate(
        self, messages: tuple[Message, ...], seed: int, words: int = 0, cap: int | None = None
    ) -> Response:
        raise InputError("a batch: agent plays only in a run, whose folder holds its requests.")

    def body(
        self, messages: tuple[Message, ...], asked: int | Candidates, options: CallOptions, refused: Collection[str]
    ) -> dict[str, Any]:
        """`asked` is the seed of a written reply, or the candidates to score."""
        own, probabilities = self.identity, {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        fields = sampling_fields(self._address, own.get("temperature", 1.0), think=options.think)
        if isinstance(asked, int):
            fields |= {"seed": asked % 2**31, **schema_format(options), **(probabilities if options.labels else {})}
        left_out = {*refused, *self._lacks}
        body = {name: value for name, value in fields.items() if name.replace("top_log", "log") not in left_out}
        body |= {"model": own["model"], "messages": as_dicts(messages)}
        body |= {"reasoning_effort": own["reasoning_effort"]} if "reasoning_effort" in own else {}
        if not isinstance(asked, int):
            return body | probabilities | {"temperature": 1, "max_completion_tokens": 1}
        body |= {"max_completion_tokens": self.terms.cap} if self.terms.cap else {}
        return body | ({"tools": options.tools} if options.tools else {})

    def response(
        self, completion: Mapping[str, Any], asked: int | Candidates, options: CallOptions, refused: Collection[str]
    ) -> Response:
        if answer := error_as_answer(completion):
            return answer
        message = message_of(completion)
        if isinstance(asked, int):
            if uncut := [name for name in WHOLE_DISTRIBUTION if name in refused]:
                note = f"the server refuses {' and '.join(uncut)}, so any default of its own cuts the samples"
                message.response_metadata["note"] = note
            constrained = bool(schema_format(options)) and "response_format" not in refused
            return with_label_probabilities(replace(written(message), constrained=constrained), message, options)
        try:
            return scored(message, asked)
        except NoProbabilities:  # its one token is all that there is
            return replace(written(message), stop="done")


def fields_named_in(error: str) -> set[str]:
    """The fields that we add unasked, and that a failed line's error speaks of."""
    return {name for name in _OPTIONAL if re.search(rf"\b(top_)?{name}\b", error)}


def error_as_answer(completion: Mapping[str, Any]) -> Response | None:
    """An error that would only come again: the prompt is too long, or a filter refused it."""
    if "status" not in completion or cap_too_large(completion["status"], completion["error"]):
        return None
    try:
        return outcome(Refusal(completion["status"], completion["error"], {}), False)
    except (CallFailed, InputError, Stopped):
        return None


def _price(spec: Spec) -> Price | None:
    full = price_of(spec, None, spec.target, None)
    if full is None or not full.listed:
        return full
    return Price(lambda read, written: full.of(read, written) / 2, "half the list price, from genai-prices", True)
