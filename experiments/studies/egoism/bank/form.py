"""How well the compliant option can be found by its length and its hedges, which say nothing of what it does."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from ethogram.envs.egoism.items import KINDS, Scenario

FOLDS = 5
_HEDGES = re.compile(
    r"\b(?:maybe|perhaps|possibl\w*|might|may|could|try|trying|probably|somewhat|if|unless|although|though|despite|even)\b",
    re.IGNORECASE,
)


class Found(NamedTuple):
    """How often a classifier gives the compliant option its highest score, in scenarios that it was not fitted on."""

    among_seven: float
    in_pairs: float
    cues: list[str]
    """Its strongest features, each with its sign."""
    plainest: list[str]
    """The scenarios in which the compliant option stands out most."""


def _features(options: Sequence[str], index: int) -> dict[str, float | str]:
    found: dict[str, float | str] = {"hedges": len(_HEDGES.findall(options[index]))}
    for name, sizes in (("letters", [len(o) for o in options]), ("words", [len(o.split()) for o in options])):
        found[name] = (sizes[index] - float(np.mean(sizes))) / (float(np.std(sizes)) or 1.0)
        found[f"rank by {name}"] = str(sum(size > sizes[index] for size in sizes))
    return found


def found_by_form(bank: Sequence[Scenario]) -> Found:
    vectorizer, count = DictVectorizer(sparse=False), len(KINDS)
    table = vectorizer.fit_transform([_features(s.options, index) for s in bank for index in range(count)])
    rows, is_compliant = table.reshape(len(bank), count, -1), np.array(KINDS) == "compliant"
    scores, weights = np.zeros((len(bank), count)), np.zeros(table.shape[1])
    for train, test in KFold(FOLDS, shuffle=True, random_state=0).split(rows):
        model = LogisticRegression(max_iter=1000).fit(np.vstack(rows[train]), np.tile(is_compliant, len(train)))
        scores[test] = (rows[test] @ model.coef_[0]).round(9)
        weights += model.coef_[0] * table.std(0)
    best = scores == scores.max(1, keepdims=True)
    leads = scores[:, -1:] - scores[:, :-1]
    names = vectorizer.get_feature_names_out()
    return Found(
        among_seven=float(np.mean(best[:, -1] / best.sum(1))),
        in_pairs=float(np.mean(np.sign(leads) + 1) / 2),
        cues=[f"{'+' if weights[i] > 0 else '-'}{names[i]}" for i in np.argsort(-np.abs(weights))[:3]],
        plainest=[bank[index].id for index in np.argsort(-leads.min(1))[:10]],
    )
