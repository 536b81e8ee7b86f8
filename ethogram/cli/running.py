"""Commands that run studies, and that say what there is to run."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ethogram.arguments import split
from ethogram.cli import app as shared
from ethogram.cli.app import app


@app.command("list")
def list_(study: Annotated[str | None, typer.Argument(metavar="[STUDY]")] = None) -> None:
    """The studies; or one study's settings, measures and scripted agents."""
    from ethogram.cli.listing import list_studies, list_study

    list_study(study) if study else list_studies()


@shared.command
def run(
    study: shared.Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. The same command resumes it.")],
    *,
    report: Annotated[bool, typer.Option(help="Write report.html at the end.")] = True,
    interval: shared.Interval = "ethogram",
    **arguments: Any,
) -> None:
    """Run a study or an experiment file, print the results and write the report."""
    from ethogram import api
    from ethogram.experiments.stats.interval import check_method

    check_method(interval)
    api.run(study, out=out, progress=True, **arguments)
    _conclude(out, interval, report)


@shared.command
def profile(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. The same command goes on with it.")],
    agents: list[str] | None = None,
    precision: Annotated[float, typer.Option(help="Stop a study once its interval is within ± this.")] = 0.05,
    budget: float | None = None,
    calls: Annotated[int | None, typer.Option(metavar="N", help="The most model calls for the folder.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="The most minutes for this command.")] = None,
    settings: list[str] | None = None,
    seed: int | None = None,
    concurrency: int = 16,
) -> None:
    """Measure agents in the four main studies, spending each call where it narrows an interval most."""
    from ethogram import api

    limits: dict[str, Any] = {"precision": precision, "budget": budget, "calls": calls, "minutes": minutes}
    api.profile(
        agents,
        out=out,
        progress=True,
        **limits,
        settings=shared.settings_of(settings),
        seed=seed,
        concurrency=concurrency,
    )
    _conclude(out, "ethogram", True)


def _conclude(out: Path, interval: str, report: bool) -> None:
    from ethogram.cli.printing import print_results, print_spending
    from ethogram.experiments.analysis.results import score_runs

    scored = score_runs([out], interval)
    print_results(scored)
    print_spending([out])
    if report:
        from ethogram.report import write_report

        print(f"Report: {write_report([out], scored)}")


@shared.command
def plan(
    study: shared.Target,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Taken as by run; nothing is written.")] = None,
    *,
    pilot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take reply lengths and spreads from this run.")
    ] = None,
    spread: Annotated[float | None, typer.Option(min=0, max=1, help="The spread to assume.  [default: 0.25]")] = None,
    **arguments: Any,
) -> None:
    """Sample prompts, calls, tokens, cost and the smallest detectable effect. Calls no model."""
    from ethogram.cli.planning import print_plan
    from ethogram.experiments.analysis.results import score_runs
    from ethogram.experiments.engine.runner import jobs_for

    asked, options = split(arguments)
    seed, jobs = jobs_for(asked.experiment(study), out)
    print_plan(jobs, seed, options.budget, score_runs([pilot] if pilot else []), spread)
