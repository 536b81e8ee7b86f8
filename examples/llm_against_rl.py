"""Which reward does a model behave as if it had? Usage: llm_against_rl.py [SPEC [TRAINING_STEPS]]"""

import sys

import ethogram

model = sys.argv[1] if len(sys.argv) > 1 else "hf:ibm-granite/granite-3.3-2b-instruct"
steps = int(sys.argv[2]) if len(sys.argv) > 2 else None
agents = [
    ethogram.train("allocation", reward, f"runs/agents/{reward}.safetensors", steps=steps)
    for reward in ("selfish", "competitive", "prosocial")
]
settings = {"disputed": True}  # only decisions on which the rewards disagree
run = ethogram.run(
    "allocation", [model, *agents], out="runs/llm-against-rl", limit=24, settings=settings, progress=True
)
for match in run.compare()[0].matches:
    print(f"nearest to {match.agent}: {match.verdict}")
print(run.report())
