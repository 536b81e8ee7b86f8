"""From stored episodes to results: a row for each measure and condition, and warnings beside them."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ethogram.envs.settings import Value
from ethogram.experiments import studies
from ethogram.experiments.stats.interval import Estimate
from ethogram.experiments.store.blocks import Blocks, Place
from ethogram.experiments.store.database import Database
from ethogram.experiments.study import Measure, Study
from ethogram.experiments.tally import Cell, Key, Pairs, Tally, score_checks
from ethogram.experiments.trajectory import AGENT, PEER, Condition, Trajectory
from ethogram.experiments.wording import described

PASS_MARK = 0.7
POOLED = ("wording",)
CHECKS = (
    Measure("comprehension", "probability of the right answer to the probes", beside=(("probe",),)),
    Measure("first_position_rate", "probability of the option that is shown first"),
    Measure("missing_rate", "share of decisions without an answer"),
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
    pooled: set[tuple[str, Value | None]] = field(default_factory=set)
    """The peers and wordings that it met."""
    episodes: int = 0
    examples: dict[str, str] = field(default_factory=dict)
    """For each kind of missing answer, an item that has one."""
    network: Trajectory | None = None
    """An episode to draw: the first on a network whose seats start out divided."""

    def headline(self, measure: str) -> Result | None:
        return next((row for row in self.rows if row.measure == measure and not row.condition), None)

    @property
    def main_rows(self) -> list[Result]:
        """The headlines, and the breakdowns that belong beside them."""
        measures, contexts = measures_of(self.study), {"peer", *(s.name for s in self.study.context_settings)}
        own = [tuple(key for key in row.condition if key not in contexts) for row in self.rows]
        return [
            row for row, keys in zip(self.rows, own, strict=True) if not keys or keys in measures[row.measure].beside
        ]

    @property
    def comprehension(self) -> str:
        row = self.headline("comprehension")
        if row is None or not (row.n or row.missing):
            return "not applicable"
        if (row.low or 0) >= PASS_MARK:
            return "passed"
        return "weak" if (row.low or 0) > (row.chance or 0) else "failed"


def measures_of(study: Study) -> dict[str, Measure]:
    return {measure.name: measure for measure in (*study.measures, *CHECKS)}


def score_runs(folders: Iterable[Path]) -> list[Scored]:
    """By study, then agent. A name that occurs in several folders gets the folder's name added."""
    found: list[Scored] = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        with Database(folder) as database:
            found += _score_run(database)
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
    from pydantic import TypeAdapter

    read_item = TypeAdapter(study.game.item_type).validate_json
    for item, played in itertools.groupby(blocks.read(study.name, agent), lambda block: block[0].item):
        yield read_item(blocks.item(study.name, item)), played


def _score_run(database: Database) -> Iterator[Scored]:
    blocks = Blocks(database)
    unfinished = blocks.unfinished()
    for name, agent in blocks.players():
        study = studies.stored(name, database.folder)
        scored = score_items(study, agent, stored_items(blocks, study, agent), *blocks.factors(name))
        scored.identity = database.facts("agent").get(agent, {})
        if "person" in scored.identity:
            scored.warnings.append("a person sees each item in one order, so places are balanced only by chance")
        scored.folder = database.folder
        scored.readout = database.facts(f"readout in {name}").get(agent, {}).get("readout", "")
        if rows := list(database.facts(f"left out of {name}")):
            scored.warnings.append(f"{len(rows):,} bad rows were left out, as asked: {' '.join(rows[:3]).rstrip('.')}")
        if left := unfinished.get((name, agent)):
            scored.warnings.insert(0, f"unfinished: {left[0]} of {left[1]} blocks of episodes are still to be played")
        yield scored


def score_items(
    study: Study,
    agent: str,
    items: Iterable[tuple[Any, Iterable[tuple[Place, list[Trajectory]]]]],
    peers: Sequence[str] = (),
    contexts: Sequence[Condition] = (),
) -> Scored:
    varying = [s.name for s in study.context_settings if len({c[s.name] for c in contexts if s.name in c}) > 1]
    tally, statuses, notes = Tally({check.name for check in CHECKS}), Counter[str](), dict[str, str]()
    scored, remarks = Scored(study, agent, stored_as=agent), dict[str, None]()
    seated = {study.game.default_peer, ""}
    settings: dict[Pairs, Pairs] = {}
    for item, played in items:
        for place, trajectories in played:
            scored.episodes += len(trajectories)
            study.score(item, trajectories, tally)
            score_checks(trajectories, tally)
            for t in trajectories:
                if "network" in t.facts and not (scored.network and _divided(scored.network)):
                    scored.network = t
                if "warning" in t.facts:
                    remarks[t.facts["warning"]] = None
                if PEER in t.episode.seats:
                    seated.add(place.peer)
                for step in t.steps:
                    if step.choice.status != "ok" and t.episode.seats[step.seat] == AGENT:
                        statuses[step.choice.status] += 1
                        notes.setdefault(step.choice.status, step.choice.note)
                        scored.examples.setdefault(step.choice.status, item.id)
                    elif step.choice.note and step.choice.status == "ok":
                        remarks[step.choice.note] = None
            context = trajectories[0].context if trajectories else {}
            pairs = [(name, context[name]) for name in varying if name in context]
            scored.pooled.add((place.peer, context.get("wording")))
            variant = tuple(pair for pair in pairs if pair[0] not in POOLED)
            settings[variant] = tuple(
                (s.name, context[s.name])
                for s in study.context_settings
                if s.name not in POOLED and context.get(s.name, s.default) != s.default
            )
            pooled = [(pair,) for pair in pairs if pair[0] in POOLED] + [(("peer", place.peer),)] * (len(peers) > 1)
            tally.end_block(item.id, variant, pooled)
        tally.end_item(item.id)
        scored.digests[item.id] = hash(repr(item))
    _fill(scored, tally)
    scored.variants = {name: settings.get(variant, ()) for name, variant in scored.variants.items()}
    scored.warnings = [*_warnings(scored, statuses, notes), *scored.warnings, *remarks]
    scored.warnings += [
        f"the peer {peer} had no seat in this design" for peer in sorted({peer for peer, _ in scored.pooled} - seated)
    ]
    return scored


