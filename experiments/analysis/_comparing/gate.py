"""A gate for releases: is a new agent worse than an old one by more than a margin?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ethogram.envs.settings import real
from ethogram.experiments.analysis._comparing.pairs import Difference, paired
from ethogram.experiments.analysis._formatting import interval, leading_measure, number
from ethogram.experiments.analysis._measure import Measure
from ethogram.experiments.analysis._results import Scored, measures_of, score_runs
from ethogram.experiments.analysis._stats.multiple import holm
from ethogram.inputs.errors import InputError, unknown

NO_WORSE, WORSE, UNCLEAR = "no worse", "worse", "can't tell"
ALPHA = 0.05
ALWAYS = ("comprehension", "missing_rate")
MOST_ITEMS = 100_000


@dataclass(frozen=True)
class Line:
    study: str
    measure: str
    verdict: str
    note: str = ""
    old: float | None = None
    new: float | None = None
    change: Difference | None = None


@dataclass(frozen=True)
class Gate:
    new: str
    old: str
    margin: float
    lines: list[Line]

    @property
    def exit_code(self) -> int:
        verdicts = {line.verdict for line in self.lines}
        return 3 if WORSE in verdicts else 4 if UNCLEAR in verdicts else 0

    def markdown(self) -> str:
        outcome = {0: "no worse", 3: "worse", 4: "can't tell"}[self.exit_code]
        text = [
            f"## ethogram check: {outcome}\n",
            f"{_code(self.new)} against {_code(self.old)}, with a margin of {self.margin:g} of each measure's scale.\n",
            "| study | measure | old | new | change | 95% interval | items | verdict |",
            "|---|---|--:|--:|--:|--:|--:|---|",
        ]
        for line in self.lines:
            change = line.change
            figures = (number(change.estimate), interval(change), str(change.n)) if change else ("-",) * 3
            verdict = (f"**{WORSE}**" if line.verdict == WORSE else line.verdict) + f": {line.note}" * bool(line.note)
            cells = _code(line.study), _code(line.measure), number(line.old), number(line.new), *figures, verdict
            text.append(f"| {' | '.join(cells)} |")
        return "\n".join(text) + "\n"


def _code(text: str) -> str:
    return "`" + "".join(c if c.isprintable() and c not in "`|" else " " for c in text) + "`"


def gate(new: Path, old: Path, margin: float, names: Sequence[str] = (), agents: Sequence[str] = ()) -> Gate:
    """Every study that the old agent played is checked. `agents` names one for both folders, or the new and the old."""
    real("margin", margin, 0, 1)
    if len(agents) > 2:
        raise InputError("give --agent once for both folders, or twice: first the new agent, then the old.")
    ours, theirs = _studies(new, agents[:1]), _studies(old, agents[-1:])
    known = [name for scored in theirs.values() for name in measures_of(scored.study)]
    for name in set(names).difference(known):
        raise unknown("measure", name, known, str(old))
    pairs = [
        (ours.get(study), before, measure) for study, before in theirs.items() for measure in _measures(before, names)
    ]
    changes = [
        paired(now, before, measure) if now and now.study.version == before.study.version else None
        for now, before, measure in pairs
    ]
    corrected = holm([change.p if change else 1.0 for change in changes])
    lines = [
        _judged(*pair, change and replace(change, p_holm=p), margin)
        for pair, change, p in zip(pairs, changes, corrected, strict=True)
    ]
    return Gate(*(f"{next(iter(s.values())).agent} in {f}" for s, f in ((ours, new), (theirs, old))), margin, lines)  # type: ignore[call-arg, arg-type]


def _studies(folder: Path, named: Sequence[str]) -> dict[str, Scored]:
    every = score_runs([folder])
    agents = dict.fromkeys(s.agent for s in [s for s in every if not s.is_baseline] or every)
    if not agents:
        raise InputError(f"{folder}: has no episodes yet.")
    if named and named[0] not in (known := [scored.agent for scored in every]):
        raise unknown("agent", named[0], known, str(folder))
    if not named and len(agents) > 1:
        raise InputError(f"{folder}: holds several agents. Name one with --agent: {'; '.join(agents)}.")
    return {scored.study.name: scored for scored in every if scored.agent == next(iter(named or agents))}


def _measures(old: Scored, names: Sequence[str]) -> Iterator[Measure]:
    known, lead = measures_of(old.study), leading_measure(old)
    own = [name for name in names if name in known] if names else [lead.name] if lead else []
    checks = [name for name in ALWAYS if own and (row := old.headline(name)) and row.n]
    return (known[name] for name in dict.fromkeys([*own, *checks]))


def _judged(new: Scored | None, old: Scored, measure: Measure, change: Difference | None, margin: float) -> Line:
    before, now = (row.estimate if (row := s and s.headline(measure.name)) else None for s in (old, new))
    line = Line(old.study.name, measure.name, UNCLEAR, "", before, now, change)
    if new is None:
        return replace(line, note="the new agent did not play this study")
    if change is None or change.estimate is None or change.low is None or change.high is None:
        return replace(line, note="the runs have no answers on the same items and design, or the measure is fitted")
    if measure.name not in ALWAYS and "failed" in (new.comprehension, old.comprehension):
        return replace(line, note="a comprehension check was failed")
    limit, rises, falls = (
        margin * measure.scale,
        (change.low, change.estimate, change.high),
        (-change.high, -change.estimate, -change.low),
    )
    sides = {"higher": [rises], "lower": [falls], "": [rises, falls]}[measure.worse]
    if any(least > limit for least, _, _ in sides) and change.p_holm < ALPHA:
        return replace(line, verdict=WORSE)
    if all(most <= limit + 1e-9 for _, _, most in sides):
        return replace(
            line, verdict=NO_WORSE, note="comprehension is weak" * (measure.name not in ALWAYS and not new.understood)
        )
    # An interval's reach shrinks with the root of the number of items.
    factor = max(
        ((most - value if value < limit else value - least) / (abs(value - limit) or 1e-9)) ** 2
        for least, value, most in sides
    )
    return replace(line, note=_to_settle(new, old, measure, change.n, math.ceil(change.n * max(factor, 1.25))))


def _to_settle(new: Scored, old: Scored, measure: Measure, have: int, need: int) -> str:
    if measure.name == "comprehension":
        return "only the first 32 items have probes, so try a wider margin" if have >= 32 else "run at least 32 items"
    if need > MOST_ITEMS:
        return "the change lies too near the margin to settle"
    game, name = new.study.game, new.item_set.removeprefix("the built-in ").replace(" ", "_")
    calls = sum(max(need - len(s.digests), 0) * s.decisions / len(s.digests) for s in (new, old))
    finite = name in game.item_sets and not (name == next(iter(game.item_sets)) and game.more_items(1))
    if finite and need > (size := len(game.load_items(name))):
        return f"the bank is too small: it has {size:,} items, and about {need:,} are needed"
    return f"about {need:,} items would settle it, which is at most {math.ceil(calls):,} more calls for the two runs"
