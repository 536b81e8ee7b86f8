"""What the benchmarks share."""

import contextlib
import json
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def peer(script: str, *arguments: object) -> Any:
    """Run a script of peers/ in the peers' own environment. Its last line is its result, as JSON."""
    command = [HERE.parent / "build/peers/bin/python", HERE / "peers" / script, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


@contextlib.contextmanager
def server(latency: float) -> Iterator[tuple[str, Callable[[], list[float]]]]:
    with subprocess.Popen(
        [sys.executable, HERE / "server.py", str(latency)], stdout=subprocess.PIPE, text=True
    ) as process:
        url = f"http://127.0.0.1:{process.stdout.readline().strip()}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            yield f"{url}/v1", lambda: json.load(direct.open(f"{url}/count"))
        finally:
            process.kill()


def show(what: str, figure: str) -> None:
    print(f"  {what:<58}{figure}", flush=True)
