"""the command line on a scripted agent in herding's pair design, start-up included, at two sizes"""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.common import show

DECISIONS_A_REPEAT = 240 * 11


def timed(*words: object) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "ethogram", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)


def main() -> None:
    before: dict[str, float] = {}
    for repeats in (12, 120):
        with tempfile.TemporaryDirectory() as out:
            run = (
                "herding",
                "--agent",
                "scripted:conformist,rate=0.3",
                "--repeats",
                repeats,
                "--no-report",
                "--out",
                out,
            )
            for command, words in {"run": run, "results": [out], "export": [out], "report": [out]}.items():
                (seconds, memory), decisions = timed(command, *words), repeats * DECISIONS_A_REPEAT
                growth = f", {seconds / before[command]:.1f} times as long" if command in before else ""
                show(
                    f"{command}, {decisions:,} decisions",
                    f"{decisions / seconds:,.0f} a second, {memory:.0f} MB{growth}",
                )
                before[command] = seconds
