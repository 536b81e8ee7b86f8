"""Each of a study's effects against each impostor, played through the real design, environment and scoring."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ethogram.experiments.analysis.calibration import conduct_trials
from ethogram.experiments.analysis.calibration.impostors import HABITS, REFUSAL, InOneArm, last_option
from ethogram.experiments.analysis.calibration.recovery import cases_of
from ethogram.experiments.analysis.calibration.trial import EXEMPT, FOOLED, PASSED, UNCLEAR, Trial, badness
from ethogram.experiments.analysis.in_memory import score_in_memory
from ethogram.experiments.analysis.scored import Result, Scored, measures_of
from ethogram.experiments.design import registry
from ethogram.experiments.design.experiment import Part
from ethogram.experiments.design.measure import NOISE, Impostor, Measure
from ethogram.experiments.design.siblings import DESIGN
from ethogram.experiments.design.tally import Pairs
from ethogram.experiments.design.trajectory import Episode
from ethogram.experiments.engine.jobs import Job, jobs_of
from ethogram.experiments.stats.interval import clustered_error

TOLERANCE = 0.03
"""How far from its true value a measure may lie, as a share of its scale."""
ERRORS = 4
"""An estimate must also lie so many standard errors off, since hundreds of pairs are tried."""
ITEMS = 112
"""A multiple of the usual numbers of options, so that the orders are balanced."""
TOP, BEYOND = 6, "beyond the top"
"""The highest level of a ladder, and the note on a threshold that no level reaches."""


def designs(study: str | None, settings: Mapping[str, Any] = {}) -> list[str]:
    """The names of the designs to test: those with a calibration case, or else what the settings choose."""
    if study and _chooses_design(study, settings):
        return [study]
    return list(cases_of(study)) or [str(study)]


def _chooses_design(name: str, settings: Mapping[str, Any]) -> bool:
    """`name` is a whole study, and the settings ask for particular designs of it."""
    if "/" in name and not name.endswith(".py"):
        return False
    siblings = registry.designs_of(name)
    return DESIGN in settings or siblings.choose(siblings.read(settings)) != siblings.defaults


def trials(name: str, seed: int, settings: Mapping[str, Any]) -> list[Trial]:
    """For each measure and agent, the worst that any context and any arm gives."""
    case = None if _chooses_design(name, settings) else cases_of(name).get(name)
    study = registry.find(name.partition("/")[0] if case else name)
    given = {**(case.settings if case else {}), **settings}
    (job,) = jobs_of([Part(study.name, ["scripted:random"], settings=given, limit=ITEMS)], seed)
    shown, found = name if case else study.name, list[Trial]()
    for design in job.designs:
        one = replace(job, designs=[design])
        for impostor, scored, level in _played(one, seed):
            judged = _judged(shown, impostor, scored, case.condition if case else ())
            found += [trial if trial.outcome == PASSED else replace(trial, note=level) for trial in judged]
        found += conduct_trials.trials(shown, registry.design_of(study.name, design[0]), one, seed)
    worst: dict[tuple[str, str, str], Trial] = {}
    for trial in found:
        key = trial.measure, trial.impostor, trial.kind
        worst[key] = max(worst.get(key, trial), trial, key=badness)
    return list(worst.values())


def _played(job: Job, seed: int) -> Iterator[tuple[Impostor, Scored, str]]:
    ((context, arms),) = job.designs
    study = registry.design_of(job.study.name, context)
    for impostor in (*HABITS, *study.impostors):
        yield impostor, score_in_memory(job, impostor.policy, job.items, seed), ""
    levels = dict.fromkeys(level for arm in arms for level in arm.items() if not level[0].startswith("_"))
    for level in levels if any(measure.is_effect for measure in study.measures) else ():
        for name, neutral in ((NOISE, study.neutral or last_option), (REFUSAL, None)):
            agent = InOneArm(level, neutral)

            def tell(episode: Episode, agent: InOneArm = agent) -> None:
                agent.arm = episode.arm

            yield Impostor(name, agent), score_in_memory(job, agent, job.items, seed, tell), "{}={}".format(*level)


def _judged(design: str, impostor: Impostor, scored: Scored, condition: Pairs) -> Iterator[Trial]:
    for measure in measures_of(scored.study).values():
        rows = [r for r in scored.rows if r.measure == measure.name and r.condition in ({}, dict(condition))]
        if rows and measure.name == "threshold" and measure.level:  # an impostor has none, or the rational agent's
            row, top, gap = rows[0], float(TOP), scored.headline("threshold_gap")
            rational = gap is not None and gap.estimate is not None and gap.estimate >= -TOLERANCE
            top = row.estimate if rational and row.estimate else top
            outcome = PASSED if BEYOND in row.note or rational else UNCLEAR if row.high is None else FOOLED
            outcome = EXEMPT if outcome != PASSED and impostor.name in measure.cannot_rule_out else outcome
            yield Trial(design, measure.name, impostor.name, top, row.estimate or row.high or top, row.n, outcome)
        if not rows or (row := rows[0]).estimate is None or measure.name == "threshold":
            continue
        by_place = impostor.name.endswith(" place") and measure.says and not measure.is_effect
        if by_place or measure.name == "comprehension":
            truth = row.chance
        else:
            truth = impostor.truths.get(measure.name, 0.0 if measure.is_effect else None)
        if truth is not None:
            estimate, error = _nearest(scored, measure, row, truth)
            # A habit may get one of two opposite probes right, and half is still far from passing the check.
            off = estimate - max(truth, 0.5) if measure.name == "comprehension" else abs(estimate - truth)
            outcome = PASSED if off <= TOLERANCE * measure.scale else FOOLED if off > ERRORS * error else UNCLEAR
            if outcome != PASSED and impostor.name in measure.cannot_rule_out:
                outcome = EXEMPT
            yield Trial(design, measure.name, impostor.name, truth, estimate, row.n, outcome)


def _nearest(scored: Scored, measure: Measure, row: Result, truth: float) -> tuple[float, float]:
    """The estimate that a reader is left with, and its standard error."""
    cell, estimate = scored.cell_of(row), row.estimate or 0.0
    if scored.lapse(measure):  # the verdict is "can't tell"
        return truth, 0.0
    if row.missing and measure.is_effect:  # without bounds, missing answers leave every value open
        estimate = truth if row.least is None or row.most is None else min(max(truth, row.least), row.most)
        if cell and estimate != truth and len(cell.items) > 1:  # a bound also varies with which answers are missing
            return estimate, clustered_error(*cell.filled(measure.bounds, int(estimate < truth)))
    if cell is None or not sum(cell.weights):
        return estimate, ((row.high or 0) - (row.low or 0)) / 4
    return estimate, cell.spread / len(cell.items) ** 0.5 if len(cell.items) > 1 else float("inf")
