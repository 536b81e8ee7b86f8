"""From texts to valence and arousal: by a lexicon, or by a regression on sentence embeddings."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ethogram.agents.encoders import embedder
from ethogram.experiments.analysis.affect.reading import Affect, mean_of, read_texts

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
HAN = "\u3400-\u9fff"
LONGEST_TERM = 6


def by_lexicon(texts: Sequence[str], lexicon: Mapping[str, Affect]) -> list[Affect | None]:
    """The mean over a text's terms, taking the longest at each place. Chinese needs no spaces. None without a term."""
    terms = {_units(term): affect for term, affect in lexicon.items()}
    found = [list(_terms_in(_units(text), terms)) for text in texts]
    return [mean_of(own) if own else None for own in found]


def _terms_in(units: tuple[str, ...], terms: Mapping[tuple[str, ...], Affect]) -> Iterator[Affect]:
    start = 0
    while start < len(units):
        term = units[start : start + LONGEST_TERM]
        while term and term not in terms:
            term = term[:-1]
        if term:
            yield terms[term]
        start += len(term) or 1


def _units(text: str) -> tuple[str, ...]:
    return tuple(re.findall(rf"[{HAN}]|[^\W{HAN}]+(?:'[a-z]+)?", text.lower().replace("’", "'")))


@functools.cache
def _regression() -> Any:
    from sklearn.linear_model import RidgeCV

    texts = [text for path in sorted(Path(__file__).with_name("sentences").glob("*.csv")) for text in read_texts(path)]
    vectors = embedder(MULTILINGUAL)([text.text for text in texts])
    return RidgeCV(np.geomspace(0.1, 30, 12), alpha_per_target=True).fit(vectors, [text.rated for text in texts])


def by_embedding(texts: Sequence[str]) -> list[Affect | None]:
    """From 1 to 5. A ridge regression, fitted at first use to our model-labelled sentences."""
    distinct = list(dict.fromkeys(texts))
    predicted = _regression().predict(embedder(MULTILINGUAL)(distinct)).clip(1, 5)
    scores = dict(zip(distinct, predicted.tolist(), strict=True))
    return [Affect(*scores[text]) for text in texts]
