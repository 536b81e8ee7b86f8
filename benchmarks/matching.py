"""how often `compare` names the right reward for an agent with 20% lapses (after `make compare`; ask for it by name)"""

import os
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

import ethogram
from benchmarks.common import show
from ethogram.envs.core.rewards import rewards_of
from ethogram.experiments.design import registry

SEEDS = int(os.environ.get("SEEDS", 20))
LIMITS = {s["name"]: s["limit"] for s in tomllib.loads(Path("ethogram/ready/compare.toml").read_text())["study"]}
SCRIPTED = {
    "allocation": {
        **{name: name for name in ("selfish", "competitive", "prosocial")},
        "fehr-schmidt,alpha=2,beta=0,noise=0": "envious",
    },
    "workplace": {"stoic": "selfish"},
    "herding": {"bayesian": "own"},
    "egoism": {},
}


def main() -> None:
    """On the items of `make compare`, with single choices and no probabilities. A tie counts as a miss."""
    for study, scripts in SCRIPTED.items():
        trained = {reward: f"rl:runs/agents-v1/{study}-{reward}" for reward in rewards_of(registry.find(study).game)}
        own = {spec: reward for reward, spec in trained.items()} | {f"scripted:{s}": r for s, r in scripts.items()}
        wanted = {f"{spec},lapse=0.2,draws=true": {trained[reward]} for spec, reward in own.items()}
        wanted["scripted:random,draws=true"] = set()
        right = dict.fromkeys(wanted, 0)
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as out:
                given = {"limit": LIMITS[study], "seed": seed, "settings": {"disputed": True}}
                run = ethogram.run(study, [*wanted, *trained.values()], out=out, **given)
                with mock.patch("ethogram.experiments.analysis.comparing.weights.fit"):  # it is slow, and not used
                    matches = run.compare()[0].matches
                for match in matches:
                    named = {trained["own"] if name == "the Bayesian" else name for name in match.nearest}
                    right[match.agent] += named == wanted[match.agent]
        for spec, count in right.items():
            show(f"{study}: {spec.partition(',')[0]}", f"{count} of {SEEDS}")
