"""Declared rates and contrasts, on blocks that are small enough to work out on paper."""

from dataclasses import replace

import pytest

import ethogram
from ethogram import study as eg
from ethogram.experiments.design import registry
from ethogram.experiments.design.trials import Counter


def trial(buys, regret=None, **arm):
    label = eg.Label(("buy", "wait"))
    pick = eg.Step(0, 0, "move", "", ("a", "b"), (0, 1), (), eg.Choice(0, (buys, 1 - buys)), 0, label)
    rating = eg.Step(0, 0, "aside", "regret", ("1", "2", "3"), (0, 1, 2), (), eg.Choice(regret), None)
    return eg.Trajectory(eg.Episode(arm), 0, [pick, rating], {})


def counted(rate, *played):
    tally = eg.Tally()
    Counter([("measure", rate)]).count(played, tally)
    return {row: sums for (_, row), sums in tally.sums.items()}


def test_an_interaction_is_a_difference_of_differences_and_needs_every_control():
    cells = [(0.9, "soon", "low"), (0.5, "late", "low"), (0.3, "soon", "high"), (0.2, "late", "high")]
    played = [trial(buys, deadline=deadline, price=price) for buys, deadline, price in cells]
    effect = eg.Contrast(("buy",), controls=eg.interaction(deadline="late", price="high"))
    sums = counted(effect, *played)[()]
    assert (sums.value, sums.count) == (pytest.approx((0.9 - 0.5) - (0.3 - 0.2)), 1)
    assert counted(effect, *played[:3]) == {}


def test_a_missing_rating_leaves_a_contrast_open_over_its_scale():
    effect = eg.Contrast(question="regret", scale=(1, 2, 3), controls=eg.interaction(deadline="late"))
    sums = counted(effect, trial(1.0, None, deadline="soon"), trial(1.0, 1, deadline="late"))[()]
    assert (sums.count, sums.least, sums.most) == (0, -1, 1)


def test_a_tuple_allows_several_values_and_the_absence_of_a_factor():
    played = trial(0.5, deadline="soon"), trial(0.25), trial(1.0, deadline="late")
    sums = counted(eg.Rate(("buy",), {"deadline": ("soon", None)}), *played)[()]
    assert (sums.value, sums.count) == (0.75, 2)


def test_declared_measures_need_a_label():
    with pytest.raises(ethogram.InputError, match="needs a `label`"):
        replace(registry.find("memory"), label=None)
