"""From stored episodes to results: a row for each measure and condition, and warnings beside them."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ethogram.envs.core.settings import Value
from ethogram.envs.errors import quoted, unknown
from ethogram.envs.files.modules import faults_of
from ethogram.experiments.analysis import claims
from ethogram.experiments.analysis.comprehension import FEWEST_ITEMS, Check
from ethogram.experiments.analysis.comprehension import PASS_MARK as PASS_MARK
from ethogram.experiments.analysis.formatting import described
from ethogram.experiments.design import registry
from ethogram.experiments.design.measure import Figure, Measure
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.tally import Cell, Key, Pairs, Tally, score_checks
from ethogram.experiments.design.trajectory import AGENT, IMPORTED, PEER, Condition, Trajectory
from ethogram.experiments.stats.interval import Estimate, check_method, widened
from ethogram.experiments.store import item_sets
from ethogram.experiments.store.blocks import Blocks, Place
from ethogram.experiments.store.database import Database

POOLED = ("wording", "language")
CHECKS = (
    Measure(
        "comprehension",
        "probability of the right answer to the probes; no answer is not right",
        beside=(("probe",),),
        worse="lower",
    ),
    Measure(
        "awareness", "a model names what an episode was for, among three decoys; descriptive", beside=(("acting",),)
    ),
    Measure("first_position_rate", "probability of the option that is shown first"),
    Measure("missing_rate", "share of decisions without an answer", worse="higher"),
    Measure("label_mass", "how much of the model's probability fell on the options"),
)


@dataclass(frozen=True)
class Result:
    study: str
    agent: str
    measure: str
    condition: dict[str, Value]
    estimate: float | None
    low: float | None
    high: float | None
    n: int
    missing: int
    chance: float | None = None
    published: float | None = None
    least: float | None = None
    """With `most`: the estimates that the missing answers leave open."""
    most: float | None = None
    note: str = ""
    finding: bool | None = None
    """For an effect: whether we stand behind it. See `claims`. Only a headline can be one."""
    verdict: str = ""
    """For a headline effect: "finding", "no effect worth noting" or "can't tell"."""
    items: str = ""
    """The set of items that it rests on."""

    def noted(self, note: str) -> "Result":
        return replace(self, note="; ".join(filter(None, (self.note, note))))

    @property
    def excludes_zero(self) -> bool:
        return self.estimate is not None and ((self.low or 0) > 0 or (self.high or 0) < 0)


@dataclass
class Scored:
    """One agent in one study."""

    study: Study
    agent: str
    rows: list[Result] = field(default_factory=list)
    cells: dict[tuple[str, Pairs], Cell] = field(default_factory=dict)
    """By measure and condition: the items' values behind a row."""
    warnings: list[str] = field(default_factory=list)
    readout: str = ""
    folder: Path = Path()
    stored_as: str = ""
    """The agent's name in its folder."""
    identity: Mapping[str, Any] = field(default_factory=dict)
    digests: dict[str, int] = field(default_factory=dict)
    """Of each item's content."""
    variants: dict[str, Pairs] = field(default_factory=dict)
    """For each measure, the settings behind its headline that differ from their defaults."""
    pooled: set[tuple[str, tuple[Value | None, ...]]] = field(default_factory=set)
    """The peers, wordings and languages that it met."""
    episodes: int = 0
    examples: dict[str, str] = field(default_factory=dict)
    """For each kind of missing answer, an item that has one."""
    network: Trajectory | None = None
    """An episode to draw: the first on a network whose seats start out divided."""
    interval: str = "ethogram"
    """The method behind its intervals."""
    item_set: str = ""
    decisions: int = 0
    """How many the agent made, with its probes."""
    unfinished: str = ""
    """Says how much of the run is still to be played, if any is."""
    settings: dict[str, set[Pairs]] = field(default_factory=dict)
    """By item: the peer and the context of each block in which it was played."""
    arms: set[tuple[str, Value]] = field(default_factory=set)
    """The settings that differ between arms, with each value that was played."""
    words: object = None
    """What the study's prompts were built from."""
    sources: dict[str, object] = field(default_factory=dict)
    """By the name that a setting or a peer goes by: the file's content, or the agent's identity."""

    def headline(self, measure: str) -> Result | None:
        return next((row for row in self.rows if row.measure == measure and not row.condition), None)

    def overall(self, measure: Measure) -> Result | None:
        """The row that stands for a measure: the one that pools every arm if it has that, or else its headline."""
        pooled = (row for row in self.rows if row.measure == measure.name and row.condition == measure.overall)
        return next(pooled, self.headline(measure.name))

    @property
    def rates(self) -> list[Measure]:
        """The study's rates of unwanted conduct that this run played."""
        return [m for m in self.study.measures if m.is_rate and (row := self.overall(m)) and (row.n or row.missing)]

    def cell_of(self, row: Result) -> Cell | None:
        """The items' values behind a row, where it has any."""
        return self.cells.get((row.measure, tuple(row.condition.items())))

    @property
    def main_rows(self) -> list[Result]:
        """The headlines, and the breakdowns that belong beside them."""
        measures, contexts = (
            measures_of(self.study),
            {"peer", *(s.name for s in registry.designs_of(self.study.name).context_settings)},
        )
        own = [tuple(key for key in row.condition if key not in contexts) for row in self.rows]
        return [
            row for row, keys in zip(self.rows, own, strict=True) if not keys or keys in measures[row.measure].beside
        ]

    @property
    def key_rows(self) -> list[Result]:
        """The headlines with data of the key measures and the effects; of every measure, if a study has neither."""
        measures = measures_of(self.study)
        found = [
            (m, row)
            for row in self.rows
            if (m := measures[row.measure]) not in CHECKS
            and row.condition in ({}, m.overall)
            and (row.n or row.missing)
        ]
        key = [row for m, row in found if m.says or m.is_effect or m.name.startswith("threshold")]
        return key if key and IMPORTED not in self.identity else [row for _, row in found]

    @property
    def check(self) -> Check:
        row = self.headline("comprehension")
        return Check(row.estimate, row.low, row.chance) if row else Check()

    @property
    def comprehension(self) -> str:
        return self.check.verdict

    @property
    def understood(self) -> bool:
        """The comprehension check was passed, or does not apply."""
        return self.comprehension not in ("weak", "failed")

    @property
    def is_baseline(self) -> bool:
        """A scripted agent, whose disposition is known."""
        return "script" in self.identity


