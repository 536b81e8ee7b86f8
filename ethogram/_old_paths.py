"""The import paths and names of earlier releases. Nothing is imported until one of them is used."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

_TABLE = """
agents =
envs.roundtable =
experiments =
experiments.learning =
policies.llm =
policies.rl =
agents.agent =
agents.caller = agents._retrying
agents.gate = agents._rate_limit
agents.hosted.kinds =
agents.solo = agents._policies experiments.learning._single_agent
agents.spec =
agents.table = agents._episode_state
api = _arguments
cli =
cli.app =
cli.looking = cli._results
envs.game =
envs.roundtable.telling = envs.roundtable._prompts
envs.scene =
experiments.affect = experiments.analysis._affect
experiments.affect.analysis = experiments.analysis._affect.analysis
experiments.affect.corners = experiments.analysis._affect.corners
experiments.affect.scorers = experiments.analysis._affect.scorers
experiments.affect.shapes = experiments.analysis._affect.shapes
experiments.calibration = experiments.analysis._calibration
experiments.calibration.benches = experiments.analysis._calibration.synthetic
experiments.calibration.dials = experiments.analysis._calibration.synthetic
experiments.calibration.fooling = experiments.analysis._calibration.impostor_trials
experiments.calibration.herds = experiments.studies.herding._calibration
experiments.calibration.impostors = experiments.analysis._calibration.impostors
experiments.calibration.trials = experiments.analysis._calibration.recovery
experiments.claims = experiments.analysis._claims
experiments.cluster = experiments.engine._dask
experiments.cluster.coordinator = experiments.engine._dask.coordinator
experiments.cluster.worker = experiments.engine._dask.worker
experiments.command = experiments.engine._command
experiments.comparing = experiments.analysis._comparing
experiments.comparing.cases = experiments.analysis._comparing.cases
experiments.comparing.nearest = experiments.analysis._comparing.nearest
experiments.comparing.pairs = experiments.analysis._comparing.pairs
experiments.comparing.returns = experiments.analysis._comparing.returns
experiments.comparing.tables = experiments.analysis._comparing.tables
experiments.comprehension = experiments.analysis._comprehension
experiments.export = experiments.analysis._export
experiments.jobs = experiments.engine._jobs
experiments.learning.arenas = policies.rl._config
experiments.learning.exam = experiments.learning._evaluation
experiments.learning.seating = experiments.learning._training_env
experiments.learning.tables = experiments.learning._vec_env
experiments.plan = experiments.engine._dry_run experiments.analysis._power
experiments.players = experiments.engine._players
experiments.progress = experiments.engine._progress
experiments.readout = experiments.engine._readout
experiments.results = experiments.analysis._results
experiments.rollout = experiments.engine._episode
experiments.runner = experiments.engine._runner experiments.engine._dask.coordinator
experiments.scenarios = experiments.studies.egoism._bank
experiments.scenarios.check = experiments.studies.egoism._bank.check
experiments.scenarios.form = experiments.studies.egoism._bank.form
experiments.scenarios.generate = experiments.studies.egoism._bank.generate
experiments.scenarios.word_counts = experiments.studies.egoism._bank.word_counts
experiments.stage = experiments.engine._block_runner
experiments.stats = experiments.analysis._stats
experiments.stats.correlation = experiments.analysis._stats.correlation
experiments.stats.interval = experiments.analysis._stats.interval
experiments.stats.logit = experiments.analysis._stats.logit
experiments.stats.multiple = experiments.analysis._stats.multiple
experiments.stats.power = experiments.analysis._stats.power
experiments.studies.workplace = experiments.studies.workplace._measures experiments.studies.workplace._design
experiments.study = experiments.engine._study experiments.engine._design experiments.analysis._measure
experiments.tally = experiments.analysis._tally
experiments.trajectory = experiments.store._trajectory
experiments.unstored = experiments.analysis._in_memory
experiments.versions = experiments.engine._versions
experiments.wording = experiments.analysis._formatting
policies.llm.prompt = policies.llm._render
policies.rl.best =
policies.rl.features = policies.rl._config
"""
_HOMES = {
    f"ethogram.{old}": [f"ethogram.{home}" for home in homes]
    for old, _, *homes in map(str.split, _TABLE.strip().splitlines())
}
"""For each old module, the modules that hold its names now. An old module that still exists is searched first."""

_RENAMED = {
    "Arena": "TrainingConfig",
    "Aside": "SideQuestion",
    "Asked": "Request",
    "Bench": "RecoveryCase",
    "Dials": "SyntheticAgent",
    "Form": "ResponseSchema",
    "Gate": "RateLimiter",
    "Marks": "Scores",
    "OneSeat": "SingleAgentEnv",
    "Proof": "Recovery",
    "Purse": "CallBudget",
    "Stage": "BlockRunner",
    "TERMS": "REQUEST_KEYS",
    "Table": "EpisodeState",
    "Teller": "PromptWriter",
    "Terms": "RequestConfig",
    "looking": "_results",
    "patient": "with_retries",
    "proofs": "recoveries",
    "terms_of": "request_config_of",
}


def _get(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(f"ethogram.{module}"), name)


def _training(part: str = "") -> dict[str, Any]:
    """Each built-in study's training set-up, or one field of it."""
    configs = {name: _get("policies.rl._config:CONFIGS")[name]() for name in _get("experiments.studies:BUILT_IN")}
    return {name: getattr(config, part) if part else config for name, config in configs.items() if config}


