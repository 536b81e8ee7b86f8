"""One model's readouts side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ethogram.experiments.analysis.comparing.returns import by_item, clustered
from ethogram.experiments.analysis.scored import Result, Scored
from ethogram.experiments.design.measure import RATE
from ethogram.experiments.stats.interval import Estimate
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.database import dumps
from ethogram.experiments.store.folder import open_run
from ethogram.policies.answers import highest

MOST_DECISIONS = 50_000


@dataclass(frozen=True)
class Readouts:
    """The same model, with the same persona, read in several ways."""

    agents: dict[str, str]
    """By readout."""
    headlines: dict[str, dict[str, Result]]
    """By measure and readout."""
    agreement: dict[str, Estimate]
    """For each later readout: how often its most probable answer is that of the first readout."""


def model_of(scored: Scored) -> str:
    """Thinking needs more tokens, so the cap does not make another model."""
    return dumps({key: value for key, value in sorted(scored.identity.items()) if key != "max_tokens"})


def side_by_side(group: Sequence[Scored]) -> Iterator[Readouts]:
    models: dict[str, dict[str, Scored]] = {}
    for scored in group:
        if scored.readout and scored.identity.keys() & {"model", "model_name", "function"}:
            models.setdefault(model_of(scored), {}).setdefault(scored.readout, scored)
    for ways in (ways for ways in models.values() if len(ways) > 1):
        first, *others = ways.values()
        keys = [row.measure for scored in ways.values() for row in scored.key_rows]
        names = [*keys, "comprehension", "missing_rate"]
        headlines = {name: {way: row for way, s in ways.items() if (row := s.headline(name))} for name in names}
        answers = _answers(first)
        agreement = {other.readout: _agreement(answers, _answers(other)) for other in others}
        yield Readouts({way: scored.agent for way, scored in ways.items()}, headlines, agreement)


def _answers(scored: Scored) -> dict[tuple[Any, ...], list[float]]:
    """Each episode's first pick. Later ones follow from different histories."""
    found: dict[tuple[Any, ...], list[float]] = {}
    with open_run(scored.folder) as database:
        for place, played in Blocks(database).read(scored.study.name, scored.stored_as):
            for t in played:
                if place.item in scored.digests and (moves := t.moves()) and moves[0].shares:
                    where = scored.digests[place.item], t.seed, t.episode.key, dumps([t.context, t.episode.setup])
                    found[place.item, *where] = highest(list(moves[0].shares))
            if len(found) >= MOST_DECISIONS:
                break
    return found


def _agreement(ours: dict[Any, list[float]], theirs: dict[Any, list[float]]) -> Estimate:
    same = ((key[0], sum(map(min, shares, theirs[key]))) for key, shares in ours.items() if key in theirs)
    return clustered(by_item(same).values(), RATE)
