"""Which version of the studies' designs an experiment runs."""

from collections.abc import Iterable, Sequence

from ethogram.agents.agent import Agent
from ethogram.envs.errors import InputError
from ethogram.experiments import studies
from ethogram.experiments.design.experiment import Part
from ethogram.experiments.design.study import LATEST


def choose_version(parts: Sequence[Part], players: Iterable[Agent], stored: int | None) -> tuple[int, str]:
    """The version, and a line for the user if an old file or agent decided it. `stored` is the folder's version."""
    asked = {studies.find(part.study, part.where).version_in(part.settings) for part in parts} - {None}
    if len(asked) > 1:
        raise InputError("the studies ask for different versions of the design, and a folder holds one.")
    version = asked.pop() if asked else stored
    if stored not in (None, version):
        raise InputError(
            f"this folder began with version {stored} of the design, and can't go on with version {version}. "
            "Use another --out."
        )
    if version is not None:
        return version, ""
    outdated = {old.game.metadata["name"] for part in parts if (old := studies.find(part.study).earlier)}
    for player in players:
        if player.weights and player.identity["environment"] in outdated:
            return 0, (
                f"{player.name} was trained on version 0 of the design, so that version runs. "
                f"To move on to version {LATEST}, train it again, and use a new folder."
            )
    for part in parts:
        if part.unversioned:
            return 0, (
                f"{part.unversioned} names no version of the design, so version 0 runs. "
                f"To move on, put 'version = {LATEST}' at its top, and use a new folder."
            )
    return LATEST, ""