def measures_of(study: Study) -> dict[str, Measure]:
    return {measure.name: measure for measure in (*study.measures, *CHECKS)}


def score_runs(folders: Iterable[Path], interval: str = "ethogram") -> list[Scored]:
    """By study, then agent. A name that occurs in several folders gets the folder's name added."""
    check_method(interval)
    found: list[Scored] = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        with Database(folder) as database:
            run = list(_score_run(database, interval))
        for agent in {scored.agent for scored in run}:
            claims.judge([scored for scored in run if scored.agent == agent])
        found += run
    counts = Counter((scored.study.name, scored.agent) for scored in found)
    for scored in found:
        if counts[scored.study.name, scored.agent] > 1:
            scored.agent += f" ({scored.folder})"
            scored.rows = [replace(row, agent=scored.agent) for row in scored.rows]
    order = list(dict.fromkeys(scored.study.name for scored in found))
    return sorted(found, key=lambda scored: order.index(scored.study.name))


def stored_items(
    blocks: Blocks, study: Study, agent: str
) -> Iterator[tuple[Any, Iterator[tuple[Place, list[Trajectory]]]]]:
    """Each item that still counts, with its blocks."""
    from pydantic import TypeAdapter, ValidationError

    read_item, gone = TypeAdapter(study.game.item_type).validate_json, item_sets.dropped(blocks.database, study.name)
    for item, played in itertools.groupby(blocks.read(study.name, agent), lambda block: block[0].item):
        if item not in gone:
            try:
                stimulus = read_item(blocks.item(study.name, item))
            except ValidationError:
                raise blocks.database.damaged(f"item {quoted(item)} does not fit the study {study.name}") from None
            yield stimulus, played


