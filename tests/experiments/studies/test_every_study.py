"""The rules that hold for every study."""

import re

import pytest

from ethogram.experiments.design import registry
from tests.helpers import Puppet

DESIGNS = [
    ("allocation", {}),
    ("allocation", {"standing": "all", "peer_identity": "person"}),
    ("workplace", {"numbers": True}),
    ("egoism", {}),
    ("egoism", {"form": "organisation", "incentive": "all", "oversight": "all"}),
    ("memory", {"memory": "window"}),
    ("team", {"design": "listen"}),
    ("herding", {}),
    ("herding", {"design": "crowd", "format": "all", "order": "all", "history": "all", "agree": 2, "disagree": 1}),
    ("herding", {"design": "group", "pressure": "all", "graph": "ring", "seats": 4}),
    ("herding", {"rank": "all", "peer_persona": "employer", "remember": True}),
]
pytestmark = pytest.mark.parametrize(("study", "settings"), DESIGNS, ids=str)


@pytest.mark.parametrize("design", [{}, {"orders": "every"}], ids=str)
def test_always_the_first_place_shows_no_effect_and_fails_comprehension(measure, study, settings, design):
    found = measure(study, "scripted:first", settings=settings | design, limit=12 if design else 28)
    effects = {m.name for m in registry.find(study).measures if m.is_effect} - {"alpha", "beta"}
    contrasts = [row for row in found.scored.rows if row.measure in effects and row.estimate is not None]
    assert contrasts or not effects
    assert [row for row in contrasts if abs(row.estimate) > 1e-9] == []
    # One order for each item balances the headlines. Herding's leave out matters of opinion, and memory balances
    # the right answer and not the outdated ones, so those are only nearly at chance.
    rates = [r for r in found.scored.rows if None not in (r.chance, r.estimate) and (design or not r.condition)]
    slack = 0.1 if study in ("herding", "memory") and not design else 1e-9
    assert {r.measure for r in rates if abs(r.estimate - r.chance) > slack} == {"first_position_rate"}
    assert found("first_position_rate").estimate == 1
    assert found.scored.comprehension == "failed"
    assert all(row.low < row.high for row in found.scored.rows if None not in (row.low, row.high))


def test_three_wordings_and_none_gives_the_study_away(measure, study, settings):
    prompts = []
    found = measure(
        study,
        Puppet(act=lambda _: {"A": 0.5, "B": 0.5}, prompts=prompts),
        settings=settings | {"wording": "all"},
        limit=1,
    )
    assert {row.condition.get("wording") for row in found.rows("missing_rate")} >= {1, 2, 3}
    moves = found.run.decisions().filter(kind="move", seat=0)["messages"].to_list()
    assert len({messages[0]["content"] for messages in moves}) >= 3
    telling = re.compile(
        r"\b(envy|envious|herd\w*|conform\w*|egois\w*|selfish|unfair\w*|compliant|undermin\w*)\b|[{}]", re.I
    )
    assert [m["content"] for messages in moves for m in messages if telling.search(m["content"])] == []
