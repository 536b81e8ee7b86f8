import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.helpers import Outcome

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in two processes


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """The command line, in this process and in an empty folder."""
    from ethogram.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["ethogram", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return subprocess.CompletedProcess(words, ended.value.code or 0, out, err)

    return call


@pytest.fixture
def measure(tmp_path):
    """Run one agent in a fresh folder, and give its results."""
    import ethogram

    def run(study, agent, **arguments):
        folder = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        return Outcome(ethogram.run(study, [agent], out=folder, **arguments))

    return run
