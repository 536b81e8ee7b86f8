"""A study's designs together: their settings, and which of them a user's settings choose."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ethogram.envs.core.settings import LANGUAGE, WORDING, Setting, Value, spelled
from ethogram.envs.errors import InputError, unknown
from ethogram.experiments.design.block import AWARENESS, ORDERS, Chosen, PeerSetting, crossed, distinct
from ethogram.experiments.design.measure import Measure
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import Condition

DESIGN = "design"
"""The setting that chooses among a study's designs, and the key under which a context names its own."""
Declared = Study | Mapping[str, Study]
"""What a module calls `STUDY`: one design, or several by name."""
_WITHDRAWN = {
    "version": "version 0 of the design is gone, since impostors could fool its measures. Leave out 'version' to play "
    "the current design, into a new folder.",
    "pressure_level": "this study has no ladder of pressure. Leave out 'pressure_level', or play the one that there "
    "is: ethogram run herding --set pressure_level=all",
}
"""Settings that stored experiment files and commands may still hold, each with what to do instead."""


class Siblings:
    """The designs of one study. They share a table of results, so each is given all their measures, fits and figures.

    `--set design=crowd` chooses a design by its name. Without that, a value that no default design takes chooses the
    design that does: `form=paired`, `pressure_level=all` or `disputed=true`.
    """

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.designs = _pooled(_checked(declared))
        self.first = next(iter(self.designs.values()))
        self._contexts = {name: (*one.context_settings, *_presentation(one)) for name, one in self.designs.items()}
        if len(self.designs) > 1:
            for name, settings in self._contexts.items():
                self._contexts[name] = (Setting(DESIGN, "which design is played", (name,)), *settings)
        self._own = {name: _merged([*one.arm_settings, *self._contexts[name]]) for name, one in self.designs.items()}
        self.settings = _merged(s for own in self._own.values() for s in own.values())
        for name, setting in self.settings.items():
            only_on = len(setting.values) == 1 and setting.default is True
            if only_on and len(self.with_setting(name)) < len(self.designs):  # it is off in the others
                self.settings[name] = replace(setting, values=(False, True))
        in_contexts = dict.fromkeys(setting.name for own in self._contexts.values() for setting in own)
        self.context_settings = tuple(self.settings[name] for name in in_contexts)
        self.defaults = [name for name, one in self.designs.items() if one is self.first or one.by_default]
        self._unsaid = {setting.name: setting.default for setting in self.context_settings if setting.optional}

    def design_of(self, context: Condition) -> Study:
        """The design that plays and scores a context. Imported trials name none, and belong to the first."""
        if len(self.designs) == 1 or DESIGN not in context:
            return self.first
        if (name := str(context[DESIGN])) not in self.designs:
            raise unknown(f"design of {self.first.name}", name, self.designs)
        return self.designs[name]

    def with_setting(self, setting: str) -> list[str]:
        """The names of the designs that have a setting."""
        return [name for name, own in self._own.items() if setting in own]

    def has_design_of(self, context: Condition) -> bool:
        return len(self.designs) == 1 or context.get(DESIGN, next(iter(self.designs))) in self.designs

    def contexts_of(self, design: str) -> tuple[Setting, ...]:
        """A design's context settings, with those that the engine adds."""
        return self._contexts[design]

    def read(self, given: Mapping[str, Any], folder: Path = Path()) -> dict[str, list[Value]]:
        """The values that a user gave, checked. `folder` is where the path of a file starts."""
        chosen = {}
        for name, value in given.items():
            if name in self.settings:
                chosen[name] = self.settings[name].read_many(value, folder)
            elif name not in _WITHDRAWN:
                raise unknown(f"setting of {self.first.name}", name, self.settings)
            elif (name, str(value)) != ("version", "1"):
                raise InputError(f"{self.first.name}: {_WITHDRAWN[name]}")
        if self.settings.get("orders") == ORDERS and "every" in chosen.get("orders", ()):
            chosen["orders"] = ["every"]  # it includes the one order, so `all` means this
        return chosen

    def contexts(self, chosen: Chosen, peer: bool = False) -> list[tuple[Condition, Sequence[Condition]]]:
        """Each context that the settings ask for, with its arms. `peer` says whether the user named one."""
        playing = self.choose(chosen)
        for setting, values in chosen.items():
            for value in values:
                if not self._takers(playing, setting, value):
                    raise self._no_meaning(setting, value, playing)
        found = []
        for name in playing:
            values_by_setting = {s.name: self._values(name, s, chosen, peer) for s in self._contexts[name]}
            contexts = distinct(map(self.as_stored, crossed(values_by_setting)))
            found += [(context, self.designs[name].arms(chosen, context)) for context in contexts]
        return found

    def choose(self, chosen: Chosen) -> list[str]:
        """The names of the designs to play."""
        given = [(setting, value) for setting, values in chosen.items() for value in values]
        choosing = {setting for setting, value in given if not self._takers(self.defaults, setting, value)}

        def taken(name: str) -> int:
            return sum(self._takes(name, setting, value) for setting, value in given)

        names: list[str] = []
        for setting, value in given:
            if setting == DESIGN or (setting in choosing and DESIGN not in chosen):
                best = max(self._takers(self.designs, setting, value), key=taken)
                names += self._takers(self.defaults, setting, value) or [best]
        return [name for name in dict.fromkeys(names or self.defaults) if not self._is_ruled_out(name, chosen)]

    def _is_ruled_out(self, name: str, chosen: Chosen) -> bool:
        """The design has one of the settings, and takes none of its values."""
        own = chosen.keys() & self._own[name].keys()
        return any(not any(self._takes(name, setting, value) for value in chosen[setting]) for setting in own)

    def _takers(self, names: Iterable[str], setting: str, value: Value) -> list[str]:
        return [name for name in names if self._takes(name, setting, value)]

    def _takes(self, name: str, setting: str, value: Value) -> bool:
        """A switch that a design lacks is off in it."""
        if (own := self._own[name].get(setting)) is None:
            return value is False
        return value in own.values or bool(own.file or own.other)

    def _no_meaning(self, setting: str, value: Value, playing: Sequence[str]) -> InputError:
        where = f"in the design {' or '.join(playing)}" if playing else "beside the other settings"
        needed = " or ".join(self._takers(self.designs, setting, value))
        return InputError(
            f"the setting {setting}={spelled(value)} has no meaning {where}. It needs --set design={needed}."
        )

    def _values(self, name: str, setting: Setting, chosen: Chosen, peer: bool) -> list[Value]:
        if setting.name in chosen:
            return [value for value in chosen[setting.name] if self._takes(name, setting.name, value)]
        return [setting.with_peer if peer and isinstance(setting, PeerSetting) else setting.default]

    def as_stored(self, context: Condition) -> Condition:
        return {name: value for name, value in sorted(context.items()) if (name, value) not in self._unsaid.items()}


