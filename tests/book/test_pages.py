"""The built book in Chromium, with no network. `make test-slow` builds it first."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from itertools import combinations
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
import yaml
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
HTML = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [CONTENTS["root"], *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"])]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
CUT_OFF_TEXT = """chart => [...chart.querySelectorAll('svg text')].filter(text => {
    const box = text.getBoundingClientRect(), frame = chart.getBoundingClientRect();
    return box.width && (box.right > frame.right + 1 || box.left < frame.left - 1 || text.textContent.endsWith('…'));
}).map(text => text.textContent)"""
WIDE_TABLES = """[...document.querySelectorAll('.bd-article table')]
    .filter(table => table.checkVisibility() && table.scrollWidth > table.parentElement.clientWidth + 1)
    .map(table => table.rows[0].textContent)"""
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "these tests need Chromium or Chrome on the path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def wait_for_charts(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function("[...document.querySelectorAll('.dp-chart')].every(chart => chart.ariaBusy == 'false')")


@pytest.fixture
def visit(browser):
    context = browser.new_context(offline=True, has_touch=True)

    def opened(name, width):
        page, problems = context.new_page(), []
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto((HTML / f"{name}.html").as_uri())
        wait_for_charts(page)
        return page, problems

    yield opened
    context.close()


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_draws_every_chart_offline_and_fits_its_screen(visit, name, width):
    page, problems = visit(name, width)
    charts = page.locator(".dp-chart").all()
    assert charts or not name.startswith("notebooks/") or name.split("/")[1] in ("method", "verdicts")
    for chart in charts:
        assert chart.locator(".role-mark path").count() > 0
        assert chart.locator("figcaption strong").inner_text()
        assert chart.evaluate("chart => chart.scrollWidth - chart.clientWidth") <= 1
        assert chart.evaluate(CUT_OFF_TEXT) == []
        data = HTML / "notebooks" / chart.locator(".dp-data").get_attribute("href")
        assert data.name.startswith(f"{name.split('/')[1]}-chart-")
        assert len(pd.read_csv(data)) > 1
        assert not {"mean", "low", "high"} & {column.lower() for column in pd.read_csv(data)}
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    wait_for_charts(page)
    assert page.evaluate(WIDE_TABLES) == []
    assert width < 700 or page.locator("table.dp-stacked").count() == 0
    assert not re.search(r"[-−]0\.0+(?![0-9])", page.locator(".bd-article").inner_text())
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


def test_the_budget_slider_shows_epsilon_and_survives_a_new_width_and_theme(visit):
    page, _ = visit("notebooks/recommendations", 1280)
    chart = page.locator(".dp-chart:has(input[name=log_epsilon])")
    chart.locator("select").select_option("2")
    chart.locator("input").fill("1")
    page.set_viewport_size({"width": 400, "height": 900})
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    wait_for_charts(page)
    assert (chart.locator("output").inner_text(), chart.locator("select").input_value()) == ("10", "2")
    assert re.search(r"s2-nn at ε = (5|10): accuracy 0.99", chart.locator("svg.marks").text_content())


@pytest.mark.parametrize("name", ["accuracy", "recommendations", "stage_or_model", "costs", "own_table"])
def test_a_click_in_any_legend_fades_the_other_series(visit, name):
    page, _ = visit(f"notebooks/{name}", 1280)
    charts = page.locator(".dp-chart:has(.role-legend)").all()
    assert charts
    for chart in charts:
        points = chart.locator(".mark-symbol.role-mark path")
        chart.locator(".role-legend-label text").first.click(force=True)
        faded = points.and_(page.locator("[opacity^='0.0'], [opacity='0.1']"))
        faded.first.wait_for(state="attached")
        assert faded.count() < points.count()


def test_a_tap_near_a_point_names_its_values(visit):
    page, _ = visit("notebooks/accuracy", 390)
    point = page.locator(".dp-chart .mark-symbol.role-mark").nth(1).locator("path").nth(5)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.touchscreen.tap(box["x"] - 4, box["y"] - 4)
    shown = page.locator("#vg-tooltip-element.visible").inner_text()
    assert "Accuracy loss (ACL), lower end" in shown
    assert "mean" not in shown.lower()


@pytest.mark.parametrize("width", [360, 430])
@pytest.mark.parametrize("name", ["findings", "membership", "groups"])
def test_a_tapped_tooltip_is_on_the_screen_and_goes_on_scrolling(visit, name, width):
    page, _ = visit(f"notebooks/{name}", width)
    marks = page.locator(".dp-chart").last.locator(".role-mark:is(.mark-symbol, .mark-rect) path").all()
    tooltip = page.locator("#vg-tooltip-element.visible")
    for mark in marks[:: max(1, len(marks) // 6)]:
        mark.evaluate("mark => mark.scrollIntoView({block: 'center', behavior: 'instant'})")
        wait_for_charts(page)
        box = mark.bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        shown = tooltip.bounding_box()
        assert 0 <= shown["x"] <= width - shown["width"]
        assert 0 <= shown["y"] <= 900 - shown["height"]
    page.evaluate("scrollBy({top: -200, behavior: 'instant'})")
    tooltip.wait_for(state="detached", timeout=5000)


def test_after_going_back_the_controls_agree_with_their_answer(visit):
    page, _ = visit("notebooks/recommendations", 1280)
    chart = page.locator(".dp-chart:has(input[name=limit])")

    def state():
        wait_for_charts(page)
        controls = chart.locator("select").input_value(), chart.locator("input").input_value()
        return controls, chart.locator("svg.marks").text_content()

    first = state()
    chart.locator("select").select_option("100")
    chart.locator("input").press("End")
    chosen = state()
    assert first[1] != chosen[1]
    page.locator(".bd-article a[href='own_table.html']").first.click()
    page.wait_for_url("**/own_table.html")
    page.go_back()
    assert state() in (first, chosen)


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("notebooks/")])
def test_every_tooltip_names_its_values_and_leaves_out_missing_ones(visit, name):
    page, _ = visit(name, 1280)
    marks = page.locator(".dp-chart .role-mark > *")
    for tooltip in marks.evaluate_all("marks => marks.map(mark => mark.__data__?.tooltip).filter(Boolean)"):
        assert isinstance(tooltip, dict)
        assert not {"null", "undefined", "NaN", "None"} & set(map(str, tooltip.values()))


def test_the_sentence_under_the_coin_follows_its_slider(visit):
    page, _ = visit("notebooks/primer", 360)
    chart = page.locator(".dp-chart:has(input[name=heads])")
    chart.get_by_text("This coin has ε = 1.10").wait_for()
    before = chart.get_by_text("with 100 people").text_content()
    chart.locator("input").press("End")
    chart.get_by_text("This coin has ε = 2.94").wait_for()
    assert chart.get_by_text("with 100 people").text_content() != before


def test_on_a_dark_phone_labels_are_bright_and_a_legend_comes_before_its_panels(visit):
    page, _ = visit("notebooks/features", 360)
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    wait_for_charts(page)
    chart = page.locator(".dp-chart:has(.role-scope.cell)").first
    label = chart.get_by_text("best non-private model").first
    assert min(map(int, re.findall(r"\d+", label.evaluate("label => getComputedStyle(label).fill")))) > 150
    assert chart.locator(".role-legend").bounding_box()["y"] < label.bounding_box()["y"]


def test_the_source_that_the_book_offers_is_enough_to_read_its_results(tmp_path):
    assert 'href="../../_static/dpnotes.zip"' in (HTML / "book" / "manual" / "install.html").read_text()
    with zipfile.ZipFile(HTML / "_static" / "dpnotes.zip") as archive:
        archive.extractall(tmp_path)
    root = tmp_path / "dpnotes"
    assert all(any(root.glob(f"{page}.*")) for page in PAGES)
    code = (
        "import sys; sys.path[:0] = '.', 'book'; import dpnotes, dpbook.profiles as book;"
        "dpnotes.dataset('adult'); book.load_results(['adult'], 'published'); print(book.PUBLISHED, dpnotes.__file__)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert done.stdout.count(str(root)) == 2, done.stderr


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("notebooks/")])
def test_a_charts_colours_differ_and_show_in_both_themes(name):
    def luminance(colour):
        return np.where(colour < 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    page = (HTML / f"{name}.html").read_text()
    for domain, listed in re.findall(r'"domain":(\[[^]]*\]),"range":(\["#[^]]*\])', page):
        colours = [np.array(list(bytes.fromhex(code[1:]))) / 255 for code in json.loads(listed)]
        colours = colours[: len(json.loads(domain))]
        # A contrast of 2 to 1 against white, and of 3 to 1 against the dark theme's page.
        assert all(0.13 < luminance(colour) < 0.475 for colour in colours), listed
        if name != "notebooks/findings":  # its two grey bars are named, not told apart by colour
            assert all(np.linalg.norm(one - other) > 0.2 for one, other in combinations(colours, 2)), listed


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("notebooks/")])
def test_a_chapter_downloads_with_its_outputs(name):
    assert f'href="../_sources/{name}.ipynb"' in (HTML / f"{name}.html").read_text()
    cells = nbformat.read(HTML / "_sources" / f"{name}.ipynb", as_version=4).cells
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    assert any(cell.get("outputs") for cell in cells)


def test_a_downloaded_chapter_runs_in_another_folder_to_the_same_sentences(tmp_path):
    def sentences(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return [output.data["text/markdown"] for output in outputs if "text/markdown" in output.get("data", {})]

    downloaded = shutil.copy(HTML / "_sources" / "notebooks" / "groups.ipynb", tmp_path)
    rerun = papermill.execute_notebook(downloaded, None, cwd=tmp_path, progress_bar=False)
    assert sentences(rerun) == sentences(nbformat.read(downloaded, as_version=4)) != []