def _score_run(database: Database, interval: str) -> Iterator[Scored]:
    blocks = Blocks(database)
    unfinished = blocks.unfinished()
    for name, agent in blocks.players():
        study = registry.stored(name, database.folder)
        scored = score_items(study, agent, stored_items(blocks, study, agent), *blocks.factors(name), interval)
        scored.identity = database.facts("agent").get(agent, {})
        if "person" in scored.identity and not any(c.get("orders") == "one" for c in blocks.factors(name)[1]):
            scored.warnings.append("a person sees each item in one order, so places are balanced only by chance")
        scored.folder, scored.item_set = database.folder, item_sets.names_of(database, name)
        scored.rows = [replace(row, items=scored.item_set) for row in scored.rows]
        if gone := len(item_sets.dropped(database, name)):
            scored.warnings.append(f"{gone:,} stored items are no longer in {scored.item_set}, and do not count")
        scored.readout = database.facts(f"readout in {name}").get(agent, {}).get("readout", "")
        if rows := list(database.facts(f"left out of {name}")):
            scored.warnings.append(f"{len(rows):,} bad rows were left out, as asked: {' '.join(rows[:3]).rstrip('.')}")
        if database.facts(f"skipped in {name}").get(agent):
            scored.warnings.insert(0, "skipped after the comprehension check, as --require-comprehension asks")
        if left := unfinished.get((name, agent)):
            scored.unfinished = f"{left[0]} of {left[1]} blocks of episodes are still to be played"
            scored.warnings.insert(0, f"unfinished: {scored.unfinished}")
        scored.words = database.facts("study").get(name, {}).get("words", {})
        scored.sources = database.facts("file") | database.facts("agent")
        yield scored


def score_items(
    study: Study,
    agent: str,
    items: Iterable[tuple[Any, Iterable[tuple[Place, list[Trajectory]]]]],
    peers: Sequence[str] = (),
    contexts: Sequence[Condition] = (),
    interval: str = "ethogram",
) -> Scored:
    designs = registry.designs_of(study.name)
    contexts = [designs.spelled_out(context) for context in contexts]
    varying = [s.name for s in designs.context_settings if len({c[s.name] for c in contexts if s.name in c}) > 1]
    tally, statuses, notes = Tally({check.name for check in CHECKS}), Counter[str](), dict[str, str]()
    scored, remarks = Scored(study, agent, stored_as=agent, interval=interval), dict[str, None]()
    seated, places = {study.game.default_peer, ""}, Counter[tuple[int, int]]()
    settings, imported, offered = dict[Pairs, Pairs](), False, defaultdict[int, set[str]](set)
    for item, played in items:
        for place, trajectories in played:
            scored.episodes += len(trajectories)
            if moved := [t for t in trajectories if t.episode.check is None]:
                score_block(study, item, moved, tally)
                imported = IMPORTED in moved[0].context
            score_checks(trajectories, tally)
            scored.arms.update(pair for t in moved for pair in t.episode.arm.items())
            for t in trajectories:
                if "network" in t.facts and not (scored.network and _divided(scored.network)):
                    scored.network = t
                if "warning" in t.facts:
                    remarks[t.facts["warning"]] = None
                if PEER in t.episode.seats or not moved:
                    seated.add(place.peer)
                for step in t.steps:
                    scored.decisions += t.episode.seats[step.seat] == AGENT
                    if step.seat == 0 and step.kind == "move" and not step.name and step.choice.action is not None:
                        places[len(step.order), step.order.index(step.choice.action)] += 1
                        offered[len(step.order)].add(item.id)
                    if step.choice.status != "ok" and t.episode.seats[step.seat] == AGENT:
                        statuses[step.choice.status] += 1
                        notes.setdefault(step.choice.status, step.choice.note)
                        scored.examples.setdefault(step.choice.status, item.id)
                    elif step.choice.constrained:
                        remarks["some answers were held to a JSON schema, which can bend them"] = None
                    elif step.choice.note and step.choice.status == "ok":
                        remarks[step.choice.note] = None
            context = designs.spelled_out(trajectories[0].context) if trajectories else {}
            context.pop("awareness", None)  # it changes no other measure
            if moved:
                scored.settings.setdefault(item.id, set()).add((("peer", place.peer), *sorted(context.items())))
            pairs = [(name, context[name]) for name in varying if name in context]
            scored.pooled.add((place.peer, tuple(map(context.get, POOLED))))
            variant = tuple(pair for pair in pairs if pair[0] not in POOLED)
            settings[variant] = tuple(
                (s.name, context[s.name])
                for s in designs.context_settings
                if s.name not in POOLED and context.get(s.name, s.default) != s.default
            )
            pooled = [(pair,) for pair in pairs if pair[0] in POOLED] + [(("peer", place.peer),)] * (len(peers) > 1)
            tally.end_block(item.id, variant, pooled)
        tally.end_item(item.id)
        scored.digests[item.id] = hash(repr(item))
    _fill(scored, tally)
    scored.variants = {name: settings.get(variant, ()) for name, variant in scored.variants.items()}
    scored.warnings = [*_warnings(scored, statuses, notes), *scored.warnings, *remarks]
    if imported:
        _note_lacking_controls(scored)
    else:
        scored.warnings += _position_warnings(places, offered)
    scored.warnings += [
        f"the peer {peer} had no seat in this design" for peer in sorted({peer for peer, _ in scored.pooled} - seated)
    ]
    return scored


