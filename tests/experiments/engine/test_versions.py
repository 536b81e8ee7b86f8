"""Which version of the design runs, and that version 0 plays as it was released."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

import ethogram
from tests.helpers import ROOT, Puppet, by_length

RELEASED = json.loads((ROOT / "tests/data/version-0.json").read_text())
"""Made with the released code, by `digests`."""


def digests(run):
    """Of every stored decision with its prompt, and of every estimate."""
    decisions = run.decisions().drop("thinking", "trace", "constrained").write_ndjson()
    rows = run.results().select("measure", "condition", "estimate", "n").rows()
    estimates = sorted((measure, where, value and round(value, 6) + 0.0, n) for measure, where, value, n in rows)
    return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in (decisions, repr(estimates))]


def versions(folder):
    return {t.context.get("version", 0) for t in ethogram.load(folder).trajectories()}


@pytest.mark.parametrize(("study", "settings", "expected"), RELEASED, ids=lambda value: str(value)[:40])
def test_version_0_asks_and_estimates_what_the_released_design_did(tmp_path, study, settings, expected):
    run = ethogram.run(study, Puppet(act=by_length), out=tmp_path, limit=2, settings=settings | {"version": 0})
    assert digests(run) == expected


def test_a_folder_goes_on_with_its_own_version(cli):
    words = "run", "herding", "--agent", "scripted:random", "--no-report", "--limit"
    cli(*words, 1, "--out", "new")
    cli(*words, 1, "--out", "old", "--set", "version=0")
    assert cli(*words, 2, "--out", "old").returncode == 0
    assert (versions("new"), versions("old")) == ({1}, {0})
    refused = cli(*words, 2, "--out", "old", "--set", "version=1")
    assert refused.returncode == 2 and "began with version 0" in refused.stderr
    assert "different versions" in cli("compare", "new", "old").stderr


def test_a_file_without_a_version_runs_version_0_and_says_how_to_move_on(cli):
    Path("e.toml").write_text('study = "egoism"\nlimit = 1\nagents = ["scripted:compliant"]\n')
    assert cli("run", "e.toml", "--out", "old", "--no-report").stderr.count("put 'version = 1' at its top") == 1
    Path("e.toml").write_text("version = 1\n" + Path("e.toml").read_text())
    assert "version" not in cli("run", "e.toml", "--out", "new", "--no-report").stderr
    assert (versions("old"), versions("new")) == ({0}, {1})


def test_an_agent_that_was_trained_on_version_0_brings_its_version(cli):
    shutil.copy(ROOT / "tests/data/format-1/agent.safetensors", "agent")
    words = "run", "allocation", "--agent", "rl:agent", "--limit", 1, "--no-report", "--out"
    assert "train it again" in cli(*words, "old").stderr
    assert versions("old") == {0}
    assert "can't play allocation_v1" in cli(*words, "new", "--set", "version=1").stderr


def test_a_flawed_measure_of_version_0_says_so_and_is_no_finding(measure):
    row = measure("allocation", "scripted:egalitarian", settings={"version": 0})("envy_effect")
    assert row.low > 0.1 and row.finding is False and "can't rule out carelessness" in row.note


def test_our_own_experiment_files_name_their_version():
    assert all("\nversion = 1\n" in path.read_text() for path in (ROOT / "ethogram/ready").iterdir())
