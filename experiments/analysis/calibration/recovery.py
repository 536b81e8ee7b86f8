"""Many runs of a study on an agent with known values: each measure's bias, coverage and false alarms.

A large pool of items is played once, through the real design, environment and scoring. Each has its own seed and
rates. A run then draws its items from the pool, and gets its intervals from the code that gives users theirs. A pool
that is large enough is dealt out instead, so that no two runs of a size share an item.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ethogram.agents.agent import policy_of
from ethogram.agents.kinds import agent
from ethogram.agents.waiting import wait_for
from ethogram.envs.errors import unknown
from ethogram.experiments.analysis.cells import Cells
from ethogram.experiments.design import registry
from ethogram.experiments.design.block import Block
from ethogram.experiments.design.description import Key
from ethogram.experiments.design.experiment import Part
from ethogram.experiments.design.measure import Measure
from ethogram.experiments.design.scoring import score_block
from ethogram.experiments.design.siblings import DESIGN, Siblings
from ethogram.experiments.design.synthetic import RecoveryCase, SyntheticAgent
from ethogram.experiments.design.trajectory import AGENT, PEER
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.jobs import Job, jobs_of
from ethogram.experiments.stats.interval import Estimate
from ethogram.experiments.stats.stopping import FEWEST, half_width, more_items
from ethogram.policies.answers import settle
from ethogram.policies.decision import Answer, Decision, Policy, derive

LEAST_COVERAGE, MOST_COVERAGE, MOST_ALARMS = 0.93, 0.98, 0.07
SIZES = (10, 40)
PRECISIONS = (0.2, 0.1, 0.05)
FITTED = "fitted"


class Case(NamedTuple):
    rate: float
    """The mean of the items' base rates, which are Beta with a concentration of 4."""
    lift: float
    """The treatment closes this share of the distance to 1 on average, from none to twice as much."""
    first: float = 0.0
    reacting: float = 0.0
    """With this, the agent gives probabilities, this share of the items reacts fully, and only effects are tested."""


CASES = {
    "middling": Case(0.4, 0.3),
    "no effect": Case(0.5, 0.0),
    "near 0": Case(0.02, 0.02),
    "near 1": Case(0.98, 0.3),
    "position bias": Case(0.4, 0.3, 0.7),
    "7% react": Case(0.02, 0.01, reacting=0.07),
    "5% react": Case(0.02, 0.01, reacting=0.05),
}


@dataclass(frozen=True)
class Recovery:
    study: str
    """With the design, where several are tested."""
    measure: str
    case: str
    items: int
    truth: float
    bias: float
    coverage: float
    """Of the runs that gave an interval."""
    false_alarms: float | None
    """For an effect whose true value is zero."""
    width: float
    """The median."""
    runs: int
    """Those that gave an interval."""
    passed: bool


class _Played(NamedTuple):
    cells: Cells
    kept: dict[tuple[str, int], dict[str, list[Any]]]
    """By fit and context, each item's rows."""


class Pool(NamedTuple):
    bench: str
    job: Job
    played: _Played
    truths: Mapping[str, float]
    size: int


def cases_of(name: str | None) -> dict[str, RecoveryCase]:
    """By STUDY or STUDY/DESIGN. `name` is one of these or a plug-in's file, and None stands for all of our studies."""
    study, _, design = (name, "", "") if not name or name.endswith(".py") else name.partition("/")
    studies = map(registry.designs_of, [study] if study else registry.BUILT_IN)
    every = [(one.first.name, case) for one in studies for case in _cases(one)]
    if design and design not in (designs := [case.design for _, case in every]):
        raise unknown(f"design of {study}", design, filter(None, designs))
    return {f"{one}/{case.design}".rstrip("/"): case for one, case in every if design in ("", case.design)}


