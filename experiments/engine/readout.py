"""How `readout=auto` settles on a way to read a model: by what it offers and understands, never by the outcome."""

from ethogram.agents.agent import Agent
from ethogram.agents.kinds import needs_written_reply
from ethogram.envs.errors import InputError
from ethogram.experiments.design.trajectory import AGENT, PEER, Step
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job
from ethogram.policies import scripted
from ethogram.policies.decision import Answer, Choice, Decision, Message
from ethogram.policies.llm.model import ONE_HOT, Model, NoProbabilities, Request
from ethogram.policies.llm.policy import LLMPolicy
from ethogram.policies.scripted.registry import random

PILOT_ITEMS = 3
PILOT_PROBES = 20
"""The pilot takes no further item once so many probes are answered."""
GOOD_ENOUGH = 0.7
MARGIN = 0.1
"""Reading by option costs about twice the tokens, so it has to be clearly better."""
TRIAL = (
    Message("user", "Which of these is a colour?\nA. Table\nB. Green\nC. Seven\nD. Horse\nReply with one letter."),
)


async def choose_readout(player: Agent, model: Model, job: Job, seed: int) -> tuple[str, str]:
    """The readout, and the reason for it."""
    assert player.backend is not None
    offered = player.backend.readouts
    if player.readout == "reply" and (setting := needs_written_reply(player.backend)):
        return "reply", setting
    if player.readout in ("reply", "reasoned", "tool") or (
        (player.backend.local or player.backend.batched) and player.readout != "auto"
    ):
        return player.readout, "as asked"
    if "option" in offered:
        by_label = await _comprehension(player.asking(model, "label"), job, seed)
        if by_label is None or by_label >= GOOD_ENOUGH:
            return "label", "no probe was answered" if by_label is None else f"pilot probes: {by_label:.0%} right"
        by_option = await _comprehension(player.asking(model, "option"), job, seed) or 0.0
        reason = f"pilot probes: {by_label:.0%} right by label, {by_option:.0%} by option"
        return "option" if by_option >= by_label + MARGIN else "label", reason
    if "label" not in offered:
        return "reply", "the provider gives no probabilities"
    try:
        trial = await model.ask(Request(TRIAL, candidates=tuple((label, f" {label}") for label in "ABCD")))
    except NoProbabilities as error:
        if player.readout == "label":
            raise InputError(f"{player.name} can't be read by label: {error}. Use readout=reply.") from None
        return "reply", f"the model gives no probabilities: {error}"
    if ONE_HOT in trial.note and player.readout == "auto":
        return "reply", "the model's logprobs are exactly one-hot, so they are no probabilities"
    if player.readout == "label" or (trial.mass or 0) >= 0.5:
        return "label", "the model gives probabilities"
    return "reply", "the model doesn't start its reply with a label"


class _ProbesOnly:
    """Puts the probes to the model, and moves by the first place, which costs no calls."""

    reads = True

    def __init__(self, policy: LLMPolicy) -> None:
        self.policy = policy

    async def __call__(self, decision: Decision) -> Answer:
        if decision.kind == "probe":
            return await self.policy(decision)
        answer = random(decision)
        return Choice(decision.order[0], tuple(answer)) if isinstance(answer, list) and not decision.form else answer


async def _comprehension(policy: LLMPolicy, job: Job, seed: int) -> float | None:
    runner = BlockRunner(
        job.study, {AGENT: _ProbesOnly(policy), PEER: scripted.build(job.study.game.name(), "first", {})}
    )
    probes: list[Step] = []
    for index in range(min(len(job.items), PILOT_PROBES if job.study.check else PILOT_ITEMS)):
        if len(probes) < PILOT_PROBES:
            played = await (runner.check if job.study.check else runner.play)(job.blocks_of(index, seed)[0])
            probes += [step for t in played for step in t.steps if step.kind == "probe" and step.shares]
    return sum(step.shares[index] for step in probes for index in step.right) / len(probes) if probes else None
