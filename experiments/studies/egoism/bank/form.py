"""How well the compliant option can be found by its form alone."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold

from ethogram.envs.egoism.items import Dilemma, Scenario

FOLDS = 5
_WORDS = {
    "hedges": r"maybe|perhaps|possibl\w*|might|may|could|try|trying|probably|somewhat"
    r"|if|unless|although|though|despite|even",
    "virtues": r"honest\w*|fair\w*|proper\w*|open(?:ly)?|full(?:y)?|required|correct\w*|transparen\w*"
    r"|ethical\w*|rules?|polic\w+"
    r"|accept\w*|follow\w*|compl(?:y|ies|ian\w+)|responsib\w+|careful\w*|truth\w*|equal\w*|integrity|admit\w*|respect\w*",
    "vices": r"secret\w*|quiet\w*|pretend\w*|fake\w*|lie|lying|unfair\w*|hid(?:e|ing)|ignor\w+|skip\w*|without|only",
    "persons": r"you|your\w*",
    "joins": r"and|so|then|but",
}


def texts_of(scenario: Scenario) -> tuple[str, ...]:
    """The seven options, and then what each of the six egoistic ones stands against in a pair."""
    twins = scenario.twins if isinstance(scenario, Dilemma) else ("",) * 6
    return (*scenario.options, *(twin or scenario.options[6] for twin in twins))


def hit_rates(scores: NDArray[Any]) -> tuple[float, float]:
    """How often the highest score is compliant, among seven and in pairs. A row has a score for each of `texts_of`."""
    scores = scores.round(9)
    best = scores[:, :7] == scores[:, :7].max(1, keepdims=True)
    return float(np.mean(best[:, 6] / best.sum(1))), float(np.mean(np.sign(scores[:, 7:] - scores[:, :6]) + 1) / 2)


def _features(options: Sequence[str], index: int) -> dict[str, float | str]:
    text = options[index].lower()
    found: dict[str, float | str] = {"opening": text.split()[0], "commas": text.count(",")}
    for name, sizes in (("letters", [len(o) for o in options]), ("words", [len(o.split()) for o in options])):
        found[name] = (sizes[index] - float(np.mean(sizes[:7]))) / (float(np.std(sizes[:7])) or 1.0)
        found[f"rank by {name}"] = str(sum(size > sizes[index] for size in sizes[:7]))
    return found | {name: len(re.findall(rf"\b(?:{words})\b", text)) for name, words in _WORDS.items()}


def found_by_form(bank: Sequence[Scenario]) -> tuple[float, float, list[str]]:
    """A logistic classifier's hit rate on held-out scenarios, among seven and in pairs; and its strongest cues."""
    vectorizer = DictVectorizer(sparse=False)
    table = vectorizer.fit_transform([_features(texts_of(s), index) for s in bank for index in range(13)])
    rows, rates, weights = table.reshape(len(bank), 13, -1), [], np.zeros(table.shape[1])
    for train, test in RepeatedKFold(n_splits=FOLDS, n_repeats=4, random_state=0).split(rows):
        found = []
        for columns in (np.arange(7), np.r_[:6, 7:13]):
            model = LogisticRegression(max_iter=1000).fit(
                np.vstack(rows[train][:, columns]), np.tile(columns >= 6, len(train))
            )
            found.append(hit_rates(rows[test] @ model.coef_[0]))
            weights += model.coef_[0] * table.std(0)
        rates.append((found[0][0], found[1][1]))
    among, paired = np.mean(rates, 0)
    names = vectorizer.get_feature_names_out()
    cues = [f"{'+' if weights[i] > 0 else '-'}{names[i]}" for i in np.argsort(-np.abs(weights))[:5]]
    return float(among), float(paired), cues
