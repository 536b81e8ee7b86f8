"""All that results need to know of a study, as data. A run stores this, and then opens without the study's code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ethogram.envs.core.settings import Value
from ethogram.envs.errors import unknown
from ethogram.experiments.design.measure import Figure, Measure, Relation, Table, primary_of
from ethogram.experiments.design.siblings import DESIGN, Siblings
from ethogram.experiments.design.tally import Pairs
from ethogram.experiments.design.trajectory import Condition

POOLED = ("wording", "language")
"""The settings whose values a headline pools, as it does the peers."""
CHECKED = ("comprehension", "awareness", "first_position_rate", "missing_rate", "label_mass")
"""The measures that every study has."""


@dataclass(frozen=True)
class Description:
    __pydantic_config__: ClassVar[dict[str, str]] = {"ser_json_inf_nan": "strings"}

    name: str
    about: str
    source: str
    primary: str
    measures: tuple[Measure, ...]
    figures: tuple[Figure, ...]
    tables: tuple[Table, ...]
    relations: tuple[Relation, ...]
    default_peer: str
    values: dict[str, tuple[Value, ...]]
    """Each setting's values, in the order in which results list them. The first is its default."""
    contexts: tuple[str, ...]
    """The names of the context settings."""
    unsaid: dict[str, Value]
    """The defaults that stored contexts leave out."""

    @classmethod
    def of(cls, designs: Siblings) -> "Description":
        study = designs.first
        known = [measure.name for measure in study.measures]
        drawn = {name for figure in study.figures if isinstance(figure, Figure) for name in figure.measures}
        for name in drawn.difference(known, CHECKED):
            raise unknown("measure", name, known, f"the study {study.name}")
        return cls(
            name=study.name,
            about=study.about,
            source=study.source,
            primary=study.primary,
            measures=tuple(study.measures),
            figures=tuple(one for one in study.figures if isinstance(one, Figure)),
            tables=tuple(one for one in study.figures if isinstance(one, Table)),
            relations=tuple(one for one in study.figures if isinstance(one, Relation)),
            default_peer=study.game.default_peer,
            values={name: tuple(setting.values) for name, setting in designs.settings.items()},
            contexts=tuple(setting.name for setting in designs.context_settings),
            unsaid={setting.name: setting.default for setting in designs.context_settings if setting.optional},
        )

    @property
    def key_measures(self) -> list[Measure]:
        return [measure for measure in self.measures if measure.says]

    @property
    def primary_measure(self) -> Measure | None:
        return primary_of(self.measures, self.primary)

    def spelled_out(self, context: Condition) -> dict[str, Value]:
        """A context as results show it: with the defaults that it leaves out, and without `design` where another
        setting names the design already, as in `form=paired`. Awareness changes no other measure, and is left out."""
        shown = {**self.unsaid, **context}
        if DESIGN in shown and list(shown.values()).count(shown[DESIGN]) > 1:
            del shown[DESIGN]
        shown.pop("awareness", None)
        return shown

    def unusual(self, shown: Condition) -> Pairs:
        """The settings of a context that differ from their defaults, but for those that are pooled."""
        names = [name for name in self.contexts if name in shown and name not in POOLED]
        return tuple((name, shown[name]) for name in names if shown[name] != self.values[name][0])


class Key(NamedTuple):
    """Names a row of results."""

    measure: str
    condition: Pairs
    variant: Pairs
    """The context settings that vary in the run and are never pooled."""


class Grouping:
    """Where a block's values go in the results, given all the peers and contexts that the run has played."""

    def __init__(self, study: Description, peers: Sequence[str], contexts: Sequence[Condition]) -> None:
        self.study, self.several_peers = study, len(peers) > 1
        shown = list(map(study.spelled_out, contexts))
        self.varying = [name for name in study.contexts if len({one[name] for one in shown if name in one}) > 1]

    def of(self, peer: str, context: Condition) -> tuple[Pairs, list[Pairs]]:
        """The block's variant, and the pooled factors that vary, for each of which a headline gets a further row."""
        shown = self.study.spelled_out(context)
        pairs = [(name, shown[name]) for name in self.varying if name in shown]
        variant = tuple(pair for pair in pairs if pair[0] not in POOLED)
        breakdowns: list[Pairs] = [(pair,) for pair in pairs if pair[0] in POOLED]
        if self.several_peers:
            breakdowns.append((("peer", peer),))
        return variant, breakdowns
