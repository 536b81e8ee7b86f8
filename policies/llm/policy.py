"""The LLM policy: render the scene, ask the model, read the answer."""

from collections import Counter
from dataclasses import replace
from functools import partial
from string import ascii_uppercase as LABELS

from ethogram.policies.decision import Choice, Decision, Message, draw
from ethogram.policies.llm._read import merged, read, unanswered
from ethogram.policies.llm._render import prompter_for, words_of
from ethogram.policies.llm._tools import do_job, pick_by_tool
from ethogram.policies.llm.model import ONE_HOT, CallOptions, Constraint, Model, Response, respond
from ethogram.policies.llm.recall import Embed
from ethogram.policies.llm.reply import answer_at

READOUTS = ("label", "option", "reply", "reasoned", "tool")

_BARE_ANSWER_TOKENS = 12
"""A reply that counts more may have thinking that its provider keeps hidden."""


class LLMPolicy:
    """Decides by the probabilities of the labels or of the options' texts, by a written reply, or by calling a tool."""

    reads = True

    def __init__(
        self,
        model: Model,
        readout: str,
        persona: str = "",
        embed: Embed | None = None,
        version: int = 0,
        constrain: bool = True,
    ) -> None:
        """From version 1 of the design on, a model is held to a move's schema where it can be, if `constrain` is
        set."""
        self.model, self.readout, self.constrain = model, readout, constrain and version > 0
        self.prompter = prompter_for(readout, model.prefills, model.takes_system, persona, embed, version)
        self._by_letter = prompter_for("reply", False, model.takes_system, persona, embed, version)

    async def __call__(self, decision: Decision) -> Choice:
        job, picks = decision.scene.job, bool(decision.order) and decision.form is None
        if job and job.by_tools:
            return await do_job(
                self.model, decision, job, self._by_letter.messages(decision, job.opening), self.constrain
            )
        readout = "reply" if self.readout == "tool" and (job or not picks) else self.readout
        prompter = self.prompter if readout == self.readout else self._by_letter
        messages, scored = prompter.messages(decision), picks and readout in ("label", "option")
        ask = partial(pick_by_tool, self.model, constrain=self.constrain) if readout == "tool" else self._by_reply
        first = await (self._by_probability if scored else ask)(decision, messages)
        if first.status != "unreadable" or messages[-1].role != "user":
            return first
        # A first token that is no label says too little, so that question is put again as it was, for a whole reply.
        second = await ask(decision, messages if scored else prompter.again(messages, first, decision))
        return replace(merged(first, second), label_mass=first.label_mass, first_reply=first.reply or "")

    async def _by_probability(self, decision: Decision, messages: tuple[Message, ...]) -> Choice:
        if self.readout == "label":
            shown = [(label, f" {label}") for label in LABELS[: len(decision.order)]]
        else:
            shown = [(f" {decision.scene.options[index]}",) for index in decision.order]  # type: ignore[misc]
        counts = Counter(shown)  # options with the same text share its probability
        response = await self.model.score(messages, tuple(counts))
        choice = unanswered(response, self.readout, messages)
        if response.probabilities is None:
            return choice
        of = dict(zip(counts, response.probabilities, strict=True))
        by_option = {
            index: of[candidate] / counts[candidate] for index, candidate in zip(decision.order, shown, strict=True)
        }
        probabilities = tuple(by_option[index] for index in range(len(shown)))
        action = draw(probabilities, decision.seed)
        return replace(
            choice, action=action, probabilities=None if ONE_HOT in response.note else probabilities, status="ok"
        )

    async def _by_reply(self, decision: Decision, messages: tuple[Message, ...]) -> Choice:
        form, thinks, mark = decision.form, self.readout == "reasoned", words_of(decision)["prefill"]
        labels, constraint = LABELS[: len(decision.order)], None
        if self.constrain and form and form.each:
            passing = "" if form.pointless_to_pass else form.passing
            # What is written last gets only what is left, so the keys take turns at that.
            turn = decision.seed % len(form.keys) if form.keys and form.allowed else 0
            constraint = Constraint.of(
                form.keys[turn:] + form.keys[:turn] or tuple(labels), form.each, passing, form.allowed
            )
        labels *= thinks and not form
        options = CallOptions((), constraint, thinks, labels, mark * bool(labels))
        response = await respond(self.model, messages, decision.seed, decision.scene.words, options)
        choice = replace(read(decision, response), messages=messages)
        return _reasoned(choice, response, decision.order, mark) if thinks else choice


def _reasoned(choice: Choice, response: Response, order: tuple[int, ...], mark: str) -> Choice:
    """The written answer is the action. The labels' probabilities count if they were taken where it was written."""
    text = response.text or ""
    choice, at = replace(choice, readout="reasoned"), answer_at(text, mark)
    if choice.action is None or at is None or text[at] != LABELS[order.index(choice.action)]:
        return choice
    choice.thinking = choice.thinking or text[:at].rstrip().rpartition("\n")[0].strip() or None
    if not (choice.thinking or choice.note) and 0 < (response.output_tokens or 0) <= _BARE_ANSWER_TOKENS:
        choice.note = "some replies were asked to think first, and gave the answer alone"
    if response.probabilities and ONE_HOT not in response.note:
        choice.probabilities = tuple(response.probabilities[order.index(option)] for option in range(len(order)))
    return choice