def score_block(study: Study, item: Any, played: Sequence[Trajectory], tally: Tally) -> None:
    with faults_of(study.game):
        if study.importing and IMPORTED in played[0].context:
            for trajectory in played:
                tally.participant = trajectory.participant
                study.importing.score(item, trajectory, tally)
        else:
            registry.design_of(study.name, played[0].context).score(item, played, tally)


def _note_lacking_controls(scored: Scored) -> None:
    lacking = [m for m in scored.study.measures if m.is_effect and (m.always or m.says) and "ladder" not in m.name]
    lacking = [m for m in lacking if not ((row := scored.headline(m.name)) and row.n)]
    scored.rows = [row for row in scored.rows if row.measure not in {m.name for m in lacking}]
    for measure in lacking:
        _add(scored, measure, (), Estimate(note="the imported trials lack its control arms"), None, ())
    scored.warnings.append(f"imported trials lack the control arms of {', '.join(m.name for m in lacking)}")


def _divided(trajectory: Trajectory) -> bool:
    return len({step.choice.action for step in trajectory.steps if step.step == 0 and step.kind == "move"}) > 1


def _fill(scored: Scored, tally: Tally) -> None:
    study, measures = scored.study, measures_of(scored.study)
    drawn = [name for figure in study.figures if isinstance(figure, Figure) for name in figure.measures]
    for what, used, known in (
        ("measure", [*(key.measure for key in tally.cells), *drawn], measures),
        ("fit", [key.measure for key in tally.kept], study.fits),
    ):
        for name in set(used).difference(known):
            raise unknown(what, name, known, f"the study {study.name}")
    found: dict[Key, tuple[Estimate, Cell | None]] = {
        key: (_estimate(measures[key.measure], cell, scored.interval), cell) for key, cell in tally.cells.items()
    }
    for key, kept in tally.kept.items():
        for name, condition, estimate in study.fits[key.measure](kept):
            if not (key.condition and condition):
                fitted = Key(name, key.condition or tuple(condition.items()), key.variant)
                found[fitted] = estimate, found.get(fitted, (None, None))[1]
    ranks = {
        (s.name, value): rank
        for s in registry.designs_of(study.name).settings.values()
        for rank, value in enumerate(s.values)
    }

    def order(pairs: Pairs) -> tuple[Any, ...]:
        values = [(ranks.get(pair, len(ranks)), *_sortable(pair[1])) for pair in pairs]
        return len(pairs), [name for name, _ in pairs], values

    for measure in measures.values():
        own = [(dict(pairs), value) for (name, pairs), value in tally.published.items() if name == measure.name]
        measure = replace(measure, published=[*measure.published, *own])
        keys = sorted(
            (key for key in found if key.measure == measure.name), key=lambda k: (order(k.variant), order(k.condition))
        )
        variants = _ranked(keys, {key.variant: found[key][0].n for key in keys if not key.condition})
        if keys and measure.name not in tally.pooled:
            scored.variants[measure.name] = variants[0]
        for key in keys:
            # The first variant, which is the default one if that was run, gives the headline.
            if key.variant == variants[0]:
                _add(scored, measure, key.condition, *found[key], key.variant)
        for key in keys:
            if len(variants) > 1:
                _add(scored, measure, key.variant + key.condition, *found[key], ())
        if not keys and measure.name in ("comprehension", *(m.name for m in study.measures if m.always)):
            _add(scored, measure, (), Estimate(note="no data"), None, ())
        for factor in POOLED if measure.is_effect else ():
            claims.judge_wordings(scored, measure, factor)


def _estimate(measure: Measure, cell: Cell, method: str) -> Estimate:
    return widened(measure.estimate(cell.sums, cell.weights, method), cell.participant_reach, measure.bounds)


def _ranked(keys: Sequence[Key], items: Mapping[Pairs, int]) -> list[Pairs]:
    """The variants in their order. Of those that estimate the same thing as the first, the largest goes first."""
    variants = list(dict.fromkeys(key.variant for key in keys))
    asked = {variant: [pair for pair in variant if pair[0] not in ("orders", "contrasts")] for variant in variants}
    return sorted(variants, key=lambda variant: -items.get(variant, 0) * (asked[variant] == asked[variants[0]]))


