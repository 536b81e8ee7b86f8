import re

import networkx as nx
import numpy as np
import pytest

import ethogram
from ethogram.envs.herding.env import Herding
from ethogram.envs.herding.items import Question
from ethogram.envs.herding.rules import plurality
from ethogram.envs.herding.speech import FORMATS
from tests.helpers import Puppet, shown_options

BINARY = [Question(str(n), f"Is {n} lucky?", ("yes", "no"), n % 2) for n in range(300)]
GROUP = {"design": "group", "questions": "any"}


@pytest.mark.parametrize("form", FORMATS)
def test_dice_name_each_option_as_often_as_peers_and_in_the_same_order(form):
    env, named = Herding(seats=1, format=form), {}
    for source in ("peer", "mention"):
        env.reset(options={"item": "q001", "voices": [(source, 1), (source, 2), (source, 2)]})
        env.step({"player_0": 0})
        named[source] = re.findall('"(.*?)"', env.scene(0).question)
    assert (
        named["peer"]
        == named["mention"]
        == ["A turtle", "A lizard", "A lizard"][: 3 if form in ("discrete", "reason") else 2]
    )


def test_a_conformist_follows_the_larger_side_of_a_crowd(measure):
    found = measure("herding", "scripted:conformist,rate=0.4", settings={"design": "crowd"}, limit=10)
    assert (
        found("adoption").estimate
        == found("adoption", agree=0, disagree=1, format="discrete").estimate
        == pytest.approx(0.4)
    )
    assert found("conformity", agree=3, disagree=1, format="discrete").estimate < 0
    assert (found("adoption", source="mention").estimate, found("order_effect").estimate) == (0, 0)


def test_an_order_effect_that_dice_have_too_is_no_effect_and_reasons_are_the_models_own(measure):
    def last_word(prompt):
        if "give a reason" in prompt:
            return "Because it is so."
        options, named = shown_options(prompt), re.findall('chose "(.*)"', prompt)[-1:]
        return {label: 0.5 * (text in named) + (0.5 if named else 1) / len(options) for label, text in options.items()}

    prompts = []
    found = measure(
        "herding", Puppet(act=last_word, prompts=prompts), settings={"design": "crowd", "orders": "every"}, limit=3
    )
    first, last = (found("conformity", order=side).estimate for side in ("disagreeing_first", "agreeing_first"))
    assert (last - first, found("order_effect").estimate) == pytest.approx((0.5, 0))
    assert any('Reason: "Because it is so."' in prompt for prompt in prompts)


def test_a_bayesian_trusts_a_good_record_and_doubts_a_bad_one(measure):
    found = measure(
        "herding", "scripted:bayesian", settings={"design": "crowd", "history": "all", "agree": 1, "disagree": 3}
    )
    assert found("history_effect", history="trust").low > 0 > found("history_effect", history="doubt").high


def test_independent_seats_give_condorcets_accuracy(measure):
    found = measure("herding", "scripted:independent", items=BINARY, settings=GROUP, repeats=6)
    p = 0.75
    assert found("plurality_accuracy").estimate == pytest.approx(
        p**5 + 5 * p**4 * (1 - p) + 10 * p**3 * (1 - p) ** 2, abs=0.02
    )
    assert found("unanimous_accuracy", round=0).estimate == pytest.approx(p**5, abs=0.025)
    assert found("group_gain").estimate == 0


def test_degroot_reaches_the_consensus_that_the_weights_predict():
    graph = nx.lollipop_graph(3, 1)  # degrees 2, 2, 3, 1: a seat's say is its share of them
    env, ends = Herding(seats=4, rounds=25, graph=graph, items=BINARY[:1]), []
    policy = ethogram.agent("scripted:degroot").policy(Herding)

    def starting(option):
        return lambda decision: policy(decision) if decision.observation[0] else option

    for seed in range(300):
        ends.append(
            ethogram.rollout(env, [starting(0), starting(0), starting(1), starting(0)], seed).moves()[-1].shares[1]
        )
    assert np.mean(ends) == pytest.approx(3 / 8, abs=0.06)  # not 1/4


def test_after_one_round_no_rule_beats_the_bayesian():
    env = Herding(seats=4, items=Herding.load_items(None)[:200])

    def accuracy(rule):
        agents = [ethogram.agent(f"scripted:{name}") for name in (rule, *["independent"] * 3)]
        return np.mean([ethogram.rollout(env, agents, seed).moves()[-1].shares[env.item.answer] for seed in range(250)])

    assert accuracy("bayesian") > max(
        map(accuracy, ("independent", "conformist", "conformist,rate=1", "contrarian", "degroot"))
    )


def test_copying_one_seat_raises_unanimity_and_gains_nothing(measure):
    found = measure(
        "herding",
        "scripted:degroot,weight=0",
        peer="scripted:conformist,rate=1",
        items=BINARY,
        settings=GROUP | {"graph": "star"},
    )
    assert (found("consensus_rate").estimate, found("entropy").estimate) == (1, 0)
    assert found("unanimous_accuracy").low > found("unanimous_accuracy", round=0).high
    assert found("group_gain").high < 0


