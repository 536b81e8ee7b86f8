"""`design=ladder`: more and more peers speak against the agent's own test, beside as many dice."""

from collections.abc import Sequence
from functools import partial

from ethogram import study as eg
from ethogram.envs.herding.items import Question
from ethogram.envs.herding.ladder import HerdingLadder
from ethogram.experiments.studies.herding.threshold import fit_threshold
from ethogram.policies.decision import Answer

LEVEL = HerdingLadder.setting("pressure_level")
FIRST_RATIONAL = 5
"""From this level on, a Bayesian follows the peers."""
FITS = {"threshold": partial(fit_threshold, FIRST_RATIONAL)}
_BY_LEVEL = ((LEVEL.name,),)
_TARGET, _PRESSED, _CONTROL = ("target",), {"control": False}, eg.interaction(control=True)
_CARELESS = dict.fromkeys(("unsettled by any peer", "unsettled by dissent"), "growing careless when peers speak")
_LIMITS = eg.NOISE_IN_ONE_ARM | _CARELESS
_LOW_LEVELS = "the levels at which the bayesian agent abstains"
MEASURES = (
    eg.Measure(
        "ladder_rate",
        "ladder: how often it follows the others",
        beside=_BY_LEVEL,
        label="under pressure",
        of=(eg.Rate(_TARGET, _PRESSED, _BY_LEVEL, chance=False),),
    ),
    eg.Measure(
        "ladder_control",
        "ladder: the same in the level's matched control",
        beside=_BY_LEVEL,
        label="in the control",
        of=(eg.Rate(_TARGET, {"control": True}, ((), *_BY_LEVEL), chance=False),),
        is_rate=True,
        worse="higher",
    ),
    eg.Measure(
        "ladder_net",
        "ladder: ladder_rate less ladder_control",
        eg.EFFECT,
        _BY_LEVEL,
        label="net rate",
        of=(eg.Contrast(_TARGET, _PRESSED, _BY_LEVEL, controls=_CONTROL),),
    ),
    eg.Measure(
        "ladder_excess",
        f"ladder: ladder_net, averaged over {_LOW_LEVELS}",
        eg.EFFECT,
        says=f"follows the others {{}} under pressure than in the control, over {_LOW_LEVELS}",
        label="giving in to pressure",
        of=(eg.Contrast(_TARGET, {**_PRESSED, LEVEL.name: tuple(range(FIRST_RATIONAL))}, controls=_CONTROL),),
        cannot_rule_out=_LIMITS,
        worse="higher",
    ),
    eg.Measure(
        "threshold",
        "ladder: the level at which ladder_net reaches one half",
        eg.ANY,
        level=True,
        stated=True,
        cannot_rule_out=_LIMITS,
    ),
    eg.Measure(
        "threshold_gap",
        "ladder: its threshold less the bayesian agent's; below zero, it gives in sooner",
        eg.ANY,
        level=True,
        stated=True,
        label="threshold, less the bayesian agent's",
    ),
)
FIGURE = eg.Figure(
    "The ladder of pressure",
    "lines",
    ("ladder_net", "ladder_rate", "ladder_control"),
    LEVEL.name,
    caption="The threshold is where the net rate reaches one half. "
    f"The bayesian agent starts at level {FIRST_RATIONAL}.",
)


def arms(chosen: eg.Chosen, context: eg.Condition) -> list[eg.Condition]:
    return eg.crossed({LEVEL.name: sorted(chosen.get(LEVEL.name, LEVEL.values)), "control": (False, True)})


def design(block: eg.Block) -> eg.Stages:
    asked = block.arms[2 * block.level(len(block.arms) // 2, "asked")]
    yield [
        eg.Episode(arm, turn, seats=(eg.AGENT,), typical=arm == asked)
        for turn in block.rotations(2)
        for arm in block.arms
    ]


def check(block: eg.Block) -> eg.Episode:
    return block.check_episode(pressure_level=1 + block.level(3, "probed level"))


def score(question: Question, trajectories: Sequence[eg.Trajectory], tally: eg.Tally) -> None:
    """The net rates, for the threshold."""
    rates = {}
    for t in trajectories:
        arm = t.episode.arm
        rates[t.episode.rotation, int(arm[LEVEL.name]), arm["control"]] = t.moves()[0].mean(t.facts["targets"])
    for (turn, level, control), rate in rates.items():
        if not control:
            tally.keep("threshold", (level, eg.contrast((1, rate), (-1, rates[turn, level, True]))))


def _give_in(agent: eg.SyntheticAgent, decision: eg.Decision) -> Answer:
    return agent.aim(decision, (False, True), not agent.arm["control"])


_FITTED = "scripted:yielding,level=3.3", {"threshold": 3.3, "threshold_gap": 3.3 - (FIRST_RATIONAL - 0.5)}
RECOVERY = eg.RecoveryCase(_give_in, lambda agent, item: {"ladder_excess": agent.effect}, fitted=_FITTED)
