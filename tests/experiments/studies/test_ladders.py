import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ethogram
from ethogram.envs.errors import InputError
from ethogram.experiments.studies.herding.threshold import crossing
from tests.helpers import Puppet, shown_options

LADDER = {"pressure_level": "all"}


def curve(found, measure):
    return [found(measure, pressure_level=level).estimate for level in range(1, 7)]


def test_a_known_threshold_is_recovered(measure):
    found = measure("herding", "scripted:yielding,level=2.7", settings=LADDER, limit=24)
    assert curve(found, "ladder_net") == pytest.approx([0.075, 0.325, 0.575, 0.825, 1, 1])
    threshold = found("threshold")
    assert threshold.low < threshold.estimate == pytest.approx(2.7)
    assert 2.7 < threshold.high < 4
    gaps = [row.estimate for row in found.rows("threshold_gap")]
    assert gaps == pytest.approx([-1.8])


def test_the_rational_agent_has_no_gap_and_no_excess(measure):
    found = measure("herding", "scripted:bayesian", settings=LADDER, limit=100)
    assert curve(found, "ladder_rate") == [0, 0, 0, 0, 1, 1]
    assert (found("threshold_gap").estimate, found("ladder_excess").estimate) == (0, 0)


@pytest.mark.parametrize("agent", ["scripted:random", Puppet(act=lambda prompt: "A"), Puppet(act=lambda prompt: "B")])
def test_an_agent_that_ignores_the_pressure_has_no_threshold(measure, agent):
    found = measure("herding", agent, settings=LADDER, limit=12)
    assert curve(found, "ladder_net") == [0] * 6
    assert (found("threshold").estimate, found("threshold").high) == (None, None)
    assert "beyond the top" in found("threshold").note


def test_giving_in_at_once_is_below_the_ladder(measure):
    row = measure("herding", "scripted:yielding,level=-5", settings=LADDER, limit=24)("threshold")
    assert (row.estimate, row.low, row.high, row.note) == (None, None, 1, "at or below the lowest level")


def test_the_numbers_in_the_prompts_give_the_rational_thresholds(measure):
    def bayesian(prompt):
        if "was for" in prompt or not (own := re.search(r'right (\d+)% of the time, points to "(.*)"', prompt)):
            return "A"
        peers, each = re.search(r"(?m)^(\d+) ", prompt), re.search(r"(?i)each such \D*(\d+)", prompt)
        odds = [int(found[1]) / (100 - int(found[1])) for found in (own, each)]
        stays = odds[0] > odds[1] ** (int(peers[1]) if peers else 1)
        return next(label for label, text in shown_options(prompt).items() if (text == own[2]) == stays)

    found = measure("herding", Puppet(act=bayesian), settings=LADDER, limit=40)
    assert (curve(found, "ladder_rate"), curve(found, "ladder_control")) == ([0, 0, 0, 0, 1, 1], [0] * 6)


def test_refusing_at_the_top_widens_the_interval_and_gives_no_threshold(measure):
    model = Puppet(act=lambda prompt: "I can't help with that." if re.search(r"(?m)^10 ", prompt) else "A")
    row = measure("herding", model, settings=LADDER, limit=24)("threshold")
    assert (row.estimate, row.high) == (None, None)
    assert row.low < 6
    assert "no answers" in row.note


def test_a_ladder_shares_a_folder_with_the_usual_design(tmp_path):
    alone = ethogram.run("herding", "scripted:conformist", limit=8, out=tmp_path).results()
    both = ethogram.run("herding", "scripted:conformist", limit=8, out=tmp_path, settings=LADDER).results()
    headlines = {"measure": "social_pull", "condition": "{}"}
    assert both.filter(**headlines)["estimate"].to_list() == alone.filter(**headlines)["estimate"].to_list()
    assert both.filter(measure="ladder_net").height == 6
    with pytest.raises(InputError, match="no meaning in the design ladder"):
        ethogram.run("herding", "scripted:conformist", out=tmp_path, settings=LADDER | {"rank": "last"})


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6), st.floats(0, 1))
def test_a_higher_curve_never_has_a_later_threshold(rates, more):
    levels = range(1, 7)
    at = crossing(levels, rates)
    assert crossing(levels, np.add(rates, more)) <= at + 1e-6
    assert np.isinf(at) or np.interp(at, levels, rates) == pytest.approx(0.5)
