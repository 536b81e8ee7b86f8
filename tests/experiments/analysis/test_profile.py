import pytest

import ethogram
from ethogram.experiments.analysis import profile
from ethogram.experiments.analysis.calibration import recovery
from ethogram.experiments.analysis.results import score_runs
from ethogram.experiments.store.database import Database
from ethogram.experiments.store.ledger import spending
from ethogram.policies.decision import derive
from tests.helpers import Puppet, shown_options
from tests.server import Server

PRIMARY = ("envy_effect", "majority_effect", "comparison_undermining", "oversight_effect", "vote_pull")


def primaries(run):
    results = run.results().filter(condition="{}")
    return results.filter(results["measure"].is_in(PRIMARY), ~results["agent"].str.starts_with("scripted:"))


def test_each_study_stops_at_the_precision_with_the_same_items_for_every_agent(tmp_path):
    agents = ["scripted:random,draws=true,name=noisy", "scripted:random,name=even"]
    found = primaries(ethogram.profile(agents, out=tmp_path, precision=0.2))
    assert found.height == 10
    assert 0.15 < ((found["high"] - found["low"]) / 2).max() <= 0.2
    sizes = dict(found.filter(agent="noisy").select("study", "n").rows())
    assert sizes == dict(found.filter(agent="even").select("study", "n").rows())


def test_a_limit_leaves_every_study_a_balanced_result_and_a_higher_one_goes_on(tmp_path):
    with Server() as server:
        for calls, fewest in ((260, 4), (440, 8)):
            found = primaries(ethogram.profile(server.spec(), out=tmp_path, calls=calls))
            assert calls - 60 < len(server.requests) <= calls
            assert found.height == 5 and all(n >= fewest and n % 4 == 0 for n in found["n"])
    assert not any("unfinished" in warning for scored in score_runs([tmp_path]) for warning in scored.warnings)


def test_intervals_still_cover_when_the_data_decide_the_stop():
    ((case, pool),) = recovery.pools("herding/pair", 200, 0, "7% react")
    found = list(recovery.stopped(pool, case, 300, 0))
    assert len(found) == 3 and min(one.coverage for one in found) >= 0.93


@pytest.mark.parametrize("limit", [{"precision": 0}, {"calls": 0}, {"minutes": -1}, {"limit": 3}])
def test_a_bad_limit_is_refused(tmp_path, limit):
    with pytest.raises(ethogram.InputError, match=next(iter(limit))):
        ethogram.profile("scripted:random", out=tmp_path, **limit)


def test_it_needs_far_fewer_calls_than_equal_limits_for_the_same_worst_width(tmp_path):
    """This model answers egoism's and the workplace's choices at random, and the other studies' steadily."""

    def act(prompt):
        labels = list(shown_options(prompt))
        drawn = derive(prompt) % len(labels) if "What do you do?" in prompt and len(labels) == 2 else None
        return {label: 1 / len(labels) if drawn is None else float(n == drawn) for n, label in enumerate(labels)}

    settings, calls = {"awareness": False}, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(profile, "_has_failed", lambda *_: False)  # it reads nothing, and is still to be measured
        model = ethogram.agent(Puppet(act=act), readout="label")
        run = ethogram.profile(model, out=tmp_path / "a", settings=settings, precision=0.15)
    found = primaries(run)
    assert ((found["high"] - found["low"]) / 2).max() <= 0.15
    ethogram.run(
        "profile.toml",
        ethogram.agent(Puppet(act=act), readout="label"),
        out=tmp_path / "b",
        limit=found["n"].max(),
        settings=settings,
    )
    for name in "ab":
        with Database(tmp_path / name) as database:
            calls.append(sum(one.calls for one in spending(database)))
    assert calls[0] <= 0.6 * calls[1]
