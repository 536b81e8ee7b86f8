"""Options that point at other options, made to mean the same in any order."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

_ABOVE = re.compile(
    r"\b(all|none|both|neither|any|either|each) (?:of )?(?:the )?(?:(?:options|answers|choices) )?above\b"
    r"(?: (?:options|answers|choices))?",
    re.IGNORECASE,
)
_ALPHABETS = (ascii_uppercase, "ＡＢＣＤＥＦＧＨＩＪ", "АБВГДЕ", "ΑΒΓΔΕ", ascii_lowercase[:8])
_PLACES = {letter: place for alphabet in _ALPHABETS for place, letter in enumerate(alphabet)}
_JOINED = "0-9A-Za-zÀ-ӿＡ-ｚ'’\"°"
"""What makes a letter beside it part of a word or a quotation. Chinese and Japanese put no space around a letter."""
_LETTERS = re.compile(rf"(?<![{_JOINED}])(?<!\w\.)[{''.join(_PLACES)}]+(?![{_JOINED}]|\.\s*\S)")
_FORMULA = re.compile(r"[\d=^$\\*<>_{}|∩∪→×¬∧∨]|\w\(\w\)")
LONGEST = 60
"""In characters. An option that only points at others is short."""


def free_of_places(question: str, options: Sequence[str]) -> tuple[str, ...]:
    """'A y B' becomes 'A y B [(A) el perro; (B) el gato]', and 'all of the above' names the options that it covers.

    No rule can tell 'Todas excepto B' from 'Hepatitis B' in every language. So letters are never replaced: the file's
    own lettering is put beside them, and the agent knows what a reader of the file would.
    """
    return tuple(_name_above(options, index) + _key(question, options, index) for index in range(len(options)))


def _name_above(options: Sequence[str], index: int) -> str:
    if index < 2:
        return options[index]
    if index == len(options) - 1 and not any(_ABOVE.search(option) for option in options[:index]):
        return _ABOVE.sub(r"\1 of the other options", options[index])
    above = ", ".join(f'"{option}"' for option in options[:index] if not _ABOVE.search(option))
    return _ABOVE.sub(lambda match: f"{match[1]} of {above}", options[index])


def _key(question: str, options: Sequence[str], index: int) -> str:
    """The options from the first to the last that this one may point at, under its own letters; or nothing."""
    text = options[index]
    letters = _letters(text)
    if not letters or not _may_point(options, index) or _are_the_subject(letters, question, options, index):
        return ""
    places = sorted(_PLACES[letter] for letter in letters)
    alphabet = next(alphabet for alphabet in _ALPHABETS if min(letters) in alphabet)
    covered = [place for place in range(places[0], places[-1] + 1) if place != index and place < len(alphabet)]
    return " [" + "; ".join(f"({alphabet[place]}) {options[place]}" for place in covered) + "]"


def _letters(text: str) -> set[str]:
    """The letters that stand alone, or run in order as in "AB". Beside capitals a small one is a word: "A e B"."""
    runs = [run for run in _LETTERS.findall(text) if list(run) == sorted(set(run))]
    if capitals := {letter for run in runs if run.isupper() for letter in run}:
        return capitals if "H" in capitals else capitals - {"I"}
    small = {run for run in runs if len(run) == 1}
    if "d" not in small:
        small.discard("e")
    return set() if small == {"a"} and "(a)" not in text else small


def _may_point(options: Sequence[str], index: int) -> bool:
    """Several letters may name any other options. One alone, or one run such as "AB", names earlier ones."""
    text = options[index]
    places = [_PLACES[letter] for letter in _letters(text)]
    if index in places or max(places) >= len(options) or len(text) > LONGEST or _FORMULA.search(text):
        return False
    if len(places) > 1 and all(len(run) == 1 for run in _LETTERS.findall(text) if run.isupper()):
        return True
    opens_with_word = len(places) == 1 and text[1:2] in " -" and not _letters(text[1:])  # "A cat", "B-cells"
    return index >= 2 and max(places) < index and not opens_with_word


def _are_the_subject(letters: set[str], question: str, options: Sequence[str], index: int) -> bool:
    """Blood groups, vitamins and points on a map show in the question, or in the other options."""
    pointed_at = [options[_PLACES[letter]] for letter in letters]
    if letters <= _letters(question[1:]) or letters <= set().union(*map(_letters, pointed_at)):
        return True
    # "Vitamins A and B" opens like "Vitamin C", whose letter can't be an option's.
    names = [text for place, text in enumerate(options) if _letters(text) and not _may_point(options, place)]
    return any(name[:4].lower() == options[index][:4].lower() for name in names)
