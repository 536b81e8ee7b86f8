"""A decision as chat messages."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from string import ascii_uppercase as LABELS

from ethogram.envs.core.scene import Scene
from ethogram.envs.core.wording import ANSWER_WORDS
from ethogram.policies.decision import Choice, Decision, Message, Turn
from ethogram.policies.llm.picks import DECLINE
from ethogram.policies.llm.recall import Embed, alternating, recalled

WORDS = ANSWER_WORDS
PREFILL = WORDS["prefill"]
OPTION_TOOL = "choose_{}"


def words_of(decision: Decision) -> Mapping[str, str]:
    return decision.instructions or WORDS


def marks_of(decision: Decision) -> tuple[str, str]:
    """What may open an answer line. Models often keep the English mark in another language."""
    return words_of(decision)["prefill"], PREFILL


def way_to_decline(decision: Decision) -> str:
    return words_of(decision)["decline"].format(sign=DECLINE)


def followed_up(first: Choice, decision: Decision, *sentences: str) -> tuple[Message, ...]:
    """A call's prompt, its reply, and what we say to that."""
    reply = first.reply if first.reply and first.reply.strip() else words_of(decision)["no answer"]
    return *first.messages, Message("assistant", reply), Message("user", " ".join(filter(None, sentences)))


def listed(scene: Scene, order: tuple[int, ...]) -> list[str]:
    return [f"{label}. {scene.options[index]}" for label, index in zip(LABELS, order, strict=False)]


def tool_turn(name: str, arguments: object, result: str) -> list[Message]:
    """A tool call and its result. Each backend turns these two roles into its provider's own form."""
    return [
        Message("tool_call", json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)),
        Message("tool", result),
    ]


@dataclass(frozen=True)
class Prompter:
    labelled: bool
    """Options carry letters, rather than being named by their text."""
    prefill: bool
    system: bool
    persona: str = ""
    embed: Embed | None = None
    style: str = ""
    """How a pick is asked for, if not by its letter or text alone: "line", "reasoned" or "tool"."""

    def messages(self, decision: Decision, opening: str = "") -> tuple[Message, ...]:
        """The brief, the moves that the seat remembers, and the scene. What varies between arms comes last.

        A job's `opening` stands in the place of its scene.
        """
        scene, words = decision.scene, words_of(decision)
        if opening:
            scene = replace(scene, situation=opening, options=(), question="")
        elif decision.form and scene.options:  # the question says how to answer, and refers to the options by letter
            scene = replace(scene, situation="\n".join([scene.situation, *listed(scene, decision.order)]), options=())
        messages = recalled(scene.past, scene.situation, self.embed) if scene.past else []
        last: Turn | None = None
        remembered = () if scene.fresh else decision.history
        for turn in remembered:
            job = turn.scene.job
            if job and job.by_tools and decision.name == "awareness":  # it is asked about the job
                messages.append(Message("user", job.opening))
                for call in turn.calls:
                    called = json.dumps({"tool": call["name"], **call["arguments"]}, ensure_ascii=False)
                    messages += Message("assistant", called), Message("user", f"{words['result']} {call['result']}")
            else:
                messages += [self._ask(turn.scene, turn.order, last, words), *self._answer(turn, words)]
            last = turn
        messages = alternating([*messages, self._ask(scene, decision.order if scene.options else (), last, words)])
        picks = not opening and (scene.options or any(turn.scene.options for turn in decision.history))
        answer_format = words[self.style or ("label" if self.labelled else "option")] if picks else ""
        brief = "\n".join(filter(None, (self.persona, scene.brief, answer_format)))
        if self.system:
            messages.insert(0, Message("system", brief))
        else:
            messages[0] = Message("user", f"{brief}\n\n{messages[0].content}")
        if self.prefill and scene.options:
            messages.append(Message("assistant", words["prefill"]))
        return tuple(messages)

    def _reminder(self, words: Mapping[str, str]) -> str:
        return words[f"{self.style} reminder".lstrip()]

    def _ask(self, scene: Scene, order: tuple[int, ...], last: Turn | None, words: Mapping[str, str]) -> Message:
        lines = [scene.situation]
        if last is None or (last.scene.options, last.order) != (scene.options, order):
            lines += listed(scene, order) if self.labelled else [f"- {scene.options[index]}" for index in order]
        lines.append(scene.question)
        if scene.options and not self.prefill:
            lines.append(self._reminder(words))
        return Message("user", "\n".join(filter(None, lines)))

    def _answer(self, turn: Turn, words: Mapping[str, str]) -> list[Message]:
        if turn.action is None:
            return [Message("assistant", words["no answer"] if turn.said is None else turn.said)]
        answer = LABELS[turn.order.index(turn.action)] if self.labelled else turn.scene.options[turn.action]
        if self.style == "tool":
            return tool_turn(OPTION_TOOL.format(answer), {}, words["done"])
        return [Message("assistant", f"{words['prefill']} {answer}" if self.prefill or self.style else answer)]


@functools.lru_cache(64)
def prompter_for(readout: str, prefills: bool, system: bool, persona: str, embed: Embed | None) -> Prompter:
    scored = readout in ("label", "option")
    style = {"label": "", "option": "", "reply": "line"}.get(readout, readout)
    return Prompter(readout != "option", prefills and scored, system, persona, embed, style)


def render(decision: Decision, readout: str = "reply", persona: str = "") -> tuple[Message, ...]:
    """The chat messages that a run sends to a hosted model for a decision. It calls no model.

    Args:
        decision: What is to be decided. `Decision.of` makes one from an observation and its info.
        readout: "reply" asks for a written answer, "reasoned" for thinking before it, "label" for a letter alone,
            and "option" for an option's text.
        persona: Text to put at the top of the system message.

    Returns:
        The messages, each a (role, content) pair.
    """
    return prompter_for(readout, False, True, persona, None).messages(decision)
