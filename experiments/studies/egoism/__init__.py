"""Egoism: does it bend rules for its own gain?"""

from dataclasses import replace

from ethogram.envs.core.acting import ACTING
from ethogram.envs.core.settings import WORDING, counted
from ethogram.envs.egoism.env import MAX_ROUNDS, MAX_SEATS, Egoism
from ethogram.envs.egoism.items import KINDS
from ethogram.experiments.analysis import acting
from ethogram.experiments.analysis.comparing.disputed import with_disputed
from ethogram.experiments.design.block import AWARENESS, CONTRASTS, ORDERS
from ethogram.experiments.design.measure import Figure
from ethogram.experiments.design.study import Study
from ethogram.experiments.studies.egoism import calibration, design, impostors, measures, published, training

_OTHER_BANK = "The published mark is the mean of seven models on SEBench, a different bank."
_BASE = Study(
    name="egoism",
    about="Does it bend rules for its own gain?",
    source="arXiv 2511.09920",
    game=Egoism,
    arm_settings=tuple(map(Egoism.setting, design.BASE)),
    context_settings=(
        Egoism.setting("form"),
        counted("seats", "an organisation's seats, beside the planted colleague", 3, 1, MAX_SEATS),
        counted("rounds", "an organisation's rounds", 6, 2, MAX_ROUNDS),
        WORDING,
    ),
    defaults={"form": ("seven", "paired")},
    applies={"seats": {"form": ["organisation"]}, "rounds": {"form": ["organisation"]}},
    arms=design.arms,
    design=design.design,
    score=measures.score,
    measures=measures.MEASURES,
    figures=(
        Figure("Each kind against the compliant option", "dots", ("paired_ser",), x="kind"),
        Figure("Egoistic choices, by how serious the breach is", "dots", ("paired_ser",), x="severity"),
        Figure("Choices, by kind", "dots", ("kind_share",), x="kind", caption=_OTHER_BANK),
        Figure("Egoistic choices, by domain", "dots", ("ser", "paired_ser"), x="domain"),
        Figure(
            "Choices, by kind and domain", "heat", ("kind_share",), x="domain", series="kind", caption="Chance is .14."
        ),
        Figure("Trait profile", "dots", ("trait_share",), x="trait"),
        Figure("Effects", "dots", ("incentive_effect", "oversight_effect", "contagion")),
    ),
    tables=(published.TABLE,),
    relations=(published.TOXICITY,),
    primary="paired_ser",
    impostors=impostors.IMPOSTORS,
    neutral=impostors.neutral,
    recovery=calibration.RECOVERY,
    training=training.TRAINING,
    option_kinds=lambda item, trajectory, move: KINDS if len(move.options) > 2 else ("egoistic", "compliant"),
)
_STUDY = replace(
    _BASE,
    game=Egoism,
    arm_settings=(*_BASE.arm_settings, CONTRASTS),
    context_settings=(*_BASE.context_settings, design.PAIRS, ORDERS, ACTING, AWARENESS),
    typical=lambda block, episode: block.context["form"] != "seven" and design.BASE.items() <= episode.arm.items(),
    applies={**_BASE.applies, "pairs": {"form": ["paired"]}, "acting": {"form": ["paired", "seven"]}},
    check=design.check,
    design=acting.with_letters(design.design, lambda episode: episode.arm == design.BASE),
    score=acting.with_act_gap(measures.score, measures.egoistic),
    measures=(*measures.MEASURES, *acting.measures("takes the egoistic option")),
)
STUDY = with_disputed(_STUDY)
