"""The studies, by name. Each module declares one `STUDY`."""

import importlib
from typing import TYPE_CHECKING

from ethogram.inputs.errors import unknown

if TYPE_CHECKING:
    from ethogram.experiments.study import Study

BUILT_IN = ("allocation", "workplace", "herding", "egoism", "toxicity")


def names() -> list[str]:
    return list(BUILT_IN)


def about(name: str) -> str:
    return find(name).about


def find(name: str, where: str = "") -> "Study":
    if name not in BUILT_IN:
        raise unknown("study", name, names(), where)
    study: Study = importlib.import_module(f"{__name__}.{name}").STUDY
    return study
