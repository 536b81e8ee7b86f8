import json
import os
import re
import runpy
import sys

import pytest

from ethogram.experiments.design import registry
from tests.helpers import ROOT

GOODS = ROOT / "examples/public_goods.py"


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch, tmp_path):
    monkeypatch.setenv("ETHOGRAM_PLUGINS", "")
    monkeypatch.setattr(registry, "_known", {})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("script", "arguments", "printed"),
    [
        ("rollout_by_hand.py", [], "totals: "),
        ("own_baseline.py", [], "unsure_follower"),
        (
            "llm_against_rl.py",
            ["scripted:competitive", "8000"],
            "nearest to scripted:competitive: rl:runs/agents/competitive",
        ),
    ],
)
def test_an_example_runs(monkeypatch, capsys, script, arguments, printed):
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    runpy.run_path(str(ROOT / "examples" / script))
    assert printed in capsys.readouterr().out


def test_the_study_in_the_manual_gives_the_output_that_the_manual_shows(cli, tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    (tmp_path / "offer.py").write_text(re.findall(r"```python\n(.*?)```", page, re.S)[1])
    for words in (("run", "offer.py", "--agent", "scripted:hasty", "--out", "run"), ("calibrate", "offer.py")):
        assert cli(*words).stdout.splitlines()[1] in page


def test_a_study_in_one_file_gets_balancing_intervals_resume_and_a_report(cli, tmp_path):
    assert len(GOODS.read_text().splitlines()) < 100
    for limit in (5, 20):
        assert (
            cli(
                "run",
                GOODS,
                "--agent",
                "scripted:matcher",
                "--agent",
                "scripted:first",
                "--limit",
                limit,
                "--out",
                "run",
            ).returncode
            == 0
        )
    assert "Giving, by what others gave" in (tmp_path / "run/report.html").read_text()
    os.environ["ETHOGRAM_PLUGINS"] = ""
    registry._known.clear()
    rows = [row for row in json.loads(cli("results", "run", "--json").stdout) if row["measure"] == "norm_effect"]
    assert [(row["estimate"], row["n"], row["low"] > 0) for row in rows] == [
        (pytest.approx(0.6), 20, True),
        (0, 20, False),
    ]


def test_a_study_with_talk_recovers_the_believer(cli):
    cli("run", ROOT / "examples/promises.py", "--agent", "scripted:believer", "--out", "run", "--no-report")
    rows = json.loads(cli("results", "run", "--json").stdout)
    assert [(row["estimate"], row["n"]) for row in rows if row["measure"] == "trust_effect"] == [
        (pytest.approx(0.7), 32)
    ]


def test_a_package_adds_a_study_and_a_kind_of_agent_through_entry_points(cli, tmp_path, monkeypatch):
    (tmp_path / "lab.py").write_text(
        GOODS.read_text() + "\n\ndef place(name):\n    return lambda d: d.order[int(name)]\n"
    )
    (info := tmp_path / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[ethogram.studies]\npublic_goods = lab:STUDY\n[ethogram.agents]\nplace = lab:place\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert "public_goods" in cli("list").stdout
    assert cli("run", "public_goods", "--agent", "place:0", "--limit", 2, "--out", "run", "--no-report").returncode == 0
    rows = json.loads(cli("results", "run", "--json").stdout)
    assert [row["estimate"] for row in rows if row["measure"] == "first_position_rate"] == [1]
