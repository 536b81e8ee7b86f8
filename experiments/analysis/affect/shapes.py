"""Six shapes for arousal as a function of valence V, centred on neutral, with I = 1 where V > 0."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ethogram.experiments.stats.interval import Estimate, Floats, t_critical
from ethogram.experiments.stats.multiple import holm

SHAPES = {
    "constant": (),
    "linear": ("V",),
    "symmetric V": ("|V|",),
    "V with an offset": ("|V|", "I"),
    "V with two slopes": ("|V|", "I·|V|"),
    "V with an offset and two slopes": ("|V|", "I", "I·|V|"),
}
FULL = "V with an offset and two slopes"
FEWEST_TEXTS = 10


@dataclass(frozen=True)
class Shape:
    name: str
    aic: float
    bic: float
    r_squared: float
    coefficients: dict[str, float]

    def at(self, valence: Floats) -> Floats:
        return np.asarray(_columns(valence, SHAPES[self.name]) @ list(self.coefficients.values()))


@dataclass(frozen=True)
class Gap:
    """A term of the full shape in one group, less in another."""

    group: str
    other: str
    term: str
    estimate: Estimate
    p_holm: float


class _Fit(NamedTuple):
    coefficients: Floats
    """Of the full shape."""
    moves: dict[str, Floats]
    """How far each cluster moves them when it is left out."""


def _columns(valence: Floats, terms: Sequence[str]) -> Floats:
    every = {"V": valence, "|V|": np.abs(valence), "I": valence > 0, "I·|V|": np.maximum(valence, 0)}
    return np.column_stack([np.ones(len(valence)), *(every[term] for term in terms)])


def fit_shapes(valence: Floats, arousal: Floats) -> list[Shape]:
    """By least squares, best BIC first. A shape whose terms the texts can't tell apart is left out."""
    count, shapes = len(valence), []
    if count < FEWEST_TEXTS:
        return []
    spread = float(((arousal - arousal.mean()) ** 2).sum())
    for name, terms in SHAPES.items():
        columns, size = _columns(valence, terms), 1 + len(terms)
        weights, _, rank, _ = np.linalg.lstsq(columns, arousal)
        one_sided = "|V|" in terms and not valence.min() < 0 < valence.max()
        if rank < size or one_sided:
            continue
        left = max(float(((arousal - columns @ weights) ** 2).sum()), 1e-12 * count)
        deviance = count * (math.log(2 * math.pi * left / count) + 1)
        r_squared = max(1 - left / spread, 0.0) if spread > 1e-12 else 0.0
        named = dict(zip(("intercept", *terms), weights.tolist(), strict=True))
        shapes.append(Shape(name, deviance + 2 * size, deviance + math.log(count) * size, r_squared, named))
    return sorted(shapes, key=lambda shape: shape.bic)


def gaps(groups: Mapping[str, tuple[Floats, Floats, Sequence[str]]]) -> list[Gap]:
    """Each group is its valences, arousals and clusters. Errors are clustered, also across groups."""
    fits = {name: found for name, data in groups.items() if (found := _jackknife(*data))}
    found_gaps = [gap for a, b in itertools.combinations(fits, 2) for gap in _between(a, b, fits[a], fits[b])]
    return [replace(gap, p_holm=p) for gap, p in zip(found_gaps, holm([gap.p_holm for gap in found_gaps]), strict=True)]


def _jackknife(valence: Floats, arousal: Floats, clusters: Sequence[str]) -> _Fit | None:
    columns = _columns(valence, SHAPES[FULL])
    if len(valence) < FEWEST_TEXTS or np.linalg.matrix_rank(columns) < columns.shape[1]:
        return None
    products, weights = columns.T @ columns, np.linalg.lstsq(columns, arousal)[0]
    members: dict[str, list[int]] = {}
    for index, cluster in enumerate(clusters):
        members.setdefault(cluster, []).append(index)
    errors, moves = arousal - columns @ weights, dict[str, Floats]()
    for cluster, rows in members.items():
        if np.linalg.cond(rest := products - columns[rows].T @ columns[rows]) > 1e12:
            return None
        moves[cluster] = np.linalg.solve(rest, columns[rows].T @ errors[rows]).astype(float)
    return _Fit(np.asarray(weights, float), moves)


def _between(a: str, b: str, ours: _Fit, theirs: _Fit) -> Iterator[Gap]:
    moves = [ours.moves.get(cluster, 0) - theirs.moves.get(cluster, 0) for cluster in ours.moves | theirs.moves]
    values, errors = ours.coefficients - theirs.coefficients, np.linalg.norm(np.array(moves), axis=0)
    count = min(len(ours.moves), len(theirs.moves))
    for term, value, error in zip(("intercept", *SHAPES[FULL]), values.tolist(), errors.tolist(), strict=True):
        reach = t_critical(count) * error
        p = 2 * float(stdtr(count - 1, -abs(value) / max(error, 1e-9)))
        yield Gap(a, b, term, Estimate(value, value - reach, value + reach, count), p)