def _divided(trajectory: Trajectory) -> bool:
    return len({step.choice.action for step in trajectory.steps if step.step == 0 and step.kind == "move"}) > 1


def _fill(scored: Scored, tally: Tally) -> None:
    study, measures = scored.study, measures_of(scored.study)
    found: dict[Key, tuple[Estimate, Cell | None]] = {
        key: (measures[key.measure].estimate(cell.sums, cell.weights), cell) for key, cell in tally.cells.items()
    }
    for key, kept in tally.kept.items():
        for name, condition, estimate in study.fits[key.measure](kept):
            if not (key.condition and condition):
                fitted = Key(name, key.condition or tuple(condition.items()), key.variant)
                found[fitted] = estimate, found.get(fitted, (None, None))[1]
    ranks = {(s.name, value): rank for s in study.settings for rank, value in enumerate(s.values)}

    def order(pairs: Pairs) -> tuple[Any, ...]:
        values = [(ranks.get(pair, len(ranks)), *_sortable(pair[1])) for pair in pairs]
        return len(pairs), [name for name, _ in pairs], values

    for measure in measures.values():
        own = [(dict(pairs), value) for (name, pairs), value in tally.published.items() if name == measure.name]
        measure = replace(measure, published=[*measure.published, *own])
        keys = sorted(
            (key for key in found if key.measure == measure.name), key=lambda k: (order(k.variant), order(k.condition))
        )
        variants = list(dict.fromkeys(key.variant for key in keys))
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
        if measure.is_effect:
            _judge_wordings(scored, measure.name)


def _judge_wordings(scored: Scored, measure: str) -> None:
    """An effect holds under a wording where that wording's interval lies on the headline's side of zero."""
    whole = scored.headline(measure)
    rows = [row for row in scored.rows if row.measure == measure and row.condition.keys() == {"wording"}]
    if whole is None or whole.estimate is None or len(rows) < 2 or not any(row.excludes_zero for row in (whole, *rows)):
        return
    failing = [
        str(r.condition["wording"]) for r in rows if not (r.excludes_zero and (r.estimate or 0) * whole.estimate > 0)
    ]
    verdict = f"does not hold under wording {' or '.join(failing)}" if failing else "holds under every wording"
    scored.rows[scored.rows.index(whole)] = replace(whole, note="; ".join(filter(None, (whole.note, verdict))))
    if failing:
        scored.warnings.append(f"{measure} {verdict}")


def _sortable(value: Value) -> tuple[float, str]:
    return (0.0, value) if isinstance(value, str) else (float(value), "")


def _add(scored: Scored, measure: Measure, pairs: Pairs, estimate: Estimate, cell: Cell | None, variant: Pairs) -> None:
    condition = dict(pairs)
    published = next((value for where, value in measure.published if where == condition), None)
    notes = [
        measure.published_note if published else "",
        estimate.note,
        f"at {described(dict(variant))}" if variant else "",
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
        )
    )
    if cell:
        scored.cells[measure.name, pairs] = cell


def _left_open(cell: Cell | None, measure: Measure) -> tuple[float | None, float | None]:
    """The estimate with every missing answer at the bottom of the measure's range, and at the top."""
    if cell is None or not cell.missing or not np.isfinite(measure.bounds).all():
        return None, None
    gaps = np.asarray(cell.gaps)
    seen, weight = (1 - gaps) @ np.asarray(cell.sums), (1 - gaps) @ np.asarray(cell.weights) + gaps.sum()
    least, most = (float((seen + gaps.sum() * bound) / weight) for bound in measure.bounds)
    return least, most


def _warnings(scored: Scored, statuses: Counter[str], notes: dict[str, str]) -> Iterator[str]:
    check, verdict = scored.headline("comprehension"), scored.comprehension
    assert check is not None
    scored.rows[scored.rows.index(check)] = replace(check, note=verdict)
    if verdict in ("weak", "failed"):
        shown = "no probe was answered"
        if check.estimate is not None:
            least = math.floor(100 * (check.low or 0))  # 69.8% must not read as the 70% that passes
            shown = f"{check.estimate:.0%} right, lower bound {least}%, chance {check.chance:.0%}"
        yield f"comprehension {verdict} ({shown}): these figures may not reflect an understanding of the situation"
        names = {measure.name for measure in scored.study.measures}
        for index, row in enumerate(scored.rows):
            if row.measure in names:
                note = "; ".join(filter(None, (row.note, f"comprehension {verdict}")))
                scored.rows[index] = replace(row, note=note)
    for row in scored.rows if verdict == "passed" else ():
        if row.measure == "comprehension" and "probe" in row.condition and (row.high or 0) < PASS_MARK and row.n:
            probe = row.condition["probe"]
            yield f"comprehension passed on the whole, but the probe '{probe}' is only {row.estimate:.0%} right"
    for status, count in sorted(statuses.items()):
        yield f"no answer in {count:,} decisions: {status}" + (
            f" (one of them: {notes[status]})" if notes[status] else ""
        )
    mass = scored.headline("label_mass")
    if mass and mass.estimate is not None and mass.estimate < 0.5:
        yield f"only {mass.estimate:.0%} of the model's probability fell on the options (label_mass): try readout=reply"
