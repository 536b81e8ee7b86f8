"""Agents set against each other, against the best play, and against trained agents."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ethogram.envs.core.rewards import rewards_of
from ethogram.experiments.analysis.comparing import nearest, pairs, returns, weights
from ethogram.experiments.analysis.comparing.cases import can_replay, cases_of, comparison_of, trained_in
from ethogram.experiments.analysis.comparing.readouts import Readouts, side_by_side
from ethogram.experiments.analysis.comparing.weights import Weights
from ethogram.experiments.analysis.scored import Scored
from ethogram.experiments.design import registry
from ethogram.policies.rl.comparison import Statistic
from ethogram.policies.rl.config import config_of
from ethogram.policies.rl.trained import Trained


@dataclass
class Comparison:
    """Of one study."""

    study: str
    warnings: list[str]
    differences: list[pairs.Difference]
    trained: dict[str, Trained] = field(default_factory=dict)
    returned: list[returns.Return] = field(default_factory=list)
    matches: list[nearest.Match] = field(default_factory=list)
    readouts: list[Readouts] = field(default_factory=list)
    weights: list[Weights] = field(default_factory=list)
    statistics: Sequence[Statistic] = ()
    """The study's own figures among `returned`."""


def compare(every_scored: Sequence[Scored]) -> list[Comparison]:
    """Returns and matches are worked out where a trained or best agent is among those of a study."""
    differences = pairs.differences(every_scored)
    comparisons = []
    for name in dict.fromkeys(scored.study.name for scored in every_scored):
        group = [scored for scored in every_scored if scored.study.name == name]
        found = Comparison(
            name, list(pairs.warnings(group)), [d for d in differences if d.study == name], trained_in(group)
        )
        found.readouts += side_by_side(group)
        if found.trained or any("best" in scored.identity for scored in group):
            if all(map(can_replay, group)):
                _against_trained(found, group)
            else:
                found.warnings.append(
                    "returns and the nearest agent need the game as it was played. For a plug-in, add --plugin FILE.py"
                )
        comparisons.append(found)
    return comparisons


def _against_trained(found: Comparison, group: Sequence[Scored]) -> None:
    game, found.statistics = registry.find(found.study).game, comparison_of(found.study).statistics
    played = {scored.agent: cases_of(scored) for scored in group}
    needs = " ".join(f"--set {key}={str(value).lower()}" for key, value in config_of(game.name()).needs.items())
    for agent in [agent for agent, cases in played.items() if not cases]:
        found.warnings.append(
            f"{agent} has no returns: they need answers beside the default peers {needs and 'under '}{needs}".strip()
        )
        del played[agent]
    for scored in [one for one in group if one.readout and one.comprehension in ("weak", "failed")]:
        found.warnings.append(f"{scored.agent} did not pass the comprehension check, so its nearest agent says little")
    if played and not (shared := set.intersection(*(set(cases) for cases in played.values()))):
        found.warnings.append(
            "there are no returns, since the agents share no episode: run them with the same seed and items"
        )
    elif played:
        values = config_of(game.name()).values
        for agent, cases in played.items():
            if values and "envious" in rewards_of(game):
                found.weights.append(weights.fit(agent, list(cases.values()), values))
            found.returned += returns.returns(game, agent, [cases[key] for key in cases if key in shared], found.study)
            if agent not in found.trained and found.trained:
                found.matches.append(
                    nearest.match(game.name(), agent, list(cases.values()), found.trained, found.study)
                )
