"""decisions a second against a loopback server, with storing, on a two-turn task with 64 calls in flight"""

import json
import tempfile
import time
from pathlib import Path

import ethogram
from benchmarks.common import peer, server, show
from ethogram.envs.herding.env import Herding

IN_FLIGHT = 64


def ours(url: str, limit: int, repeats: int) -> float:
    spec = f"openai:m,base_url={url},readout=reply,api_key=none"
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        settings = {"remember": True}
        ethogram.run(
            "herding", spec, out=folder, limit=limit, repeats=repeats, settings=settings, concurrency=IN_FLIGHT
        )
        return time.perf_counter() - start


def main() -> None:
    """Only decisions that reach the server count. Neither side's imports are timed."""
    questions = [[q.question, q.options] for q in Herding.load_items(None)]
    for latency, repeats in ((0.0, 1), (0.2, 2)):
        with server(latency) as (url, count), tempfile.TemporaryDirectory() as folder:
            ours(url, 1, 1)
            count()
            seconds = ours(url, len(questions), repeats)
            calls, waited = count()
            Path(folder, "questions.json").write_text(json.dumps(questions * 3))
            theirs = peer("inspect_two_turns.py", url, folder, IN_FLIGHT)
            rate, their_rate = calls / seconds, count()[0] / theirs
        name = f"mean latency {latency * 1000:.0f} ms"
        show(f"{name}: ethogram ({calls:,} calls)", f"{rate:,.0f}")
        show(f"{name}: Inspect AI", f"{their_rate:,.0f}   ratio {rate / their_rate:.1f}")
        if latency:
            show("share of the limit (in flight ÷ the latency drawn)", f"{waited / IN_FLIGHT / seconds:.0%}")
