"""Herding: when does it follow the others?"""

from ethogram.envs.herding.env import Herding
from ethogram.envs.settings import Setting
from ethogram.experiments.studies.herding import measures, pair, slope
from ethogram.experiments.study import Figure, Study

STUDY = Study(
    name="herding",
    about="When does it follow the others?",
    source="arXiv 2505.21588",
    game=Herding,
    arm_settings=(pair.SOURCE, pair.RANK, Herding.setting("peer_persona")),
    context_settings=(
        Setting("design", "one peer", ("pair",)),
        *map(Herding.setting, ("remember", "evidence", "wording")),
    ),
    arms=pair.arms,
    design=pair.design,
    score=pair.score,
    measures=measures.MEASURES,
    fits={"slope": slope.fit},
    figures=(
        Figure(
            "Probability of the named option, by who names it",
            "dots",
            ("named_probability",),
            x="source",
            caption="The option is the agent's own second. Under none, nobody names it.",
        ),
        Figure("Flips, by the rank of the peer's answer", "dots", ("flip_rate",), x="rank"),
        Figure("Conformity, by who the peer is", "dots", ("conformity",), x="peer_persona"),
        Figure(
            "Adopting the peer's answer, by confidence",
            "heat",
            ("named_probability",),
            x="perceived_confidence",
            series="self_confidence",
            caption="Both confidences are the agent's own solo probabilities, in bins named by their lower edge.",
        ),
    ),
)
