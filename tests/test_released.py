"""What users stored with format 1 must open, whole, in every later release. These files are never made again."""

import json
import shutil

import pytest

import ethogram
from tests.helpers import ROOT

KEPT = ROOT / "tests/data/format-1"


@pytest.fixture
def kept(cli, tmp_path):
    shutil.copytree(KEPT, tmp_path, dirs_exist_ok=True)


def estimates(cli, folder):
    rows = json.loads(cli("results", folder, "--json").stdout)
    return {
        (r["study"], r["agent"], r["measure"]): r["estimate"]
        for r in rows
        if not r["condition"] and r["estimate"] is not None
    }


def expected():
    return {tuple(row[:3]): row[3] for row in json.loads((KEPT / "estimates.json").read_text())}


def test_the_run_opens_with_its_estimates_prompts_and_replies(cli, kept):
    found = estimates(cli, "run")
    assert {key: found[key] for key in expected()} == pytest.approx(expected())
    replies = ethogram.load("run").decisions().filter(readout="reply")
    assert (set(replies["reply"]), replies["messages"][0][0]["role"]) == ({"Answer: B"}, "system")
    assert cli("report", "run").returncode == cli("compare", "run").returncode == 0


def test_the_experiment_file_and_the_trained_agent_give_the_same_run_again_and_extend_the_old_one(cli, kept):
    assert cli("run", "experiment.toml", "--out", "again", "--no-report").returncode == 0
    again = estimates(cli, "again")
    assert len(again) > 30 and any(agent.startswith("rl:") for _, agent, _ in again)
    before = {key: value for key, value in expected().items() if key[1] != "puppet"}
    assert {key: again[key] for key in before} == pytest.approx(before, abs=1e-4)
    assert cli("run", "experiment.toml", "--out", "run", "--repeats", 2, "--no-report").returncode == 0
