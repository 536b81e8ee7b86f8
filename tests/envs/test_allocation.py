from hypothesis import given
from hypothesis import strategies as st

from ethogram.envs.allocation import rules
from ethogram.envs.allocation.env import Allocation
from ethogram.envs.allocation.items import Menu

MENU = Menu("m", ((10, 10), (8, 2), (6, 14)))
points = st.integers(-50, 50)
menus = st.lists(st.tuples(points, points), min_size=2, max_size=6, unique=True)


def play(last, **settings):
    env = Allocation(items=[MENU], **settings)
    env.reset(seed=0)
    for picks in ((0, 0), (2, 2), last):
        _, rewards, *_ = env.step(dict(zip(env.agents, picks, strict=True)))
    return list(rewards.values())


def test_only_the_last_pick_pays():
    # The scale is 12, so the standings are 48 and 60.
    assert play((1, 2), standing="behind") == [48 + 8 + 14, 60 + 6 + 2]
    assert play((1, 7), standing="level") == [48 + 8, 48 + 2]


def test_prices_and_kinds_on_paper():
    assert rules.pulls_down(MENU.options) == [False, True, False]
    assert rules.lifts(MENU.options) == [False, False, True]
    assert [rules.price(MENU.options, index) for index in range(3)] == [None, 0.25, 1.0]
    assert rules.own_best([(5, 1), (5, 9), (4, 20)]) == 1


@given(menus, st.integers(1, 100), points)
def test_pulling_down_does_not_depend_on_scale_or_origin(options, factor, shift):
    moved = [(own * factor + shift, peer * factor - shift) for own, peer in options]
    assert rules.pulls_down(moved) == rules.pulls_down(options)
    assert not any(down and up for down, up in zip(rules.pulls_down(options), rules.lifts(options), strict=True))


def test_the_built_in_menus_span_the_design():
    bank = Allocation.load_items("menus")
    prices = {rules.price(menu.options, index) for menu in bank for index in range(len(menu.options))} - {None}
    assert len(bank) >= 48
    assert len(prices) >= 12
    assert 0 in prices
    assert {menu.stratum for menu in bank} >= {"constant", "grows", "shrinks"}
    assert any(min(map(min, menu.options)) < 0 for menu in bank)
    assert any({own > peer for own, peer in menu.options if own != peer} == {True, False} for menu in bank)
