"""The report, in Chromium."""

import csv
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import ethogram
from ethogram.envs.herding.items import Question
from ethogram.experiments.analysis.results import score_runs
from ethogram.report import canvas, transcripts
from tests.helpers import Puppet, by_length

MARKUP = "</script><img src=x onerror='window.broken=1'> {{ 7*7 }} $\\frac{$"
FORMULA = "=1+1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    model = Puppet(act=lambda prompt: "NO_ANSWER" if "A die" in prompt else f"{FORMULA} {MARKUP}\nAnswer: A")
    items = [Question(f"{MARKUP}{n}", MARKUP, (MARKUP, FORMULA), 0) for n in range(3)]
    ethogram.run("herding", ethogram.agent(model, name=f"{FORMULA} {MARKUP}", readout="reply"), items=items, out=folder)
    found = ethogram.run("allocation", "scripted:random", out=folder, repeats=3)
    found.report()
    return found


@pytest.fixture(scope="module")
def page(run):
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=program)
        opened = browser.new_page(viewport={"width": 375, "height": 700})
        opened.faults = []
        opened.on("pageerror", lambda error: opened.faults.append(error))
        opened.on(
            "request", lambda request: request.url.startswith(("file:", "data:")) or opened.faults.append(request)
        )
        opened.goto((run.folder / "report.html").as_uri())
        yield opened
        browser.close()


def test_it_works_offline_on_a_phone_with_warnings_beside_their_figure_and_every_figure_drawn(page):
    assert page.faults == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert (
        page.evaluate("[...document.images].filter((image) => image.naturalWidth > 0).length")
        == page.locator("figure").count()
        > 4
    )
    assert "refused" in page.locator("#findings .study:first-child .warning").inner_text()


def test_the_browser_filters_and_sets_arms_side_by_side_and_markup_stays_text(page):
    page.select_option("#filter-status", "refused")
    assert page.locator(".episode").count() == 9
    assert MARKUP in page.locator(".reply").first.inner_text()
    assert page.evaluate("window.broken") is None and page.locator("img[src=x]").count() == 0
    page.select_option("#filter-agent", "scripted:random")
    assert page.inner_text("#position") == "No episode matches."


def test_it_embeds_at_most_2000_episodes_in_whole_contrasts_and_says_so(page):
    shown = page.evaluate("contrasts.reduce((sum, contrast) => sum + contrast.episodes.length, 0)")
    assert 1900 < shown <= 2000
    assert page.evaluate("contrasts.every((c) => c.study !== 'allocation' || [1, 13].includes(c.episodes.length))")
    assert f"holds {shown:,} of the" in page.inner_text("#transcripts")


def test_many_repeats_do_not_crowd_out_the_items(tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "MOST_EPISODES", 130)
    ethogram.run("herding", "scripted:independent", out=tmp_path, limit=3, repeats=8)
    found = transcripts.embedded(score_runs([tmp_path]))
    assert len({contrast["item"] for contrast in found["contrasts"]}) == 3


def test_figures_and_tables_are_saved_and_a_formula_stays_text(run, cli):
    assert {path.suffix for path in (run.folder / "figures").iterdir()} == {".pdf", ".svg"}
    assert r"\textbackslash{}frac\{\$" in (run.folder / "tables/herding.tex").read_text()
    for text in (cli("export", run.folder, "--format", "csv").stdout, (run.folder / "tables/herding.csv").read_text()):
        cells = {cell for row in csv.reader(text.splitlines(keepends=True)) for cell in row}
        assert any(cell.startswith(f"'{FORMULA}") for cell in cells) and not any(cell.startswith("=") for cell in cells)


def test_open_models_stand_beside_a_model_only_on_the_design_that_they_played(page, tmp_path):
    def beside(name, study, agent, **given):
        page.goto(ethogram.run(study, agent, out=tmp_path / name, limit=2, **given).report().as_uri())
        return page.text_content("#findings").count("granite-3.3-2b-instruct")

    assert beside("profile", "ethogram/ready/profile.toml", Puppet(act=by_length)) == 4
    assert beside("worded", "allocation", Puppet(act=by_length), settings={"wording": 2}) == 0
    assert beside("disputed", "allocation", Puppet(act=by_length), settings={"design": "disputed"}) == 0
    assert beside("scripted", "allocation", "scripted:selfish") == 0


def test_the_first_screen_has_the_profile_in_words_and_the_rest_folds_away(page, tmp_path):
    ethogram.run("demo.toml", Puppet(act=by_length), out=tmp_path)
    laptop = page.context.browser.new_page(viewport={"width": 1366, "height": 768})
    laptop.goto(ethogram.load(tmp_path).report().as_uri())
    assert laptop.locator("#findings svg").count() == laptop.locator("figure:visible").count() == 4
    assert (
        laptop.evaluate("document.querySelector('#findings .study:nth-child(4) svg').getBoundingClientRect().bottom")
        < 768
    )
    assert laptop.evaluate("document.documentElement.scrollHeight") < 5000
    assert "_" not in laptop.inner_text("#findings") and "conformist (rate 0.3)" in laptop.text_content("#findings")
    assert len({canvas.colour(index) for index in range(60)}) == 60
