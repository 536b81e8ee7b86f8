"""Before a user's own agent goes on in a folder: is it still the same, and which of its answers are reused?"""

import sys
from datetime import datetime

from ethogram.agents.agent import Agent
from ethogram.envs.errors import InputError, quoted
from ethogram.envs.files.text import printable
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.database import Database


def agree_own_agent(database: Database, player: Agent) -> None:
    """A digest can't cover the files and servers that an agent reads, so its user is told what is reused."""
    if not player.fingerprint:
        return
    before = database.facts("fingerprint").get(player.name, "")
    same_method = before.rpartition(":")[0] == player.fingerprint.rpartition(":")[0]
    if before and same_method and before != player.fingerprint:
        raise InputError(
            f"{database.folder}: the code, prompts or constants of agent {quoted(player.name)} have changed "
            "since this run began. Give it a new name, undo the change, or use another --out."
        )
    database.record("fingerprint", player.name, player.fingerprint)
    answers = _stored_answers(database, player)
    if not answers:
        database.record("first played", player.name, f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}")
        return
    began = database.facts("first played").get(player.name)
    when = f"given since {began}" if began else "given under an earlier release of ethogram"
    line = (
        f"{player.name}: its {answers:,} stored answers, {when}, are reused. "
        "If anything that it reads has changed since then, give it a new name."
    )
    print(printable(line), file=sys.stderr)


def _stored_answers(database: Database, player: Agent) -> int:
    if player.backend:
        return int(database.sql.execute("SELECT count(*) FROM calls WHERE agent = ?", (player.name,)).fetchone()[0])
    blocks, count = Blocks(database), 0
    for study, agent in blocks.players():
        if player.name in blocks.team(agent).members or player.name in blocks.factors(study)[0]:
            episodes = (episode for _, played in blocks.read(study, agent) for episode in played)
            count += sum(one.players[step.seat] == player.name for one in episodes for step in one.steps)
    return count
