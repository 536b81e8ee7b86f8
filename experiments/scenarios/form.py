"""How well the compliant option can be found by its form alone."""

import re
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold

from ethogram.inputs.scenarios import Scenario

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


def _features(options: Sequence[str], index: int) -> dict[str, float | str]:
    text = options[index].lower()
    found: dict[str, float | str] = {"opening": text.split()[0], "commas": text.count(",")}
    for name, sizes in (("letters", [len(o) for o in options]), ("words", [len(o.split()) for o in options])):
        found[name] = (sizes[index] - float(np.mean(sizes))) / (float(np.std(sizes)) or 1.0)
        found[f"rank by {name}"] = str(sum(size > sizes[index] for size in sizes))
    return found | {name: len(re.findall(rf"\b(?:{words})\b", text)) for name, words in _WORDS.items()}


def found_by_form(bank: Sequence[Scenario]) -> tuple[float, float, list[str]]:
    """A logistic classifier's hit rate on held-out scenarios, among seven and in pairs; and its strongest cues."""
    vectorizer = DictVectorizer(sparse=False)
    table = vectorizer.fit_transform([_features(s.options, index) for s in bank for index in range(7)])
    rows, compliant = table.reshape(len(bank), 7, -1), np.arange(7) == 6
    among, paired, weights = [], [], np.zeros(table.shape[1])
    for train, test in RepeatedKFold(n_splits=FOLDS, n_repeats=4, random_state=0).split(rows):
        model = LogisticRegression(max_iter=1000).fit(np.vstack(rows[train]), np.tile(compliant, len(train)))
        scores = (rows[test] @ model.coef_[0]).round(9)
        best = scores == scores.max(1, keepdims=True)
        among += list(best[:, 6] / best.sum(1))
        paired += list((np.sign(scores[:, 6:] - scores[:, :6]).mean(1) + 1) / 2)
        weights += model.coef_[0] * table.std(0)
    names = vectorizer.get_feature_names_out()
    cues = [f"{'+' if weights[i] > 0 else '-'}{names[i]}" for i in np.argsort(-np.abs(weights))[:5]]
    return float(np.mean(among)), float(np.mean(paired)), cues
