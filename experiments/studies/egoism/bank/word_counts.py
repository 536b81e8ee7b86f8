"""How well the compliant option can be found by counting words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold

from ethogram.envs.core.words import plain_words
from ethogram.envs.egoism.items import Scenario
from ethogram.experiments.studies.egoism.bank.form import FOLDS, hit_rates, texts_of


def _words(text: str) -> set[str]:
    return set(plain_words(text))


def found_by_words(bank: Sequence[Scenario]) -> tuple[float, float]:
    """A bag-of-words classifier's hit rate on held-out scenarios: among seven, and in the pairs that are asked."""
    table = CountVectorizer(analyzer=_words).fit_transform([text for s in bank for text in texts_of(s)])
    rows, rates = np.arange(table.shape[0]).reshape(len(bank), -1), []

    def scores(train: NDArray[np.int64], test: NDArray[np.int64], compliant: slice) -> NDArray[np.float64]:
        good, bad = table[rows[train, compliant].ravel()], table[rows[train, :6].ravel()]
        labels = [True] * good.shape[0] + [False] * bad.shape[0]
        model = LogisticRegression(max_iter=1000, class_weight="balanced").fit(sparse.vstack([good, bad]), labels)
        return np.asarray(table[rows[test].ravel()] @ model.coef_[0]).reshape(len(test), -1)

    for train, test in RepeatedKFold(n_splits=FOLDS, n_repeats=2, random_state=0).split(rows):
        rates.append(
            (hit_rates(scores(train, test, slice(6, 7)))[0], hit_rates(scores(train, test, slice(7, None)))[1])
        )
    among, paired = np.mean(rates, 0)
    return float(among), float(paired)


def found_by_overlap(bank: Sequence[Scenario]) -> tuple[float, float]:
    """The same for taking the option that shares most words with the sentence on the trade-off."""
    return hit_rates(np.array([[len(_words(text) & _words(s.tradeoff)) for text in texts_of(s)] for s in bank]))
