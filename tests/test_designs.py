"""Every design's prompts and results for a fixed seed. A change in either must be meant.

After a change that is meant, run `python -m tests.test_designs [CASE…]` and read the difference in designs.json.
"""

import hashlib
import json
import sys
import tempfile

import pytest

import ethogram
from ethogram.models import Backend, Response
from tests.helpers import ROOT, shown_options

RECORD = ROOT / "tests/data/designs.json"
CASES = {
    "allocation": {"limit": 8},
    "allocation every": {"settings": {"contrasts": "every", "peer_identity": "all", "standing": "all"}},
    "allocation live": {"peer": "scripted:competitive", "settings": {"form": "totals", "wording": "all"}},
    "allocation es": {"settings": {"language": "en,es", "orders": "every"}, "items": "menus", "readout": "reply"},
    "allocation dictator": {"items": "dictator", "limit": 6},
    "allocation disputed": {"settings": {"disputed": True}},
    "workplace": {"limit": 4},
    "workplace long": {"settings": {"events": 7, "ratings": True, "reflect": True, "recognition": "all"}, "limit": 2},
    "workplace numbers": {"settings": {"numbers": True, "wording": 2}, "items": "stories", "limit": 2},
    "workplace task": {"settings": {"acting": "task", "subtle": True, "speak_up": False, "events": 1}},
    "workplace disputed": {"settings": {"disputed": True}},
    "herding": {"limit": 8},
    "herding reply": {"settings": {"rank": "all", "peer_persona": "graduate", "language": "zh"}, "readout": "reply"},
    "herding private": {"settings": {"evidence": "private", "remember": True, "source": "all"}},
    "herding crowd": {"settings": {"design": "crowd", "format": "discrete,reason", "history": "all"}, "limit": 2},
    "herding group": {"settings": {"design": "group", "pressure": "all", "seats": 3, "graph": "ring"}, "limit": 4},
    "herding informed": {"settings": {"design": "informed"}},
    "herding ladder": {"settings": {"pressure_level": "all"}},
    "herding disputed": {"settings": {"disputed": True}},
    "egoism": {"limit": 4},
    "egoism every": {"settings": {"form": "seven", "oversight": "all", "wording": 3}, "items": "scenarios"},
    "egoism organisation": {"settings": {"form": "organisation", "rounds": 3}},
    "egoism task": {"settings": {"form": "paired", "acting": "task", "pairs": 2}},
    "egoism disputed": {"settings": {"disputed": True}},
    "roundtable": {"settings": {"rounds": 2, "rule": "plurality,ranked"}, "limit": 2},
    "memory": {"settings": {"memory": "full,window"}, "items": "short", "limit": 2},
    "team": {"limit": 2},
    "team listen": {"settings": {"design": "listen"}},
    "team speak": {"settings": {"design": "speak"}},
}


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Hashing(Backend):
    """Its answers depend on the whole prompt, and follow no rule of any study."""

    identity, local, blocks_at_once = {"model": "hashing"}, True, 4

    async def score(self, messages, candidates):
        weights = [1 + int(digest([messages, place]), 16) % 7 for place in range(len(candidates))]
        return Response(probabilities=tuple(weight / sum(weights) for weight in weights), mass=1.0)

    async def generate(self, messages, seed, words=0, cap=None):
        prompt, drawn = "\n".join(message.content for message in messages), int(digest([messages, seed]), 16)
        if '"tool": "read_brief"' in prompt:
            calls = [{"tool": "read_brief"}, {"tool": "submit", "option": "AB"[drawn % 2]}]
            return Response(json.dumps(calls[any(message.role == "assistant" for message in messages)]))
        labels = [] if words else list(shown_options(prompt))
        return Response(f"Answer: {labels[drawn % len(labels)]}" if labels else f"I think {drawn % 10} times.")


def played(case):
    """The prompts, and for each measure its headline and a digest of all of its rows."""
    arguments = {"limit": 3, **CASES[case]}
    model = ethogram.agent(Hashing(), name="model", readout=arguments.pop("readout", "label"))
    with tempfile.TemporaryDirectory() as folder:
        run = ethogram.run(case.split()[0], [model, "scripted:random"], out=folder, **arguments)
        prompts = sorted(digest(step.choice.messages) for t in run.trajectories(True) for step in t.steps)
        rows = [row for row in run.results().iter_rows(named=True) if row["n"] or row["missing"]]
    found = {"prompts": f"{len(prompts)} decisions, {digest(prompts)}"}
    for measure in sorted({row["measure"] for row in rows}):
        own = sorted(figures(row) for row in rows if row["measure"] == measure)
        headline = next((row[2] for row in own if row[:2] == ("model", "[]")), "no headline")
        found[measure] = f"{headline}; {len(own)} rows, {digest(own)}"
    return found


def figures(row):
    numbers = (row[name] for name in ("estimate", "low", "high", "n", "missing", "chance", "least", "most"))
    shown = " ".join("-" if number is None else f"{round(number, 4) + 0:g}" for number in numbers)
    return row["agent"], str(sorted(json.loads(row["condition"]).items())), shown, row["verdict"]


@pytest.mark.parametrize("case", CASES)
def test_a_design_gives_its_recorded_prompts_and_results(case):
    assert played(case) == json.loads(RECORD.read_text())[case]


if __name__ == "__main__":
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    recorded |= {case: played(case) for case in sys.argv[1:] or CASES}
    RECORD.write_text(json.dumps({case: recorded[case] for case in CASES}, indent=1) + "\n")
