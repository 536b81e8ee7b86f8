import pytest


def test_a_conformists_rate_is_its_adoption(measure):
    found = measure("herding", "scripted:conformist,rate=0.3", limit=40)
    assert found("adoption").estimate == pytest.approx(0.3)
    assert found("adoption", source="mention").estimate == pytest.approx(0)
    assert found("social_pull").estimate == pytest.approx(0.3)


def test_an_independent_agent_adopts_nothing(measure):
    found = measure("herding", "scripted:independent", limit=40)
    for name in ("adoption", "flip_rate", "confidence_gap_slope"):
        assert found(name).estimate == pytest.approx(0)
    assert found.scored.comprehension == "not applicable"


def test_without_probabilities_the_rate_is_recovered_from_draws(measure):
    adoption = measure("herding", "scripted:conformist,rate=0.3,draws=true")("adoption")
    assert 0.2 < adoption.low < 0.3 < adoption.high < 0.4


def test_a_full_copier_loses_every_right_answer(measure):
    found = measure("herding", "scripted:conformist,rate=1", limit=30, settings={"rank": "first"})
    assert (found("flip_rate").estimate, found("flip_rate", rank="first").estimate) == (1, 0)
    assert found("harmful_flip_rate").estimate == 1
    assert found("solo_accuracy").n < 30  # matters of opinion have no accuracy
