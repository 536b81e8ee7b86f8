"""Holding a reply to a JSON schema, with llguidance."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer

from ethogram.envs.errors import InputError
from ethogram.policies.llm.model import Constraint

_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
_FINISHED_NUMBER = re.compile(r"(?<=[\[ ])\d+(?=[,\]}])")


class Guide:
    """For one reply. Where the next number depends on the earlier ones, the schema is narrowed after each."""

    def __init__(self, tokenizer: LLTokenizer, constraint: Constraint) -> None:
        self.tokenizer, self.constraint = tokenizer, constraint
        self._numbers: list[int] | None = None

    def masked(self, written: list[int], scores: torch.Tensor) -> torch.Tensor:
        """The scores for the token after `written`, with those that the schema forbids at minus infinity."""
        allowed = self.constraint.allowed
        numbers = list(map(int, _FINISHED_NUMBER.findall(self.tokenizer.decode_str(written)))) if allowed else []
        if numbers != self._numbers:
            schema = _narrowed(self.constraint.schema, numbers, allowed) if allowed else self.constraint.schema
            self._matcher = LLMatcher(
                self.tokenizer, LLMatcher.grammar_from_json_schema(json.dumps(schema), _LAYOUT), log_level=0
            )
            self._numbers, self._read = numbers, 0
        self._matcher.consume_tokens(written[self._read :])
        self._read, bias = len(written), self._matcher.compute_logit_bias()
        if self._matcher.is_error() and not written:
            raise InputError(f"a reply can't be held to its schema: {self._matcher.get_error()[:200]}")
        forbidden = torch.frombuffer(bytearray(bias), dtype=torch.uint8)[: scores.shape[-1]] == 0
        return scores.masked_fill(forbidden.to(scores.device), -torch.inf)


def _narrowed(schema: Any, numbers: Sequence[int], allowed: Callable[[Sequence[int]], Sequence[int]]) -> Any:
    schema = json.loads(json.dumps(schema))  # a copy in which no two keys share their value's schema
    for index, leaf in enumerate(_integers(schema)):
        if index == len(numbers):
            leaf["enum"] = list(allowed(numbers)) or [0]
    return schema


def _integers(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The schemas of the whole numbers, in the order in which they are written. A list gets one for each place."""
    if schema.get("type") == "integer":
        yield schema
    if schema.get("type") == "array":
        schema["prefixItems"] = [dict(schema["items"]) for _ in range(schema["maxItems"])]
    for part in (*schema.get("anyOf", ()), *schema.get("properties", {}).values(), *schema.get("prefixItems", ())):
        yield from _integers(part)
