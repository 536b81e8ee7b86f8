"""A program that was written against a released version keeps working. The list of its names is never made again."""

import dataclasses
import importlib
import inspect
import json
import pickle
import subprocess
import sys

import pytest

from tests.helpers import ROOT

RELEASED = json.loads((ROOT / "tests/data/released-names.json").read_text())
"""By module and name, as griffe listed them. "a b= c=!" stands for (a, b=…, *, c=…), and a table for a class."""


def check_call(function, recorded):
    """It takes the recorded arguments by name and in their order, and needs no others."""
    signature, words = inspect.signature(function), [word for word in recorded.split() if word[0] != "*"]
    own = {"self": 0} if "self" in signature.parameters else {}
    signature = signature.replace(
        parameters=[p.replace(kind=max(p.kind, p.POSITIONAL_OR_KEYWORD)) for p in signature.parameters.values()]
    )
    signature.bind(**own, **{word.rstrip("=!"): 0 for word in words})
    signature.bind(**own, **{word.rstrip("!"): 0 for word in words if "=" not in word})
    positional = [word.rstrip("=") for word in words if "!" not in word]
    bound = signature.bind_partial(*own, *positional).arguments
    assert all(value == name for name, value in bound.items() if isinstance(value, str))


@pytest.mark.parametrize("path", RELEASED)
def test_every_released_name_imports_and_takes_its_arguments(path):
    module = importlib.import_module(path)
    for name, recorded in RELEASED[path].items():
        found = getattr(module, name)
        if isinstance(recorded, str):
            check_call(found, recorded)
        for member, arguments in recorded.items() if isinstance(recorded, dict) else ():
            if arguments is not None:
                check_call(getattr(found, member), arguments)
            elif not hasattr(found, member):  # an attribute of its instances
                ours = [kind for kind in found.__mro__ if kind.__module__.startswith("ethogram")]
                assert any(
                    member in kind.__annotations__ or f"self.{member}" in inspect.getsource(kind) for kind in ours
                )


def test_a_released_program_runs(tmp_path):
    program = """
import asyncio
from ethogram.agents.kinds import agent
from ethogram.agents.solo import policy_of
from ethogram.api import experiment
from ethogram.envs.workplace.env import Workplace
from ethogram.experiments import results, runner
from ethogram.experiments.learning.arenas import ARENAS, Arena
from ethogram.experiments.learning.exam import Exam
from ethogram.experiments.study import *
from ethogram.agents.table import Table
from ethogram.policies.rl import best
from pathlib import Path

runner.run_experiment(experiment("egoism", "scripted:egoist,rate=0.25", None, None, 2), Path("run"), runner.Options(4))
print(round(results.score_runs([Path("run")])[0].headline("ser").estimate, 2), Measure("m", "").bounds)
old = ARENAS["workplace"]
exam = Exam(Workplace, arena=Arena(old.seats, old.width, old.setup, 10), reward="selfish")
print(round(exam.marks(lambda seen, count: best.greedy(best.workplace(seen, "selfish"))).closed, 6))
game = Workplace()
print(Table(game, 0, 1).move(0, game.reset(0)[0]["player_0"]).decision.order)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["0.25 (0.0, 1.0)", "1.0", "(1, 2, 3, 0)"], done.stderr


def test_what_was_pickled_under_an_old_path_loads():
    from ethogram.study import Episode

    assert pickle.loads(b"cethogram.experiments.trajectory\nEpisode\n.") is Episode


def test_a_name_that_never_existed_is_an_import_error():
    with pytest.raises(ImportError):
        from ethogram.experiments.study import Nothing  # noqa: F401


def test_a_copy_of_a_study_with_a_released_game_plays_the_released_design(measure):
    from ethogram.envs.allocation.env import Allocation
    from ethogram.experiments.studies.allocation import STUDY

    mine = dataclasses.replace(STUDY, name="mine", game=Allocation)
    assert measure(mine, "scripted:competitive", limit=8)("social_effect").estimate == 1


def test_an_old_module_is_also_an_attribute_of_its_package():
    code = (
        "import ethogram.api; print(ethogram.experiments.results.score_runs([]), ethogram.agents.solo.OneSeat.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[] SingleAgentEnv\n"
