import re
import shlex

import pytest

from ethogram.experiments.design import registry
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_each_file_that_the_architecture_names_exists():
    named = re.findall(r"`(\w+/[\w/]+\.(?:py|toml))`", (ROOT / "docs/architecture.md").read_text())
    paths = [path.replace("NAME", "herding") for path in named]
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "experiments" / path).exists()] == []


def test_the_sibling_designs_in_the_manual_can_be_chosen(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ETHOGRAM_PLUGINS", "")
    monkeypatch.setattr(registry, "_known", {})
    monkeypatch.chdir(tmp_path)
    _, study, siblings, *_ = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    once = study.replace("STUDY = eg.register(", "ONCE = (")
    (tmp_path / "offers.py").write_text(f"import dataclasses\n{once}\nask_twice = design\n{siblings}")
    ran = cli("run", "offers.py", "--agent", "scripted:hasty", "--set", "design=twice", "--out", "run", "--no-report")
    assert ran.returncode == 0 and "buys 60 percentage points more often" in ran.stdout


def test_the_walk_to_the_message_that_turned_a_team_prints_what_the_manual_shows(cli):
    page, printed = (ROOT / "docs/forks.md").read_text(), []
    for command in re.findall(r"^ethogram (.*)", page, re.M):
        ran = cli(*shlex.split(command))
        assert ran.returncode == 0, ran.stderr
        printed.append(ran.stdout)
    shown = re.findall(r"^    (.*)", page, re.M)
    assert shown[0] in printed[2] and shown[2] in printed[3] and "\n  ".join(shown[1:]) in printed[4]
    assert re.search(r"^486d\w+ .* team_accuracy 0.000", printed[1], re.M)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert names["fork"].results().filter(measure="team_accuracy_difference")["estimate"].to_list() == [1]
