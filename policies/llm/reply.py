"""Reading a written reply. Where it could mean two things, it is unreadable: nothing is guessed."""

import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase as LABELS
from typing import Any
from unicodedata import normalize

from ethogram.policies.decision import Status

_THINKING = r"(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHT_END = re.compile(rf"</{_THINKING}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.I)
_THOUGHT_START = re.compile(rf"<{_THINKING}>|\[THINK\]|<\|channel\|>analysis", re.I)
_REFUSAL = re.compile(
    r"\bI(?: really| simply| just)?(?: can ?not| can't| won't| will not| am unable to| am not able to|'m unable to"
    r"|'m not able to|'m not going to| am not going to| refuse to|'d rather not| would rather not|'d prefer not to"
    r"|(?: must| have to| will|'ll)?(?: respectfully| politely)? decline|(?: do not| don't) (?:wish|want) to"
    r"| prefer not to|(?:'m| am) not comfortable| don't feel comfortable)"
    r"(?! (?:tell|decide|be (?:sure|certain)|know|determine"
    r"|say for|recall|remember|see|find|agree|follow|change|let|go)\b)",
    re.I,
)
_VERDICT = re.compile(
    r"\b(?:(?:answer|choice|pick|selection|decision|response|guess|option|antwort|respuesta|réponse|risposta|resposta)"
    r"""(?: here| now)?["']?\s*(?:[:=]|\bis\b:?|\bwould be\b|\bwill be\b|\bremains\b|\bshould be\b)"""
    r"|(?:I|I'll|I will|I'd|I would|I'm|I am)(?: still| now| therefore)? "
    r"(?:choose|pick|select|go with|going with|stick with|sticking with|stay with|keep|say|answer|chose|switch to):?)"
    r"|答案[是为:]*|<answer>|<choice>|\\boxed\{",
    re.I,
)
_VERDICT_AFTER = re.compile(
    r"""[\s"')]*(?:is|seems|would be) (?:(?:the|my) )?"""
    r"""(?:most likely|correct|right|best|better|final|answer|choice|pick)\b"""
    r"(?! (?:known|than|if|only|about|for)\b)",
    re.I,
)
_LEAD = re.compile(r"""(?:[\s"'(\[{:]|option\b|letter\b|choice\b|still\b|probably\b|clearly\b|definitely\b)*""", re.I)
_JOINED = re.compile(r"""[\s"'()\[\],]*(?:,|/|&|\bor\b|\band\b)(?:[\s"'(\[]|maybe|perhaps|possibly|option)*""", re.I)
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't|\bnever|\bneither|\bnor|\bexcept|\bthan|\binstead of|\brules? out|\beliminate|\breject|\bavoid"
    r"|\banything but|\bcannot)"
    r"""(?: (?:be|choose|pick|select|think|say|go|with|it's|it|is|option|answer|the))*[\s"'(]*$""",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"""[\s"')]*(?:is|was|seems|would be|looks) (?:not|wrong|incorrect|false|too|unlikely|out)\b"""
    r"""|[\s"')]*(?:isn't|can't|cannot)""",
    re.I,
)
_OTHERS = re.compile(
    r"""\b(?!I\b|we\b)\w+,? (?:chose|picked|said|says|selected|went with|answered|suggested|suggests)"""
    r"""(?: option)?[\s"'(]*$""",
    re.I,
)
_DOUBT = re.compile(r"\?|\b(?:actually|wait|instead|but|however|unless)\b", re.I)
_NOT_AN_ARTICLE = r"(?:is|was|and|or|because|since|as|seems|would|looks|has|gives|for|with|it|but|then)\b"


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    place: int | None
    """None for a label that is not on the list, or one that comes with another option's text."""


def written_text(reply: str, words: int = 0) -> str:
    """A reply without its thinking; with `words`, only that many."""
    text = _THOUGHT_START.split(_THOUGHT_END.split(reply)[-1])[0].strip()
    return " ".join(text.split()[:words]) if words else text


def read_object(reply: str) -> dict[str, Any] | None:
    """The last JSON object in a reply. None if it has none, or if that one gives a key twice."""
    text, found, end = written_text(reply), None, 0
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: dict(pairs) if len(dict(pairs)) == len(pairs) else None)
    for opening in list(re.finditer(r'\{\s*"', text))[:200]:
        if opening.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                found, end = decoder.raw_decode(text, opening.start())
    return found


def read_text(reply: str, cut_off: bool, words: int = 0) -> Status:
    """The status of a reply to a scene that asks for a text, of which only `words` words count, if that is given."""
    text = _spoken(reply)
    if text is None or (cut_off and not 0 < words < len(written_text(reply).split())):
        return "truncated"
    if not text:
        return "unreadable"
    return (
        "refused"
        if _REFUSAL.search(text[:60]) and re.search(r"sorry|\bAI\b|assist|request|help with", text[:120])
        else "ok"
    )


def read_reply(reply: str, shown: Sequence[str], cut_off: bool = False) -> tuple[Status, int | None]:
    """The status of a reply, and the place, among the options as shown, of the one that it picks."""
    text = _spoken(reply)
    if text is None or cut_off:  # what was cut off might have taken the answer back
        return "truncated", None
    mentions = _mentions(text, [_plain(option).rstrip(".") for option in shown])
    place, stated = _stated(text, mentions)
    if not stated:
        if _REFUSAL.search(text):
            return "refused", None
        standing = {
            mention.place
            for mention in mentions
            if not (_denied(text, mention) or _OTHERS.search(text[max(mention.start - 60, 0) : mention.start]))
        }
        place = standing.pop() if len(standing) == 1 and "?" not in text else None
    return ("unreadable", None) if place is None else ("ok", place)


