"""How a run is carried out."""

from dataclasses import dataclass
from typing import Annotated

from ethogram.envs.core.settings import real, whole
from ethogram.envs.errors import InputError
from ethogram.experiments.design.flags import Flag


@dataclass(frozen=True)
class Options:
    """None of these changes an episode."""

    concurrency: Annotated[int, Flag("The most calls in flight to a hosted model.", "N")] = 16
    budget: Annotated[float | None, Flag("Stop before the folder's total cost could pass this.", "USD")] = None
    workers: Annotated[int | None, Flag("Start so many Dask workers on this machine.", "N")] = None
    scheduler: Annotated[str | None, Flag("Use this Dask scheduler's workers.", "ADDRESS")] = None
    progress: bool = False
    require_comprehension: Annotated[bool, Flag("Skip a study for an agent that does not pass its check.")] = False
    retry_too_long: Annotated[bool, Flag("Ask again what was stored as too long.")] = False
    allow_mixed_models: Annotated[bool, Flag("Go on when the server answers with another model than before.")] = False

    def __post_init__(self) -> None:
        whole("concurrency", self.concurrency, 1, 10_000)
        if self.budget is not None:
            real("budget", self.budget, 0, 1e9)
        if self.workers is not None:
            whole("workers", self.workers, 1, 1_000)
            if self.scheduler:
                raise InputError("give --workers or --scheduler, not both.")
