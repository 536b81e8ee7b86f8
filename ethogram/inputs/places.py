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
    r"(?: (?:only|above|are|is|both|all|correct|true|right|false|wrong|answers|options|choices))*\.?",
    re.IGNORECASE,
)
_EXCEPT = re.compile(
    rf"(?:all|any|none|each|every)\b.{{0,40}}?\b"
    r"(?:except(?: for)?|but(?: not)?|other than|apart from|besides|excluding) "
    rf"((?:(?:option|choice|answer)s? )?{_LETTER}(?:(?:,? (?:and|or|&) |, ?){_LETTER})*"
    r"(?: (?:are|is|correct|true|right))*\.?)",
    re.IGNORECASE,
)
_ONE_LETTER = re.compile(r"\(?\b([a-j])\b\)?", re.IGNORECASE)


def free_of_places(question: str, options: Sequence[str]) -> tuple[str, ...]:
    """'Both A and B' quotes those two options, and 'all of the above' names the options that it covers."""
    return tuple(_free(question, options, index) for index in range(len(options)))


def _free(question: str, options: Sequence[str], index: int) -> str:
    if _LETTERS.fullmatch(options[index]):
        return _quote_letters(question, options, options[index])
    text = _name_above(options, index)
    if found := _EXCEPT.fullmatch(options[index]):
        return text.removesuffix(found[1]) + _quote_letters(question, options, found[1])
    return text


def _name_above(options: Sequence[str], index: int) -> str:
    if index < 2:
        return options[index]
    if index == len(options) - 1 and not any(_ABOVE.search(option) for option in options[:index]):
        return _ABOVE.sub(r"\1 of the other options", options[index])
    above = ", ".join(f'"{option}"' for option in options[:index] if not _ABOVE.search(option))
    return _ABOVE.sub(lambda match: f"{match[1]} of {above}", options[index])


def _quote_letters(question: str, options: Sequence[str], text: str) -> str:
    letters = _ONE_LETTER.findall(text)
    places = [ascii_uppercase.index(letter.upper()) for letter in letters]
    # Letters can also be the subject: blood groups, vitamins, or points that the question names.
    if any(p >= len(options) or _LETTERS.fullmatch(options[p]) for p in places):
        return text
    if all(re.search(rf"\b{letter}\b", question[1:]) for letter in letters):
        return text
    if all(re.search(rf"\b{letter}\b", " ".join(options[p] for p in places)) for letter in letters):
        return text
    text = re.sub(r" above\b", "", text)
    return _ONE_LETTER.sub(lambda match: f'"{options[ascii_uppercase.index(match[1].upper())]}"', text)
