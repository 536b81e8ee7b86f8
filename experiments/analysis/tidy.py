"""A run as one flat table for a statistician: a row for each trial, and a column for each condition."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from ethogram.envs.core.settings import spelled
from ethogram.experiments.analysis import export
from ethogram.experiments.analysis.export import Row
from ethogram.experiments.analysis.results import score_block, stored_items
from ethogram.experiments.design import registry
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.tally import Tally
from ethogram.experiments.design.trajectory import AGENT, Step, Trajectory
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.database import Database


def trials(folder: Path) -> Iterator[Row]:
    """The measured agents' decisions, on the items that count in the results."""
    with Database(folder) as database:
        blocks = Blocks(database)
        for name, agent in blocks.players():
            study = registry.stored(name, folder)
            for item, played in stored_items(blocks, study, agent):
                for _, trajectories in played:
                    values = _values(study, item, [t for t in trajectories if t.episode.check is None])
                    for t in trajectories:
                        for step in (step for step in t.steps if t.episode.seats[step.seat] == AGENT):
                            row = _trial(study, item, t, step)
                            conditions = {f"condition_{k}" if k in row else k: v for k, v in t.condition.items()}
                            yield row | conditions | values


def _values(study: Study, item: Any, played: Sequence[Trajectory]) -> Row:
    """What a block adds to each headline."""
    tally, values = Tally(), dict[str, Any]()
    if played:
        score_block(study, item, played, tally)
    tally.end_block(item.id, (), ())
    tally.end_item(item.id)
    for key, cell in tally.cells.items():
        if not key.condition and cell.gaps[0] < 1:
            values |= {f"value_{key.measure}": cell.sums[0], f"weight_{key.measure}": cell.weights[0]}
    return values


def _trial(study: Study, item: Any, t: Trajectory, step: Step) -> Row:
    action, shares, right = step.choice.action, step.shares, step.right
    kinds: Sequence[str] = ()
    if step.kind == "move" and step.options and not step.name:
        design = registry.design_of(study.name, t.context)
        kinds = design.option_kinds(item, t, step) if design.option_kinds else ()
        keyed = getattr(item, "answer", None) is not None and len(getattr(item, "options", ())) == len(step.options)
        right = (item.answer,) if keyed and not getattr(design.game, "generates_cases", False) else ()
    row: Row = {"study": t.study, "agent": t.agent, "peer": t.peer, "participant": t.participant or None}
    row |= {"item": t.item, "repeat": t.repeat, "episode": export.episode_id(t), "stage": t.episode.stage}
    row |= {"step": step.step, "seat": step.seat, "kind": step.kind, "name": step.name, "status": step.choice.status}
    row |= {
        "chosen": step.choice.reply if action is None else step.options[action],
        "chosen_kind": kinds[action] if kinds and action is not None else None,
        "chosen_place": None if action is None else step.order.index(action) + 1,
        "right_answer": " | ".join(step.options[index] for index in right) or None,
        "p_right": sum(shares[index] for index in right) if right and shares else None,
        "scale_point": step.mean(range(1, len(step.options) + 1))
        if step.kind == "aside" and not right and shares
        else None,
        "reward": step.reward,
    }
    for kind, share in zip(kinds, shares, strict=False):
        row[f"p_{kind}"] = row.get(f"p_{kind}", 0.0) + share
    return row


def write(rows: Iterator[Row], kind: str, file: BinaryIO) -> None:
    """Every row gets every column. One that mixes numbers and words becomes text."""
    every = list(rows)
    names = sorted({name: None for row in every for name in row}, key=lambda n: n.startswith(("value_", "weight_")))
    columns = {name: [row.get(name) for row in every] for name in names}
    for name, values in columns.items():
        if len({float if type(value) is int else type(value) for value in values} - {type(None)}) > 1:
            columns[name] = [None if value is None else spelled(value) for value in values]
    table = zip(*columns.values(), strict=True)
    if kind == "csv":
        export.write_csv(names, table, file)
    elif kind == "jsonl":
        export.write((dict(zip(names, row, strict=True)) for row in table), kind, file)
    else:
        import polars as pl

        pl.DataFrame(columns, strict=False).write_parquet(file)
