"""What users stored with any format must open, whole, in every later release. These files are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import ethogram
from tests.helpers import ROOT


@pytest.fixture(params=["format-1", "format-2"])
def expected(request, cli, tmp_path):
    """The stored estimates, with a copy of the format's files in the working folder."""
    shutil.copytree(ROOT / "tests/data" / request.param, tmp_path, dirs_exist_ok=True)
    return {tuple(row[:3]): row[3] for row in json.loads((tmp_path / "estimates.json").read_text())}


def estimates(cli, folder):
    rows = json.loads(cli("results", folder, "--json").stdout)
    return {
        (r["study"], r["agent"], r["measure"]): r["estimate"]
        for r in rows
        if not r["condition"] and r["estimate"] is not None
    }


def test_the_run_opens_with_its_estimates_prompts_and_replies(cli, expected):
    found = estimates(cli, "run")
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    replies = ethogram.load("run").decisions().filter(readout="reply")
    assert (set(replies["reply"]), replies["messages"][0][0]["role"]) == ({"Answer: B"}, "system")
    assert cli("report", "run").returncode == cli("compare", "run").returncode == 0


def test_the_experiment_file_and_the_trained_agent_give_the_same_run_again_and_extend_the_old_one(cli, expected):
    assert cli("run", "experiment.toml", "--out", "again", "--no-report").returncode == 0
    again = estimates(cli, "again")
    assert len(again) > 30 and any(agent.startswith("rl:") for _, agent, _ in again)
    before = {key: value for key, value in expected.items() if key[1] != "puppet"}
    if "version" in Path("experiment.toml").read_text():
        del before["workplace", "scripted:envious", "first_position_rate"]  # a new folder also offers speaking up
    assert {key: again[key] for key in before} == pytest.approx(before, abs=1e-4)
    assert cli("run", "experiment.toml", "--out", "run", "--repeats", 2, "--no-report").returncode == 0