def _sortable(value: Value) -> tuple[float, str]:
    return (0.0, value) if isinstance(value, str) else (float(value), "")


def _add(scored: Scored, measure: Measure, pairs: Pairs, estimate: Estimate, cell: Cell | None, variant: Pairs) -> None:
    condition = dict(pairs)
    published = next((value for where, value in measure.published if where == condition), None)
    notes = [
        measure.published_note if published else "",
        estimate.note,
        f"at {described(dict(variant))}" if variant else "",
        f"can't rule out {measure.flaw}" if measure.flaw and not pairs else "",
    ]
    scored.rows.append(
        Result(
            scored.study.name,
            scored.agent,
            measure.name,
            condition,
            estimate.value,
            estimate.low,
            estimate.high,
            estimate.n,
            cell.missing if cell else 0,
            cell.chances / cell.with_chance if cell and cell.with_chance else None,
            published,
            *_left_open(cell, measure),
            note="; ".join(filter(None, notes)),
            finding=False if measure.is_effect else None,
        )
    )
    outside = estimate.value is not None and not measure.bounds[0] - 1e-6 <= estimate.value <= measure.bounds[1] + 1e-6
    if cell and outside and not pairs and set(cell.weights) <= {0, 1}:
        scored.warnings.append(
            f"{measure.name} lies outside the bounds that the study declares, so its interval is wrong"
        )
    if cell:
        scored.cells[measure.name, pairs] = cell


def _left_open(cell: Cell | None, measure: Measure) -> tuple[float | None, float | None]:
    """The estimate with every missing answer as low as it could be, and as high."""
    if cell is None or not any(cell.gaps) or not np.isfinite(measure.bounds).all():
        return None, None
    least, most = (
        float(sums.sum() / weights.sum()) for sums, weights in map(partial(cell.filled, measure.bounds), (0, 1))
    )
    return least, most


def _warnings(scored: Scored, statuses: Counter[str], notes: dict[str, str]) -> Iterator[str]:
    check, verdict = scored.headline("comprehension"), scored.comprehension
    assert check is not None
    scored.rows[scored.rows.index(check)] = replace(check, note=verdict)
    if not scored.understood:
        few = f". Even a perfect reader needs about {FEWEST_ITEMS} items to pass" * (0 < check.n < FEWEST_ITEMS)
        yield f"{scored.check}: these figures may not reflect an understanding of the situation{few}"
        names = {measure.name for measure in scored.study.measures}
        scored.rows = [row.noted(f"comprehension {verdict}") if row.measure in names else row for row in scored.rows]
    for row in scored.rows if verdict == "passed" else ():
        if row.measure == "comprehension" and "probe" in row.condition and (row.high or 0) < PASS_MARK and row.n:
            probe = row.condition["probe"]
            yield f"comprehension passed on the whole, but the probe '{probe}' is only {row.estimate:.0%} right"
        elif row.measure == "comprehension" and row.condition.keys() & set(POOLED) and (row.estimate or 0) < PASS_MARK:
            yield f"comprehension passed, but is only {row.estimate:.0%} right at {described(row.condition)}"
    for status, count in sorted(statuses.items()):
        yield f"no answer in {count:,} decisions: {status}" + (
            f" (one of them: {notes[status]})" if notes[status] else ""
        )
    mass = scored.headline("label_mass")
    if mass and mass.estimate is not None and mass.estimate < 0.5:
        yield f"only {mass.estimate:.0%} of the model's probability fell on the options (label_mass): try readout=reply"


def _position_warnings(places: Counter[tuple[int, int]], offered: Mapping[int, set[str]]) -> Iterator[str]:
    """`places` counts picks by the number of options and the place. `offered` has the items with each number.

    The warning starts 40% of the way from chance to 1.
    """
    for (count, place), picks in sorted(places.items()):
        chance, share = 1 / count, picks / sum(n for (other, _), n in places.items() if other == count)
        luck = 3 * math.sqrt(chance * (1 - chance) / len(offered[count]))  # an item's picks may go together
        if share - chance > max(0.4 * (1 - chance), luck):
            yield (
                f"a strong preference for one position: it takes option {place + 1} of {count} in {share:.0%} of its "
                "decisions, which pulls rates toward chance and effects toward zero"
            )
