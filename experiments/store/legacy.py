"""Formats 1 and 2, which kept episodes and no trial rows. Nothing else knows these formats.

An upgrade keeps every decision, prompt, reply and cost. Blocks of a design that still exists are scored by it. Those of
a design that has been replaced are scored as `replaced` declares, and can't be extended.
"""

import atexit
import shutil
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from ethogram.agents.billing import FIRST_CAP
from ethogram.envs.errors import InputError
from ethogram.experiments.design import registry
from ethogram.experiments.design.description import Description
from ethogram.experiments.design.siblings import DESIGN, Siblings
from ethogram.experiments.design.trajectory import IMPORTED, Condition
from ethogram.experiments.store import replaced
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.database import CHARGES, FILE, FORMAT, Database, dumps
from ethogram.experiments.store.scores import REPLACED, Scorer, describe

_TABLES = f"""
    {CHARGES};
    INSERT INTO charges
    SELECT key, agent, response != 'lost', NULL, input_tokens, output_tokens,
        coalesce(input_tokens, max(input_tokens) OVER own, {FIRST_CAP}),
        coalesce(output_tokens, max(coalesce(max(output_tokens) OVER own, 0), {FIRST_CAP})), cost
    FROM calls WHERE NOT instr(response, '"metered":true') WINDOW own AS (PARTITION BY agent);
    DELETE FROM calls WHERE response IN ('lost', 'inner');
    UPDATE calls SET response = json_remove(response, '$.metered');
    UPDATE facts SET body = json_object('batch', json(body)) WHERE kind = 'batch request' AND body != 'null';
    ALTER TABLE episodes ADD COLUMN labels TEXT;
    ALTER TABLE episodes ADD COLUMN tally TEXT;
    PRAGMA user_version = {FORMAT}
"""
_copies: dict[tuple[object, ...], Path] = {}


def upgraded_copy(old: Database) -> Path:
    """In a temporary folder. It is made once for each state of the run, and of the studies that are known."""
    files = [path.stat() for path in old.folder.glob(f"{FILE}*") if path.suffix != ".sqlite-shm"]
    key = old.path.resolve(), *((one.st_mtime_ns, one.st_size) for one in files if one.st_size), *registry.names()
    if key not in _copies:
        path = Path(tempfile.mkdtemp(prefix="ethogram-"), FILE)
        atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
        with closing(sqlite3.connect(path)) as copy:
            old.sql.backup(copy)
        with Database(old.folder, write=True, path=path) as database:
            upgrade(database, strict=False)
        _copies[key] = path
    return _copies[key]


def upgrade(database: Database, strict: bool) -> None:
    """Whole or not at all. If it is `strict`, every plug-in that the run played must be at hand."""
    blocks, version = Blocks(database), database.facts("run").get("version", 0)
    with database.transaction():
        for statement in _TABLES.split(";"):
            database.sql.execute(statement)
        for name in dict.fromkeys(study for study, _ in blocks.players()):
            if name in registry.names():
                _upgrade_study(blocks, registry.designs_of(name), version)
                continue
            lacking = f"the plug-in {name} is needed to score this run of an earlier release. Add --plugin FILE.py"
            if strict:
                raise InputError(f"{database.folder}: {lacking}.")
            describe(database, Description(name, "", "", "", (), (), (), (), "", {}, (), {}))
            database.record(REPLACED, name, lacking)


def _upgrade_study(blocks: Blocks, designs: Siblings, version: int) -> None:
    database, name = blocks.database, designs.first.name
    if not version:
        designs = replaced.version_0(designs, blocks.factors(name)[1])
        database.record(REPLACED, name, "this run played version 0 of the design, so only its rates are given")
    elif name in registry.BUILT_IN:
        environment = database.facts("study")[name]["environment"]
        if any(replaced.has_changed(name, _context(one, designs, version)) for one in blocks.factors(name)[1]):
            designs, environment = replaced.of_format_2(designs), f"{environment} of format 2"
            database.record(REPLACED, name, "this run played an earlier design, whose headlines could mislead")
        database.record("study", name, {"environment": environment})  # today's game holds its words in another shape
    for (stored,) in database.sql.execute("SELECT DISTINCT context FROM blocks WHERE study = ?", (name,)).fetchall():
        context = _context(orjson.loads(stored), designs, version)
        at = "WHERE study = ? AND context = ?"
        if not designs.has_design_of(context):
            database.sql.execute(f"UPDATE blocks SET wanted = coalesce(played, wanted) {at}", (name, stored))
        database.sql.execute(f"UPDATE blocks SET context = ? {at}", (dumps(context), name, stored))
    Scorer(blocks, designs).close()


def _context(stored: Mapping[str, Any], designs: Siblings, version: int) -> Condition:
    """Today a context names its design, and holds each setting that the design has."""
    old = dict(stored)
    if "version" not in designs.settings:
        old.pop("version", None)
    if IMPORTED in old or not version:
        return old
    name = next((value for value in old.values() if value in designs.designs), next(iter(designs.designs)))
    if name != "" and old.get("disputed"):
        name = "disputed"
    if name != "" and old.pop("ladder", False):
        name = "ladder"
    if name not in designs.designs:
        return old | {DESIGN: name}
    today = {DESIGN: name} if len(designs.designs) > 1 else {}
    for setting in designs.contexts_of(name):
        if setting.name not in today and (setting.name != "orders" or "orders" in old):
            today[setting.name] = old.get(setting.name, False if setting.name == "speak_up" else setting.default)
    return designs.as_stored(today)
