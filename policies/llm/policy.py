"""The LLM policy: render the scene, ask the model, read the answer."""

from collections import Counter
from dataclasses import replace
from string import ascii_uppercase as LABELS

from ethogram.policies.decision import Choice, Decision, Message, draw
from ethogram.policies.llm._read import read, unanswered
from ethogram.policies.llm._render import prompter_for
from ethogram.policies.llm.model import ONE_HOT, Model
from ethogram.policies.llm.recall import Embed

READOUTS = ("label", "option", "reply")


class LLMPolicy:
    """Decides by the probabilities of the labels, by those of the options' texts, or by a written reply."""

    reads = True

    def __init__(
        self, model: Model, readout: str, persona: str = "", embed: Embed | None = None, version: int = 0
    ) -> None:
        self.model, self.readout = model, readout
        self.prompter = prompter_for(readout, model.prefills, model.takes_system, persona, embed, version)

    async def __call__(self, decision: Decision) -> Choice:
        messages = self.prompter.messages(decision)
        by_reply = self.readout == "reply" or not decision.order or decision.form is not None
        first = await (self._by_reply if by_reply else self._by_probability)(decision, messages)
        if first.status != "unreadable" or messages[-1].role != "user":
            return first
        # A first token that is no label says too little, so that question is put again as it was, for a whole reply.
        again = self.prompter.again(messages, first, decision) if by_reply else messages
        second = await self._by_reply(decision, again)
        tokens = {
            name: _both(getattr(first, name), getattr(second, name)) for name in ("input_tokens", "output_tokens")
        }
        return replace(second, label_mass=first.label_mass, first_reply=first.reply or "", **tokens)  # type: ignore[arg-type]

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
        response = await self.model.generate(messages, decision.seed, decision.scene.words)
        return replace(read(decision, response), messages=messages)


def _both(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second
