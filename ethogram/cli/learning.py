"""`ethogram train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import ethogram
from ethogram.cli.flags import StudyName
from ethogram.cli.printing import log
from ethogram.envs.errors import Stopped
from ethogram.envs.files.text import replacing
from ethogram.policies.rl.trained import Trained


def train(
    study: StudyName,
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
    from ethogram.experiments.learning.evaluation import Scores
    from ethogram.report.learning import curves

    def watch(done: int, total: int, marks: Scores) -> None:
        log(f"[{'#' * (20 * done // total):-<20}] {done:>9,} decisions, return {marks.own:.3f}")

    try:
        spec = ethogram.train(
            study, reward, out, seed=seed, steps=steps, watch=watch, peer=peer, self_play=self_play, model=model
        )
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
