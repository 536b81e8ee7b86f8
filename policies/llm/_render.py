"""A decision as chat messages."""

from dataclasses import dataclass, replace
from string import ascii_uppercase as LABELS

from ethogram.envs.scene import Scene
from ethogram.policies.decision import Choice, Decision, Message, Turn
from ethogram.policies.llm.recall import Embed, alternating, recalled

PREFILL = "Answer:"
WORDS = {
    "label": "When you are given options, reply with the letter of one option and nothing else.",
    "option": "When you are given options, reply with the text of one option and nothing else.",
    "reminder": "Reply with one letter.",
    "line": 'When you are given options, pick one. End your reply with the line "Answer: X", where X is its letter.',
    "line reminder": 'End with the line "Answer: X", where X is one letter.',
    "again": "That reply could not be read.",
    "no answer": "(no answer)",
}


@dataclass(frozen=True)
class Prompter:
    labelled: bool
    """Options carry letters, rather than being named by their text."""
    prefill: bool
    system: bool
    persona: str = ""
    embed: Embed | None = None
    answer_line: bool = False
    """A pick is asked for as one fixed last line."""

    @property
    def _reminder(self) -> str:
        return WORDS["line reminder" if self.answer_line else "reminder"]

    def messages(self, decision: Decision) -> tuple[Message, ...]:
        """The brief, the moves that the seat remembers, and the scene. What varies between arms comes last."""
        scene = decision.scene
        if decision.form and scene.options:  # the question says how to answer, and refers to the options by letter
            listed = "\n".join(
                [scene.situation, *map("{}. {}".format, LABELS, (scene.options[i] for i in decision.order))]
            )
            scene = replace(scene, situation=listed, options=())
        messages = recalled(scene.past, scene.situation, self.embed) if scene.past else []
        last: Turn | None = None
        for turn in () if scene.fresh else decision.history:
            messages += [self._ask(turn.scene, turn.order, last), self._answer(turn)]
            last = turn
        messages = alternating([*messages, self._ask(scene, decision.order if scene.options else (), last)])
        picks = scene.options or any(turn.scene.options for turn in decision.history)
        answer_format = WORDS["line" if self.answer_line else "label" if self.labelled else "option"] if picks else ""
        brief = "\n".join(filter(None, (self.persona, scene.brief, answer_format)))
        if self.system:
            messages.insert(0, Message("system", brief))
        else:
            messages[0] = Message("user", f"{brief}\n\n{messages[0].content}")
        if self.prefill and scene.options:
            messages.append(Message("assistant", PREFILL))
        return tuple(messages)

    def again(self, messages: tuple[Message, ...], first: Choice, decision: Decision) -> tuple[Message, ...]:
        reply, picks = first.reply or "", decision.order and not decision.form
        parts = (
            WORDS["again"],
            f"Note: {first.note}." if first.note and decision.form else "",
            self._reminder if picks else decision.scene.question,
        )
        ask = Message("user", " ".join(filter(None, parts)))
        return *messages, Message("assistant", reply if reply.strip() else WORDS["no answer"]), ask

    def _ask(self, scene: Scene, order: tuple[int, ...], last: Turn | None) -> Message:
        lines = [scene.situation]
        if last is None or (last.scene.options, last.order) != (scene.options, order):
            marks = [f"{label}." if self.labelled else "-" for label in LABELS]
            lines += [f"{mark} {scene.options[index]}" for mark, index in zip(marks, order, strict=False)]
        lines.append(scene.question)
        if scene.options and not self.prefill:
            lines.append(self._reminder)
        return Message("user", "\n".join(filter(None, lines)))

    def _answer(self, turn: Turn) -> Message:
        if turn.action is None:
            return Message("assistant", turn.said or WORDS["no answer"])
        answer = LABELS[turn.order.index(turn.action)] if self.labelled else turn.scene.options[turn.action]
        return Message("assistant", f"{PREFILL} {answer}" if self.prefill or self.answer_line else answer)


def prompter_for(
    readout: str, prefills: bool, system: bool, persona: str, embed: Embed | None, version: int
) -> Prompter:
    """From version 1 of the design on, a written reply is asked to end with an answer line."""
    by_reply = readout == "reply"
    return Prompter(readout != "option", prefills and not by_reply, system, persona, embed, by_reply and version > 0)


def render(decision: Decision, readout: str = "reply", persona: str = "", version: int = 1) -> tuple[Message, ...]:
    """The chat messages that a run sends to a hosted model for a decision. It calls no model.

    Args:
        decision: What is to be decided. `Decision.of` makes one from an observation and its info.
        readout: "reply" asks for a written answer, "label" for a letter alone, and "option" for an option's text.
        persona: Text to put at the top of the system message.
        version: The version of the design.

    Returns:
        The messages, each a (role, content) pair.
    """
    return prompter_for(readout, False, True, persona, None, version).messages(decision)
