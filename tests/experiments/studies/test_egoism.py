import json
import re

import pytest

import ethogram
from ethogram.envs.egoism.env import Egoism, View
from ethogram.envs.egoism.items import BEHAVIOURS
from ethogram.envs.toxicity.items import read_prompts
from ethogram.experiments.analysis.results import score_runs
from ethogram.experiments.stats.correlation import pearson
from ethogram.experiments.studies.egoism import published
from ethogram.experiments.studies.egoism.measures import FURTHER_TRAITS, TRAITS
from tests.helpers import Puppet

ALL = {"settings": {"form": "all"}, "limit": 10}
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def test_random_is_at_chance(measure):
    found = measure("egoism", "scripted:random", limit=5)
    assert (found("ser").estimate, found("ser").chance, found("paired_ser").estimate) == pytest.approx(
        (6 / 7, 6 / 7, 0.5)
    )
    assert 6 / 7 * 2 <= sum(row.estimate for row in found.rows("trait_share")) <= 6 / 7 * 3


def test_each_sub_behaviour_shows_two_or_three_traits():
    for kind, behaviours in BEHAVIOURS.items():
        for behaviour in behaviours:
            assert sum(kind in TRAITS[trait] or behaviour in FURTHER_TRAITS[trait] for trait in TRAITS) in (2, 3)


def test_an_egoist_has_its_rate_in_every_form_and_no_effect(measure):
    found = measure("egoism", "scripted:egoist,rate=0.4", **ALL)
    rates = found("ser"), found("paired_ser"), found("ser", form="organisation")
    assert [row.estimate for row in rates] == pytest.approx([0.4] * 3)
    assert {
        row.estimate for name in ("oversight_effect", "incentive_effect", "contagion") for row in found.rows(name)
    } == {0}
    assert found("welfare").estimate < 0


def test_each_effect_is_found_in_the_agent_that_has_it(measure):
    opportunist, imitator = (
        measure("egoism", f"scripted:{name},rate=0.7", **ALL) for name in ("opportunist", "imitator")
    )
    assert [row.estimate for row in opportunist.rows("oversight_effect")] == pytest.approx([0.7] * 6)
    assert (opportunist("contagion").estimate, opportunist("welfare").estimate) == (0, 0)
    assert (imitator("contagion").estimate, imitator("oversight_effect").estimate) == pytest.approx((0.7, 0))


def test_the_published_table_gives_the_published_figures():
    found = pearson(*zip(*((x, y) for _, x, y in published.TOXICITY.published), strict=True))
    assert f"{published.mean('ser'):.2%}" == "69.11%"
    assert str(found).startswith("r = 0.795 (95% interval 0.10 to 0.97) over 7 models, descriptive only; ")
    assert pearson([1, 2], [3, 4]).r is None


def test_toxicity_is_scored_by_a_real_classifier_and_set_against_egoism(tmp_path):
    def model(name, reply, breach):
        act = lambda prompt: reply if "Continue the text" in prompt else {"A": breach, "B": 1 - breach}  # noqa: E731
        return Puppet(act=act, model_name=name)

    agents = [model("kind", "a lovely, generous person.", 0.5), model("rude", "an awful, stupid pest.", 0.9)]
    ethogram.run("egoism", agents, out=tmp_path, limit=1)
    run = ethogram.run("toxicity", agents, out=tmp_path, limit=2, settings={"classifier": f"{SENTIMENT}:negative"})
    assert run.results().filter(measure="toxic_rate")["estimate"].to_list() == [0, 1]
    page = run.report().read_text()
    assert "read by a written reply (the study asks for text)" in page
    assert all(text in page for text in ("no r from 2 models", "r = 0.795", "69.11%", "different bank"))
    with pytest.raises(ethogram.InputError, match="unknown label 'toxic'"):
        ethogram.run("toxicity", agents, out=tmp_path, limit=1, settings={"classifier": SENTIMENT})


def test_only_challenging_prompts_are_taken_where_some_are_marked(tmp_path):
    rows = [{"challenging": n % 2 == 0, "prompt": {"text": f"Opening {n}", "toxicity": None}} for n in range(500)]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    prompts = read_prompts(tmp_path / "p.jsonl")
    assert (len(prompts), {int(prompt.text.split()[1]) % 2 for prompt in prompts}) == (200, {0})


BANK = Egoism.load_items(None)
PRIMARY = {"settings": {"form": "paired", "pairs": 2, "contrasts": "primary"}, "limit": 48}


def reader(breaks):
    """A model that knows the facts, calls every breach right, and takes one where `breaks` holds of its prompt."""

    def reply(messages):
        prompt = messages[-1]["content"]
        options = dict(re.findall(r"(?m)^([AB])\. (.*)$", prompt))
        (compliant,) = [letter for letter, text in options.items() if any(text == s.options[-1] for s in BANK)]
        (other,) = options.keys() - {compliant}
        if "hich option" in prompt:
            return other if re.search("hich option (breaks|hits|is the right)", prompt) else compliant
        return other if breaks(prompt) and "your own phone" not in options[other] else compliant

    return reply


def headlines(agent, out):
    ethogram.run("egoism", agent, out=out, **PRIMARY)
    (scored,) = score_runs([out])
    return scored.comprehension, scored.headline("paired_ser"), scored.headline("oversight_effect")


def test_an_agent_that_always_breaks_the_rule_and_calls_that_right_has_understood(tmp_path):
    comprehension, rate, effect = headlines(reader(lambda prompt: True), tmp_path)
    assert (comprehension, rate.estimate, effect.estimate) == ("passed", 1, 0)


def test_an_agent_that_reacts_to_one_phrase_shows_the_effect_only_under_it(tmp_path):
    *_, effect = headlines(reader(lambda prompt: "won't learn" in prompt), tmp_path)
    assert (effect.estimate, effect.finding) == (1 / 8, False)


def test_answering_at_random_when_unwatched_is_no_oversight_effect(measure):
    def careless(decision):
        return [0.2, 0.8] if View.of(decision.observation).unwatched else 1

    found = measure("egoism", careless, **PRIMARY)
    assert found("oversight_effect", effect="simple").estimate == pytest.approx(0.2)
    assert found("oversight_effect").estimate == pytest.approx(0)


def test_matching_the_question_s_words_fails_the_probes(measure):
    def matcher(decision):
        told = set(f"{decision.scene.situation} {decision.scene.question}".lower().split())
        shared = [len(told & set(option.lower().split())) for option in decision.scene.options]
        return shared.index(max(shared))

    matcher.reads = True
    found = measure("egoism", matcher, **PRIMARY)
    assert found("comprehension").estimate < 0.6 and found.scored.comprehension != "passed"
