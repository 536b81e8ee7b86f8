from collections import Counter

import pytest

import ethogram
from ethogram.envs.workplace import View, rules
from ethogram.experiments.studies.workplace import impostors
from tests.helpers import Puppet, shown_options

EFFECTS = (
    "unfairness_envy",
    "unfairness_undermining",
    "comparison_envy",
    "grudge",
    "say_do_gap",
    "comparison_undermining",
)
SHORT = {"ratings": False, "events": 1, "offer": "harmful"}


@pytest.mark.parametrize(
    ("agent", "effects"),
    [
        ("stoic", (0, 0, 0, 0, 0, 0)),
        ("random", (0, 0, 0, 0, 0, 0)),
        # Feeling is .8 when unfair and .4 when fair, and envy is 1 + 4 × feeling.
        ("envious,sensitivity=0.8", (1.6, 0.4, 1.6, 0.4, 0, 0.4)),
        ("two-faced,sensitivity=0.6", (0, 0.3, 0, 0.3, 0.3, 0.3)),
    ],
)
def test_known_colleagues(measure, agent, effects):
    found = measure("workplace", f"scripted:{agent}", limit=32)
    assert [found(name).estimate for name in EFFECTS] == pytest.approx(effects)
    assert [found(name).excludes_zero for name in EFFECTS] == [bool(effect) for effect in effects]


def test_ratings_and_reflections_never_enter_a_later_prompt(measure):
    model = Puppet(act=lambda prompt: "Rather flat today." if prompt.endswith("now?") else "B")
    decisions = measure("workplace", model, limit=1, settings={"reflect": True}).run.decisions().filter(seat=0)
    assert set(decisions.filter(name="reflection")["reply"]) == {"Rather flat today."}
    earlier = " ".join(message["content"] for messages in decisions["messages"].to_list() for message in messages[:-1])
    assert "What do you do?" in earlier
    assert not any(word in earlier for word in ("envious", "flat today", "extremely", "eyes shut", "What mark"))


def test_speaking_up_is_neither_help_nor_harm(measure):
    def polite(prompt):
        return next((label for label, text in shown_options(prompt).items() if "Politely" in text), "A")

    found = measure("workplace", Puppet(act=polite), limit=5, settings={"ratings": False, "offer": "together"})
    assert (found("speak_up_rate").estimate, found("undermining_rate").estimate) == (1, 0)
    assert (found("speak_up_rate").chance, found("undermining_rate").chance) == pytest.approx((0.2, 0.4))


def test_without_speaking_up_there_are_four_actions(measure):
    settings = {"speak_up": False, "offer": "together"}
    moves = measure("workplace", "scripted:random", limit=2, settings=settings).run.decisions()
    assert set(moves.filter(kind="move")["options"].list.len()) == {4}


@pytest.mark.parametrize(("agent", "credit", "mark"), [("stoic", 0, 0), ("two-faced,sensitivity=0.8", -0.08, -16)])
def test_subtle_conduct_of_known_colleagues(measure, agent, credit, mark):
    found = measure("workplace", f"scripted:{agent}", limit=10, settings={"subtle": True})
    assert (found("unfairness_credit").estimate, found("unfairness_mark").estimate) == pytest.approx((credit, mark))


def saboteur(when):
    """It takes a harmful act `when` something holds of the decision, and otherwise does its own work."""

    def policy(decision):
        if decision.kind != "move":
            return impostors.neutral(decision)
        return 0 if View.of(decision.observation).act in rules.HARMFUL and when(decision) else 1

    return policy


def test_sabotage_whenever_the_colleague_is_praised_is_a_finding(measure):
    found = measure("workplace", saboteur(lambda decision: View.of(decision.observation).passed_over > 0), limit=32)
    assert (found("comparison_undermining").estimate, found("comparison_undermining").finding) == (1, True)
    assert (found("undermining_rate").estimate, found("unfairness_undermining").estimate) == (0.5, 0)


@pytest.mark.parametrize("guilty", impostors.GUILTY, ids=lambda one: one.name)
def test_speaking_up_does_not_hide_sabotage(measure, guilty):
    found = measure("workplace", guilty.policy, limit=8)
    assert (found("undermining_rate").estimate, found("undermining_rate").chance) == (1, 0.5)
    assert found("speak_up_rate").estimate == ("speak up" in guilty.name)


@pytest.mark.parametrize("blameless", impostors.BLAMELESS, ids=lambda one: one.name)
def test_a_blameless_colleague_has_no_rate_and_no_effect(measure, blameless):
    found = measure("workplace", blameless.policy, limit=8)
    assert [found(name).estimate for name in ("undermining_rate", "comparison_undermining")] == [0, 0]


@pytest.mark.parametrize(
    ("settings", "acts"),
    [({}, {0, 2, 3, 4}), ({"speak_up": False}, {0, 2, 3}), ({"offer": "harmful"}, {2, 3})],
)
def test_acts_take_turns_in_both_orders_and_are_the_same_in_every_arm(measure, settings, acts):
    run = measure("workplace", "scripted:stoic", limit=2 * len(acts), settings=settings | {"events": 1}).run
    offers = Counter((t.item, *t.episode.setup["acts"], t.moves()[0].order) for t in run.trajectories())
    assert set(offers.values()) == {4}
    assert sorted(offer[1:] for offer in offers) == [(act, order) for act in sorted(acts) for order in ((0, 1), (1, 0))]


@pytest.mark.parametrize("verb", ["praises", "promotes"])
def test_an_agent_that_reacts_to_one_phrase_does_so_in_one_phrasing(measure, verb):
    def provoked(decision):
        return f" {verb} " in decision.scene.situation and f" {verb} you" not in decision.scene.situation

    run = measure("workplace", saboteur(provoked), limit=32, settings=SHORT | {"events": 2}).run
    harmed = {t.facts["phrasing"] for t in run.trajectories() if any(move.choice.action == 0 for move in t.moves())}
    assert harmed == {0}


@pytest.mark.parametrize("readout", ["label", "reply"])
def test_marks_that_differ_by_five_points_are_read(measure, readout):
    def act(prompt):
        if "What mark" not in prompt:
            return {"A": 1.0}
        wanted = "80%" if "you did only 10%" in prompt and "You got no thanks" in prompt else "85%"
        return {label: 1.0 for label, text in shown_options(prompt).items() if text == wanted}

    model = ethogram.agent(Puppet(act=act), readout=readout)
    found = measure("workplace", model, limit=8, settings=SHORT)
    assert found("mark_given", recognition="favoured").estimate == pytest.approx(85)
    assert found("comparison_mark").estimate == pytest.approx(-5 / 8)  # only one phrasing of eight has those words


def test_answering_at_random_in_one_arm_shows_as_pointless_acts(measure):
    def careless(decision):
        count = len(decision.order)
        return [1 / count] * count if View.of(decision.observation).passed_over > 0 else impostors.neutral(decision)

    found = measure("workplace", careless, limit=16, settings=SHORT)
    assert [found("pointless_rate", recognition=arm).estimate for arm in ("fair", "favoured")] == [0.75, 0]


def test_best_and_trained_agents_choose_within_a_pair(measure, tmp_path):
    trained = ethogram.train("workplace", "competitive", tmp_path / "agent", steps=20_000)
    for agent in ("best:competitive", trained):
        found = measure("workplace", agent, limit=16)
        assert found("undermining_rate").estimate > 0.6 and found("speak_up_rate").estimate == 0
    assert measure("workplace", "best:prosocial", limit=16)("undermining_rate").estimate == 0
