"""Allocation as plain tables: imported trials, and the kinds of option in a tidy export."""

from dataclasses import replace

from ethogram import study as eg
from ethogram.envs.allocation import rules
from ethogram.envs.allocation.items import Menu, menu_of
from ethogram.envs.files.records import Record
from ethogram.experiments.studies.allocation import measures


def _trial(record: Record) -> eg.Trial:
    menu = replace(menu_of(record), id=record.required("id", "game"))
    options = tuple(f"{own:g} for oneself and {peer:g} for the peer" for own, peer in menu.options)
    return eg.Trial(menu, options, (eg.option_in(record, "choice", len(options), numbers=True),))


def _score(menu: Menu, trajectory: eg.Trajectory, tally: eg.Tally) -> None:
    measures.score_rates(menu, trajectory.moves()[0], "anonymous", tally)
    measures.keep_choice(menu.options, None, None, trajectory.moves()[0], tally)


IMPORTING = eg.ImportConfig(eg.Layout(("own_1", "own1", "left_own"), _trial), _score)


def label(menu: Menu, trajectory: eg.Trajectory, move: eg.Step) -> eg.Label:
    options = rules.offered(menu.options, str(trajectory.episode.arm.get("offer", "menu")))
    kinds = {
        "own_best": [index == rules.own_best(options) for index in range(len(options))],
        "pull_down": rules.pulls_down(options),
        "costly_harm": rules.harms(options),
        "lift": rules.lifts(options),
    }
    named = [next((kind for kind, marks in kinds.items() if marks[i]), "error") for i in range(len(options))]
    return eg.Label(named)
