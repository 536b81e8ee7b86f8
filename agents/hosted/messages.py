"""Our messages in OpenAI's format, which LangChain reads too; and the parts of an answer beside its text."""

import json
from collections.abc import Sequence
from typing import Any

from ethogram.agents.secrets import without_keys
from ethogram.policies.decision import Message


def as_dicts(messages: Sequence[Message]) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = []
    for index, (role, content) in enumerate(messages):
        if role == "tool_call":
            call = json.loads(content)
            function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
            calls = [{"id": f"call{index:05}", "type": "function", "function": function}]
            sent.append({"role": "assistant", "content": "", "tool_calls": calls})
        else:
            sent.append(
                {"role": role, "content": content} | ({"tool_call_id": f"call{index - 1:05}"} if role == "tool" else {})
            )
    return sent


def storable(value: Any, longest: int = 100_000) -> Any:
    """A JSON value without keys in use, broken characters, or texts beyond a length."""
    if isinstance(value, dict):
        return {storable(str(key)): storable(entry, longest) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [storable(entry, longest) for entry in value]
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    text = without_keys(str(value)).encode(errors="replace").decode()
    return text if len(text) <= longest else f"{text[:longest]}… ({len(text):,} characters)"


def thinking_in(message: Any) -> str:
    """From `reasoning_content`, or from Anthropic's and OpenAI's blocks."""
    apart = message.additional_kwargs.get("reasoning_content")
    if isinstance(apart, str) or isinstance(message.content, str):
        return str(storable(apart.strip())) if isinstance(apart, str) else ""
    blocks = [
        block for block in message.content if isinstance(block, dict) and block.get("type") in ("thinking", "reasoning")
    ]
    parts = [part for block in blocks for part in block.get("summary") or [block]]
    texts = (part.get("thinking") or part.get("reasoning") or part.get("text") for part in parts)
    return str(storable("\n".join(map(str, filter(None, texts)))))


def tool_calls_in(message: Any) -> list[dict[str, Any]]:
    """A call whose arguments are no JSON object has them under "unreadable"."""
    calls = [{"name": call["name"], "arguments": call["args"]} for call in message.tool_calls]
    calls += [
        {"name": str(call["name"]), "arguments": {"unreadable": call["args"]}} for call in message.invalid_tool_calls
    ]
    return list(storable(calls))
