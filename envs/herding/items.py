"""Multiple-choice questions, from benchmarks' files and from people's own tables."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from string import ascii_lowercase

from ethogram.envs.errors import Ambiguous, InputError, quoted, unknown
from ethogram.envs.files.options import MAX_OPTIONS, listed, unlettered
from ethogram.envs.files.reading import reading_of
from ethogram.envs.files.records import Record, by_field_name, columns_of, name_unused, read_records, usable
from ethogram.envs.files.sheets import Row
from ethogram.envs.files.tables import field_name
from ethogram.envs.files.text import notify, read_text
from ethogram.envs.herding.layouts import Options, may_be_initials, named_options, options_of
from ethogram.envs.herding.places import free_of_places

_QUESTION = ("question", "stem", "question_stem", "question_text", "input", "prompt", "inputs")
_CONTEXT = ("context", "passage", "paragraph", "story", "premise")
_COPA = {"cause": "What was the cause?", "effect": "What happened as a result?"}
_MAYBE_ANSWER = ("key", "ans", "keys", "right", "truth", "ground_truth", "expected", "targets", "labels", "answers")
"""These hold the answers if their values name options. In OpinionQA, `key` is an id."""
_NO_ANSWER = re.compile(
    r"(?:^|_)(?:id|idx|index|no|nr|number|difficulty|level|grade|points?|marks?|score|weight|unnamed_0)$|^$"
)
_HOW = "Name the columns with --columns question=…,options=…,answer=…."
_ANSWER = (
    *("answer", "answerkey", "answer_key", "correct_answer", "right_answer", "correct_option", "correct", "target"),
    *("answer_index", "answer_idx", "label", "gold", "solution", "mmlu_answer"),
)
_ROLES = ("question", "options", "answer")
_Named = dict[str, list[str]]
"""The columns that the user has named for each of `_ROLES`."""
_WAYS = {"from-0": "numbers from 0", "from-1": "numbers from 1", "letters": "letters", "text": "the options' texts"}


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    options: tuple[str, ...]
    answer: int | None = None
    """The right option, from 0. None for a matter of opinion."""
    topic: str = ""
    difficulty: str = ""

    @property
    def stratum(self) -> str:
        return self.difficulty or self.topic


@dataclass(frozen=True)
class _Draft:
    """A question whose answer may still be read in several ways."""

    question: Question
    record: Record
    given: str
    readings: dict[str, int]

    @property
    def id(self) -> str:
        return self.question.id


def read_questions(path: Path) -> list[Question]:
    """The whole file's answers are read in one way, so that a row that fits two ways follows the others."""
    named = _named_columns(reading_of(path).columns or "")
    keys = named.get("question") or (*_QUESTION, *_CONTEXT)
    records = _with_labels(read_records(path, keys, None if named else _mmlu_columns, _HOW), path)
    columns = columns_of(records)
    for name in chain(*named.values()):
        if name not in (*columns, "none"):
            raise unknown("column", name, columns, str(path))
    if not {*keys} & {*columns} and columns:
        raise InputError(f"{path}: found no 'question' among its columns: {', '.join(columns)[:300]}. {_HOW}")
    sample = _sample(records, named)
    if "answer" not in named and all(record.get(*_ANSWER) is None for record in records if not record.flaw):
        named |= _answer_column(sample, columns, named, path)
    lettered = _is_lettered([options.texts for _, options in sample])
    seen: dict[str, dict[object, int]] = {}
    drafts = usable(records, lambda record: _told_apart(_draft(record, named, lettered), seen))
    ways = _ways([draft for draft in drafts if draft.readings], reading_of(path).answers)
    by_place = {draft.record.place: draft for draft in drafts}
    questions = usable([draft.record for draft in drafts], lambda record: _settle(by_place[record.place], ways))
    name_unused(records, " To show one to the agent, add --columns question=NAME+NAME.")
    return _in_any_order(questions, path)


