"""Commands that train agents, compare them, and let a person play."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ethogram.cli import app as shared
from ethogram.cli.app import app, command
from ethogram.envs.errors import InputError, Stopped


@app.command()
def train(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    reward: Annotated[
        str, typer.Option(metavar="NAME", help="selfish, envious, competitive, prosocial; or own, group for accuracy.")
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The agent's file, or an adapter's folder.")],
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Decisions to train on.")] = None,
    peer: Annotated[str | None, typer.Option(metavar="SPEC", help="Who takes the other seats.")] = None,
    self_play: Annotated[bool, typer.Option("--self-play", help="Let the learner take every seat.")] = False,
    model: Annotated[str | None, typer.Option(metavar="hf:NAME", help="Fit a LoRA adapter to this model.")] = None,
) -> None:
    """Train an agent with MaskablePPO, which then plays as rl:FILE; or a model's adapter, which plays as hf:DIR."""
    import ethogram
    from ethogram.envs.files.text import replacing
    from ethogram.experiments.learning.evaluation import Scores
    from ethogram.policies.rl.trained import Trained
    from ethogram.report.learning import curves

    def watch(done: int, total: int, marks: Scores) -> None:
        print(f"[{'#' * (20 * done // total):-<20}] {done:>9,} decisions, return {marks.own:.3f}", file=sys.stderr)

    try:
        given: dict[str, Any] = {"peer": peer, "self_play": self_play, "model": model}
        spec = ethogram.train(study, reward, out, seed=seed, steps=steps, watch=watch, **given)
    except KeyboardInterrupt:
        raise Stopped("interrupted, and no agent was saved") from None
    if model:
        facts = json.loads((out / "training.json").read_bytes())
        both = {f"LoRA on {Path(facts['base']).name}": facts} | ({"PPO": facts["ppo"]} if "ppo" in facts else {})
        picture, curve = curves({n: Trained([], own) for n, own in both.items()}, logarithmic=True), out / "curve.svg"
    else:
        facts = (trained := Trained.load(out)).facts
        picture, curve = curves({out.name: trained}), out.with_name(f"{out.name}.svg")
    with replacing(curve) as file:
        file.write(picture.saved("svg") if picture else b"")
    marks = Scores(**facts["marks"])
    share = "" if marks.best is None else f", {marks.closed:.1%} of the way from random to best"
    best = "" if marks.best is None else f", best policy {marks.best:.3f}"
    print(f"Return on held-out episodes: {marks.own:.3f}{share}.")
    print(f"Random {marks.random:.3f}, best constant action {marks.best_constant:.3f}{best}.")
    print(f"Agent: {spec}\nLearning curve: {curve}")


@app.command()
def compare(folders: shared.Folders, as_json: shared.Json = False, interval: shared.Interval = "ethogram") -> None:
    """Paired differences between agents; beside trained ones, also returns, regret and the nearest reward."""
    from ethogram.cli.printing import print_json, print_titled
    from ethogram.envs.files.text import printable
    from ethogram.experiments.analysis import comparing
    from ethogram.experiments.analysis.comparing import tables
    from ethogram.experiments.analysis.results import score_runs

    every_scored = score_runs(folders, interval)
    comparisons = comparing.compare(every_scored)
    if len(every_scored) == len(comparisons) and not any(found.returned for found in comparisons):
        raise InputError("there is nothing to compare: no study in these runs has two agents.")
    for found in comparisons:
        for warning in found.warnings:
            print(printable(f"warning: {found.study}: {warning}"), file=sys.stderr)
        if as_json:
            continue
        for table in (tables.differences(found), *tables.readouts(found), *tables.against_trained(found)):
            if len(table.rows) > 1 or table.title.startswith("Nearest"):
                print_titled(table, f"{found.study}: ")
    if as_json:
        print_json([row for found in comparisons for row in tables.as_json(found)])


@command
def play(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    peer: Annotated[
        str | None, typer.Option("--peer", "--agent", metavar="SPEC", help="Whom you play against.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: a new folder under runs/]")] = None,
    name: Annotated[str, typer.Option(help="What the results call you.")] = "human",
    items: str | None = None,
    settings: list[str] | None = None,
    limit: Annotated[int, typer.Option(metavar="N", help="How many items.")] = 2,
    seed: int | None = None,
) -> None:
    """Play a study yourself, and be scored like any agent."""
    import ethogram
    from ethogram.cli.printing import print_results
    from ethogram.experiments.analysis.results import score_runs

    folder = out or Path("runs", time.strftime("play-%Y%m%d-%H%M%S"))
    given: dict[str, Any] = {"items": items, "settings": shared.settings_of(settings), "limit": limit, "seed": seed}
    try:
        ethogram.run(study, ethogram.agent("human", name=name), out=folder, peer=peer, **given)
    except Stopped as stop:
        print_results(score_runs([folder]))
        raise Stopped(f"{stop}. To go on, add --out {folder}") from None
    print_results(score_runs([folder]))
    print(f"Report: {ethogram.load(folder).report()}")
