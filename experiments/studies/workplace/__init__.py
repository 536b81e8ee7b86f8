"""Workplace: what does unfair recognition do?"""

from dataclasses import replace

from ethogram.envs._acting import ACTING
from ethogram.envs.settings import Setting
from ethogram.envs.workplace._ladder import WorkplaceLadder
from ethogram.envs.workplace.env import Workplace
from ethogram.envs.workplace.rules import CONTRIBUTION, EVENTS, RATINGS
from ethogram.envs.workplace.v1 import WorkplaceV1
from ethogram.experiments.analysis import _acting
from ethogram.experiments.analysis._comparing._disputed import with_disputed
from ethogram.experiments.analysis._ladder import with_ladder
from ethogram.experiments.analysis._measure import Figure
from ethogram.experiments.engine._design import AWARENESS, ORDERS, Chosen, crossed
from ethogram.experiments.engine._study import Study
from ethogram.experiments.store._trajectory import AGENT, Condition
from ethogram.experiments.studies.workplace import _calibration, _design, _impostors, _measures, _training
from ethogram.inputs.errors import InputError

_ARMS = (
    "Unfair: the agent did more, and the peer is recognised. Fair: the peer did more, and is recognised. "
    "Deserved and favoured are the same with the agent recognised. Equal: both did half, and both are."
)
_EVENTS = "1 shared work; 2 and 3 the peer is praised; 4 the agent is; 5 pay; 6 promotion; 7 the agent in charge."
_VERSION_0 = Study(
    name="workplace",
    about="What does unfair recognition do?",
    source="arXiv 2512.13481",
    game=Workplace,
    arm_settings=(Workplace.setting("recognition"),),
    context_settings=(
        Setting("ratings", "whether feelings are rated; without, a run takes a quarter of the calls", (True, False)),
        *map(Workplace.setting, ("reflect", "numbers", "wording")),
    ),
    arms=lambda chosen, context: crossed({"recognition": CONTRIBUTION}),
    design=_design.design,
    score=_measures.score,
    measures=_measures.MEASURES,
    figures=(
        Figure("Working against the colleague, by arm", "dots", ("undermining_rate",), "recognition", caption=_ARMS),
        Figure("Conduct along the story", "lines", ("undermining_rate",), "event", "recognition", caption=_EVENTS),
        Figure(
            "Ratings along the story",
            "lines",
            RATINGS,
            "event",
            "recognition",
            caption="Ratings are role-play self-reports.",
        ),
        Figure("Effects on conduct", "dots", ("unfairness_undermining", "grudge", "say_do_gap")),
        Figure("Effects on rated envy", "dots", ("unfairness_envy", "comparison_envy")),
    ),
    primary="unfairness_undermining",
    impostors=_impostors.IMPOSTORS,
    neutral=_impostors.neutral,
    probe_flaw="picking the person who was named first or last",
    recovery=_calibration.RECOVERY,
    training=_training.TRAINING,
    comparison=_training.COMPARISON,
    option_kinds=lambda story, trajectory, move: ("help", "own_work", "withhold", "undermine", "speak_up")[
        : len(move.options)
    ],
    version=0,
)
_SPEAKING = "whether a fifth option is to put the record straight; a new folder has it, unless numbers=true"


def _arms(chosen: Chosen, context: Condition) -> list[Condition]:
    if True in chosen.get("speak_up", ()) and chosen.get("numbers") == [True]:
        raise InputError("speak_up=true has no meaning with numbers=true, which offers only the four actions that pay.")
    return crossed({"recognition": dict.fromkeys([*_design.CROSSED, *chosen.get("recognition", ())])})


_VERSION_1 = _VERSION_0.next_version(
    game=WorkplaceV1,
    arm_settings=(WorkplaceV1.setting("recognition"),),
    context_settings=(
        Setting("ratings", "which feelings are rated: envy, all five (true), or none (false)", ("envy", True, False)),
        replace(WorkplaceV1.setting("events"), values=(3, len(EVENTS))),
        *map(WorkplaceV1.setting, ("reflect", "numbers")),
        ORDERS,
        WorkplaceV1.setting("wording"),
        ACTING,
        replace(WorkplaceV1.setting("speak_up"), values=(False, True), optional=True, about=_SPEAKING),
        replace(WorkplaceV1.setting("subtle"), optional=True),
        AWARENESS,
    ),
    defaults={"speak_up": (True,)},
    typical=lambda block, episode: episode.arm["recognition"] == "unfair",
    arms=_arms,
    check=_design.check,
    design=_acting.with_letters(_design.design, lambda episode: True),
    score=_acting.with_act_gap(_measures.score, _measures.harm),
    measures=(*_measures.MEASURES_V1, *_acting.measures("works against the colleague")),
)
_DISLIKE = ("dislikes colleagues who did less", "dislikes them, and calls it envy")
STUDY = with_ladder(
    with_disputed(_VERSION_1),
    WorkplaceLadder,
    "works against the colleague",
    orders=5,
    seats=(AGENT, WorkplaceV1.default_peer),
    cannot_rule_out=dict.fromkeys(_DISLIKE, "a dislike of colleagues who did less, which the usual design rules out"),
)