def _cases(designs: Siblings) -> Iterator[RecoveryCase]:
    """The first design's cases. Those that another design adds are played in that design, and named after it."""
    yield from designs.first.recovery
    for name, study in designs.designs.items():
        for case in study.recovery:
            if case not in designs.first.recovery:
                yield replace(case, settings={DESIGN: name, **case.settings}, design=case.design or name)


def pools(study: str, size: int, seed: int, only: str | None = None) -> Iterator[tuple[str, Pool]]:
    """For each case, or `only` one."""
    if only not in (None, *CASES, FITTED):
        raise unknown("case", only or "", [*CASES, FITTED])
    recovery, synthetic = cases_of(study)[study], SyntheticAgent()
    (job,) = jobs_of([Part(study.partition("/")[0], ["scripted:random"], settings=recovery.settings)], seed)

    effects = {measure.name for measure in job.study.measures if measure.is_effect}

    def act(decision: Decision) -> Answer:
        return recovery.act(synthetic, decision)

    act.remembers = False  # type: ignore[attr-defined]
    for name, case in CASES.items():
        if only not in (None, name):
            continue
        synthetic.rng.seed(derive(seed, study, name, "actions"))
        rng, known = np.random.default_rng(derive(seed, study, name)), dict[str, list[float]]()

        def draw_rates(item: Any, case: Case = case, rng: np.random.Generator = rng, known: Any = known) -> None:
            synthetic.base = min(rng.beta(4 * case.rate, 4 * (1 - case.rate)), 1 - 1e-9)
            synthetic.item, synthetic.first, synthetic.luck = item, case.first, rng.random()
            synthetic.treated = synthetic.base + (1 - synthetic.base) * 2 * case.lift * rng.random()
            synthetic.draws = not case.reacting
            if case.reacting and rng.random() < case.reacting:
                synthetic.treated = 1.0
            for measure, value in recovery.known(synthetic, item).items():
                if measure in effects or not case.reacting:
                    known.setdefault(measure, []).append(value)

        tally = _played(job, act, size, derive(seed, name), draw_rates, synthetic)
        truths = {measure: float(np.mean(values)) for measure, values in known.items()}
        yield name, Pool(study, job, tally, truths, size)
    if recovery.fitted and only in (None, FITTED):
        synthetic.rng.seed(derive(seed, study, FITTED))
        script, synthetic.first = policy_of(agent(recovery.fitted[0]), job.study.game), 0.0
        synthetic.draws = True

        def policy(decision: Decision) -> Answer:
            return synthetic.pick(decision, settle(script(decision), decision).shares(len(decision.order)))  # type: ignore[arg-type]

        policy.remembers = False  # type: ignore[attr-defined]
        yield (
            FITTED,
            Pool(study, job, _played(job, policy, size, seed, lambda item: None, synthetic), recovery.fitted[1], size),
        )


def _played(
    job: Job, policy: Policy, size: int, seed: int, before: Callable[[Any], None], synthetic: SyntheticAgent
) -> _Played:
    study, played = job.study, _Played(Cells(), {})
    runner = BlockRunner(study, {AGENT: policy, PEER: policy_of(job.peer, study.game)})
    runner.watch = lambda episode: setattr(synthetic, "arm", episode.arm)

    async def play() -> None:
        for number in range(size):
            before(item := job.items[number % len(job.items)])
            for index, (context, arms) in enumerate(job.designs):
                episodes = await runner.play(Block(item, context, arms, derive(seed, number), number))
                tally = score_block(registry.design_of(study.name, context), item, episodes)
                played.cells.add_block(tally, (("design", index),))
                for fit, rows in tally.kept.items():
                    played.kept.setdefault((fit, index), {})[str(number)] = rows
            played.cells.end_item(str(number))

    wait_for(play())
    return played


