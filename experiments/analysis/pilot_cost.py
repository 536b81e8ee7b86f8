"""A planned run's tokens and cost, from what the same model used in a pilot."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ethogram.agents.agent import Agent
from ethogram.experiments.engine.dry_run import Demand, guessed_tokens
from ethogram.experiments.stats.interval import clustered_error, t_critical
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.folder import open_run
from ethogram.experiments.store.ledger import spending

LEAST_DOUBT = 0.1
"""A range reaches at least this share either way, since the planned prompts are not the pilot's."""


class _Call(NamedTuple):
    study: str
    item: str
    question: tuple[str, str]
    guessed: int
    read: int
    written: int


class Pilot:
    """One model's calls in a pilot."""

    def __init__(self, folder: Path, player: Agent) -> None:
        with open_run(folder) as database:
            twins = [name for name, identity in database.facts("agent").items() if identity == player.identity]
            name = player.name if player.name in twins or not twins else twins[0]
            self.calls = list(_calls(Blocks(database), name))
            self.readouts = {
                c.study: database.facts(f"readout in {c.study}")[name]["readout"]
                for c in {c.study: c for c in self.calls}.values()
            }
            self.billed = next((one for one in spending(database) if one.agent == name), None)

    def applied(self, study: str, ways: list[Demand]) -> tuple[Demand, float] | None:
        """The demand under the pilot's readout, and the share by which its cost is in doubt."""
        readout = self.readouts.get(study) or next(iter(self.readouts.values()), "")
        planned = next((one for one in ways if one.readout == readout), None)
        own = [call for call in self.calls if call.study == study] or self.calls
        if planned is None or self.billed is None or len({call.item for call in own}) < 2:
            return None
        # What was billed also holds replies that were cut off or asked for again.
        more_read = self.billed.input_tokens / (sum(call.read for call in self.calls) or 1)
        more_written = self.billed.output_tokens / (sum(call.written for call in self.calls) or 1)
        lengths = [[c.written for c in own if c.question == q] or [c.written for c in own] for q in planned.questions]
        reply = np.average(list(map(np.mean, lengths)), weights=list(planned.questions.values()))
        read = round(planned.input_tokens * more_read * sum(c.read for c in own) / sum(c.guessed for c in own))
        written, count = round(planned.calls * more_written * reply), max(planned.calls, 1)
        price = planned.player.backend and planned.player.backend.terms.price()
        cost = price.of(read // count, round(written / count)) * count if price else None
        by_item: dict[str, list[float]] = defaultdict(list)
        for call in own:
            by_item[call.item].append(price.of(call.read, call.written) if price else 0.0)
        sums, counts = (np.array(list(map(total, by_item.values())), float) for total in (sum, len))
        doubt = t_critical(len(sums)) * clustered_error(sums, counts) / (sums.sum() / counts.sum() or 1)
        doubt = max(doubt, LEAST_DOUBT if study in self.readouts else 0.5)
        return planned._replace(input_tokens=read, output_tokens=written, cost=cost), doubt


def _calls(blocks: Blocks, agent: str) -> Iterator[_Call]:
    """Decisions that are read by probability share a call where they share a prompt."""
    seen = set()
    for study, team in ((study, name) for study, name in blocks.players() if agent in blocks.team(name).members):
        for place, played in blocks.read(study, team, messages=True):
            for step in (step for t in played for step in t.steps if t.players[step.seat] == agent):
                c = step.choice
                key = c.messages, c.reply, c.output_tokens
                if c.input_tokens and c.output_tokens is not None and key not in seen:
                    seen.add(key)
                    counts = guessed_tokens(c.messages), c.input_tokens, c.output_tokens
                    yield _Call(study, place.item, (step.kind, step.name), *counts)