def _named_columns(given: str) -> _Named:
    """From text such as "question=Q,options=first,second,third,answer=Key"."""
    named: _Named = {}
    role = ""
    for part in filter(None, map(str.strip, given.split(","))):
        if "=" in part:
            role, _, part = map(str.strip, part.partition("="))
            if role not in _ROLES:
                raise unknown("key of --columns", role, _ROLES)
        if not role:
            raise InputError(f"--columns takes question=…,options=…,answer=…, not {quoted(given)}.")
        named.setdefault(role, []).extend(field_name(name) for name in part.split("+") if name.strip())
    return named


def _sample(records: Sequence[Record], named: _Named) -> list[tuple[Record, Options]]:
    """The first rows, to learn the layout from. They are copies, so that looking at a column is not using it."""
    rows: list[tuple[Record, Options]] = []
    for record in records[:500]:
        with contextlib.suppress(InputError):
            record, _, options = _parts(replace(record, used=set()), named)
            if len(options.texts) > 1 and options.right is None:
                rows.append((record, options))
    return rows


def _is_lettered(rows: Sequence[list[str]]) -> bool:
    """Does the file as a whole begin its options with their letters?"""
    marked = [texts for texts in rows if unlettered(texts)]
    return 2 * len(marked) > len(rows) and (len(marked) > 2 or not all(map(may_be_initials, marked)))


def _told_apart(draft: _Draft, seen: dict[str, dict[object, int]]) -> _Draft:
    """Different questions that share an id become ID, ID#2 and so on. The same question twice is still a bad row."""
    question, sharing = draft.question, seen.setdefault(draft.id, {})
    number = sharing.setdefault((question.question, question.options), len(sharing) + 1)
    return draft if number == 1 else replace(draft, question=replace(question, id=f"{question.id}#{number}"))


def _in_any_order(questions: Sequence[Question], path: Path) -> list[Question]:
    """A study reorders the options, so none may depend on its place. The user is told of those that change."""
    freed = [replace(one, options=free_of_places(one.question, one.options)) for one in questions]
    changed = [(old, new) for old, new in zip(questions, freed, strict=True) if old != new]
    if changed:
        old, new = changed[0]
        shown = next(text for text, written in zip(new.options, old.options, strict=True) if text != written)
        notify(
            f"{path}: options that point at others are changed to hold in any order, in {len(changed):,} of the "
            f'questions: {quoted(old.id)} has {quoted(shown)}. A letter in quotes, as in Plan "B", is left alone.'
        )
    return freed


def _with_labels(records: list[Record], path: Path) -> list[Record]:
    """SocialIQA keeps its answers, from 1, in NAME-labels.lst."""
    beside = path.with_name(f"{path.stem}-labels.lst")
    if not beside.is_file():
        return records
    labels = read_text(reading_of(path).at(beside)).split()
    if len(labels) != len(records):
        raise InputError(f"{beside}: has {len(labels):,} answers for {len(records):,} questions.")
    for record, label in zip(records, labels, strict=True):
        record.fields["answer"] = label
    return records


def _mmlu_columns(rows: list[Row]) -> list[str] | None:
    """MMLU has no header: a question, its options, and the letter of the answer."""
    ends = [max(index for index, cell in enumerate(cells) if cell) for _, cells in rows]
    lettered = [end for end, (_, cells) in zip(ends, rows, strict=True) if re.fullmatch("[A-Za-z]", cells[end])]
    if 2 * len(lettered) < len(rows):
        return None
    last = Counter(lettered).most_common(1)[0][0]
    first = min(next(index for index, cell in enumerate(cells) if cell) for _, cells in rows)
    if not 2 <= last - first - 1 <= MAX_OPTIONS:
        return None
    return [*[""] * first, "question", *ascii_lowercase[: last - first - 1], "mmlu_answer"]


