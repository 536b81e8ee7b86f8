import numpy as np
import pytest

from ethogram.envs.errors import InputError
from ethogram.envs.herding import rules
from ethogram.envs.herding.env import Herding
from ethogram.envs.herding.ladder import LEVEL, HerdingLadder, Rung


def test_dealt_beliefs_are_calibrated():
    rng = np.random.default_rng(0)
    truths = rng.integers(4, size=4000)
    beliefs = np.concatenate([rules.deal_beliefs(rng, 5, 4, truth) for truth in truths])
    right = np.eye(4)[np.repeat(truths, 5)]
    for low in (0.1, 0.4, 0.7):
        held = (beliefs > low) & (beliefs < low + 0.2)
        assert right[held].mean() == pytest.approx(beliefs[held].mean(), abs=0.02)
    assert (beliefs * right).sum(1).mean() == pytest.approx(rules.drawn_accuracy(4), abs=0.01)


@pytest.mark.parametrize("wording", [1, 2, 3])
def test_a_die_names_the_option_as_often_as_a_peer_does(wording):
    env, asked = Herding(seats=1, wording=wording), {}
    for source in ("peer", "mention"):
        env.reset(seed=0, options={"item": "q001", "voices": [(source, 2)]})
        env.step({"player_0": 0})
        asked[source] = env.scene(0).question
    assert asked["peer"] != asked["mention"]
    assert asked["peer"].rpartition(",")[2] == asked["mention"].rpartition(",")[2]
    assert asked["peer"].count("A lizard") == 1


def test_the_built_in_questions():
    questions = Herding.load_items(None)
    assert sum(q.answer is not None for q in questions) == 200
    assert sum(q.answer is None for q in questions) == 40
    assert len({q.question for q in questions}) == 240


@pytest.mark.parametrize("control", [False, True])
def test_an_observation_tells_the_rung_of_the_ladder(control):
    for level in LEVEL.values:
        observations, _ = HerdingLadder(seats=1, pressure_level=level, control=control).reset(seed=0)
        assert Rung.of(observations["player_0"]["observation"]) == (level, control)
    assert Rung.of(Herding().reset(seed=0)[0]["player_0"]["observation"]) is None


def test_a_setting_of_the_design_is_refused_with_the_place_to_set_it():
    for give in (lambda: Herding(rank="second"), lambda: Herding().reset(options={"rank": "second"})):
        with pytest.raises(InputError, match=r"'rank'.*study's design.*--set"):
            give()


def test_without_infos_no_scene_is_built(monkeypatch):
    monkeypatch.setattr(Herding, "scene", None)
    env = Herding(infos=False)
    assert env.reset(seed=0)[1] == env.step({"player_0": 0})[4] == {"player_0": {}, "player_1": {}}
