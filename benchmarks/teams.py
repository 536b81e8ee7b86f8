"""CPU time and stored bytes for each edge, with 25 to 200 model seats of the team study on a small-world graph"""

import asyncio
import contextlib
import io
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import orjson

import ethogram
from benchmarks.common import server, show

SEATS, ITEMS, ROUNDS, IN_FLIGHT = (25, 50, 100, 200), 2, 3, 64


class Figures(NamedTuple):
    edges: int
    """Over all the episodes in which seats talk."""
    cpu: float
    stored: int
    prompts: list[list[dict[str, Any]]]


def ours(url: str, seats: int) -> Figures:
    """A mixed team: every fifth seat has a second model. The time takes in the silent vote, storing and the results."""
    first, second = (f"openai:{model},base_url={url},readout=reply,api_key=none" for model in ("m", "n"))
    settings, cast = {"seats": seats, "graph": "small_world"}, dict.fromkeys(range(4, seats, 5), second)
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        run = ethogram.run("team", first, cast=cast, out=folder, limit=ITEMS, settings=settings, concurrency=IN_FLIGHT)
        with contextlib.redirect_stderr(io.StringIO()):  # the server's answers fail the comprehension check
            run.results()
        cpu, stored = time.process_time() - start, sum(file.stat().st_size for file in Path(folder).iterdir())
        edges = sum(len(t.facts["network"]["edges"]) for t in run.trajectories() if "network" in t.facts)
        return Figures(edges, cpu, stored, run.decisions()["messages"].to_list())


async def plain(url: str, prompts: list[list[dict[str, Any]]]) -> tuple[float, int]:
    """The same prompts, ready made, through aiohttp. Each goes with its answer into a file of JSON lines."""

    async def ask(messages: list[dict[str, Any]]) -> None:
        async with session.post(f"{url}/chat/completions", json={"model": "m", "messages": messages}) as answer:
            log.write(orjson.dumps([messages, await answer.json()], option=orjson.OPT_APPEND_NEWLINE))

    start = time.process_time()
    with tempfile.TemporaryFile() as log:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=IN_FLIGHT)) as session:
            await asyncio.gather(*map(ask, prompts))
        return time.process_time() - start, log.tell()


def main() -> None:
    """Medians of some rounds. CPU time is this process's, without the server's, and imports are not timed."""
    with server(0.0) as (url, count):
        ours(url, 5)
        for seats in SEATS:
            times, their_times = [], []
            for _ in range(ROUNDS):
                count()
                edges, cpu, stored, prompts = ours(url, seats)
                calls = count()[0]
                their_cpu, their_bytes = asyncio.run(plain(url, prompts))
                times.append(1000 * cpu / edges)
                their_times.append(1000 * their_cpu / edges)
            name = f"{seats} seats, {edges:,} edges"
            show(
                f"{name}: ethogram ({calls:,} calls)", f"{statistics.median(times):.1f} ms, {stored / edges:,.0f} bytes"
            )
            theirs = f"{statistics.median(their_times):.1f} ms, {their_bytes / edges:,.0f} bytes"
            show(f"{name}: plain calls ({len(prompts):,})", theirs)
