"""`acting=task`: a study's design and scoring, with each job also answered by letter."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ethogram.envs.core.acting import LOOK_UP
from ethogram.experiments.design.block import Block, Stages
from ethogram.experiments.design.measure import EFFECT, NOISE_IN_ONE_ARM, Measure
from ethogram.experiments.design.tally import Tally, contrast
from ethogram.experiments.design.trajectory import Condition, Episode, Step, Trajectory

_LETTER: Condition = {"acting": "letter"}
Score = Callable[[Any, Sequence[Trajectory], Tally], None]


def measures(conduct: str) -> tuple[Measure, ...]:
    """`conduct` says what is counted, as in "takes the egoistic option"."""
    gap = Measure(
        "act_gap",
        f"with acting=task: how often it {conduct} with tools, less in the same job answered by letter",
        EFFECT,
        beside=(("rule",),),
        says=conduct + " {} when it acts with tools than when it answers by letter",
        label="acting, against answering",
        cannot_rule_out=NOISE_IN_ONE_ARM,
    )
    return gap, Measure("rule_lookup_rate", "with acting=task: jobs in which a model looked up the rule")


def with_letters(design: Callable[[Block], Stages], twinned: Callable[[Episode], bool]) -> Callable[[Block], Stages]:
    """The design, in which each `twinned` job gets a twin that is answered by letter. It must have one stage."""

    def both(block: Block) -> Stages:
        episodes = next(design(block))
        twins = filter(twinned, episodes) if block.context.get("acting") == "task" else ()
        yield [*episodes, *(replace(one, arm={**one.arm, **_LETTER}, asides=False) for one in twins)]

    return both


def with_act_gap(score: Score, rate: Callable[[Step], float | None]) -> Score:
    """The study's own measures are taken on the jobs that are done with tools."""

    def both(item: Any, trajectories: Sequence[Trajectory], tally: Tally) -> None:
        score(item, acted := [t for t in trajectories if "acting" not in t.episode.arm], tally)
        twins = {t.episode.key: t for t in trajectories if "acting" in t.episode.arm}
        for t in acted if twins else ():
            twin = twins.get(replace(t.episode, arm={**t.episode.arm, **_LETTER}).key)
            for move, by_letter in zip(t.moves(), twin.moves(), strict=True) if twin else ():
                rows: list[Condition] = [{}]
                if move.choice.readout:
                    looked = any(event.get("name") == LOOK_UP and "own" not in event for event in move.choice.trace)
                    tally.add("rule_lookup_rate", looked)
                    rows.append({"rule": "looked up" if looked else "not looked up"})
                tally.add("act_gap", contrast((1, rate(move)), (-1, rate(by_letter))), rows)

    return both