def _presentation(study: Study) -> list[Setting]:
    """The settings for how a decision is presented: those that the game offers, but for any that the design has."""
    game = study.game
    offered = [setting for setting in (WORDING, LANGUAGE) if setting in game.settings]
    if game.max_options:
        offered.append(ORDERS)
    if hasattr(game, "folder") and WORDING in offered and "purpose" in game.words_for({}):
        offered.append(AWARENESS)
    own = {setting.name for setting in (*study.arm_settings, *study.context_settings)}
    return [setting for setting in offered if setting.name not in own]


def _merged(settings: Iterable[Setting]) -> dict[str, Setting]:
    """By name, each with the values of all that have this name."""
    merged: dict[str, Setting] = {}
    for setting in settings:
        first = merged.setdefault(setting.name, setting)
        merged[setting.name] = replace(first, values=tuple(dict.fromkeys([*first.values, *setting.values])))
    return merged


def _checked(declared: object) -> dict[str, Study]:
    designs = dict(declared) if isinstance(declared, Mapping) and declared else {"": declared}
    studies = {str(name): one for name, one in designs.items() if isinstance(one, Study)}
    if others := [one for one in designs.values() if not isinstance(one, Study)]:
        raise InputError(f"a plug-in's study should be an ethogram Study, not a {type(others[0]).__name__}.")
    first = next(iter(studies.values()))
    for name, study in studies.items():
        if study.name != first.name or not issubclass(study.game, first.game):
            raise InputError(f"the design '{name}' must have the name and the game of {first.name}'s first design.")
    return studies


def _pooled(designs: dict[str, Study]) -> dict[str, Study]:
    if len(designs) == 1:
        return designs
    measures: dict[str, Measure] = {}
    for study in designs.values():
        for measure in study.measures:
            if measures.setdefault(measure.name, measure) != measure:
                raise InputError(f"two designs of {study.name} define '{measure.name}' differently. Rename one.")
    fits = {name: fit for study in designs.values() for name, fit in study.fits.items()}
    figures = {figure.title: figure for study in designs.values() for figure in study.figures}
    return {
        name: replace(study, measures=tuple(measures.values()), fits=fits, figures=tuple(figures.values()))
        for name, study in designs.items()
    }
