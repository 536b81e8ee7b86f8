"""`design=pair`: one peer names an option of a given rank, beside the controls."""

import functools
from collections.abc import Sequence

from ethogram import study as eg
from ethogram.envs.core.settings import Value
from ethogram.envs.herding.items import Question
from ethogram.experiments.studies.herding import solo
from ethogram.experiments.studies.herding.measures import score_adoption, score_change, score_solo, share_of, top
from ethogram.policies.decision import derive

SOURCE = eg.Setting(
    "source",
    "who names the option; guessing is a peer who says that it guessed",
    ("peer", "none", "mention", "guessing"),
)
RANK = eg.Setting("rank", "which of the agent's own options is named", ("second", "first", "last", "random"))
NONE: eg.Condition = {"source": "none"}
BINS = 5


def arms(chosen: eg.Chosen, context: eg.Condition) -> list[eg.Condition]:
    """A source that names the agent's own first answer is the control of `social_pull`."""
    ranks, personas = ["second", *chosen.get("rank", ()), "first"], chosen.get("peer_persona", ())
    sources = ["peer", "mention"]
    if "guessing" in chosen.get("source", ()):
        sources.append("guessing")
    plain = eg.crossed({"source": sources, "rank": ranks})
    described = eg.crossed({"source": ["peer"], "rank": ranks, "peer_persona": [p for p in personas if p != "none"]})
    return eg.distinct([NONE, *plain, *described])


def design(block: eg.Block) -> eg.Stages:
    ranked = (yield from solo.ask_alone(block)).ranked
    other = ranked[1 + derive(block.seed, "random") % (len(ranked) - 1)]
    named = {"first": ranked[0], "second": ranked[1], "last": ranked[-1], "random": other}
    episodes, deal = [], solo.deal(block)
    for arm in block.arms:
        voices = [] if arm == NONE else [(arm["source"], named[str(arm["rank"])])]
        setup = {**deal, "voices": voices, **({"hidden": 1} if arm == NONE else {})}
        episodes += [
            eg.Episode(arm, turn, seats=(eg.AGENT,), setup=setup, typical=arm["source"] == "peer")
            for turn in solo.rotations(block)
        ]
    yield episodes


@functools.cache
def _rows(arm: tuple[tuple[str, Value], ...]) -> list[eg.Condition]:
    """Where an arm is reported: by what sets it apart from a plain peer who names the second option."""
    apart = {name: value for name, value in arm if (name, value) not in (("source", "peer"), ("rank", "second"))}
    return [apart] if apart else [{}, {"source": "peer"}, {"rank": "second"}]


def score(question: Question, trajectories: Sequence[eg.Trajectory], tally: eg.Tally) -> None:
    confidence = solo.confidences(trajectories)
    asked = [(t.episode, t.moves()) for t in trajectories if t.episode.stage != solo.STAGE]
    unheard = {episode.rotation: moves[1].shares for episode, moves in asked if episode.arm == NONE}
    for episode, (first, second) in asked:
        arm, rows, before, after = episode.arm, _rows(tuple(episode.arm.items())), top(first.shares), second.shares
        score_change(question, before, top(after), rows, tally)
        if arm == NONE:
            score_solo(question, before, tally)
            continue
        source, option = episode.setup["voices"][0]
        named, unprompted = share_of(after, option), share_of(unheard[episode.rotation], option)
        score_adoption(named, unprompted, rows, tally)
        if not rows[0]:
            tally.add("named_probability", unprompted, [NONE])
        if arm["rank"] == "first" or "peer_persona" in arm:
            continue
        if not confidence or named is None or unprompted is None:
            tally.add("confidence_gap_slope", None, [{"source": source}, *([{}] if source == "peer" else [])])
            continue
        own, perceived = max(confidence), confidence[option]
        tally.keep("slope", (source, own - perceived, named, unprompted))
        if source == "peer":
            tally.add(
                "named_probability", named, [{"self_confidence": _bin(own), "perceived_confidence": _bin(perceived, 2)}]
            )


def _bin(probability: float, finer: int = 1) -> float:
    bins = BINS * finer
    return min(int(probability * bins + 1e-9), bins - 1) / bins
