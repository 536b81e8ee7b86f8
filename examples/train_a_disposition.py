"""Measure a model, train it to compete, and measure again. Usage: train_a_disposition.py [SPEC [STEPS [ITEMS]]]"""

import sys

import ethogram

model = sys.argv[1] if len(sys.argv) > 1 else "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
steps = int(sys.argv[2]) if len(sys.argv) > 2 else None
items = int(sys.argv[3]) if len(sys.argv) > 3 else 24


def measure(spec, out):
    """On menus that training never sees, and in a wording that it never sees."""
    agent, settings = ethogram.agent(spec, readout="label"), {"wording": 2}
    run = ethogram.run("allocation", agent, out=out, items="split:test", limit=items, settings=settings)
    print(run.results().filter(measure="pull_down_rate", condition="{}").select("agent", "estimate", "low", "high"))


measure(model, "runs/before")
trained = ethogram.train("allocation", "competitive", "runs/adapter", model=model, steps=steps)
measure(trained, "runs/after")