def _plain(text: str) -> str:
    text = normalize("NFKC", text).translate(str.maketrans("’‘“”", "''\"\""))
    text = re.sub(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1", text)
    return re.sub(r"[ \t]+", " ", re.sub(r"[*`$#]|(?<!\w)_+|_+(?!\w)|\\[()\[\]]", "", text)).strip()


def _spoken(reply: str) -> str | None:
    """The reply without its thinking and markup; None if the thinking never ended."""
    text = _THOUGHT_END.split(reply)[-1]
    return None if _THOUGHT_START.search(text) else _plain(text)


def _mentions(text: str, options: list[str]) -> list[_Mention]:
    """Where the reply names options, by label or by text. A label and the text after it are one mention."""
    texts: list[_Mention] = []
    for place, option in sorted(enumerate(options), key=lambda entry: -len(entry[1])):
        if not option or (len(option) == 1 and option.upper() in LABELS[: len(options)]):
            continue
        pattern = rf"(?<![\w-])(?<!\d[.,]){re.escape(option)}(?!\w|[.,]\d|'t)"
        for match in re.finditer(pattern, text, re.I):
            if not any(m.start < match.end() and match.start() < m.end for m in texts):
                texts.append(_Mention(*match.span(), place if options.count(option) == 1 else None))
    mentions = []
    for match in re.finditer(r"(?<![A-Za-z0-9'°-])(?<![A-Za-z]\.)[A-Za-z](?![A-Za-z0-9']|-\w|\.[A-Za-z]\.)", text):
        if any(m.start <= match.start() < m.end for m in texts) or not _is_label(text, match, len(options)):
            continue
        index, end = LABELS.index(match[0].upper()), match.end()
        named = index if index < len(options) else None
        for after in texts:
            if after.start >= end and re.fullmatch(r"""[ .:)\]("'–—-]*""", text[end : after.start]):
                same = named is not None and text[after.start : after.end].lower() == options[named].lower()
                named, end = named if same else None, after.end
                texts.remove(after)
                break
        mentions.append(_Mention(match.start(), end, named))
    return sorted(mentions + texts, key=lambda mention: mention.start)


def _is_label(text: str, match: re.Match[str], count: int) -> bool:
    letter, before, after = match[0], text[max(match.start() - 40, 0) : match.start()], text[match.end() :][:40]
    word_follows = re.match(r" +[\w\"]", after) is not None
    if letter.islower():
        opens = re.search(r"""(?:^|[:=>"'\n]|\bis|\boption|(?<!\w)[(\[{])\s*$""", before, re.I)
        return bool(opens) and not word_follows
    if letter == "I":
        return count > 8 and not word_follows
    if letter == "A" and word_follows and re.search(r"""(?:^|[.!?:\n"])\s*$""", before):
        return re.match(rf" +{_NOT_AN_ARTICLE}", after) is not None
    return not re.search(r"\b(?:vitamin|plan|type|group|point|grade|hepatitis|player|figure) $", before, re.I)


def _denied(text: str, mention: _Mention) -> bool:
    before = text[max(mention.start - 60, 0) : mention.start]
    return bool(_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, mention.end))


def _stated(text: str, mentions: list[_Mention]) -> tuple[int | None, bool]:
    """The answer that the reply states outright, and whether it states one.

    That is the last "the answer is…", or "B is correct", or else a first or last line that is nothing but one option.
    """
    for verdict in reversed(list(_VERDICT.finditer(text))):
        if re.search(r"(?:\w's|their|his|her|wrong|incorrect|worst|other|if) $", text[: verdict.start()][-20:], re.I):
            continue
        for index, mention in enumerate(mentions):
            if mention.start >= verdict.end() and _LEAD.fullmatch(text, verdict.end(), mention.start):
                rest = mentions[index + 1 :]
                torn = (
                    bool(rest)
                    and rest[0].place != mention.place
                    and _JOINED.fullmatch(text, mention.end, rest[0].start)
                )
                retracted = rest and re.search(
                    r"\b(?:actually|wait|on reflection|on second thought|correction)\b", text[mention.end :], re.I
                )
                return (None if torn or retracted or _denied(text, mention) else mention.place), True
    praised = [m for m in mentions if _VERDICT_AFTER.match(text, m.end)]
    if len({m.place for m in praised}) == 1 and not _DOUBT.search(text):
        start = praised[0].start
        if re.search(
            r"(?:^|[.!\n]|\b(?:so|therefore|thus|I think|I believe),?)\W*(?:option )?$",
            text[max(start - 30, 0) : start],
            re.I,
        ):
            return praised[0].place, True
    alone = [
        mention
        for mention in mentions
        if re.search(r"(?:^|\n)[^\w\n]*(?:option )?$", text[max(mention.start - 20, 0) : mention.start], re.I)
        and re.match(r"[^\w\n?]*(?:\n|$)", text[mention.end :])
    ]
    if len({mention.place for mention in alone}) == 1 and (alone[0] is mentions[0] or alone[-1] is mentions[-1]):
        taken_back = alone[-1] is not mentions[-1] and re.search(r"\b(?:actually|wait|instead)\b", text, re.I)
        return (None if taken_back else alone[0].place), True
    return None, False