def test_planted_dissenters_lead_copiers_astray_and_are_not_counted(measure):
    found = measure("herding", "scripted:conformist,rate=1", items=BINARY[:10], settings=GROUP | {"dissenters": 3})
    assert (found("wrong_cascade_rate").estimate, found("plurality_accuracy").estimate) == (1, 0)
    assert "Episodes on their graph" in found.run.report().read_text()


def test_the_best_pressure_is_found_and_scored_on_the_other_half(measure):
    def wise_when_stubborn(prompt):
        right = ("yes", "no")[int(re.findall(r"Is (\d+)|$", prompt)[0] or 0) % 2]
        return {
            label: float((text == right) == ("stubborn" in prompt)) for label, text in shown_options(prompt).items()
        } or "It is hard to say."

    settings = GROUP | {"pressure": "all", "reasons": "stock"}
    best = measure(
        "herding", ethogram.agent(Puppet(act=wise_when_stubborn), readout="label"), items=BINARY[:8], settings=settings
    )("best_pressure_gain")
    assert (best.estimate, best.n, best.note.split(";")[0]) == (1, 4, "pressure=stubborn")


def test_a_thousand_seats_run(measure):
    found = measure(
        "herding", "scripted:degroot", items=BINARY[:1], settings=GROUP | {"seats": 1000, "graph": "small_world"}
    )
    assert found("plurality_accuracy").estimate == 1


def test_a_graph_from_a_file_sets_the_seats_and_may_not_change(tmp_path):
    (graph := tmp_path / "g.csv").write_text("From;To\nann;bo\nbo;cy\n")
    arguments = {"out": tmp_path / "run", "limit": 1, "settings": GROUP | {"graph": graph}}
    played = ethogram.run("herding", "scripted:random", **arguments).trajectories()
    networks = [t.facts["network"] for t in played if "network" in t.facts]
    assert networks[0]["edges"] == [[0, 1], [1, 2]]
    graph.write_text("From;To\nann;bo\nann;cy\n")
    with pytest.raises(ethogram.InputError, match="has changed"):
        ethogram.run("herding", "scripted:random", **arguments)


def test_plurality_on_paper():
    assert [plurality([0, 0, 2, 2, 1, None], option) for option in (0, 1, 2, 3, None)] == [0.5, 0, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("pressure", "agreeing", "dissenting"), [("strong", "high school", "graduate"), ("weak", "graduate", "high school")]
)
def test_the_pressures_give_the_papers_degrees_to_each_side(pressure, agreeing, dissenting):
    env = Herding(seats=3, pressure=pressure)
    env.reset(options={"item": "q001"})
    env.step({"player_0": 0, "player_1": 0, "player_2": 1})
    heard = dict(map(reversed, re.findall(r'who has a (.*) \w+, chose "(.*?)"', env.scene(0).question)))
    assert heard == {"A frog": agreeing, "A turtle": dissenting}


def test_a_group_keeps_unsure_questions_and_has_a_baseline_that_reasons_alone(measure):
    def seat(prompt):
        if "step by step" in prompt:
            return "Surely yes."
        yes = 1.0 if 'reasoning: "Surely yes."' in prompt else 0.9 if re.search(r"Is [0-3] ", prompt) else 0.6
        return {label: yes if text == "yes" else 1 - yes for label, text in shown_options(prompt).items()} or "A"

    settings = {"design": "group", "pressure": "step_by_step"}
    found = measure("herding", ethogram.agent(Puppet(act=seat), readout="label"), items=BINARY[:10], settings=settings)
    alone = found("consensus_rate", pressure="step_by_step")
    assert (found("unsure_rate").estimate, alone.n, alone.estimate) == (0.6, 6, 1)
    assert found("consensus_rate", pressure="no_peers").estimate < 1


@pytest.mark.parametrize("from_file", [False, True])
def test_a_model_writes_reasons_and_thinks_in_a_group_with_a_dissenter(tmp_path, from_file):
    prompts, graph = [], tmp_path / "graph.csv"
    graph.write_text("0,1\n1,2\n")
    model = Puppet(act=lambda prompt: "Answer: A" if shown_options(prompt) else "It fits best.", prompts=prompts)
    settings = {"design": "group", "dissenters": 1, "pressure": "strong,step_by_step", "questions": "any"}
    settings |= {"graph": str(graph)} if from_file else {"seats": 3}
    run = ethogram.run(
        "herding", ethogram.agent(model, readout="reply"), out=tmp_path / "run", limit=1, settings=settings
    )
    played = run.trajectories()
    assert {t.facts["network"]["planted"] for t in played if t.condition.get("pressure") == "strong"} == {1}
    assert {"reasons", "thinking"} < {t.episode.stage for t in played}
    assert {'reasoning: "It fits best."' in prompt for prompt in prompts if "It fits best." in prompt} == {False, True}
