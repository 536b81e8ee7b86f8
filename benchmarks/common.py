"""What the benchmarks share."""

import json
import subprocess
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


def show(what: str, figure: str) -> None:
    print(f"  {what:<58}{figure}", flush=True)
