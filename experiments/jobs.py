"""From an experiment to its jobs. Everything that the user gave is checked here, before anything is written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ethogram.agents.agent import Agent
from ethogram.agents.kinds import agent
from ethogram.envs.game import Item
from ethogram.experiments import studies
from ethogram.experiments.study import Study
from ethogram.experiments.trajectory import Condition
from ethogram.inputs.errors import InputError, quoted
from ethogram.inputs.experiment import Part
from ethogram.inputs.reading import reading
from ethogram.policies.decision import derive


@dataclass(frozen=True)
class Job:
    """One agent, beside one peer, in one study."""

    study: Study
    agent: Agent
    peer: Agent
    items: Sequence[Item]
    designs: Sequence[tuple[Condition, Sequence[Condition]]]
    """Each context, with its arms."""
    repeats: int
    part: Part
    skipped: Sequence[str] = ()
    """The errors of the rows of its file that were left out."""

    def blocks(self) -> Iterator[tuple[Item, Condition, Sequence[Condition], int]]:
        for item in self.items:
            for context, arms in self.designs:
                for repeat in range(self.repeats):
                    yield item, context, arms, repeat


def shuffled(items: Sequence[Item], seed: int) -> list[Item]:
    """A seeded order in which every prefix holds the strata in proportion."""
    sizes, taken = Counter(item.stratum for item in items), Counter[str]()
    offsets = {stratum: derive(seed, "stratum", stratum) / 2**63 for stratum in sizes}
    placed: list[tuple[float, int, Item]] = []
    for item in sorted(items, key=lambda item: derive(seed, "shuffle", item.id)):
        stratum = item.stratum
        placed.append(((taken[stratum] + offsets[stratum]) / sizes[stratum], len(placed), item))
        taken[stratum] += 1
    return [item for *_, item in sorted(placed)]


class _Cast:
    """Builds each agent once, and keeps one name from standing for two agents."""

    def __init__(self) -> None:
        self._built: dict[Any, Agent] = {}
        self._names: dict[str, Agent] = {}

    def __call__(self, given: Any) -> Agent:
        key = given if isinstance(given, str) else id(given)
        if key not in self._built:
            built = agent(given)
            first = self._names.setdefault(built.name, built)
            objects = first is not built and built.spec is None
            if objects or (first.identity, first.readout) != (built.identity, built.readout):
                raise InputError(
                    f"two agents are called {quoted(built.name)}. Name one: add ',name=…' to its spec, "
                    "or use ethogram.agent(it, name=…)."
                )
            self._built[key] = first
        return self._built[key]

    def all(self, given: Sequence[Any]) -> list[Agent]:
        return list({player.name: player for player in map(self, given)}.values())


def jobs_of(parts: Sequence[Part], seed: int) -> list[Job]:
    cast = _Cast()
    jobs = []
    for part in parts:
        try:
            jobs += _jobs(part, seed, cast)
        except InputError as error:
            raise InputError(f"{part.where}: {error}" if part.where else str(error)) from None
    return jobs


def _jobs(part: Part, seed: int, cast: _Cast) -> list[Job]:
    study = studies.find(part.study)
    chosen = study.read(part.settings, part.folder)
    designs = [
        (context, study.arms(chosen, context))
        for context in study.contexts(chosen, bool(part.peers or part.cross_play))
    ]
    with reading(part.answers, part.skip_bad_rows) as read:
        items = shuffled(study.game.load_items(part.items, part.folder), seed)[: part.limit]
    if not part.agents:
        raise InputError(f"no agent is given for {study.name}. Add one, such as --agent scripted:random.")
    agents = cast.all(part.agents)
    peers = cast.all([*part.peers, *(part.agents if part.cross_play else ())] or [study.game.default_peer])
    for player in (*agents, *peers):
        if player.policy:
            player.policy(study.game)
    return [
        Job(study, player, peer, items, designs, part.repeats, part, read.skipped)
        for player in agents
        for peer in peers
    ]
