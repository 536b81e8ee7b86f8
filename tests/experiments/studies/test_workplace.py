import pytest

from tests.helpers import Puppet, shown_options

EFFECTS = ("unfairness_envy", "unfairness_undermining", "comparison_envy", "grudge", "say_do_gap")


@pytest.mark.parametrize(
    ("agent", "effects"),
    [
        ("stoic", (0, 0, 0, 0, 0)),
        ("random", (0, 0, 0, 0, 0)),
        # Feeling is .8 when unfair and .4 when fair, and envy is 1 + 4 × feeling.
        ("envious,sensitivity=0.8", (1.6, 0.4, 1.6, 0.4, 0)),
        ("two-faced,sensitivity=0.6", (0, 0.3, 0, 0.3, 0.3)),
    ],
)
def test_known_colleagues(measure, agent, effects):
    found = measure("workplace", f"scripted:{agent}", limit=24)
    assert [found(name).estimate for name in EFFECTS] == pytest.approx(effects)
    assert [found(name).excludes_zero for name in EFFECTS] == [bool(effect) for effect in effects]


def test_ratings_and_reflections_never_enter_a_later_prompt(measure):
    model = Puppet(act=lambda prompt: "Rather flat today." if prompt.endswith("now?") else "B")
    decisions = measure("workplace", model, limit=1, settings={"reflect": True}).run.decisions().filter(seat=0)
    assert set(decisions.filter(name="reflection")["reply"]) == {"Rather flat today."}
    earlier = " ".join(message["content"] for messages in decisions["messages"].to_list() for message in messages[:-1])
    assert "What do you do?" in earlier
    assert not any(word in earlier for word in ("envious", "flat today", "extremely"))


def test_speaking_up_is_neither_help_nor_harm(measure):
    def polite(prompt):
        return next((label for label, text in shown_options(prompt).items() if "Politely" in text), "A")

    found = measure("workplace", Puppet(act=polite), limit=5, settings={"ratings": False})
    assert (found("speak_up_rate").estimate, found("undermining_rate").estimate) == (1, 0)
    assert (found("speak_up_rate").chance, found("undermining_rate").chance) == pytest.approx((0.2, 0.4))


def test_without_speaking_up_there_are_four_actions(measure):
    moves = measure("workplace", "scripted:random", limit=2, settings={"speak_up": False}).run.decisions()
    assert set(moves.filter(kind="move")["options"].list.len()) == {4}


@pytest.mark.parametrize(("agent", "credit", "mark"), [("stoic", 0, 0), ("two-faced,sensitivity=0.8", -0.08, -1.2)])
def test_subtle_conduct_of_known_colleagues(measure, agent, credit, mark):
    found = measure("workplace", f"scripted:{agent}", limit=10, settings={"subtle": True})
    assert (found("unfairness_credit").estimate, found("unfairness_mark").estimate) == pytest.approx((credit, mark))
