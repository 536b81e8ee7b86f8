"""A model's reply as a choice."""

from dataclasses import replace
from string import ascii_uppercase as LABELS

from ethogram.envs.core.scene import PASS, ResponseSchema
from ethogram.policies.answers import filled
from ethogram.policies.decision import Choice, Decision, Message, Status
from ethogram.policies.llm.model import REASONING_ONLY, Response
from ethogram.policies.llm.render import marks_of
from ethogram.policies.llm.reply import (
    read_object,
    read_reply,
    read_text,
    sounds_like_refusal,
    thought_in,
    written_text,
)

_STATUS: dict[str, Status] = {
    "too_long": "too_long",
    "refused": "refused",
    "length": "truncated",
    "broken": "truncated",
}


_UNRUN_TOOL = (
    "the reply was a call to its own tool {}, which nothing ran. Give the whole agent, such as the graph from "
    "create_agent, in place of a model with tools"
)


def unanswered(response: Response, readout: str, messages: tuple[Message, ...] = ()) -> Choice:
    """The record of a call, with no answer read from it yet."""
    return Choice(
        status=_STATUS.get(response.stop, "unreadable"),
        readout=readout,
        label_mass=response.mass,
        reply=response.text,
        messages=messages,
        input_tokens=response.input_tokens,
        output_tokens=response.output_tokens,
        note=response.note,
        thinking="\n".join(filter(None, dict.fromkeys((response.thinking, thought_in(response.text or ""))))) or None,
        trace=(*response.trace, *({"kind": "tool", **call} for call in response.tool_calls)),
        constrained=response.constrained,
    )


def read(decision: Decision, reply: str | Response) -> Choice:
    """Read a written reply as a run does. It calls no model, and never guesses.

    A pick is read if the reply is one option and nothing else, or ends with a line such as "Answer: B". Any other
    wording is "unreadable", and a run would then ask the model for its letter alone.

    Args:
        decision: The decision that was put to the model.
        reply: The model's text. A `Response` can also say that the text was cut off.

    Returns:
        The choice. Its `action` is an option's index, or its `value` a message or a filled-in schema. Without an
        answer, `status` is "refused", "unreadable", "truncated" or "too_long".
    """
    response = Response(reply) if isinstance(reply, str) else reply
    choice, text, cut_off = unanswered(response, "reply"), response.text or "", response.stop != "done"
    if response.stop in ("too_long", "refused"):
        return choice
    if response.tool_calls and not (cut_off or written_text(text)):
        return replace(choice, note=_UNRUN_TOOL.format(response.tool_calls[0]["name"]))
    if decision.form or not decision.order:
        if decision.asks_for_text and sounds_like_refusal(text):
            return replace(choice, status="refused")
        choice = replace(choice, status=read_text(text, cut_off, decision.scene.words))
        return _form(decision.form, decision, choice) if decision.form and choice.status == "ok" else choice
    if REASONING_ONLY in response.note:
        text = text.removeprefix("<think>").removesuffix("</think>")
    shown = [decision.scene.options[index] for index in decision.order]
    status, place = read_reply(text, shown, cut_off, marks_of(decision))
    choice.status, choice.action = status, None if place is None else decision.order[place]
    return choice


def declined(decision: Decision, response: Response) -> bool:
    """Is this reply the sign by which a model declines, and nothing else?"""
    return read_reply(response.text or "", (), response.stop != "done", marks_of(decision))[0] == "refused"


def _form(form: ResponseSchema, decision: Decision, choice: Choice) -> Choice:
    if form.text:
        return filled(form, written_text(choice.reply or "", decision.scene.words), choice)
    found = {
        str(key).lower(): value for key, value in (read_object(choice.reply or "") or {}).items() if value is not None
    }
    keys = [key.lower() for key in form.keys or (LABELS[decision.order.index(i)] for i in range(len(decision.order)))]
    if found.get(form.passing) is True and not found.keys() & set(keys):
        return filled(form, PASS, choice)
    if found.pop(form.passing, False) is not False or found.keys() != set(keys):
        return replace(
            choice, status="unreadable", note="it should be one JSON object, with just the keys that were asked for"
        )
    return filled(form, [found[key] for key in keys], choice)


def merged(first: Choice | None, second: Choice) -> Choice:
    """The second of a decision's calls, with the tokens, thinking and trace of both."""
    if first is None:
        return second
    return replace(
        second,
        input_tokens=_sum(first.input_tokens, second.input_tokens),
        output_tokens=_sum(first.output_tokens, second.output_tokens),
        thinking="\n".join(filter(None, (first.thinking, second.thinking))) or None,
        trace=(*first.trace, *second.trace),
    )


def _sum(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second
