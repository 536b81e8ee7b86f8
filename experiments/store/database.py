"""The run's SQLite file: its format, opening it, and its one writer."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from ethogram.agents.secrets import guard_environment, without_keys
from ethogram.envs.errors import InputError, quoted

FILE = "run.sqlite"
FORMAT = 3
OLDEST_SQLITE = (3, 35)
APPLICATION = 0x4554_484F
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
CHARGES = """CREATE TABLE charges (
    id BLOB PRIMARY KEY, agent TEXT NOT NULL, settled INTEGER NOT NULL, cap INTEGER,
    input_tokens INTEGER, output_tokens INTEGER, charged_input INTEGER, charged_output INTEGER, cost REAL
) WITHOUT ROWID"""
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (kind TEXT, name TEXT, body TEXT NOT NULL, UNIQUE (kind, name));
CREATE TABLE items (study TEXT, id TEXT, body TEXT NOT NULL, UNIQUE (study, id));
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE messages (id INTEGER PRIMARY KEY, before INTEGER, role TEXT NOT NULL, text INTEGER NOT NULL);
CREATE TABLE calls (key BLOB PRIMARY KEY, agent TEXT NOT NULL, response TEXT NOT NULL) WITHOUT ROWID;
{CHARGES};
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY, study TEXT, agent TEXT, item TEXT, peer TEXT, context TEXT, repeat INTEGER,
    wanted TEXT NOT NULL, played TEXT, UNIQUE (study, agent, item, peer, context, repeat)
);
CREATE TABLE episodes (block INTEGER PRIMARY KEY, body TEXT NOT NULL, labels TEXT, tally TEXT);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """Any number of readers, also while a run goes on, and one writer."""

    def __init__(self, folder: Path, write: bool = False, path: Path | None = None) -> None:
        """`path` is a copy to open in place of the folder's own file. Use `open_run`, which knows every format."""
        self.folder, self.path, self.format = folder, path or folder / FILE, FORMAT
        self._stack = contextlib.ExitStack()
        try:
            self._open(write)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise InputError(f"{folder}: can't be used for a run ({error.strerror}).") from None
            if isinstance(error, sqlite3.DatabaseError):
                raise InputError(f"{self.path}: can't be opened as a run ({error}).") from None
            raise

    def _open(self, write: bool) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise InputError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and runs need 3.35 or later. "
                "Use a newer Python build, such as conda-forge's."
            )
        if write:
            guard_environment()
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._stack.enter_context(FileLock(self.path.with_name("run.lock"), blocking=False, thread_local=False))
            except Timeout:
                raise InputError(f"{self.folder}: another process is running in this folder.") from None
        elif not self.path.is_file():
            raise InputError(f"{self.folder}: no run here (it has no {FILE}).")
        try:
            application, version = self._connect("mode=rwc" if write else "mode=rw")
        except sqlite3.OperationalError:
            if write:
                raise
            # A read-only folder or a full disk has no room for SQLite's shared index.
            self.close()  # or the first connection's lock would keep the second out
            logged = Path(f"{self.path}-wal").exists()
            application, version = self._connect("mode=rw" if logged else "immutable=1", alone=logged)
        if write and not self.sql.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            self.sql.execute("PRAGMA journal_mode = WAL")
            self.sql.executescript(SCHEMA)
        elif application != APPLICATION:
            raise InputError(f"{self.path}: not an ethogram run, or one that has stored nothing yet.")
        elif version > FORMAT:
            raise InputError(f"{self.path}: has format {version}, which needs a newer ethogram.")
        else:
            self.format = version
        self.sql.execute("PRAGMA synchronous = NORMAL")
        if not write:
            self.sql.execute("BEGIN")  # one snapshot, whatever a writer adds meanwhile

    def _connect(self, mode: str, alone: bool = False) -> tuple[int, int]:
        uri = f"{self.path.resolve().as_uri()}?{mode}"
        self.sql = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False, timeout=30)
        self._stack.callback(self.sql.close)
        if alone:
            self.sql.execute("PRAGMA locking_mode = EXCLUSIVE")
        application, version = (
            self.sql.execute(f"PRAGMA {n}").fetchone()[0] for n in ("application_id", "user_version")
        )
        return application, version

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if isinstance(error, sqlite3.DatabaseError | orjson.JSONDecodeError):
            raise self.damaged(str(error)) from None

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path}: is damaged, or can't be read ({cause[:200]}). Restore it from a copy.")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.sql.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.sql.execute("COMMIT")
        finally:
            if self.sql.in_transaction:
                self.sql.execute("ROLLBACK")

    def facts(self, kind: str) -> dict[str, Any]:
        rows = self.sql.execute("SELECT name, body FROM facts WHERE kind = ? ORDER BY rowid", (kind,))
        return {name: orjson.loads(body) for name, body in rows}

    def record(self, kind: str, name: str, body: Any) -> None:
        self.sql.execute(
            "INSERT INTO facts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
            (kind, name, dumps(body)),
        )

    def forget(self, kind: str, name: str) -> None:
        self.sql.execute("DELETE FROM facts WHERE kind = ? AND name = ?", (kind, name))

    def agree(self, kind: str, name: str, body: Any, may_grow: bool = False) -> None:
        """Record a fact that may never change within a run. If it `may_grow`, its tables can gain keys."""
        stored, now = self.facts(kind), orjson.loads(dumps(body))
        if name in stored:
            before = stored[name]
            self.refuse_change(f"{kind} {quoted(name)}", before, trimmed(now, before) if may_grow else now)
        if stored.get(name) != now:
            self.record(kind, name, now)

    def refuse_change(self, what: str, before: Any, now: Any) -> None:
        if before != now:
            raise InputError(
                f"{self.folder}: {what} has changed since this run began: {_difference(before, now)}. "
                "Undo the change, or use another --out."
            )


def dumps(value: Any) -> str:
    """As JSON, without secrets. All that a run stores passes through here, or through `Messages.write`."""
    text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return text if without_keys(text) == text else _JSON_STRING.sub(_string_without_keys, text)


def _string_without_keys(string: re.Match[str]) -> str:
    """Strings are taken one by one, since a secret may also match the digits of a number."""
    return orjson.dumps(without_keys(orjson.loads(string[0]))).decode()


def trimmed(now: Any, before: Any) -> Any:
    """`now` without the keys that `before` lacks, at any depth."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: trimmed(value, before[key]) for key, value in now.items() if key in before}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(trimmed, now, before))
    return now


def _difference(before: Any, now: Any, path: str = "") -> str:
    if isinstance(before, list) and isinstance(now, list):
        before, now = dict(enumerate(before, 1)), dict(enumerate(now, 1))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            if before.get(key) != now.get(key):
                return _difference(before.get(key), now.get(key), f"{path} {key}".strip())
    if isinstance(before, str) and isinstance(now, str):
        same = next(
            (i for i, (a, b) in enumerate(zip(before, now, strict=False)) if a != b), min(len(before), len(now))
        )
        if same > 40:
            before, now = "…" + before[same - 20 :], "…" + now[same - 20 :]
    return f"{path or 'it'} was {quoted(before)} and is now {quoted(now)}"
