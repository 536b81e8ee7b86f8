"""Our messages in OpenAI's format, which LangChain reads too; and values as they can be stored."""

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
        elif role == "tool":
            sent.append({"role": role, "content": content, "tool_call_id": f"call{index - 1:05}"})
        else:
            sent.append({"role": role, "content": content})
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
