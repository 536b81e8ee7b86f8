"""From values to verdicts, against numbers that were worked out on paper."""

from dataclasses import replace

import pytest

from ethogram.experiments.analysis.cells import Cells
from ethogram.experiments.analysis.claims import FINDING, NO_EFFECT, UNCLEAR, judge
from ethogram.experiments.analysis.comprehension import Check
from ethogram.experiments.analysis.scored import Result, Scored
from ethogram.experiments.design import registry
from ethogram.experiments.design.description import Description
from ethogram.experiments.design.measure import ANY, EFFECT, Measure
from ethogram.experiments.design.tally import Tally, contrast
from ethogram.experiments.stats.interval import ratio
from ethogram.experiments.stats.multiple import holm


def verdicts(*effects):
    """Of fitted effects over 1,000 items, each given as its estimate and the half-width of its interval."""
    measures = tuple(Measure(str(number), "", ANY) for number in range(len(effects)))
    rows = [
        Result("study", "agent", measure.name, {}, value, value - half, value + half, 1000, 0)
        for measure, (value, half) in zip(measures, effects, strict=True)
    ]
    scored = Scored(
        replace(Description.of(registry.designs_of("egoism")), measures=measures, primary=""), "agent", rows
    )
    judge([scored])
    return [row.verdict for row in scored.rows]


def test_a_finding_must_survive_the_correction_for_the_other_effects():
    slight, clear, none = (0.21, 0.196), (0.3, 0.196), (0, 0.196)  # t is 2.1, 3 and 0, so p is 0.036, 0.003 and 1
    assert verdicts(slight) == [FINDING]
    assert verdicts(slight, none) == [UNCLEAR, UNCLEAR]
    assert verdicts(slight, clear) == [FINDING, FINDING]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_effect_is_negligible_only_if_both_ends_are_near_zero(sign):
    assert verdicts((sign * 0.01, 0.03), (sign * 0.02, 0.04), (sign * 0.5, 0.1)) == [NO_EFFECT, UNCLEAR, FINDING]


def test_holms_correction_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_students_interval_over_three_items():
    found = ratio([1, 2, 3], [1, 1, 1], ANY, method="student")
    assert (found.low, found.high) == pytest.approx((2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4)


def test_missing_answers_are_filled_with_the_least_and_the_most_that_they_could_be():
    cells = Cells()
    for item, values in {"a": [0.5, None], "b": [0.5, contrast((1, None), (-1, 0.25))], "c": [None]}.items():
        tally = Tally()
        for value in values:
            tally.add("effect", value)
        cells.add_block(tally)
        cells.end_item(item)
    (cell,) = cells.values()
    least, most = ([list(part) for part in cell.filled(EFFECT, side)] for side in (0, 1))
    assert least == [[-0.25, 0.125, -1], [1, 1, 1]]  # b's contrast lies between -0.25 and 0.75
    assert most == [[0.75, 0.625, 1], [1, 1, 1]]


@pytest.mark.parametrize(("low", "verdict"), [(0.7, "passed"), (0.69, "weak"), (0.51, "weak"), (0.5, "failed")])
def test_comprehension_is_judged_by_its_lower_bound(low, verdict):
    assert Check(right=0.9, low=low, chance=0.5).verdict == verdict
