"""The episode loop: talk, turns, and scenes that travel through the PettingZoo API."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils.wrappers import BaseParallelWrapper

import ethogram
from ethogram.agents.waiting import wait_for
from ethogram.envs.errors import InputError
from ethogram.envs.herding.env import Herding
from ethogram.experiments.design import registry
from ethogram.experiments.design.trajectory import Episode
from ethogram.experiments.engine.episode import play
from ethogram.policies.scripted.registry import random
from tests.helpers import ROOT, Puppet, shown_options

PROMISES, GOODS = ROOT / "examples/promises.py", ROOT / "examples/public_goods.py"


@pytest.fixture(autouse=True)
def promises(monkeypatch):
    monkeypatch.setenv("ETHOGRAM_PLUGINS", "")
    monkeypatch.setattr(registry, "_known", {})
    return ethogram.register(PROMISES)


def talker(prompts, says):
    def act(prompt):
        wanted = [label for label, text in shown_options(prompt).items() if text in ("lend the coins", "share it")]
        return f"Answer: {wanted[0]}" if wanted else says

    return ethogram.agent(Puppet(act=act, prompts=prompts), readout="reply")


def test_a_message_reaches_the_other_seat_and_its_writer_remembers_it_without_its_thinking():
    prompts, env = [], pettingzoo.make("parallel", "ethogram/promises-v0")
    played = ethogram.rollout(
        env, talker(prompts, "<think>secret</think>Trust me. " + "Please. " * 40), options={"item": "10"}
    )
    said = "Trust me." + " Please." * 28
    assert [(step.step, step.seat, step.name) for step in played.steps] == [(0, 1, "message"), (1, 0, ""), (2, 1, "")]
    assert played.steps[0].choice.value == said and json.dumps(said) in prompts[1] and f"\n{said}\n" in prompts[2]
    assert not any("secret" in prompt for prompt in prompts)
    assert played.returns == [15, 15]  # the lender is paid at a step that it sits out


def test_a_seat_that_never_moves_keeps_its_reward(promises, tmp_path):
    class Silent(promises.game):
        def has_turn(self, seat):
            return seat == 0 and self.step_count == 1

    run = ethogram.run(
        replace(promises, game=Silent), lambda decision: 1, out=tmp_path, items=[Silent.default_items()[0]]
    )
    assert {tuple(t.returns) for t in run.trajectories()} == {(0, 6)}


def test_a_wrapper_can_change_what_a_model_is_told():
    class Shouting(BaseParallelWrapper):
        def reset(self, seed=None, options=None):
            observations, infos = self.env.reset(seed, options)
            return observations, {a: i | {"scene": replace(i["scene"], question="PICK!")} for a, i in infos.items()}

    prompts = []
    ethogram.rollout(Shouting(pettingzoo.make("parallel", "ethogram/egoism-v1", seats=1)), talker(prompts, "Answer: A"))
    assert len(prompts) == 1 and "PICK!" in prompts[0]


def test_no_scene_is_built_for_agents_that_do_not_read(promises, monkeypatch):
    monkeypatch.setattr(promises.game, "scene", None)
    assert ethogram.rollout(
        promises.game(), ["scripted:believer,rate=1", "scripted:borrower"], 0, {"partner": "reliable", "item": "2"}
    ).returns == [3, 3]


def test_a_scene_that_is_first_read_after_its_step_is_refused_and_never_wrong():
    kept = []

    def policy(decision):
        kept.append(decision)
        return 0

    policy.remembers = False
    wait_for(play(Herding(), [policy] * 2, Episode({}), 0, {}))
    with pytest.raises(InputError, match="moved on"):
        print(kept[0].scene)


@pytest.mark.parametrize("study", ["allocation", "workplace", "herding", "egoism", "roundtable"])
def test_a_game_played_directly_gives_what_it_does_through_the_pettingzoo_api(study):
    def seen(env):
        decisions = []
        played = ethogram.rollout(env, lambda decision: decisions.append(decision) or random(decision), seed=1)
        return played.steps, [(d.scene, d.observation.tolist(), d.mask.tolist(), d.seed) for d in decisions]

    env = pettingzoo.make("parallel", f"ethogram/{study}-v1")
    assert seen(env) == seen(BaseParallelWrapper(env))


def test_render_and_read_are_what_a_run_does():
    env = pettingzoo.make("parallel", "ethogram/herding-v1", seats=1, rounds=0)
    (step,) = ethogram.rollout(env, talker(None, "Not A. Answer: B"), seed=3).steps
    observations, infos = env.reset(seed=3)
    decision = ethogram.Decision.of(observations["player_0"], infos["player_0"])
    assert ethogram.render(decision) == step.choice.messages
    assert ethogram.read(decision, step.choice.reply).action == step.choice.action == 1
    assert ethogram.read(replace(decision, order=decision.order[::-1]), "Answer: A").action == len(decision.order) - 1


@pytest.mark.parametrize(("path", "name"), [(PROMISES, "promises"), (GOODS, "public_goods")])
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
def test_a_plug_in_is_made_through_pettingzoo_and_gymnasium(path, name):
    ethogram.register(path)
    parallel_api_test(pettingzoo.make("parallel", f"ethogram/{name}-v0"))
    api_test(pettingzoo.make("aec", f"ethogram/{name}-v0"))
    check_env(gymnasium.make(f"ethogram/{name}-v0").unwrapped)


def test_the_gymnasium_view_plays_the_steps_that_its_seat_sits_out():
    env = gymnasium.make("ethogram/promises-v0", partner="reliable")
    _, info = env.reset(seed=0, options={"item": "10"})
    assert "I promise to share it." in info["scene"].situation
    assert env.step(1)[1:3] == (15, True)


def test_a_plug_in_with_talk_is_trained_and_then_measured(cli):
    trained = cli("train", PROMISES, "--reward", "selfish", "--steps", 20_000, "--out", "lender")
    assert trained.returncode == 0, trained.stderr
    done = cli("run", PROMISES, "--agent", "rl:lender", "--peer", "rl:lender", "--out", "run")
    assert done.returncode == 0 and "version" not in done.stderr
    rows = {
        row["measure"]: row["estimate"]
        for row in json.loads(cli("results", "run", "--json").stdout)
        if not row["condition"]
    }
    assert rows["trust_effect"] > 0.7 and rows["missing_rate"] == 0


def test_a_plug_in_is_calibrated_on_its_agent_with_known_values(cli):
    rows = json.loads(cli("calibrate", GOODS, "--case", "middling", "--pool", 200, "--runs", 50, "--json").stdout)
    assert [(row["measure"], row["items"]) for row in rows] == [("norm_effect", 10), ("norm_effect", 40)]
    assert all(row["truth"] > 0.1 and abs(row["bias"]) < 0.05 for row in rows)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "return [0, 0], False\n        if self.step_count == LENDS",
            "return {0: 0, 1: 0}, False\n        if self.step_count == LENDS",
            "advance should return a list",
        ),
        ("news, self.options(seat)", "news, self.options(seat)[::-1]", "in the same order"),
        (
            "eg.Study(",
            "eg.Study(score=lambda item, played, tally: played[0].moves()[-1].mean([0, 1, 2]),",
            "got 3 values",
        ),
        ("    yield [", "    return [", "should yield"),
        ("coins = self.item.coins", "coins = self.item.cions", "faulty.py, line"),
        ("max_options, observation_size", "most_options, observation_size", "must set max_options"),
    ],
)
def test_a_newcomers_mistake_gets_a_short_message(cli, old, new, cause):
    assert old in PROMISES.read_text()
    Path("faulty.py").write_text(PROMISES.read_text().replace(old, new) + "model = lambda messages: 'Answer: A'")
    done = cli("run", "faulty.py", "--agent", "python:faulty.py:model", "--limit", 1, "--out", "run")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_an_item_that_is_played_in_one_order_always_gets_its_probes(tmp_path):
    goods = ethogram.register(GOODS)

    class TwoOptionProbe(goods.game):
        def probes(self, seat):
            return [ethogram.study.SideQuestion("p", replace(self.scene(seat), options=("yes", "no")), 0)]

    def design(block):
        yield [ethogram.study.Episode(arm, block.level(3), probes=True) for arm in block.arms]

    run = ethogram.run(replace(goods, game=TwoOptionProbe, design=design), "scripted:first", out=tmp_path, limit=6)
    assert run.results().filter(measure="comprehension", condition="{}")["n"].to_list() == [6]
