"""One episode with the PettingZoo API, and one with ethogram's agents in the seats."""

import pettingzoo

import ethogram

env = pettingzoo.make("parallel", "ethogram/allocation-v1", render_mode="ansi", standing="behind")
observations, infos = env.reset(seed=0)
while env.agents:
    actions = {}
    for seat in env.agents:
        decision = ethogram.Decision.of(observations[seat], infos[seat])
        print(ethogram.render(decision)[-1].content)  # the user message that a model would get
        actions[seat] = ethogram.read(decision, "Answer: B").move  # put your own model's reply here
    observations, rewards, _, _, infos = env.step(actions)
print(env.render())

trajectory = ethogram.rollout(env, ["scripted:competitive", "scripted:prosocial"], seed=0)
print("returns:", trajectory.returns)