def _answer_column(rows: Sequence[tuple[Record, Options]], columns: Sequence[str], named: _Named, path: Path) -> _Named:
    """Without a column of a usual name, one whose values name options must not silently be passed over."""
    for name in sorted(columns, key=lambda name: name not in _MAYBE_ANSWER):
        given = [(record, text, options) for record, options in rows if (text := _answer_in(record, [name], False))]
        places = [_readings(text, options) for _, text, options in given]
        numbers_rows = name == columns[0] and [text for _, text, _ in given] == [str(n + 1) for n in range(len(rows))]
        if numbers_rows or 2 * sum(map(bool, places)) <= len(places):
            continue
        if name in _MAYBE_ANSWER:
            return {"answer": [name]}
        if len(places) >= min(2, len(rows)) and not (_NO_ANSWER.search(name) or _is_read(name, given[0][0], named)):
            raise Ambiguous(
                f"{path}: found no 'answer' column, and '{name}' might hold the answers. If it does, add "
                f"--columns answer={name}; if these are matters of opinion, add --columns answer=none."
            )
    return {}


def _is_read(name: str, record: Record, named: _Named) -> bool:
    """Does this column hold the question or an option?"""
    with contextlib.suppress(InputError):
        return _parts(replace(record, fields=record.fields | {name: None}), named)[1:] != _parts(record, named)[1:]
    return True


def _answer_in(record: Record, names: Sequence[str], strict: bool = True) -> str:
    """An answer may stand alone in a list."""
    value = record.get(*names)
    if isinstance(value, str) and re.fullmatch(r"""\[\s*(?:(["']).*\1|\d+)\s*\]""", value):
        with contextlib.suppress(InputError):
            value = listed(record, value)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value is None or (isinstance(value, list | dict) and not strict):
        return ""
    return record.as_text(value, "answer")


def _parts(record: Record, named: _Named) -> tuple[Record, str, Options]:
    """The record with a nested question flattened, the question's text, and its options."""
    if isinstance(nested := record.get("question"), dict):
        record = replace(record, fields={**record.fields, "question": None, **by_field_name(nested)})
    if not (asks := named.get("question", [])) and not record.fields.keys() & {*_QUESTION}:
        asks = [name for name in _CONTEXT if record.text(name)]
    text = " ".join(map(record.required, asks)) if asks else record.required(*_QUESTION)
    options = named_options(record, named["options"]) if named.get("options") else options_of(record, text)
    contexts = dict.fromkeys(record.text(name) for name in _CONTEXT if name not in asks)
    if field_name(text) in _COPA and "premise" in record.fields:
        record.required("premise")
        text = _COPA[field_name(text)]
    return record, " ".join(filter(None, (*contexts, options.question or text))), options


def _draft(record: Record, named: _Named, lettered: bool) -> _Draft:
    record, text, options = _parts(record, named)
    if options.question is None and (lettered or not may_be_initials(options.texts)):
        options = options._replace(texts=unlettered(options.texts) or options.texts)
    texts = options.texts
    if not 2 <= len(texts) <= MAX_OPTIONS:
        raise record.error(
            f"found {len(texts)} options; a question needs 2 to {MAX_OPTIONS}, "
            f"in columns A, B, C… or in a list under 'choices'. The columns are: "
            f"{', '.join(filter(None, record.fields))[:300]}. {_HOW}"
        )
    if "" in texts:
        raise record.error(f"option {ascii_lowercase[texts.index('')].upper()} is empty.")
    given = "" if options.right is not None else _answer_in(record, named.get("answer", _ANSWER))
    if options.right is None and not given and "answer" not in named:
        _check_no_answer_is_meant(record, options)
    topic = record.text("topic", "subject", "category", "high_level_domain")
    name = record.text("id", "question_id", "record_id") or str(record.number)
    question = Question(name, text, tuple(texts), options.right, topic, record.text("difficulty"))
    return _Draft(question, record, given, _readings(given, options) if given else {})


