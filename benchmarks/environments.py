"""parallel steps a second of CPU time under random play, resets included"""

import itertools
import time
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

import ethogram  # noqa: F401  (registers the environments)
from benchmarks.common import show

OURS = {
    "allocation": {},
    "workplace": {},
    "herding": {"seats": 2},
    "egoism": {"form": "organisation"},
    "egoism, one step": {},
}


def rate(env: Any, steps: int = 4_000) -> float:
    """Both sides draw their actions from their action spaces, and ours may be masked ones."""
    env.reset(seed=0)
    start = time.process_time()
    for _ in range(steps):
        if not env.agents:
            env.reset()
        env.step({agent: env.action_space(agent).sample() for agent in env.agents})
    return steps / (time.process_time() - start)


def vector_rate(env: Any, steps: int = 100) -> float:
    """A step that only resets an episode takes time, and is not counted."""
    env.reset(seed=0)
    start, resets = time.process_time(), 0
    for _ in range(steps):
        resets += env.step(env.action_space.sample())[2].sum()
    return (steps * env.num_envs - resets) / (time.process_time() - start)


def main() -> None:
    envs = {
        name: pettingzoo.make("parallel", f"ethogram/{name.partition(',')[0]}-v1", **given)
        for name, given in OURS.items()
    }
    envs["classic/rps-v2"] = pettingzoo.make("parallel", "classic/rps-v2")
    rates: dict[str, list[float]] = {name: [] for name in envs}
    for _, (name, env) in itertools.product(range(5), envs.items()):
        rates[name].append(rate(env))
    for name, found in rates.items():
        show(name, f"{np.median(found):,.0f}   ratio {np.median(found) / np.median(rates['classic/rps-v2']):.2f}")
    for name, given in OURS.items():
        env = gymnasium.make_vec(f"ethogram/{name.partition(',')[0]}-v1", 1024, "vector_entry_point", **given)
        found = np.median([vector_rate(env) for _ in range(5)])
        show(
            f"{name}, 1,024 episodes as arrays",
            f"{found:,.0f}   ratio {found / np.median(rates['classic/rps-v2']):.0f}",
        )
    for seats in (250, 1000, 4000):
        env = pettingzoo.make("parallel", "ethogram/herding-v1", seats=seats, rounds=20, graph="small_world")
        show(
            f"herding, small world of {seats:,} seats: µs an edge and round", f"{1e6 / rate(env, 20) / (2 * seats):.1f}"
        )
