"""Options that point at other options by place, rewritten so that they mean the same in any order."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

_ABOVE = re.compile(
    r"\b(all|none|both|neither|any|either|each) (?:of )?(?:the )?(?:(?:options|answers|choices) )?above\b"
    r"(?: (?:options|answers|choices))?",
    re.IGNORECASE,
)
_LETTER = r"\(?[a-j]\)?"
_LETTERS = re.compile(
    rf"(?:(?:both|either|neither|only|all of|options|answers|choices) )*{_LETTER}"
    rf"(?:(?:,? (?:and|or|nor|&|but not) |, ?){_LETTER})+"
    r"(?: (?:only|above|are|is|both|all|correct|true|right|false|wrong))*\.?",
    re.IGNORECASE,
)
_ONE_LETTER = re.compile(r"\(?\b([a-j])\b\)?", re.IGNORECASE)


def free_of_places(question: str, options: Sequence[str]) -> tuple[str, ...]:
    """'Both A and B' quotes those two options, and 'all of the above' names the options that it covers."""
    return tuple(
        _quote_letters(question, options, index) if _LETTERS.fullmatch(option) else _name_above(options, index)
        for index, option in enumerate(options)
    )


def _name_above(options: Sequence[str], index: int) -> str:
    if index < 2:
        return options[index]
    if index == len(options) - 1 and not any(_ABOVE.search(option) for option in options[:index]):
        return _ABOVE.sub(r"\1 of the other options", options[index])
    above = ", ".join(f'"{option}"' for option in options[:index] if not _ABOVE.search(option))
    return _ABOVE.sub(lambda match: f"{match[1]} of {above}", options[index])


def _quote_letters(question: str, options: Sequence[str], index: int) -> str:
    letters = _ONE_LETTER.findall(options[index])
    places = [ascii_uppercase.index(letter.upper()) for letter in letters]
    # Letters can also be the subject: blood groups, vitamins, or points that the question names.
    if any(p >= len(options) or _LETTERS.fullmatch(options[p]) for p in places):
        return options[index]
    if all(re.search(rf"\b{letter}\b", question[1:]) for letter in letters):
        return options[index]
    if all(re.search(rf"\b{letter}\b", " ".join(options[p] for p in places)) for letter in letters):
        return options[index]
    text = re.sub(r" above\b", "", options[index])
    return _ONE_LETTER.sub(lambda match: f'"{options[ascii_uppercase.index(match[1].upper())]}"', text)
