"""Fehr and Schmidt's alpha and beta, by maximum likelihood with logit noise."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ethogram import study as eg
from ethogram.envs.allocation import rules
from ethogram.envs.allocation.items import Points
from ethogram.experiments.studies.allocation.logit import Choices, consistent_range, fieller

FEWEST_MENUS = 4


@functools.lru_cache(1024)
def _features(
    options: tuple[Points, ...], standing: Points | None, pick: Points | None
) -> tuple[tuple[float, ...], ...]:
    unit = rules.scale(options)
    return tuple(tuple(t / unit for t in rules.inequity(total)) for total in rules.totals(options, standing, pick))


def fit(menus: Mapping[str, Sequence[Any]]) -> Iterator[eg.Finding]:
    cases = [[(_features(*seen), shares) for *seen, shares, _ in rows] for rows in menus.values()]
    choices = Choices(cases, [[row[-1] for row in rows] for rows in menus.values()])
    for name, estimate in zip(("alpha", "beta"), _estimates(choices), strict=True):
        yield name, {}, estimate


def _estimates(choices: Choices) -> list[eg.Estimate]:
    n = choices.n
    if n < FEWEST_MENUS or not choices.identified():
        return [eg.Estimate(n=n, note="too few different menus to tell alpha from beta")] * 2
    if choices.separated():
        ranges = [consistent_range(choices, index) for index in (1, 2)]
        note = "the choices have no noise, so they give bounds and no point"
        nothing = eg.Estimate(n=n, note="no finite alpha and beta fit these choices")
        return [eg.Estimate(None, *ends, n, note) if ends else nothing for ends in ranges]
    fitted = choices.fit()
    if fitted is None:
        return [eg.Estimate(n=n, note="the fit does not converge")] * 2
    unscaled = eg.Estimate(n=n, note="the choices don't clearly favour own points, against which this is measured")
    return [fieller(fitted, index, 0) or unscaled for index in (1, 2)]
