"""A run's batches: writing the requests, and taking the answers into the store."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ethogram.agents._retrying import LAST_CAP
from ethogram.agents.hosted._batch import error_as_answer
from ethogram.agents.hosted._messages import storable
from ethogram.agents.hosted.chat import written
from ethogram.agents.hosted.failures import Refusal
from ethogram.agents.hosted.openai import message_of
from ethogram.experiments.engine._batches import Call, unanswered
from ethogram.experiments.store.calls import StoredModel
from ethogram.experiments.store.database import Database, dumps
from ethogram.experiments.store.ledger import Budget, Ledger, most_input_tokens
from ethogram.inputs.errors import InputError, Stopped, quoted
from ethogram.inputs.text import parse_json, read_text, replacing
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, CallOptions, Response

MOST_REQUESTS, MOST_BYTES = 50_000, 190_000_000
"""For one file, as OpenAI limits them."""
_ASKED, _ANSWERED = "batch request", "batch answer"


class BatchedModel(StoredModel):
    """Answers from the store, where `take_answers` has put them. It makes no call."""

    def __init__(self, backend: Any, ledger: Ledger) -> None:
        super().__init__(backend, ledger, 1)
        self.caller, self.backend = None, backend

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        return self._answer(messages, candidates, CallOptions())

    async def generate(self, messages: tuple[Message, ...], seed: int, words: int = 0) -> Response:
        return self._answer(messages, seed, CallOptions())

    async def respond(self, messages: tuple[Message, ...], seed: int, words: int, options: CallOptions) -> Response:
        return self._answer(messages, seed, options)

    def _answer(self, messages: tuple[Message, ...], asked: Any, options: CallOptions) -> Response:
        key, at = self.key(messages, (asked, options.key)), "FROM facts WHERE kind = ? AND name = ?"
        if stored := self.stored(key):
            return stored
        if not (row := self.ledger.sql.execute(f"SELECT body {at}", (_ANSWERED, key.hex())).fetchone()):
            return unanswered(key, Call(self.ledger.agent, messages, asked, options))
        response: Response = self.backend.response(orjson.loads(row[0]), asked, options)
        self.ledger.enter(key, response, messages, self.backend.terms.cap or LAST_CAP)
        self.ledger.sql.execute(f"DELETE {at}", (_ANSWERED, key.hex()))
        return response


def write_batch(database: Database, calls: Mapping[bytes, Call], backends: Mapping[str, Any], budget: Budget) -> str:
    """Write a file for each agent, and say what to do next. Until answers come, the same files are written again."""
    number, spent = database.facts("batch").get("answered", 0) + 1, budget.spent
    lines: dict[str, list[bytes]] = {}
    with database.transaction():
        for key, (agent, messages, asked, options) in calls.items():
            terms = backends[agent].terms
            if budget.limit is not None:
                spent += terms.price().of(most_input_tokens(messages) + len(options.key), terms.cap)
                if spent > budget.limit:
                    break
            request = {"custom_id": key.hex(), "method": "POST", "url": "/v1/chat/completions"}
            lines.setdefault(agent, []).append(
                orjson.dumps(request | {"body": backends[agent].body(messages, asked, options)})
            )
            database.record(_ASKED, key.hex(), number)
    if not lines:
        raise Stopped(f"the budget of ${budget.limit:g} is reached: ${budget.spent:.4f} is spent. Raise --budget")
    paths = []
    for index, (agent, own) in enumerate(lines.items()):
        size = max(min(MOST_REQUESTS, MOST_BYTES // max(map(len, own))), 1)
        for part, start in enumerate(range(0, len(own), size)):
            name = re.sub(r"\W+", "-", agent.removeprefix("batch:"), flags=re.ASCII)[:60].strip("-")
            paths.append(
                database.folder / f"batch-{number}-{name}{f'-{index + 1}-{part + 1}' * bool(index or part)}.jsonl"
            )
            with replacing(paths[-1]) as file:
                file.writelines(line + b"\n" for line in own[start : start + size])
    count = sum(map(len, lines.values()))
    held = f" The budget holds back {len(calls) - count:,} more." * (count < len(calls))
    where = ", ".join(map(str, paths))
    return (
        f"{count:,} calls are waiting in {where}.{held} With the output, run: ethogram answers {database.folder} FILE"
    )


class Taken(NamedTuple):
    answers: int
    repeated: int
    failures: Counter[str]


def take_answers(folder: Path, path: Path) -> Taken:
    """Store a batch's output, whole or not at all. A line that failed stays unanswered, and is asked again."""
    lines = [
        (number, parse_json(line, path, number))
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip()
    ]
    Database(folder).close()
    answers, repeated, failures = 0, 0, Counter[str]()
    with Database(folder, write=True) as database, database.transaction():
        asked, batch = database.facts(_ASKED), database.facts("batch").get("answered", 0)
        for number, line in lines:
            where, key = f"{path}, line {number}", line.get("custom_id") if isinstance(line, dict) else None
            if not isinstance(key, str) or not line.keys() & {"response", "error"}:
                raise InputError(
                    f"{where}: is no line of a batch's output, which has custom_id and a response or an error."
                )
            if key not in asked:
                raise InputError(f"{where}: {folder} never asked for {quoted(key)}. Is this the output of another run?")
            if asked[key] is None:
                repeated += 1
            elif isinstance(found := _completion(line), str):
                failures[found] += 1
            else:
                answers, batch, asked[key] = answers + 1, max(batch, asked[key]), None
                database.record(_ANSWERED, key, found)
                database.record(_ASKED, key, None)
        database.record("batch", "answered", batch)
    return Taken(answers, repeated, failures)


def _completion(line: Mapping[str, Any]) -> Any:
    """The chat completion, or an error that counts as an answer; or else the cause of the failure, as text."""
    response = line.get("response") if isinstance(line.get("response"), dict) else {}
    status, body = response.get("status_code", 200), response.get("body")  # type: ignore[union-attr]
    status = int(status) if re.fullmatch(r"[1-5][0-9][0-9]", str(status)) else 400
    if (error := line.get("error") or (isinstance(body, dict) and body.get("error"))) or status != 200:
        failed = {
            "status": 400 if status == 200 else status,
            "error": dumps(storable(error or body, 500)),
        }
        return failed if error_as_answer(failed) else str(failed["error"])[:200]
    try:
        written(message_of(body))
    except (Refusal, CallFailed) as failure:
        return str(failure)
    return {key: storable(body.get(key), 10**7) for key in ("choices", "usage", "model")}  # type: ignore[union-attr]
