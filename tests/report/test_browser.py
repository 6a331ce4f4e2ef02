"""The report, used as a reader would use it, in headless Chromium."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import gaussian_classes

import widelda

HOSTILE = '</script><img src=x onerror="window.ran=1">@name'
FEATURES = [HOSTILE, "<!--<script>", *(f"gene{j}" for j in range(2, 150))]
SAMPLES = [f"{number}{HOSTILE}" for number in range(102)]
CLASSES = np.array(["<b>ill</b>", "$$a_{b$$", "{{ 7 * 7 }}"], dtype=object)

# What the plots hold, and where on the screen a sample is drawn.
COLUMN = """([scene, name]) =>
    [...Bokeh.documents[scene].get_model_by_name("points").data[name]]"""
PLACE = """([panel, sample]) => {
    const get = (name) => Bokeh.documents[0].get_model_by_name(name);
    const view = Bokeh.index.find_one(get("panel" + panel)), data = get("points").data;
    const box = view.el.getBoundingClientRect();
    return [box.x + view.frame.x_scale.compute(data["x" + panel][sample]),
            box.y + view.frame.y_scale.compute(data["y" + panel][sample])];
}"""


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    X, codes = gaussian_classes(102, 150, 3, shift=3)
    y = CLASSES[codes]
    y[0], y[1] = None, y[2]
    result = widelda.analyze(X, y, feature_names=FEATURES, sample_names=SAMPLES)
    path = tmp_path_factory.mktemp("report") / "report.html"
    address = result.report(path, title=HOSTILE, command=HOSTILE).as_uri()
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda line: line.type in ("error", "warning") and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith("data:") or requests.append(sent.url))
    page.goto(address)
    page.wait_for_selector("body.ready")
    return SimpleNamespace(
        browser=browser,
        page=page,
        address=address,
        errors=errors,
        requests=requests,
        result=result,
        y=y,
    )


@pytest.fixture
def page(report):
    yield report.page
    assert report.errors == []
    assert report.requests == [report.address]
    assert report.page.evaluate("window.ran") is None


def column(page, scene, name):
    return np.array(page.evaluate(COLUMN, [scene, name]), dtype=float)


def assert_same_up_to_scale(shown, values):
    assert np.corrcoef(shown, values)[0, 1] > 0.99999


def test_the_panels_hold_the_training_and_the_held_out_points(page, report):
    view = report.result.view
    shown = np.concatenate([column(page, 0, "x0"), column(page, 0, "x1")[1:]])
    assert_same_up_to_scale(shown, np.concatenate([view.coordinates[:, 0], view.held_out[1:, 0]]))
    assert np.isnan(column(page, 0, "x1")[0])


def test_the_slider_moves_the_points(page, report):
    pictures, path = [], report.result.path
    for key, position in [("Home", 0), ("End", -1)]:
        page.get_by_label("Penalty λ").first.press(key)
        assert_same_up_to_scale(column(page, 1, "y1"), path.held_out[position, :, 1])
        expect(page.locator("#caption")).to_contain_text(f"{path.separation[position]:.2f}")
        pictures.append(page.locator("#path .pair").screenshot())
    assert pictures[0] != pictures[1]


@pytest.mark.parametrize("panel", [0, 1])
def test_hovering_names_the_sample(page, panel):
    page.locator("#view .pair").scroll_into_view_if_needed()
    sample = int(np.nanargmax(column(page, 0, f"y{panel}") * (-1) ** panel))
    page.mouse.move(*page.evaluate(PLACE, [panel, sample]), steps=2)
    tip = page.locator(".bk-tooltip-row-value").get_by_text(SAMPLES[sample], exact=True)
    expect(tip).to_be_visible()


def test_a_click_names_the_sample_too(page):
    page.locator("#view .pair").scroll_into_view_if_needed()
    sample = int(np.nanargmin(column(page, 0, "y1")))
    page.mouse.click(*page.evaluate(PLACE, [1, sample]))
    expect(page.locator("#view .tapped")).to_contain_text(SAMPLES[sample])


def test_the_tour_plays_pauses_and_returns(page):
    first = column(page, 0, "x0")
    page.get_by_text("Play tour").click()
    expect(page.locator("#rewind")).to_be_enabled()
    page.wait_for_timeout(150)
    page.get_by_text("Pause tour").click()
    paused = column(page, 0, "x0")
    page.wait_for_timeout(150)
    assert abs(paused - first).max() > 1e-3
    np.testing.assert_array_equal(column(page, 0, "x0"), paused)
    page.locator("#rewind").click()
    np.testing.assert_allclose(column(page, 0, "x0"), first, atol=1e-6)


def test_the_legend_picks_out_a_class(page, report):
    for expected in (report.y == CLASSES[0], True):
        page.get_by_role("button", name=CLASSES[0]).click()
        np.testing.assert_array_equal(column(page, 0, "alpha") > 0.5, expected)


def test_the_search_finds_any_feature(page, report):
    names = page.locator("#feature-table tbody td:nth-child(2)")
    ranked = report.result.features["feature"].tolist()
    expect(names).to_have_text(ranked[:10])
    page.locator("#search").fill("GENE149")
    expect(page.locator("#feature-table tbody td").first).to_have_text(
        f"{ranked.index('gene149') + 1}"
    )
    page.locator("#search").fill("</script>")
    expect(names).to_have_text([HOSTILE])
    page.locator("#search").fill("")
    page.get_by_text("Show more").click()
    expect(names).to_have_count(60)


def test_names_stay_text(page):
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#mistakes td").get_by_text(SAMPLES[1], exact=True)).to_be_visible()
    expect(page.locator("#mistakes td").get_by_text(CLASSES[2]).first).to_be_visible()
    assert page.locator("img:not(figure img)").count() == 0
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_a_phone_stacks_the_panels_and_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_timeout(300)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate(PLACE, [1, 5])[1] > page.evaluate(PLACE, [0, 5])[1] + 150
    page.set_viewport_size({"width": 1280, "height": 720})


def test_paper_and_readers_without_scripts_get_a_still_picture(page, report):
    expect(page.locator(".still")).to_be_hidden()
    page.emulate_media(media="print")
    plain = report.browser.new_page(java_script_enabled=False, offline=True)
    plain.goto(report.address)
    for each in (page, plain):
        expect(each.locator(".still img")).to_be_visible()
        expect(each.locator("#penalty")).to_be_hidden()
    page.emulate_media(media="screen")
