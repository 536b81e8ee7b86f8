"""The seats that a design has, and which of them a cast can take."""

from collections.abc import Generator, Iterable, Sequence

from ethogram.envs.files.modules import faults_of
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import AGENT, PEER

Role = str | int
"""What a player is found by: an entry of `Episode.seats`, or the number of a seat that the cast takes."""


def table(design: Study, block: Block) -> tuple[str, ...]:
    """The seats of the largest episode in a block's first stage; of several, the one with the fewest scripted ones."""
    with faults_of(design.game):
        stages = design.design(block)
        seatings = [episode.seats for episode in next(stages, ())] if isinstance(stages, Generator) else []
    return max(seatings, key=lambda seats: (len(seats), seats.count(AGENT) + seats.count(PEER)), default=())


def lacking_seat(cast: Iterable[int], tables: Sequence[tuple[str, ...]]) -> str:
    """Why a seat can't be taken at one of these tables, as the rest of a sentence. Empty if all of them can."""
    for seat in cast:
        for seats in tables:
            if seat >= len(seats):
                own = f"Its seats are 0 to {len(seats) - 1}." if len(seats) > 1 else "It has only seat 0."
                return f"has no seat {seat} with these settings. {own}"
            if seats[seat] not in (AGENT, PEER):
                return f"keeps seat {seat} for {seats[seat]} with these settings, as a part of its design."
    return ""
