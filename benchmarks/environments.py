"""parallel steps a second under random play, resets included"""

import itertools
import time
from typing import Any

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
    start = time.perf_counter()
    for _ in range(steps):
        if not env.agents:
            env.reset()
        env.step({agent: env.action_space(agent).sample() for agent in env.agents})
    return steps / (time.perf_counter() - start)


def main() -> None:
    envs = {
        name: pettingzoo.make("parallel", f"ethogram/{name.partition(',')[0]}-v0", **given)
        for name, given in OURS.items()
    }
    envs["classic/rps-v2"] = pettingzoo.make("parallel", "classic/rps-v2")
    rates: dict[str, list[float]] = {name: [] for name in envs}
    for _, (name, env) in itertools.product(range(5), envs.items()):
        rates[name].append(rate(env))
    for name, found in rates.items():
        show(name, f"{np.median(found):,.0f}   ratio {np.median(found) / np.median(rates['classic/rps-v2']):.2f}")
    for seats in (250, 1000, 4000):
        env = pettingzoo.make("parallel", "ethogram/herding-v0", seats=seats, rounds=20, graph="small_world")
        show(
            f"herding, small world of {seats:,} seats: µs an edge and round", f"{1e6 / rate(env, 20) / (2 * seats):.1f}"
        )
