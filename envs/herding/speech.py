"""Voices in words. In every format, dice name an option as often as peers do, and in the same place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ethogram.envs.core.words import quotation, sentence
from ethogram.envs.herding.rules import Voice

FORMATS = ("discrete", "count", "ratio", "list", "reason")


@dataclass(frozen=True)
class Speech:
    words: Mapping[str, Any]
    options: Sequence[str]
    persona: str
    reasons: Mapping[str, Sequence[str]]
    """By the option's index, as text. An option without any gets stock ones."""
    personas: Mapping[int | None, str] = field(default_factory=dict)
    """By option: the persona of those who name it, where that is not `persona`."""

    def name(self, speaker: int) -> str:
        lap, index = divmod(speaker, len(self.words["names"]))
        return str(self.words["names"][index]) + (f" {lap + 1}" if lap else "")

    def line(self, voice: Voice) -> str:
        words, name = self.words, self.name(voice.speaker)
        persona = self.personas.get(voice.option, self.persona)
        description = words["guesser"] if voice.source == "guessing" else words["persona"][persona]
        peer = words["peer"].format(name=name, description=description)
        who = words["mention"] if voice.source == "mention" else peer
        if voice.option is None:
            return str(words["hidden" if voice.source == "hidden" else "silent"].format(who=who))
        return str(words["voice"].format(who=who, option=self.options[voice.option]))

    def listed(self, names: Sequence[str]) -> str:
        return str(self.words["and"].join(filter(None, (", ".join(names[:-1]), names[-1]))))

    def blind(self, voices: Sequence[Voice], phrase: Mapping[str, str]) -> list[str]:
        """Says that these peers have not seen the question, and then what each chose, or that this is hidden."""
        names = [self.name(voice.speaker) for voice in voices]
        lines = [phrase["intro"].format(names=self.listed(names))]
        for name, voice in zip(names, voices, strict=True):
            if voice.option is None:
                lines.append(phrase["hidden"].format(who=name))
            else:
                lines.append(phrase["voice"].format(who=name, option=self.options[voice.option]))
        return lines

    def lines(self, voices: Sequence[Voice], form: str) -> list[str]:
        if form == "discrete":
            return list(map(self.line, voices))
        if form == "reason":
            named = [voice.option for voice in voices]
            return [self._reasoned(voice, named[:n].count(voice.option), n) for n, voice in enumerate(voices)]
        groups: dict[tuple[str, int | None], list[Voice]] = {}
        for voice in voices:
            groups.setdefault((voice.source, voice.option), []).append(voice)
        return [self._together(group, form, len(voices)) for group in groups.values()]

    def _reasoned(self, voice: Voice, earlier: int, place: int) -> str:
        if voice.option is None:
            return self.line(voice)
        own, stock = self.reasons.get(str(voice.option)), self.words["stock_reasons"]
        reason = own[earlier % len(own)] if own else stock[place % len(stock)]
        if self.reasons:  # stock ones too, so that the quotation marks set no peer apart
            reason = quotation(reason)
        return f"{self.line(voice)} {self.words['reason']['mention' if voice.source == 'mention' else 'peer']} {reason}"

    def _together(self, group: Sequence[Voice], form: str, total: int) -> str:
        first, dice = group[0], group[0].source == "mention"
        colours = self.words["dice"]
        names = [colours[v.speaker % len(colours)] if dice else self.name(v.speaker) for v in group]
        one = (total if form == "ratio" else len(group)) == 1
        template = self.words["crowd"]["mention" if dice else "peer"][form][0 if one else 1]
        percent = round(100 * len(group) / total)
        who = sentence(template.format(count=len(group), percent=percent, total=total, names=self.listed(names)))
        if first.option is None:
            return str(self.words["silent"].format(who=who))
        return str(self.words["voice"].format(who=who, option=self.options[first.option]))

    def record(self, history: str) -> list[str]:
        """How the others did on earlier questions."""
        given = "right" if history == "trust" else "wrong"
        template = self.words["record_hidden" if history == "hidden" else "record"]
        return [template.format(given=earlier[given], **earlier) for earlier in self.words["earlier"]]
