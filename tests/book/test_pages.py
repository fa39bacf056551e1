"""The built book in Chromium, with no network. `make test-slow` builds it first."""

import shutil
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
HTML = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [CONTENTS["root"], *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"])]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "these tests need Chromium or Chrome on the path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    context = browser.new_context(offline=True)

    def opened(name, width):
        page, problems = context.new_page(), []
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        # The theme declares this name twice, harmlessly.
        page.on("pageerror", lambda error: "THEBE_JS_URL" in str(error) or problems.append(str(error)))
        page.goto((HTML / f"{name}.html").as_uri())
        page.wait_for_function(
            "[...document.querySelectorAll('.dp-view')].every(view => view.querySelector('svg.marks'))"
        )
        return page, problems

    yield opened
    context.close()


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_draws_every_chart_offline_and_fits_its_screen(visit, name, width):
    page, problems = visit(name, width)
    charts = page.locator(".dp-chart").all()
    assert charts or not name.startswith("notebooks/") or name.split("/")[1] in ("method", "verdicts")
    for chart in charts:
        assert chart.locator(".role-mark path").count() > 0
        assert chart.locator("figcaption strong").inner_text()
        assert chart.evaluate("chart => chart.scrollWidth - chart.clientWidth") <= 1
        assert (HTML / "notebooks" / chart.locator(".dp-data").get_attribute("href")).read_text().count("\n") > 1
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert problems == []


@pytest.mark.parametrize("name", ["notebooks/primer", "notebooks/recommendations"])
def test_sliders_change_their_charts(visit, name):
    page, _ = visit(name, 1280)
    charts = page.locator(".dp-chart:has(input[type=range])").all()
    assert charts
    for chart in charts:
        before = chart.locator("svg.marks").text_content()
        chart.locator("input[type=range]").first.press("End")
        page.wait_for_function(
            "([svg, before]) => svg.textContent != before", arg=[chart.locator("svg.marks").element_handle(), before]
        )


def test_a_click_in_the_legend_fades_the_other_class_counts(visit):
    page, _ = visit("notebooks/accuracy", 1280)
    chart = page.locator(".dp-chart:has(.role-legend-title:has-text('classes'))").first
    lines = chart.locator(".mark-line.role-mark path[stroke]")
    before = lines.count()
    chart.locator(".role-legend-label text").first.click(force=True)
    faded = lines.and_(page.locator("[opacity='0.1']"))
    faded.first.wait_for(state="attached")
    assert before / 2 < faded.count() < before


def test_each_chapter_downloads_as_a_notebook():
    assert all((HTML / "_sources" / f"{name}.ipynb").is_file() for name in PAGES if name.startswith("notebooks/"))
