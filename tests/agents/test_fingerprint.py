"""Which edits of a user's agent are noticed, and which leave a run free to go on."""

import linecache
import runpy
import sys
from pathlib import Path

import pytest

import ethogram
from ethogram.agents.custom.fingerprint import fingerprint

SCRIPT = """
import ethogram
LIMIT = 1
PLACES = {"usual": 0}
LOG = []

class Brain:
    def __init__(self, shift):
        self.shift, self.calls = shift, 0
    def think(self):
        self.calls += 1
        return self.shift * 1

class Body:
    def __init__(self, brain):
        self.parts = [brain]

SHIFT = 0
brain = Brain(SHIFT)
body = Body(brain)

def act(decision):
    from inner_lab.rules import extra
    LOG.append(decision)
    return decision.order[body.parts[0].think() + PLACES["usual"] + extra()]

if __name__ == "__main__":
    run = ethogram.run("herding", act, out="run", limit=LIMIT)
"""
EDITS = [
    ("mine.py", "shift * 1", "shift + 1"),
    ("mine.py", '"usual": 0', '"usual": 1'),
    ("mine.py", "SHIFT = 0", "SHIFT = 1"),
    ("inner_lab/rules.py", "return ZERO", "return ZERO + 1"),
    ("inner_lab/numbers.py", "0", "1"),
]


@pytest.fixture
def lab(cli, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("inner_lab").mkdir()
    Path("inner_lab/rules.py").write_text("from .numbers import ZERO\ndef extra():\n    return ZERO\n")
    Path("inner_lab/numbers.py").write_text("ZERO = 0\n")
    Path("mine.py").write_text(SCRIPT)
    yield
    for name in [name for name in sys.modules if name.startswith("inner_lab")]:
        del sys.modules[name]


def edit(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.mark.parametrize("change", EDITS)
def test_an_edited_method_or_inner_import_is_refused(cli, lab, change):
    words = "run", "herding", "--agent", "python:mine.py:act", "--limit", 1, "--out", "run", "--no-report"
    assert cli(*words).returncode == 0
    edit("mine.py", "LOG = []", "LOG = []  # a comment is no change")
    assert cli(*words).returncode == 0
    edit(*change)
    assert "have changed" in cli(*words).stderr


@pytest.mark.parametrize("change", EDITS)
def test_a_script_that_holds_its_agent_can_be_extended_but_not_edited(lab, change):
    runpy.run_path("mine.py", run_name="__main__")
    edit("mine.py", "LIMIT = 1", "LIMIT = 2\nprint('more')")
    assert runpy.run_path("mine.py", run_name="__main__")["run"].decisions()["item"].n_unique() == 2
    edit(*change)
    with pytest.raises(ethogram.InputError, match="have changed"):
        runpy.run_path("mine.py", run_name="__main__")


@pytest.mark.parametrize("keeps_source", [True, False])
def test_in_a_notebook_or_a_shell_playing_changes_nothing_and_an_edited_method_does(lab, monkeypatch, keeps_source):
    def cell(source):
        if keeps_source:
            monkeypatch.setitem(linecache.cache, "<cell>", (len(source), None, source.splitlines(True), "<cell>"))
        monkeypatch.setitem(sys.modules, "__main__", module := type(sys)("__main__"))
        exec(compile(source, "<cell>", "exec"), vars(module))
        return fingerprint(module.act)

    definitions = SCRIPT.partition("if __name__")[0]
    assert cell(definitions) == cell(SCRIPT) != cell(definitions.replace("shift * 1", "shift + 1"))


def test_a_closures_value_counts():
    def make(place):
        return lambda decision: place

    assert fingerprint(make(0)) == fingerprint(make(0)) != fingerprint(make(1))
    assert fingerprint(make(0)).startswith("v2:")
