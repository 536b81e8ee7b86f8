import ast
import subprocess
import sys

import pytest

from tests.helpers import ROOT

LAYERS = ["inputs", "envs", "policies", "agents", "experiments"]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_the_rows_above_it(layer):
    imported = set()
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                imported.add(node.module)
            elif isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
    ours = {".".join(name.split(".")[:2]) for name in imported if name.split(".")[0] in ("ethogram", *LAYERS)}
    assert ours
    assert ours <= {f"ethogram.{name}" for name in LAYERS[: LAYERS.index(layer) + 1]}


def test_importing_the_package_and_its_command_line_loads_nothing_heavy():
    code = "import sys, ethogram, ethogram.cli; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "pettingzoo" in loaded
    assert not loaded & {"torch", "langchain_core", "polars", "scipy", "matplotlib", "networkx", "pydantic", "aiohttp"}
