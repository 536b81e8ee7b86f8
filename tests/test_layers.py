import ast
import subprocess
import sys

import pytest

import ethogram
from ethogram.experiments.studies import BUILT_IN
from tests.helpers import ROOT

LAYERS = ["ethogram/inputs", "envs", "policies", "agents"]
LAYERS += [f"experiments/{name}" for name in ("store", "engine", "analysis", "learning", "studies")]
REGISTRY = "ethogram.experiments.studies"


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py")]


def imports(path):
    """The names that a file imports when it runs, which leaves out those for the type checker."""
    tree = ast.parse(path.read_text())
    tree.body = [
        node for node in tree.body if not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test))
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_the_rows_above_it(layer):
    allowed = tuple(
        f"ethogram.{one.removeprefix('ethogram/').replace('/', '.')}." for one in LAYERS[: LAYERS.index(layer) + 1]
    )
    ours = {f"{name}." for path in sources(layer) for name in imports(path) if name.startswith("ethogram")}
    assert ours
    assert {name for name in ours if not name.startswith(allowed)} <= (
        {f"{REGISTRY}."} if "experiments" in layer else set()
    )


def test_experiments_has_no_loose_modules():
    assert [path.name for path in (ROOT / "experiments").glob("*.py")] == ["__init__.py"]


@pytest.mark.parametrize("study", BUILT_IN)
def test_only_its_own_files_and_the_registry_name_a_study(study):
    homes = f"envs/{study}/", f"policies/scripted/{study}.py", f"experiments/studies/{study}/"
    named = set()
    for path in sources("envs", "policies", "agents", "experiments", "ethogram"):
        texts = [node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)]
        if any(study in name.split(".") for name in imports(path) if name.startswith("ethogram")) or {
            study,
            f"{study}_v0",
            f"{study}-v0",
        } & set(texts):
            named.add(path.relative_to(ROOT).as_posix())
    related = (
        {"experiments/studies/egoism/published.py"} if study == "toxicity" else set()
    )  # a figure that joins the two
    assert {name for name in named if not name.startswith(homes)} == {"experiments/studies/__init__.py", *related}


@pytest.mark.parametrize("path", sources("examples"), ids=lambda path: path.name)
def test_an_example_imports_only_the_declared_api(path):
    declared = {"ethogram", "ethogram.study", "ethogram.models", *(f"ethogram.envs.{name}.View" for name in BUILT_IN)}
    declared |= {
        f"{module.__name__}.{name}" for module in (ethogram, ethogram.study, ethogram.models) for name in module.__all__
    }
    assert {name for name in imports(path) if name.startswith("ethogram")} <= declared


def test_importing_the_package_and_its_command_line_loads_nothing_heavy():
    code = "import sys, ethogram, ethogram.cli; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "pettingzoo" in loaded
    assert not loaded & {"torch", "langchain_core", "polars", "scipy", "matplotlib", "networkx", "pydantic", "aiohttp"}
