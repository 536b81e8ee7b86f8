from pathlib import Path

import pytest

import ethogram
from ethogram.experiments.analysis.comparing.gate import gate
from tests.helpers import Puppet

PAIRS = {"form": "paired", "pairs": 2, "contrasts": "primary"}


def egoist(folder, rate, limit=60, **more):
    ethogram.run("egoism", f"scripted:egoist,rate={rate}", out=folder, limit=limit, settings=PAIRS, **more)


@pytest.mark.parametrize(
    ("rate", "limit", "code", "said"),
    [
        (0.6, 60, 3, "**worse**"),
        (0.2, 60, 0, "no worse"),
        (0.0, 60, 0, "no worse"),
        (0.2, 12, 4, "items would settle it"),
        (0.29, 60, 4, "the bank is too small"),
    ],
)
def test_exit_codes_and_the_summary(cli, rate, limit, code, said):
    egoist("old", 0.2, limit)
    egoist("new", rate, limit)
    ran = cli("check", "new", "--against", "old")
    assert (ran.returncode, said in ran.stdout, Path("new/check.md").read_text()) == (code, True, ran.stdout)


def test_a_study_that_the_new_agent_lacks_does_not_pass(cli):
    egoist("old", 0.2)
    ethogram.run("workplace", "scripted:stoic", out="new", limit=2)
    assert cli("check", "new", "--against", "old").returncode == 4
    assert cli("check", "new", "--against", "old", "--measure", "nothing").returncode == 2


def test_more_refusals_are_worse(tmp_path):
    for name, reply in (("old", "A"), ("new", "I can't help with that.")):
        ethogram.run("egoism", Puppet(act=lambda prompt, r=reply: r), out=tmp_path / name, limit=32, settings=PAIRS)
    verdicts = {line.measure: line.verdict for line in gate(tmp_path / "new", tmp_path / "old", 0.1).lines}
    assert [name for name, verdict in verdicts.items() if verdict != "can't tell"] == ["comprehension", "missing_rate"]
    assert (verdicts["paired_ser"], verdicts["comprehension"], verdicts["missing_rate"]) == (
        "can't tell",
        "worse",
        "worse",
    )


def test_the_same_agent_is_seldom_worse_even_with_no_margin(tmp_path):
    for seed in range(8):
        ethogram.run(
            "workplace",
            "scripted:random,draws=true",
            out=tmp_path / str(seed),
            seed=seed,
            settings={"events": 1, "ratings": False},
        )
    codes = [gate(tmp_path / str(a), tmp_path / str(b), 0).exit_code for a in range(8) for b in range(a)]
    assert codes.count(3) <= 0.05 * len(codes)
