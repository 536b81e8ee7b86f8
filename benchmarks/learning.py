"""how much of the distance from random play to the best PPO closes, on held-out episodes (slow: ask for it by name)"""

import time

from benchmarks.common import show
from ethogram.envs.core.rewards import rewards_of
from ethogram.experiments.design import registry
from ethogram.experiments.learning import ppo
from ethogram.experiments.learning.evaluation import Scores


def main() -> None:
    for study in [name for name in registry.BUILT_IN if registry.find(name).training]:
        for reward in rewards_of(registry.find(study).game):
            start = time.perf_counter()
            marks = [Scores(**ppo.train(registry.find(study), reward, seed).facts["marks"]) for seed in range(3)]
            constant = marks[0]._replace(own=marks[0].best_constant).closed
            closed = ", ".join(f"{one.closed:.1%}" for one in marks)
            show(
                f"{study}, {reward}",
                f"{closed}; best constant {constant:.1%}; {(time.perf_counter() - start) / 3:.0f} s each",
            )
