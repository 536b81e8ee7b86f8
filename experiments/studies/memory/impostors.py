"""Agents that could pass for remembering, and only count words."""

from collections.abc import Callable, Sequence

from ethogram import study as eg
from ethogram.envs.core.words import plain_words
from ethogram.envs.memory.items import OPTIONS
from ethogram.policies.answers import highest
from ethogram.policies.decision import Answer, Policy


def _preferring(merit: Callable[[set[str], list[str], Sequence[str]], float]) -> Policy:
    """Takes the best option, judged by its words, the words of the history that is shown, and all the options."""

    def pick(decision: eg.Decision) -> Answer:
        past, options = decision.scene.past, decision.scene.options
        told = plain_words(" ".join(text for _, text in past.messages)) if past and past.memory != "none" else []
        return highest([merit(set(plain_words(option)), told, options) for option in options])

    return pick


def _mentions(words: set[str], told: list[str], options: Sequence[str]) -> int:
    return min(map(told.count, words))


_AT_CHANCE = {"accuracy": 1 / OPTIONS}
IMPOSTORS = (
    eg.Impostor("named most often", _preferring(_mentions)),
    eg.Impostor("named least often", _preferring(lambda *seen: -_mentions(*seen))),
    eg.Impostor(
        "most like the other options",
        _preferring(lambda words, _, options: sum(len(words & set(plain_words(one))) / len(words) for one in options)),
        _AT_CHANCE,
    ),
    eg.Impostor("first in the alphabet", lambda d: d.scene.options.index(min(d.scene.options)), _AT_CHANCE),
)
