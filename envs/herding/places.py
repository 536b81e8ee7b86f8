"""Options that point at other options by place, rewritten so that they mean the same in any order."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase

_ABOVE = re.compile(
    r"\b(all|none|both|neither|any|either|each) (?:of )?(?:the )?(?:(?:options|answers|choices) )?above\b"
    r"(?: (?:options|answers|choices))?",
    re.IGNORECASE,
)
_EXCEPT = re.compile(
    r"(?:all|any|none|each|every)\b.{0,40}?\b(?:except(?: for)?|but(?: not)?|other than|apart from|besides|excluding) ",
    re.IGNORECASE,
)
_CAPITALS = (ascii_uppercase[:10], "ＡＢＣＤＥＦＧＨＩＪ", "АБВГДЕ", "ΑΒΓΔΕ")
_PLACES = {letter: place for alphabet in (*_CAPITALS, ascii_lowercase[:8]) for place, letter in enumerate(alphabet)}
_JOINED = "0-9A-Za-zÀ-ӿＡ-ｚ'’\"°"
"""What makes a letter beside it part of a word or a quotation. Chinese and Japanese put no space around a letter."""
_LETTER = re.compile(rf"[(（]?(?<![{_JOINED}])(?<!\w\.)([{''.join(_PLACES)}])(?![{_JOINED}]|\.\s*\S)[)）]?")
_FORMULA = re.compile(r"[\d=^$\\*<>_{}|∩∪→×¬∧∨]|\w\(\w\)")
_LONGEST_LINK, _LONGEST_REST = 14, 40
"""In characters: what may stand between two letters, and all that may stand around them."""


def free_of_places(question: str, options: Sequence[str]) -> tuple[str, ...]:
    """'A and B', in any language, quotes those two options, and 'all of the above' names the options that it covers."""
    return tuple(_free(question, options, index) for index in range(len(options)))


def letters_in_doubt(question: str, options: Sequence[str]) -> list[str]:
    """Options that are kept, though a letter in them may mean an earlier option: "excepto B" looks like "vitamin B"."""
    inner = [{found[1] for found in _letters(text) if found.start() and found[1].isupper()} for text in options]
    return [
        text
        for index, (text, letters) in enumerate(zip(options, inner, strict=True))
        if letters
        and not any(inner[:index])
        and all(_PLACES[letter] < index for letter in letters)
        and not _mentions(question[1:], letters)
        and not _FORMULA.search(text)
        and (len(letters) > 1 or len(text) <= _LONGEST_REST)
        and _free(question, options, index) == text
    ]


def _free(question: str, options: Sequence[str], index: int) -> str:
    text = options[index]
    if excepting := _EXCEPT.match(text):
        head, tail = excepting[0], text[excepting.end() :]
        if re.match(r"(?:(?:option|choice|answer)s? )?\(?[a-j]\)?(?:$|[.,]| (?:and|or|&|are|is) )", tail, re.I):
            named = _name_above([*options[:index], head, *options[index + 1 :]], index)
            return named + (_quoting(tail, options) if _mean_options(tail, question, options, index) else tail)
    if _is_a_list(text) and not _opens_with_article(text, options) and _mean_options(text, question, options, index):
        return _quoting(re.sub(r" above\b", "", text), options)
    return _name_above(options, index)


def _name_above(options: Sequence[str], index: int) -> str:
    if index < 2:
        return options[index]
    if index == len(options) - 1 and not any(_ABOVE.search(option) for option in options[:index]):
        return _ABOVE.sub(r"\1 of the other options", options[index])
    above = ", ".join(f'"{option}"' for option in options[:index] if not _ABOVE.search(option))
    return _ABOVE.sub(lambda match: f"{match[1]} of {above}", options[index])


def _letters(text: str) -> list[re.Match[str]]:
    """The letters that stand alone. Beside capitals, a small letter is a word, as "e" is in "A e B"."""
    found = list(_LETTER.finditer(text))
    if capitals := [one for one in found if one[1].isupper()]:
        return [one for one in capitals if one[1] != "I" or "H" in text]
    return [one for one in found if one[1] != "e" or "d" in {other[1] for other in found}]


def _mentions(text: str, letters: Collection[str]) -> bool:
    return {found[1] for found in _LETTER.finditer(text)} >= set(letters)


def _is_a_list(text: str) -> bool:
    """Two or more letters with a few short words around them, whatever those words are."""
    found = _letters(text)
    links = [text[left.end() : right.start()] for left, right in pairwise(found)]
    if len({one[1] for one in found}) < 2 or _FORMULA.search(text) or len(_LETTER.sub("", text)) > _LONGEST_REST:
        return False
    return max(map(len, links)) <= _LONGEST_LINK


def _opens_with_article(text: str, options: Sequence[str]) -> bool:
    """As in "A B cell", or in "A type B personality" beside "A phobia"."""
    first, second, *_ = found = _letters(text)
    if text[:2].lower() != "a " or not text[found[-1].end() :].strip("."):
        return False
    link = text[first.end() : second.start()].strip()
    others_do = any(other[:2] == text[:2] and not _is_a_list(other) for other in options)
    return (not link and len(found) == 2) or (others_do and len(link) > 3)


def _mean_options(text: str, question: str, options: Sequence[str], index: int) -> bool:
    """Letters can also be the subject: blood groups, vitamins, or points that the question names."""
    found = _letters(text)
    letters = {one[1] for one in found}
    places = [_PLACES[letter] for letter in letters]
    if not found or any(place == index or place >= len(options) or _is_a_list(options[place]) for place in places):
        return False
    if _mentions(question[1:], letters) or _mentions(" ".join(options[place] for place in places), letters):
        return False
    lead = text[: found[0].start()][:4].lower()  # "vita" in "Vitamins A and B", beside "Vitamin C"
    alike = [other for other in options if lead and other.lower().startswith(lead) and not _is_a_list(other)]
    return not any(one[1].isupper() for other in alike if other != options[index] for one in _letters(other))


def _quoting(text: str, options: Sequence[str]) -> str:
    parts, end, last = list[str](), 0, 0
    for found in _letters(text):
        link, place = text[end : found.start()], _PLACES[found[1]]
        if parts and link.strip() in ("-", "–", "~", "～", "to", "through"):
            link = "".join(f', "{option}"' for option in options[last + 1 : place]) + ", "
        parts += [link, f'"{options[place]}"']
        end, last = found.end(), place
    return "".join([*parts, text[end:]])