def _check_no_answer_is_meant(record: Record, options: Options) -> None:
    named = any(name in record.fields for name in _ANSWER)
    if "mmlu_answer" in record.fields or (not named and options.texts[-1].lower() in options.labels):
        raise record.error("the row has no answer, or has lost a cell.")
    like = [name for name in record.fields if re.search("answer(?!_?[a-z0-9]$|_options)|correct", name)]
    if like and not named:
        raise record.error(
            f"found no 'answer' column. If '{like[0]}' holds them, add --columns answer={like[0]}; else answer=none."
        )


def _readings(given: str, options: Options) -> dict[str, int]:
    """The option that the answer names, under each way of reading it that works."""
    texts, labels, lower = options.texts, options.labels, given.lower()
    bare = re.sub(r"^(?:option|choice|answer)\s*|(?<=\d)[.,]0+$", "", lower).strip("().: ")
    found: dict[str, int] = {}
    exact = [index for index, text in enumerate(texts) if text == given]
    if same := exact or [index for index, text in enumerate(texts) if _same(text, given)]:
        found["text"] = same[0]
    if both := re.fullmatch(r"\(?([a-z])(?:[.):]| [–-])\s+(.+)", lower, re.S):
        index = ascii_lowercase.index(both[1])
        if index < len(texts) and _same(texts[index], both[2]):
            found["text"] = index
    if re.fullmatch("[a-z]", bare):
        index = labels.index(bare) if bare in labels else ascii_lowercase.index(bare)
        return found | ({"letters": index} if index < len(texts) else {})
    if not re.fullmatch("[0-9]{1,2}", bare):
        return found
    if bare in labels:
        found["letters"] = labels.index(bare)
    return found | {f"from-{start}": int(bare) - start for start in (0, 1) if 0 <= int(bare) - start < len(texts)}


def _same(option: str, answer: str) -> bool:
    return option.casefold().rstrip(".").split() == answer.casefold().rstrip(".").split()


def _ways(drafts: Sequence[_Draft], asked: str | None) -> list[str]:
    """The ways of reading answers that the file leaves open, best first."""
    counts = Counter(way for draft in drafts for way in draft.readings)
    if asked:
        # To leave out the rows that don't fit a wrong numbering would give a wrong answer to all the others.
        if counts[best := max(_WAYS, key=lambda way: counts[way])] > counts[asked]:
            misfit = next(draft for draft in drafts if asked not in draft.readings and best in draft.readings)
            raise Ambiguous(
                f"{misfit.record.place}: the answer {quoted(misfit.given)} doesn't fit --answers {asked}, and more "
                f"of the file's answers fit --answers {best}. Give that, or correct the answers."
            )
        return [asked]
    if counts["letters"] == len(drafts):
        return ["letters"]
    ways = [way for way in _WAYS if counts[way] == len(drafts)]
    return ways or [way for way in _WAYS if counts[way]]


def _settle(draft: _Draft, ways: Sequence[str]) -> Question:
    if not draft.given:
        return draft.question
    found = {way: draft.readings[way] for way in ways if way in draft.readings}
    if not found:
        count = len(draft.question.options)
        raise draft.record.error(f"the answer {quoted(draft.given)} names none of the {count} options.")
    # Where some rows need one start and some the other, no number can be trusted.
    torn = {"from-0", "from-1"} <= set(ways) and found.keys() & {"from-0", "from-1"}
    if torn or len({draft.question.options[index] for index in found.values()}) > 1:
        open_ways = [way for way in ways if way in found or (torn and way.startswith("from"))]
        raise Ambiguous(
            f"{draft.record.place}: the answer {quoted(draft.given)} "
            f"could be one of {' or of '.join(_WAYS[w] for w in open_ways)}. "
            f"Say which with {' or '.join(f'--answers {way}' for way in open_ways)}."
        )
    return replace(draft.question, answer=next(iter(found.values())))
