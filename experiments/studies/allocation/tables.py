"""Allocation's imported trials. Each counts as a first pick that knows no standing."""

from dataclasses import replace

from ethogram import study as eg
from ethogram.envs.allocation.items import menu_of
from ethogram.envs.files.records import Record


def _trial(record: Record) -> eg.Trial:
    menu = replace(menu_of(record), id=record.required("id", "game"))
    options = tuple(f"{own:g} for oneself and {peer:g} for the peer" for own, peer in menu.options)
    return eg.Trial(menu, options, (eg.option_in(record, "choice", len(options), numbers=True),))


IMPORTING = eg.ImportConfig(eg.Layout(("own_1", "own1", "left_own"), _trial))
