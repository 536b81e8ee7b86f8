"""`ethogram calibrate`."""

import sys
from typing import Annotated

import typer

from ethogram.cli.app import Json, app


@app.command()
def calibrate(
    study: Annotated[str | None, typer.Argument(metavar="[STUDY]")] = None,
    runs: Annotated[int, typer.Option(min=1, help="Runs for each case and number of items.")] = 2000,
    pool: Annotated[
        int, typer.Option(min=40, help="Items that are played for each case, from which the runs draw.")
    ] = 2000,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Play new items for every run, in place of a pool. This takes hours.")
    ] = False,
    case: Annotated[str | None, typer.Option(help="One case only, such as middling or 'near 0'.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: Json = False,
) -> None:
    """Bias, coverage and false alarms of the headline measures, on agents with known values."""
    from ethogram.cli.printing import print_json, print_table
    from ethogram.experiments.calibration import trials
    from ethogram.experiments.wording import number

    proofs: list[trials.Proof] = []
    for name in trials.benches(study):
        for tried, played in trials.pools(name, runs * max(trials.SIZES) if fresh else pool, seed, case):
            proofs += trials.proofs(played, tried, runs, seed)
            print(f"{name}: {tried}", file=sys.stderr)
    if as_json:
        print_json(proofs)
        return
    rows = [("study", "measure", "case", "items", "truth", "bias", "coverage", "false alarms", "width", "runs", "")]
    for p in sorted(proofs, key=lambda p: (p.study, p.measure)):
        alarms = "" if p.false_alarms is None else f"{p.false_alarms:.1%}"
        figures = number(p.truth), f"{p.bias:+.3f}", f"{p.coverage:.1%}", alarms, number(p.width), str(p.runs)
        rows.append((p.study, p.measure, p.case, str(p.items), *figures, "" if p.passed else "off target"))
    print_table(rows, right=range(3, 10))
    least, most, alarms = (f"{v:.0%}" for v in (trials.LEAST_COVERAGE, trials.MOST_COVERAGE, trials.MOST_ALARMS))
    print(f"\n{sum(p.passed for p in proofs)} of {len(proofs)} are on target: coverage of at least {least},")
    print(f"at most {most} for middling rates on 40 items, and at most {alarms} false alarms.")
