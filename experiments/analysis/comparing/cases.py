"""An agent's paying decisions, with the observations behind them, recovered by playing its episodes again."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from ethogram.experiments.analysis.comparing.comparable import conflict
from ethogram.experiments.analysis.scored import Scored
from ethogram.experiments.design import registry
from ethogram.experiments.design.block import has_payoffs
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.database import dumps
from ethogram.experiments.store.folder import open_run
from ethogram.experiments.store.scores import stored_item
from ethogram.policies.rl.comparison import Case, ComparisonConfig
from ethogram.policies.rl.config import config_of
from ethogram.policies.rl.trained import Trained

MOST_CASES = 20_000


def comparison_of(study: str) -> ComparisonConfig:
    training = registry.find(study).training
    return training.comparison if training else ComparisonConfig()


def can_replay(scored: Scored) -> bool:
    """Returns and regrets come from playing the stored episodes again, so they need the very game that was played."""
    if scored.study.name not in registry.names():
        return False
    study = registry.find(scored.study.name)
    today = orjson.loads(dumps({"environment": study.game.metadata["name"], "words": study.game.all_words()}))
    return study.training is not None and not conflict(scored.words, today)


def trained_in(group: Sequence[Scored]) -> dict[str, Trained]:
    """A run keeps the weights of its trained agents."""
    found = {}
    for scored in group:
        with open_run(scored.folder) as database:
            if data := database.facts("weights").get(scored.stored_as):
                found[scored.agent] = Trained.of(base64.b64decode(data), scored.folder)
    return found


def cases_of(scored: Scored) -> dict[Any, Case]:
    """By episode and step, so that agents can be matched. Decisions without an answer are left out."""
    designs, hooks = registry.designs_of(scored.study.name), comparison_of(scored.study.name)
    study, config = designs.first, config_of(designs.first.game.name())
    needs = {name: value for name, value in config.needs.items() if scored.readout or name not in hooks.words_only}
    cases: dict[Any, Case] = {}
    with open_run(scored.folder) as database:
        blocks = Blocks(database)
        for place, played in blocks.read(study.name, scored.stored_as):
            if place.item not in scored.digests:
                continue
            item = stored_item(blocks, designs, place.item)
            for t in played:
                fits = designs.has_design_of(t.context) and has_payoffs(t.context, needs)
                plain = t.peer == study.game.default_peer and not t.cast and t.episode.check is None
                if fits and plain and hooks.counts(item, t.condition):
                    context = dumps({**t.context, **dict.fromkeys(hooks.words_only)})
                    episode = scored.digests[item.id], t.seed, t.episode.key, context
                    for step, case in _replayed(study.game, item, t).items():
                        if step in (config.paying or [step]) or step == t.steps[-1].step:
                            cases[episode, step] = case
            if len(cases) >= MOST_CASES:
                break
    return dict(zip(cases, hooks.for_models(list(cases.values())), strict=True)) if scored.readout else cases


def _replayed(game_type: Any, item: Any, trajectory: Trajectory) -> dict[int, Case]:
    same_words = {"wording": 1} if "folder" in dir(game_type) else {}  # a wording file may have been moved since
    game = game_type(seats=len(trajectory.episode.seats), items=[item])
    options = {**trajectory.condition, **trajectory.episode.setup, "item": item} | same_words
    seen, _ = game.reset(trajectory.seed, game.own_options(options))
    found, moves = {}, [step for step in trajectory.steps if step.kind == "move"]
    while game.agents:
        now = {step.seat: step for step in moves if step.step == game.step_count}
        if (own := now.get(0)) and own.shares:
            others = tuple(step.choice.action for seat, step in now.items() if seat)
            numbers, right = seen[game.agents[0]]["observation"], getattr(item, "answer", None)
            found[own.step] = Case(item.id, numbers, np.array(own.shares), others, right, moves[0].shares)
        seen = game.step({game.agents[seat]: step.choice.move for seat, step in now.items()})[0]
    return found