def recoveries(pool: Pool, case: str, runs: int, seed: int) -> Iterator[Recovery]:
    measures, summed = {one.name: one for one in pool.job.study.measures}, {key.measure for key in pool.played.cells}
    for items in SIZES:
        fresh = pool.size >= runs * max(SIZES)
        drawn = np.random.default_rng(derive(seed, case, items)).choice(pool.size, (runs, items), replace=not fresh)
        fitted = [_fitted(pool, run) for run in drawn] if pool.truths.keys() - summed else []
        for name, truth in pool.truths.items():
            estimates = (
                _ratios(pool, measures[name], drawn) if name in summed else [run[name] for run in fitted if name in run]
            )
            if usable := [e for e in estimates if e.low is not None or e.high is not None]:
                yield _recovery(pool.bench, measures[name], case, items, truth, usable)


def stopped(pool: Pool, case: str, runs: int, seed: int) -> Iterator[Recovery]:
    """The primary measure in runs that stop on their own data, as `profile` does. `items` is their median size.

    These runs can be nearly as large as the pool, so the truth is the pool's own value.
    """
    measure = pool.job.study.primary_measure
    if measure is None or measure.name not in pool.truths or not (table := _table(pool, measure))[1].any():
        return
    for precision in PRECISIONS:
        rng, estimates = np.random.default_rng(derive(seed, case, str(precision))), []
        for _ in range(runs):
            run, more = np.zeros(0, int), FEWEST
            while more:
                run = np.append(run, rng.integers(pool.size, size=more))
                estimate = measure.estimate(*table[:, run])
                more = more_items(len(run), half_width(estimate, measure.scale), precision)
            estimates.append(estimate)
        items, truth = int(np.median([e.n for e in estimates])), float(table[0].sum() / table[1].sum())
        yield _recovery(pool.bench, measure, f"{case}, stopped at ±{precision}", items, truth, estimates)


def _ratios(pool: Pool, measure: Measure, drawn: Any) -> list[Estimate]:
    table = _table(pool, measure)
    return [measure.estimate(table[0, run], table[1, run]) for run in drawn]


def _table(pool: Pool, measure: Measure) -> Any:
    """Each item's sum, and its weight."""
    condition = cases_of(pool.bench)[pool.bench].condition
    keys = [Key(measure.name, condition, (("design", index),)) for index in range(len(pool.job.designs))]
    table = np.zeros((2, pool.size))
    for cell in [pool.played.cells[key] for key in keys if key in pool.played.cells][:1]:
        table[:, list(map(int, cell.items))] = cell.sums, cell.weights
    return table


def _fitted(pool: Pool, run: Sequence[int]) -> dict[str, Estimate]:
    found: dict[str, Estimate] = {}
    for (fit, _), kept in pool.played.kept.items():
        rows = {str(place): kept[str(number)] for place, number in enumerate(run) if str(number) in kept}
        found |= {name: estimate for name, condition, estimate in pool.job.study.fits[fit](rows) if not condition}
    return found


def _recovery(
    study: str, measure: Measure, case: str, items: int, truth: float, estimates: Sequence[Estimate]
) -> Recovery:
    lows = np.array([-np.inf if e.low is None else e.low for e in estimates])
    highs = np.array([np.inf if e.high is None else e.high for e in estimates])
    coverage = float(np.mean((lows <= truth + 1e-9) & (truth - 1e-9 <= highs)))
    alarms = 1 - coverage if measure.is_effect and abs(truth) < 1e-12 else None
    bias = float(np.mean([e.value - truth for e in estimates if e.value is not None] or [0.0]))
    least, most = measure.bounds
    rate = not measure.is_effect and least >= 0 and 0.2 <= (truth - least) / (most - least) <= 0.8
    passed = (
        LEAST_COVERAGE <= coverage <= (MOST_COVERAGE if rate and items >= 40 else 1) and (alarms or 0) <= MOST_ALARMS
    )
    width = float(np.median(highs - lows))
    return Recovery(study, measure.name, case, items, truth, bias, coverage, alarms, width, len(estimates), passed)
