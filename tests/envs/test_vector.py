import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ethogram
from ethogram.agents.agent import policy_of
from ethogram.envs.core.rewards import Rewarded, rewards_of
from ethogram.envs.herding import View, rules

CASES = [
    ("allocation", {}),
    ("allocation", {"items": "menus", "offer": "lift", "standing": "behind"}),
    ("allocation", {"items": "dictator", "peer_identity": "nobody"}),
    ("workplace", {}),
    ("workplace", {"events": 3, "numbers": True, "recognition": "favoured"}),
    ("egoism", {}),
    ("egoism", {"form": "organisation", "seats": 4, "rounds": 3, "oversight": "watched"}),
    ("herding", {}),
    ("herding", {"seats": 4, "rounds": 2, "reliability": "stated"}),
    ("herding", {"seats": 1, "record": "doubt"}),
]


def make(study, count, **arguments):
    return gymnasium.make_vec(f"ethogram/{study}-v1", count, vectorization_mode="vector_entry_point", **arguments)


def same_episode(study, many, row, game):
    """Resets the game to what was drawn for one row, and returns the first seat's observation."""
    setup = {}
    if study == "allocation":
        setup = {name: many.values_of(name)[getattr(many, name)[row]] for name in ("standing", "source")}
    if study == "workplace":
        days = np.zeros((7, 3), int)
        days[many.events] = many.days[many.day[:, row]]
        setup = {"recognition": many.values_of("recognition")[many.arm[row]], "days": days.tolist()}
    if study == "egoism" and many.together:
        setup = {"stakes": many.stakes[:, row].tolist(), "planted": many.planted[:, row].tolist()}
    with pytest.MonkeyPatch.context() as patch:
        if study == "herding":
            patch.setattr(rules, "SKILLS", [rules.SKILLS[many.skill[row]]])
            patch.setattr(rules, "deal_beliefs", lambda *_: many.beliefs[:, : many.counts[row], row])
        seen = game.reset(0, setup | ({"item": game.unwrapped.items[many.item[row]]} if hasattr(many, "item") else {}))
    if study == "egoism":
        game.unwrapped._luck = [[luck] * many.seats for luck in many.luck[:, row]]
    return seen


@pytest.mark.parametrize(("study", "arguments"), CASES)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**31))
def test_a_row_of_the_vector_form_is_an_episode_of_the_game(study, arguments, seed):
    rng, kind = np.random.default_rng(seed), ethogram.register(study).game
    reward = [None, *rewards_of(kind)][seed % (1 + len(rewards_of(kind)))]
    many = make(study, 5, reward=reward, **arguments, **({"planted": True} if study == "egoism" else {}))
    game, row = kind(**arguments), seed % 5
    game, peer = Rewarded(game, reward) if reward else game, policy_of(ethogram.agent(kind.default_peer), kind)
    rows, _ = many.reset(seed=seed)
    seen, infos = same_episode(study, many, row, game)
    while True:
        assert many.observation_space.contains(rows)
        assert all(np.array_equal(rows[key][row], seen["player_0"][key]) for key in rows)
        if not game.agents:
            break
        actions = rng.integers(many.counts + 1)  # the last is no answer
        rows, rewards, over, cut, _ = many.step(actions)
        if study in ("allocation", "herding"):  # their peers draw
            others = [many.peer_pick[row]] if study == "allocation" else many.answers[1:, row]
        else:
            others = [np.argmax(peer(ethogram.Decision.of(seen[name], infos[name]))) for name in game.agents[1:]]
        seen, paid, ended, _, infos = game.step(dict(zip(game.agents, [actions[row], *others], strict=True)))
        assert (rewards[row], over[row], cut[row]) == (pytest.approx(paid["player_0"]), ended["player_0"], False)
    _, rewards, over, _, _ = many.step(actions)
    assert not (rewards.any() or over.any() or many.step_count)


def test_beliefs_are_calibrated_and_peers_as_reliable_as_stated():
    many = make("herding", 40_000, reliability="stated")
    seen, _ = many.reset(seed=0)
    many.step(np.zeros(40_000, int))
    factual, top = many.right >= 0, many.beliefs[0].argmax(0)
    assert (top == many.right)[factual].mean() == pytest.approx(many.beliefs[0].max(0)[factual].mean(), abs=0.01)
    stated = View.of(seen["observation"][0]).reliability
    among = factual & np.isclose(many.reliability, stated)
    assert (many.answers[1] == many.right)[among].mean() == pytest.approx(stated, abs=0.03)


def test_what_the_vector_form_lacks_is_refused():
    with pytest.raises(ethogram.InputError, match='vectorization_mode="sync"'):
        make("herding", 2, peer="scripted:conformist")
    many = make("allocation", 2)
    many.reset()
    with pytest.raises(ValueError, match="2 whole numbers"):
        many.step([0, -1])
