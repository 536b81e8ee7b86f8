"""Conditional logit on choice shares, with errors clustered by item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ethogram import study as eg

Floats = NDArray[np.float64]
Features = tuple[tuple[float, ...], ...]
Case = tuple[Features, Sequence[float]]
"""Each option's features, and the share of the choice that it got."""

_NEVER = 1e-12


@dataclass(frozen=True)
class Fitted:
    coefficients: Floats
    influence: Floats
    """A row for each item: what it adds to the coefficients."""
    unseen: Floats
    """The covariance that one more decision's noise would add, so that items that agree don't give certainty.
    For imported trials, it includes that between participants."""

    def covariance(self) -> Floats:
        n = len(self.influence)
        return self.influence.T @ self.influence * n / (n - 1) + self.unseen


class Choices:
    """Cases by item. Every item weighs the same, however many cases it has."""

    def __init__(self, items: Sequence[Sequence[Case]], participants: Sequence[Sequence[str]] = ()) -> None:
        """With a participant for each case, errors are clustered by participant too."""
        self.n, self._items, self._participants = len(items), items, participants
        merged: dict[tuple[int, Features], list[float]] = {}
        for index, cases in enumerate(items):
            for features, shares in cases:
                sums = merged.setdefault((index, features), [0.0] * len(shares))
                for option, share in enumerate(shares):
                    sums[option] += share / len(cases)
        width = max(map(len, merged.values()))
        self.item = np.array([index for index, _ in merged])
        table = np.array([rows + rows[:1] * (width - len(rows)) for _, rows in merged], float)
        self.features = table - table[:, :1]
        self.shares = np.array([sums + [0.0] * (width - len(sums)) for sums in merged.values()])
        self.offered = np.arange(width) < np.array([len(sums) for sums in merged.values()])[:, None]

    def advantages(self) -> Floats:
        """The features of each option that was ever chosen, less those of each option beside it."""
        pairs = (self.shares > _NEVER)[:, :, None] & self.offered[:, None, :]
        return np.unique((self.features[:, :, None] - self.features[:, None, :])[pairs].round(9), axis=0)

    def identified(self) -> bool:
        return bool(np.linalg.matrix_rank(self.features[self.offered], tol=1e-7) == self.features.shape[2])

    def separated(self) -> bool:
        """Is there a direction along which the likelihood only ever grows?"""
        # Two options that were both chosen in one case hold the likelihood back along their difference.
        chosen = self.shares > _NEVER
        first = self.features[np.arange(len(chosen)), chosen.argmax(1)]
        if np.linalg.matrix_rank((self.features - first[:, None])[chosen], tol=1e-7) == self.features.shape[2]:
            return False
        from scipy.optimize import linprog

        gaps = self.advantages()
        best = linprog(-gaps.sum(0), A_ub=-gaps, b_ub=np.zeros(len(gaps)), bounds=(-1, 1))
        return bool(best.status == 0 and -best.fun > 1e-6)

    def fit(self) -> Fitted | None:
        """By Newton's method. None if it doesn't converge."""
        theta = np.zeros(self.features.shape[2])
        loss, scores, hessian = self._at(theta)
        for _ in range(200):
            if np.linalg.cond(hessian) > 1e13:
                return None
            step = np.linalg.solve(hessian, scores.sum(0))
            if np.abs(step).max() < 1e-8 * (1 + np.abs(theta).max()):
                inverse = np.linalg.inv(hessian)
                by_item = np.zeros((self.n, len(theta)))
                np.add.at(by_item, self.item, scores)
                unseen = inverse / self.n + inverse @ self._between_participants(theta) @ inverse
                return Fitted(theta, by_item @ inverse, unseen)
            while (trial := self._at(theta + step))[0] > loss + 1e-12 * (1 + abs(loss)):
                step /= 2
            theta, (loss, scores, hessian) = theta + step, trial
        return None

    def _between_participants(self, theta: Floats) -> Floats:
        """The covariance of the scores, clustered by participant."""
        from scipy.special import softmax

        scores: dict[str, Floats] = {}
        for cases, names in zip(self._items, self._participants, strict=False):
            for (features, shares), name in zip(cases, names, strict=True):
                if name:
                    expected = softmax(np.array(features) @ theta)
                    scores[name] = scores.get(name, 0) + (shares - expected) @ np.array(features) / len(cases)
        table = np.array(list(scores.values())).reshape(-1, len(theta))
        return np.asarray(table.T @ table * len(table) / max(len(table) - 1, 1))

    def _at(self, theta: Floats) -> tuple[float, Floats, Floats]:
        from scipy.special import log_softmax

        logs = log_softmax(np.where(self.offered, self.features @ theta, -1e30), axis=1)
        expected = np.exp(logs)
        centred = self.features - np.einsum("ro,rof->rf", expected, self.features)[:, None]
        hessian = np.einsum("ro,rof,rog->fg", expected * self.shares.sum(1, keepdims=True), centred, centred)
        return -float((self.shares * logs).sum()), np.einsum("ro,rof->rf", self.shares, centred), hessian


def fieller(fitted: Fitted, top: int, bottom: int) -> eg.Estimate | None:
    """The ratio of two coefficients. None if the bottom one is not clearly above zero."""
    n, covariance = len(fitted.influence), fitted.covariance()
    a, b, t2 = fitted.coefficients[top], fitted.coefficients[bottom], eg.t_critical(n) ** 2
    lead = b * b - t2 * covariance[bottom, bottom]
    if b <= 0 or lead <= 0:
        return None
    middle = a * b - t2 * covariance[top, bottom]
    root = max(middle**2 - lead * (a * a - t2 * covariance[top, top]), 0) ** 0.5
    return eg.Estimate(float(a / b), float((middle - root) / lead), float((middle + root) / lead), n)


def consistent_range(choices: Choices, index: int) -> tuple[float | None, float | None] | None:
    """With the first coefficient at 1, the values of another under which every choice is a best one."""
    from scipy.optimize import linprog

    gaps = choices.advantages()
    ends: list[float | None] = []
    for sign in (1, -1):
        aim = sign * np.eye(gaps.shape[1] - 1)[index - 1]
        best = linprog(aim, A_ub=-gaps[:, 1:], b_ub=gaps[:, 0] + 1e-7, bounds=(None, None), options={"presolve": False})
        if best.status == 2:
            return None
        ends.append(round(sign * float(best.fun), 5) + 0.0 if best.status == 0 else None)
    return ends[0], ends[1]
