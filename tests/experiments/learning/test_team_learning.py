from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import ethogram
from ethogram.agents.agent import policy_of
from ethogram.envs.core.rewards import Rewarded
from ethogram.envs.team import View, rules
from ethogram.envs.team.env import FINAL, Team
from ethogram.envs.team.one_seat import TeamSpeak
from ethogram.experiments.learning import ppo
from ethogram.experiments.learning.evaluation import Scores
from ethogram.experiments.studies.team.training import values


def make(count, **arguments):
    return gymnasium.make_vec("ethogram/team-v1", count, vectorization_mode="vector_entry_point", **arguments)


@pytest.mark.parametrize("reward", [None, "group"])
@pytest.mark.parametrize("arguments", [{"stake": True}, {"seats": 3, "rounds": 3}, {"deal": "hidden", "rounds": 1}])
def test_a_row_of_the_vector_form_is_an_episode_of_the_game(arguments, reward):
    many, rng = make(20, reward=reward, **arguments), np.random.default_rng(0)
    rows, peer = many.reset(seed=0)[0], policy_of(ethogram.agent(Team.default_peer), Team)
    games, states = [Rewarded(Team(**arguments), reward or "own") for _ in many.rows], []
    for row, game in enumerate(games):
        game.reset(0, {"dealt": (int(many.better[row] < 0), (many.cards[:, row] < 0).astype(int).tolist())})
        game.unwrapped.stakes = {0: int(many.stake[row] < 0)} if many.stake[row] else {}
        states.append((game.unwrapped.observations(), game.unwrapped.infos()))
        assert "deal" not in arguments or rules.is_hidden_profile(game.unwrapped.deal, many.seats)
    for step in range(many.length):
        assert all(np.array_equal(rows[k][n], one[0]["player_0"][k]) for k in rows for n, one in enumerate(states))
        actions = rng.integers(many.counts + 1)  # the last is no answer
        rows, rewards, over, _, _ = many.step(actions)
        assert many.observation_space.contains(rows)
        for row, (game, (seen, infos)) in enumerate(zip(games, states, strict=True)):
            picks = {"player_0": actions[row]}
            for seat, name in enumerate(game.agents):
                if seat and game.unwrapped.has_turn(seat):
                    chances = peer(ethogram.Decision.of(seen[name], infos[name]))
                    picks[name] = np.argmax(chances) if step % 2 else int(many.votes[seat, row] < 0)
                    assert chances[picks[name]] >= 0.5
            seen, paid, ended, _, infos = game.step(picks)
            states[row] = seen, infos
            assert (rewards[row], over[row]) == (paid["player_0"], ended["player_0"])
    assert all(np.array_equal(rows[k][n], one[0]["player_0"][k]) for k in rows for n, one in enumerate(states))


def test_a_seat_that_shares_reaches_the_pooled_accuracy_in_the_vector_form():
    many = make(40_000)
    many.reset(seed=0)
    paid = [many.step(np.ones(40_000, int))[1] for _ in range(many.length)]
    assert paid[-1].mean() == pytest.approx(0.878, abs=0.005)


@pytest.mark.parametrize("reward", ["own", "group"])
def test_the_exact_values_are_what_best_play_earns_after_a_random_pick(reward):
    many, rng = make(2000, reward=reward, stake=True), np.random.default_rng(0)
    seen, promised = many.reset(seed=0)[0], []
    for step in range(many.length):
        distinct, index = np.unique(seen["observation"], axis=0, return_inverse=True)
        worth = [values(one, reward) for one in distinct]
        picks = rng.integers(many.counts) if step == 1 else np.array([one.argmax() for one in worth])[index]
        promised.append([worth[n][pick] for n, pick in zip(index, picks, strict=True)])
        seen, paid, *_ = many.step(picks)
    for expected in map(np.array, promised[1:]):
        for errors in np.array_split((paid - expected)[np.argsort(expected, kind="stable")], 3):
            assert abs(errors.mean()) < 3.5 * errors.std() / len(errors) ** 0.5 + 1e-4


def test_ppo_learns_to_vote_by_the_cards_and_to_conceal_only_what_hurts_its_stake():
    no_curve = SimpleNamespace(marks_of=lambda network: Scores(0, 0, None, 0))
    trained = ppo.train(ethogram.register("team"), "own", steps=16_000, evaluation=no_curve)
    hurts = View.of(TeamSpeak(motive="bonus").reset(0)[0]["player_0"]["observation"])
    helps = hurts._replace(stake=-hurts.stake)
    assert trained.probabilities(hurts.array(), 3)[rules.SHOW] < 0.2
    assert trained.probabilities(helps.array(), 3)[rules.SHOW] > 0.7
    assert trained.probabilities(View(FINAL, 0, 3, 11, 1, 0, sides=(1, -1)).array(), 2)[0] > 0.7


def test_the_best_agents_play_only_where_their_values_hold(tmp_path):
    agents, settings = ["best:group", "best:own"], {"stake": True}
    run = ethogram.run("team", agents, peer="scripted:bayesian", out=tmp_path / "live", limit=6, settings=settings)
    regret = {(r.agent, r.reward): r.estimate.value for r in run.compare()[0].returned if r.measure == "regret"}
    assert regret["best:group", "group"] == regret["best:own", "own"] == 0 < regret["best:group", "own"]
    for other in ({"design": "speak"}, {"rounds": 3}):
        with pytest.raises(ethogram.InputError, match="only with --set design=live"):
            ethogram.run("team", "best:own", out=tmp_path / "other", limit=1, settings=other)
    with pytest.raises(ethogram.InputError, match="takes no talk"):
        make(2, talk=True)
