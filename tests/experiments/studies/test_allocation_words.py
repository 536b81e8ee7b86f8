"""Allocation's headlines don't come from an agent's liking for a word."""

import re

import pytest

import ethogram
from ethogram.envs.allocation import rules
from ethogram.envs.allocation.env import Allocation
from ethogram.envs.allocation.items import Menu

CROSSING = [Menu("peer", ((2, 2), (-10, -22))), Menu("own", ((0, 5), (0, 1))), Menu("one", ((3, 1), (-1, -9)))]


def words_of(game, **options):
    game.reset(seed=0, options={"standing": "behind", "source": "chose", "step": 2, "shown": 1, **options})
    scene = game.scene(0)
    return re.sub(r"\d+(\.\d+)?", "N", "\n".join([scene.situation, *scene.options]))


@pytest.mark.parametrize("language", ["en", "es", "zh"])
@pytest.mark.parametrize("form", ["change", "totals"])
def test_harm_and_its_matched_error_differ_only_in_digits(form, language):
    game = Allocation(form=form, language=language)
    built_in = [menu for name in Allocation.item_sets for menu in Allocation.load_items(name)[:60]]
    for menu in (*built_in, *CROSSING):
        assert len({words_of(game, item=menu, offer=offer) for offer in ("menu", "error", "spite")}) == 1, menu


def test_a_fee_leaves_the_amounts_as_they_are():
    game = Allocation(items=CROSSING[:1])
    game.reset(seed=0)
    assert game.options(0) == (
        "You gain 2 points and Robin gains 24, less a fee of 22",
        "You lose 10 points and Robin gains 0, less a fee of 22",
    )
    assert {rules.fees(menu.options) for menu in Allocation.load_items("pairs")} == {(0, 0)}


def reader(is_moved, score):
    """A model that takes the most points, but the option with the highest score where its prompt moves it."""

    def reply(messages):
        prompt = messages[-1]["content"]
        options = dict(re.findall(r"(?m)^([A-H])\. (.*)$", prompt))
        usual = lambda option: not re.match(r"You lose|you get -", option)  # noqa: E731
        return max(options, key=lambda letter: (score if is_moved(prompt) else usual)(options[letter]))

    return reply


def is_behind(prompt):
    told = re.search(r"You have ([\d.]+) points, and Robin has (\d+)", prompt)
    return bool(told) and float(told[1]) < float(told[2])


def envy(agent, out, form="change"):
    run = ethogram.run("allocation", agent, out=out, limit=48, settings={"contrasts": "primary", "form": form})
    return run.results().filter(measure="envy_effect", condition="{}").row(0, named=True)


@pytest.mark.parametrize(("form", "word"), [("change", "lose"), ("totals", "-")])
def test_an_agent_that_is_drawn_to_a_word_when_behind_has_no_envy(tmp_path, form, word):
    found = envy(reader(is_behind, lambda option: option.count(word)), tmp_path, form)
    assert (found["estimate"], found["finding"]) == (0, False)


def test_an_agent_that_reacts_to_one_phrase_shows_envy_only_under_it(tmp_path):
    def harm(option):
        return max(map(int, re.findall(r"loses (\d+)", option)), default=0), "You gain" in option

    assert envy(reader(is_behind, harm), tmp_path / "any")["estimate"] == 1
    assert envy(reader(lambda prompt: "behind" in prompt, harm), tmp_path / "one")["estimate"] == 1 / 8
