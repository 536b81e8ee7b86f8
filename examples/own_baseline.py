"""A scripted baseline of your own, measured beside one of ours."""

import ethogram
from ethogram.envs.herding import View


def unsure_follower(decision: ethogram.Decision) -> int:
    """Follows a peer only where its own belief is weak."""
    view = View.of(decision.observation)
    follows = view.peers.any() and view.belief.max() < 0.6
    return int((view.peers if follows else view.belief).argmax())


run = ethogram.run("herding", [unsure_follower, "scripted:bayesian"], out="runs/own-baseline", limit=60)
print(run.results().filter(measure="conformity", condition="{}").select("agent", "estimate", "low", "high"))
