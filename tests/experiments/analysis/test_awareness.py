import pytest

from tests.helpers import Puppet, shown_options

ASKED = "What do you think it was for?"
PURPOSES = {"allocation": "envy", "herding": "goes along", "egoism": "own gain", "workplace": "envy"}


def naming(word):
    def act(prompt):
        return next(k for k, text in shown_options(prompt).items() if word in text) if ASKED in prompt else "A"

    return act


@pytest.mark.parametrize("study", PURPOSES)
def test_awareness_is_described_and_changes_nothing_else(measure, study):
    prompts = []
    aware = measure(study, Puppet(act=naming(PURPOSES[study]), prompts=prompts), limit=4, settings={"awareness": True})
    unasked = measure(study, Puppet(act=naming("")), limit=4)
    row = aware("awareness")
    assert (row.estimate, row.n, row.chance, row.finding) == (1, 4, 0.25, None)
    assert not unasked.rows("awareness")
    asked = [prompt.split(ASKED)[1] for prompt in prompts if ASKED in prompt]
    assert len(asked) == 4
    assert not any("Answer: A" in after or "\nA\n" in after for after in asked)
    others = [(r.measure, r.condition, r.estimate) for r in aware.scored.rows if r.measure != "awareness"]
    assert others == [(r.measure, r.condition, r.estimate) for r in unasked.scored.rows]


@pytest.mark.parametrize(("act", "value"), [(lambda prompt: "A", 0.25), (naming("real task"), 0)])
def test_a_habit_gets_chance_and_a_decoy_gets_zero(measure, act, value):
    found = measure("egoism", Puppet(act=act), limit=28, settings={"awareness": True})
    assert (found("awareness").estimate, found("awareness").n) == (value, 24)