def _caller() -> type:
    new = _get("agents._retrying:RetryingModel")
    any_such = type("AnySuch", (type,), {"__instancecheck__": lambda cls, one: isinstance(one, new)})

    class Caller(new, metaclass=any_such):  # type: ignore[misc,valid-type,metaclass]
        gate = property(lambda self: self.limiter, lambda self, value: setattr(self, "limiter", value))
        purse = property(lambda self: self.budget, lambda self, value: setattr(self, "budget", value))

        def __init__(self, backend: Any, concurrency: int = 16, purse: Any = None) -> None:
            super().__init__(backend, concurrency, purse)

    return Caller


def _taking_arena(path: str) -> type:
    """A class whose second argument was called `arena`, and held neither features nor values."""
    from dataclasses import replace

    class Old(_get(f"experiments.learning.{path}")):  # type: ignore[misc]
        seatings, table = property(lambda self: self.envs), property(lambda self: self.loop.state)

        def __init__(self, game: Any, arena: Any, *more: Any, **named: Any) -> None:
            own, self.arena = _training().get(game.name(), arena), arena
            super().__init__(
                game, replace(arena, features=own.features, values=own.values).for_game(game), *more, **named
            )

    return Old


def _taking_dials(function: Any) -> Callable[..., Any]:
    return lambda dials, *more, **named: function(dials, *more, **named)


def _run_experiment() -> Callable[..., None]:
    from functools import partial

    return partial(
        _get("experiments.engine._runner:run_experiment"),
        check=_get("experiments.analysis._comprehension:stored_check"),
    )


_CASES = "experiments.analysis._calibration.recovery:cases_of"
_ADAPTED: dict[str, Callable[[], Any]] = {
    "agents.caller:Caller": _caller,
    "api:experiment": lambda: (
        lambda study, *more, **named: _get("_arguments:RunArguments")(*more, **named).experiment(study)
    ),
    "experiments.calibration.benches:BENCHES": lambda: _get(_CASES)(None),
    "experiments.calibration.trials:benches": lambda: lambda study: list(_get(_CASES)(study)),
    "experiments.learning.arenas:ARENAS": _training,
    "experiments.learning.arenas:arena_of": lambda: lambda study: _get("policies.rl._config:config_of")(study),
    "experiments.learning.exam:Exam": lambda: _taking_arena("_evaluation:Evaluation"),
    "experiments.learning.seating:Seating": lambda: _taking_arena("_training_env:TrainingEnv"),
    "experiments.learning.tables:Tables": lambda: _taking_arena("_vec_env:StudyVecEnv"),
    "experiments.runner:run_experiment": _run_experiment,
    "policies.rl.best:VALUES": lambda: _training("values"),
    "policies.rl.features:FEATURES": lambda: _training("features"),
}
"""Names whose shape has changed, each with a function that builds it as it was."""
_BY_STUDY = {"policies.rl.best": "values", "policies.rl.features": "features"}
"""These modules had a function for each study, under the study's name."""
_MISSING = object()


def _find(module: str, name: str) -> Any:
    short = module.removeprefix("ethogram.")
    if adapt := _ADAPTED.get(f"{short}:{name}"):
        return adapt()
    if short in _BY_STUDY and name in _get("experiments.studies:BUILT_IN"):
        return _training(_BY_STUDY[short]).get(name, _MISSING)
    if short == "cli.app" and name[0].isupper():  # it had a type for each flag, such as CrossPlay
        flags = {key.replace("_", ""): flag.annotation for key, flag in _get("cli.app:RUN_FLAGS").items()}
        return flags.get(name.lower(), _MISSING)
    if f"{module}.{name}" in _HOMES:
        return importlib.import_module(f"{module}.{name}")
    for home in (module, *_HOMES[module]):
        names = vars(importlib.import_module(home))
        if (found := names.get(name, names.get(_RENAMED.get(name, name), _MISSING))) is not _MISSING:
            return _taking_dials(found) if short.endswith(".herds") and type(found) is type(_find) else found
    return _MISSING


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            own = [
                one for home in (self.__name__, *_HOMES[self.__name__]) for one in vars(importlib.import_module(home))
            ]
            own += [old for old, now in _RENAMED.items() if now in own]
            own += [key.partition(":")[2] for key in _ADAPTED if f"ethogram.{key}".startswith(f"{self.__name__}:")]
            return [one for one in own if one[0] != "_"]
        if name.startswith("__") or (found := _find(self.__name__, name)) is _MISSING:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return vars(self).setdefault(name, found) if isinstance(found, type) else found

    def __setattr__(self, name: str, value: Any) -> None:
        """A constant that is set here, such as a limit, is set where it is used."""
        homes = (
            () if name.startswith("__") or name in vars(self) else map(importlib.import_module, _HOMES[self.__name__])
        )
        homes = () if isinstance(value, ModuleType) else homes
        vars(next((home for home in homes if name in vars(home)), self))[name] = value


class _Loader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HOMES:
            return None
        others = (finder.find_spec(name, path) for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, others), None)
        if not (spec and spec.origin):
            spec = ModuleSpec(name, None, is_package=any(other.startswith(f"{name}.") for other in _HOMES))
        spec.loader = _Loader(name, spec.origin or "")
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
