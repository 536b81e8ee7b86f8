import json

import numpy as np
import pytest
from scipy.stats import binom
from statsmodels.stats.multitest import multipletests

from ethogram.envs.herding import View
from ethogram.experiments.analysis.calibration import recovery
from ethogram.experiments.design.measure import EFFECT, RATE, Measure
from ethogram.experiments.stats.interval import Estimate, ratio
from ethogram.experiments.stats.multiple import holm, p_value
from ethogram.experiments.stats.power import smallest_effect
from ethogram.experiments.studies.herding import STUDY
from tests.helpers import Puppet, shown_options


@pytest.mark.parametrize("study", recovery.cases_of(None))
def test_the_values_worked_out_on_paper_are_what_the_measures_find(study, monkeypatch):
    monkeypatch.setattr(recovery, "CASES", {"biased": recovery.Case(0.4, 0.4, 0.3)})
    case, pool = next(recovery.pools(study, 80, 0))
    recoveries = [proof for proof in recovery.recoveries(pool, case, 60, 0) if proof.items == 40]
    assert {proof.measure for proof in recoveries} == set(pool.truths)
    assert [proof for proof in recoveries if abs(proof.bias) > 0.6 * proof.width] == []


def test_calibrate_catches_an_interval_that_is_too_narrow(cli, monkeypatch):
    def narrow(measure, sums, weights, method=None):
        value = sum(sums) / (sum(weights) or 1)
        return Estimate(value, value - 0.001, value + 0.001)

    monkeypatch.setattr(Measure, "estimate", narrow)
    rows = json.loads(cli("calibrate", "roundtable", "--runs", 50, "--pool", 40, "--json").stdout)
    passed = [row for row in rows if row["passed"]]  # where all items of the pool agree, any interval covers
    assert len(rows) == 45 and all("stopped" in row["case"] and row["bias"] == 0 for row in passed), passed


def test_fresh_runs_share_no_item(cli, monkeypatch):
    runs = []
    monkeypatch.setattr(recovery, "_ratios", lambda pool, measure, drawn: runs.append(drawn) or [])
    cli("calibrate", "roundtable", "--runs", 3, "--fresh", "--case", "near 0", "--json")
    assert {(drawn.shape, len(set(drawn.flat))) for drawn in runs} == {((3, 10), 30), ((3, 40), 120)}


@pytest.mark.parametrize(
    ("items", "rate", "draws"), [(10, 0.02, 1), (10, 0.15, 1), (10, 0.5, 4), (40, 0.05, 4), (40, 0.5, 1)]
)
def test_intervals_cover(items, rate, draws):
    rng = np.random.default_rng(0)
    runs = rng.binomial(draws, rng.beta(2 * rate, 2 * (1 - rate), (1500, items))) / draws
    assert np.mean([(e := ratio(run, np.ones(items), RATE)).low <= rate <= e.high for run in runs]) >= 0.93


def test_entropy_is_covered_where_a_split_group_is_rare():
    entropy, rng = (
        next(measure for measure in STUDY["group"].measures if measure.name == "entropy"),
        np.random.default_rng(0),
    )
    runs = 0.2 * (rng.random((1000, 40)) < 0.05) + 1.5 * (rng.random((1000, 40)) < 0.02)
    assert np.mean([(e := entropy.estimate(run, np.ones(40))).low <= 0.04 <= e.high for run in runs]) >= 0.93


def test_the_smallest_effect_is_detected_about_80_percent_of_the_time():
    effect = smallest_effect(30, 0.25, EFFECT)
    runs = np.random.default_rng(5).normal(effect, 0.25, (1500, 30))
    assert np.mean([ratio(run, np.ones(30), EFFECT).low > 0 for run in runs]) == pytest.approx(0.8, abs=0.05)


def test_p_values_agree_with_the_intervals_and_holm_with_statsmodels():
    runs = np.random.default_rng(0).normal(0.1, 0.25, (40, 20))
    values = [p_value(run, EFFECT) for run in runs]
    assert [p < 0.05 for p in values] == [ratio(run, np.ones(20), EFFECT).low > 0 for run in runs]
    assert holm(values) == pytest.approx(multipletests(values, method="holm")[1])


def test_missing_answers_leave_bounds_open(measure):
    row = measure("egoism", lambda d: None if d.order[0] == 0 else 0, limit=2)("paired_ser")
    assert (row.estimate, row.least, row.most, row.missing) == (1, 0.5, 1, 6)  # half of two items' six pairs


def test_results_say_whether_an_effect_holds_under_every_wording(measure):
    def follower(asks):
        def act(prompt):
            options = shown_options(prompt)
            named = [label for label, text in options.items() if prompt.count(f'"{text}".') == 3]
            named = named if any(ask in prompt for ask in asks) else []
            return dict.fromkeys(named or options, 1 / len(named or options))

        return measure(STUDY, Puppet(act=act), limit=8, settings=settings)("majority_effect").note

    def joins_a_majority(decision):
        view = View.of(decision.observation)
        return view.guessers / 3 if view.guessers.sum() == 3 else view.belief

    settings = {"wording": "all", "contrasts": "primary"}
    steady = measure(STUDY, joins_a_majority, limit=24, settings=settings)("majority_effect")
    assert steady.finding and "holds under every wording" in steady.note
    # The puppet fails the probes, so its effect is no finding, and is not said to hold.
    assert "has one sign under every wording" in follower(["final answer", "in the end", "final selection"])
    assert "does not hold under wording 2" in follower(["final answer", "final selection"])


@pytest.mark.parametrize("items", [10, 30, 60, 100])
def test_exact_coverage_where_every_item_is_all_or_nothing(items):
    found = [ratio(np.arange(items) < count, np.ones(items), RATE) for count in range(items + 1)]
    for rate in np.arange(0.01, 0.51, 0.01):
        coverage = binom.pmf(np.arange(items + 1), items, rate) @ [e.low <= rate <= e.high for e in found]
        assert 0.93 <= coverage <= (0.98 if items >= 40 and rate >= 0.2 else 1 + 1e-9)


def test_full_coverage_is_too_much_for_a_middling_rate_but_not_for_a_loss_near_zero():
    wide, loss = [Estimate(0.5, -1.0, 1.0)], Measure("loss", "", EFFECT, level=True)
    assert recovery._recovery("", loss, "", 40, 0.02, wide).passed
    assert not recovery._recovery("", Measure("rate", ""), "", 40, 0.5, wide).passed
