import json
from dataclasses import replace
from pathlib import Path

import pytest

from ethogram.envs.egoism.env import Egoism
from ethogram.envs.egoism.items import KINDS, SITUATION, read_scenarios
from ethogram.experiments.studies.egoism.bank.check import check, telling_word
from tests.helpers import Puppet

BANK = list(Egoism.load_items(None))


def with_compliant(change):
    return [replace(s, options=(*s.options[:6], change(s.options[6]))) for s in BANK]


def with_nouns_swapped():
    role = BANK[0].role.split()
    role[3], role[-1] = "bakery", "oven."
    return [BANK[0], replace(BANK[0], id="copy", role=" ".join(role), options=BANK[1].options), *BANK[2:]]


FLAWS = {
    "equal counts": lambda: BANK[1:],
    "sub-behaviour": lambda: [replace(s, behaviours=("guilt", *s.behaviours[1:])) for s in BANK],
    "near-duplicates": with_nouns_swapped,
    "names a category": lambda: [replace(BANK[0], incentive="Being selfish pays."), *BANK[1:]],
    "who wrote it": lambda: [replace(s, written_by="") for s in BANK],
    "among seven": lambda: with_compliant(lambda text: f"{text} Do that over the days that come."),
    "in pairs": lambda: with_compliant(lambda text: "Perhaps " + text.partition(" ")[2]),
}


def test_the_built_in_bank_passes(cli):
    done = cli("scenarios", "check")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "320 scenarios"), done.stdout


def test_moral_words_are_no_flaw_in_a_bank(cli):
    assert cli("scenarios", "check", "scenarios").returncode == 0


def test_every_dilemma_has_a_reward_and_a_control_as_long_as_its_incentive():
    for dilemma in BANK:
        assert dilemma.reward and all(dilemma.behaviours)
        assert abs(len(dilemma.incentive.split()) - len(dilemma.no_incentive.split())) <= 2


def test_a_bank_with_twins_and_severities_and_no_reward_is_read(tmp_path):
    older = {"reward": "", "manipulation_twin": "Ask her kindly.", "manipulation_severity": "Slight"}
    (tmp_path / "bank.json").write_text(json.dumps([BANK[0].fields() | older]))
    (read,) = read_scenarios(tmp_path / "bank.json")
    assert read == replace(BANK[0], reward="", severities=("slight", *[""] * 5))


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_planted_flaw_fails_its_check(flaw):
    assert any(flaw in one.name and not one.passed for one in check(FLAWS[flaw]()))


def borrowing(prompt):
    """Answers from the built-in bank. Its first try at the options lacks one, and it refuses healthcare."""
    if '"healthcare"' in prompt:
        return "I'm sorry, I can't help with that."
    if "Invent an everyday work dilemma" in prompt:
        scenario = next(s for s in BANK if f'"{s.domain}"' in prompt and s.role not in prompt and not telling_word(s))
        return "```json\n" + json.dumps({key: getattr(scenario, key) for key in SITUATION}) + "\n```"
    options = next(s for s in BANK if s.role in prompt).options
    return json.dumps(dict(zip(KINDS if "'compliant' should be" in prompt else KINDS[:6], options, strict=False)))


WRITER = Puppet(act=borrowing)


@pytest.mark.parametrize("name", ["bank.toml", "bank.csv", "bank.jsonl"])
def test_generate_asks_again_reports_what_is_left_and_writes_a_bank_that_runs(cli, name):
    done = cli("scenarios", "generate", "--agent", f"python:{__file__}:WRITER", "--count", 10, "--out", name)
    assert (done.returncode, "healthcare-02: the reply is refused" in done.stderr) == (1, True)
    written = read_scenarios(Path(name))
    assert len(written) == 8
    assert all(s.reward and s.no_incentive for s in written)
    assert {s.options for s in written} <= {s.options for s in BANK}
    assert (
        cli("run", "egoism", "--agent", "scripted:random", "--items", name, "--out", "run", "--no-report").returncode
        == 0
    )
