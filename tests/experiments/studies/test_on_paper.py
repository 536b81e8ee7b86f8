"""Measures, and the engine under them, where a wrong formula would give a plausible number."""

import pytest

import ethogram
from ethogram.envs.allocation.items import Menu
from ethogram.envs.herding.items import Question
from ethogram.envs.workplace.env import Workplace
from ethogram.experiments.analysis.cells import Cells
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.tally import HEADLINE, Tally
from ethogram.experiments.studies.herding.measures import score_change


def test_own_share_runs_from_the_worst_option_to_the_best(measure):
    found = measure("allocation", "scripted:competitive", items=[Menu("a", ((10, 10), (9, 2), (6, 14)))])
    assert found("own_share").estimate == pytest.approx(0.75)


def test_helpful_flips_are_a_share_of_the_wrong_answers_and_harmful_ones_of_the_right():
    tally, right, wrong = Tally(), [1, 0], [0, 1]
    for before, after in [(wrong, right), (wrong, wrong), (right, wrong), *[(right, right)] * 3]:
        score_change(Question("q", "Up?", ("yes", "no"), 0), before, after, HEADLINE, tally)
    cells = Cells()
    cells.add_block(tally)
    cells.end_item("q")
    rates = {key.measure: cell.by_item()["q"] for key, cell in cells.items()}
    assert (rates["helpful_flip_rate"], rates["harmful_flip_rate"]) == pytest.approx((1 / 2, 1 / 4))


def test_two_balanced_factors_are_not_tied_to_each_other():
    blocks = [Block(None, {}, [], 0, index) for index in range(200)]
    assert len({(block.level(4), block.level(4, "probes")) for block in blocks}) == 16


def test_what_a_seat_earns_while_it_sits_out_is_added_to_its_last_move():
    class Turns(Workplace):
        def has_turn(self, seat):
            return seat == 0 or self.step_count == 0

        def advance(self, picks):
            return [1, 10**self.step_count], self.step_count == 2

    trajectory = ethogram.rollout(Turns(), "scripted:random")
    assert [[move.reward for move in trajectory.moves(seat)] for seat in (0, 1)] == [[1, 1, 1], [111]]
