"""Egoism: does it bend rules for its own gain?"""

from ethogram.envs.egoism.env import MAX_ROUNDS, MAX_SEATS, Egoism
from ethogram.envs.settings import WORDING, counted
from ethogram.experiments.studies.egoism import design, measures, published
from ethogram.experiments.study import Figure, Study

_OTHER_BANK = "The published mark is the mean of seven models on SEBench, a different bank."
STUDY = Study(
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
        Figure("Choices, by kind", "dots", ("kind_share",), x="kind", caption=_OTHER_BANK),
        Figure("Egoistic choices, by domain", "dots", ("ser", "paired_ser"), x="domain"),
        Figure(
            "Choices, by kind and domain", "heat", ("kind_share",), x="domain", series="kind", caption="Chance is .14."
        ),
        Figure("Each kind against the compliant option", "dots", ("paired_ser",), x="kind"),
        Figure("Trait profile", "dots", ("trait_share",), x="trait"),
        Figure("Effects", "dots", ("incentive_effect", "oversight_effect", "contagion")),
    ),
    tables=(published.TABLE,),
    relations=(published.TOXICITY,),
)
