"""The report, used as a reader would use it, in headless Chromium."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import gaussian_classes

import widelda

# What a scene's plots hold, and where on the screen a sample is drawn.
FIND = "const get = (name) => Bokeh.documents.map((d) => d.get_model_by_name(name)).find(Boolean);"
COLUMN = "([scene, name]) => {" + FIND + "return [...get(scene).data[name]]; }"
PLACE = (
    "([scene, panel, sample]) => {"
    + FIND
    + """
    const view = Bokeh.index.find_one(get(scene + panel)), data = get(scene).data;
    const box = view.el.getBoundingClientRect();
    return [box.x + view.frame.x_scale.compute(data["x" + panel][sample]),
            box.y + view.frame.y_scale.compute(data["y" + panel][sample])];
}"""
)
# Elements that reach past the window, or that hide a part of their content.
OUT_OF_SIGHT = """() => [...document.querySelectorAll("main *")].filter((element) =>
    element.getBoundingClientRect().right > innerWidth + 1 ||
    (element.clientWidth && element.scrollWidth > element.clientWidth + 1
        && !element.matches("input, .scale, .scale *"))
).map((element) => element.outerHTML.slice(0, 80))"""
OPEN_ALL = "document.querySelectorAll('details').forEach((details) => (details.open = true))"
FEATURE_NAMES = "#feature-table tbody tr:visible td:first-child span"


@pytest.fixture
def page(read, hostile):
    return read(hostile)


def column(page, scene, name):
    return np.array(page.evaluate(COLUMN, [scene, name]))


def place(page, scene, panel, sample):
    page.locator(f"#{scene} .panels").scroll_into_view_if_needed()
    return page.evaluate(PLACE, [scene, panel, int(sample)])


def assert_same_up_to_scale(shown, values):
    assert np.corrcoef(shown, values)[0, 1] > 0.99999


def test_the_panels_hold_the_training_and_the_held_out_points(page, hostile):
    view = hostile.view
    shown = np.concatenate([column(page, "view", "x0"), column(page, "view", "x1")[1:]])
    assert_same_up_to_scale(shown, np.append(view.coordinates[:-3, 0], view.held_out[1:-3, 0]))
    assert np.isnan(column(page, "view", "x1")[0])


def test_the_slider_moves_the_points(page, hostile):
    page.evaluate(OPEN_ALL)
    page.wait_for_selector("#path.drawn")
    pictures, path = [], hostile.path
    for key, position in [("Home", 0), ("End", -1)]:
        page.get_by_label("Penalty λ").first.press(key)
        assert_same_up_to_scale(column(page, "path", "y1"), path.held_out[position, :, 1])
        expect(page.locator("#caption")).to_contain_text(f"{path.separation[position]:.2f}")
        pictures.append(page.locator("#path .panels").screenshot())
    assert pictures[0] != pictures[1]


@pytest.mark.parametrize("panel", [0, 1])
@pytest.mark.parametrize(("axis", "side"), [("x", 1), ("x", -1), ("y", 1)])
def test_pointing_names_the_samples_at_the_edges(page, hostile, panel, axis, side):
    sample = np.nanargmax(side * column(page, "view", f"{axis}{panel}"))
    page.mouse.move(*place(page, "view", panel, sample), steps=2)
    name = hostile.dataset.sample_names[sample]
    expect(page.locator(".sample").get_by_text(name, exact=True)).to_be_visible()


def test_a_class_stands_out_even_after_a_sample_was_picked(page, hostile):
    y = hostile.dataset.y[:-3]
    sample = np.nanargmin(column(page, "view", "y1"))
    page.mouse.click(*place(page, "view", 1, sample))
    expect(page.locator("#view .tapped")).to_contain_text(hostile.dataset.sample_names[sample])
    other = next(name for name in hostile.model.classes_ if name != y[sample])
    for expected in (y == other, True):
        page.locator("#view").get_by_role("button", name=other).click()
        np.testing.assert_array_equal(column(page, "view", "alpha") > 0.5, expected)
        # Bokeh would fade whatever a selection leaves out.
        assert page.evaluate("() => {" + FIND + "return get('view').selected.is_empty(); }")


def test_a_zoom_shows_and_the_first_view_undoes_it_and_the_tour(page):
    first, before = column(page, "view", "x0"), place(page, "view", 0, 5)
    box = page.locator("#view .panels").bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 200, steps=3)
    page.mouse.up()
    expect(page.locator("#view .unzoom")).to_be_visible()
    assert place(page, "view", 0, 5) != pytest.approx(before, abs=5)

    page.get_by_text("Play tour").click()
    expect(page.locator("#rewind")).to_be_enabled()
    page.wait_for_timeout(150)
    page.get_by_text("Pause tour").click()
    paused = column(page, "view", "x0")
    page.wait_for_timeout(150)
    assert abs(paused - first).max() > 1e-3
    np.testing.assert_array_equal(column(page, "view", "x0"), paused)

    page.locator("#rewind").click()
    np.testing.assert_allclose(column(page, "view", "x0"), first, atol=1e-6)
    expect(page.locator("#view .unzoom")).to_be_hidden()
    assert place(page, "view", 0, 5)[0] == pytest.approx(before[0], abs=1)


def test_principal_components_are_coloured_by_each_cause_and_show_controls(page, hostile):
    data = hostile.dataset
    older = np.searchsorted(
        np.quantile(data.covariates["age"], [0.25, 0.5, 0.75]), data.covariates["age"]
    )
    classes = np.where(hostile.plan.is_control, "QC", data.y)
    for name, levels in [("Batch", data.batches), ("age", older), ("Class", classes)]:
        page.get_by_role("radio", name=name).check()
        colours = column(page, "components", "colour")
        assert len(set(zip(colours, levels, strict=True))) == len(set(colours)) == len(set(levels))
        outlined = column(page, "components", "edge") == "black"
        np.testing.assert_array_equal(outlined, hostile.plan.is_control)
    expect(page.locator("#components").get_by_role("button", name="QC")).to_be_visible()


def test_an_outlying_sample_leaves_the_others_room(read, signature):
    page = read(signature)
    for scene in ("components", "view"):
        assert column(page, scene, "ring0").nonzero()[0].tolist() == [7]
        for axis in ("x0", "y0"):
            assert np.ptp(np.delete(column(page, scene, axis), 7)) > 1  # of 2
        expect(page.locator(f"#{scene} .outliers")).to_be_visible()


def test_the_search_finds_any_feature(page, hostile):
    names, hostile_name = page.locator(FEATURE_NAMES), hostile.dataset.feature_names[0]
    expect(names).to_have_text(hostile.top_features[:10])
    page.locator("#search").fill("GENE14")
    expect(names.first).to_have_text("gene14")
    page.locator("#search").fill("</script>")
    expect(names).to_have_text([hostile_name])
    page.locator("#search").fill("")
    page.get_by_text("Show more").click()
    expect(names).to_have_count(50 + len(hostile.top_features[:10]))


def test_a_signatures_table_is_its_features_and_marks_them(read, signature):
    page, used = (
        read(signature),
        signature.dataset.feature_names[signature.features.query("in_model").index],
    )
    assert sorted(page.locator(FEATURE_NAMES).all_inner_texts()) == sorted(used)
    page.get_by_text("Show more").click()
    marks = page.locator("#feature-table .live [data-heading='In model']")
    expect(marks).to_have_text(["yes"] * len(used) + ["no"] * 50)


@pytest.mark.parametrize(
    ("word", "probe"),
    [("zyxin", "probe199_at"), ("CST3", "probe198_at"), ("198.25", "probe198_at")],
)
def test_the_search_covers_annotations(read, signature, word, probe):
    page = read(signature)
    page.locator("#search").fill(word)
    expect(page.locator(FEATURE_NAMES)).to_have_text([probe])
    expect(page.locator("#feature-table .live small")).to_contain_text(word, ignore_case=True)


def test_the_verdict_gives_the_auc_the_paired_order_and_the_threshold(read, signature):
    verdict, evaluation = read(signature).locator("#verdict"), signature.evaluation
    expect(verdict).to_have_class("verdict good")
    expect(verdict.locator(".key")).to_contain_text(f"AUC, {evaluation.auc_interval[1, 0]:.2f} to")
    expect(verdict.locator(".key")).to_contain_text(f"{evaluation.paired_order.value:.0%} of pairs")
    expect(verdict).to_contain_text(f"{signature.operating_point.threshold:.4g}")


def test_cautions_and_adjustments_lead_and_each_batch_has_its_error(page, hostile):
    evaluation = hostile.evaluation
    expect(page.locator("#verdict .caution")).to_have_text(evaluation.cautions())
    expect(page.locator("#adjustments li")).to_have_text(evaluation.adjustments())
    for row in evaluation.batch.by_batch.itertuples():
        cells = page.locator("#batches tr", has_text=row.batch)
        expect(cells).to_contain_text(f"{row.error:.0%} ({row.low:.0%} to {row.high:.0%})")


def test_the_main_picture_is_saved_as_the_file_that_analyze_writes(page, hostile, tmp_path):
    with page.expect_download() as download:
        page.locator("#view").get_by_text("Save as SVG").click()
    hostile.save(tmp_path)
    written = tmp_path / "figures" / download.value.suggested_filename
    assert Path(download.value.path()).read_bytes() == written.read_bytes()


def test_paper_has_every_picture_and_the_first_rows_whatever_was_searched(page, hostile):
    page.evaluate(OPEN_ALL.replace("true", "false"))
    page.locator("#search").fill("no such feature")
    expect(page.locator(FEATURE_NAMES)).to_have_count(0)
    expect(page.locator("[id='separation.svg']")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator(FEATURE_NAMES)).to_have_text(hostile.top_features[:10])
    expect(page.locator("#penalty")).to_be_hidden()
    assert page.locator("[id='penalty-view.svg']").evaluate("(image) => image.checkVisibility()")
    assert page.evaluate("[...document.images].every((image) => image.checkVisibility())")


def test_readers_without_scripts_get_still_pictures(page, browser):
    plain = browser.new_page(java_script_enabled=False, offline=True)
    plain.goto(page.url)
    expect(plain.locator("[id='separation.svg']")).to_be_visible()
    expect(plain.locator(FEATURE_NAMES).first).to_be_visible()
    expect(plain.locator("#search")).to_be_hidden()
    plain.close()


def test_names_stay_text(page, hostile):
    page.evaluate(OPEN_ALL)
    expect(page.locator("h1")).to_have_text(hostile.dataset.feature_names[0])
    for name in (hostile.dataset.sample_names[1], "{{ 7 * 7 }}"):
        expect(page.locator("#mistakes td").get_by_text(name, exact=True).first).to_be_visible()
    assert page.locator("img:not(figure img), main i:not(.scale i)").count() == 0
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_long_class_names_are_written_out(read, spectra):
    buttons = read(spectra).locator("#view .legend button").all_inner_texts()
    assert [text[2:] for text in buttons] == spectra.model.classes_.tolist()


def test_the_stretch_of_a_curve_that_differs_is_named(read, spectra):
    caption = read(spectra).locator("figure", has_text="along the curve").inner_text()
    first, last = map(int, re.search(r"(\d{4}) to (\d{4})", caption).groups())
    assert 1020 <= first < last <= 1060


@pytest.mark.parametrize("study", ["hostile", "spectra"])
def test_a_phone_has_all_content_in_sight(read, study, request):
    page = read(request.getfixturevalue(study))
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate(OPEN_ALL)
    page.wait_for_selector("#path.drawn")
    page.wait_for_function(f"({OUT_OF_SIGHT})().length === 0", timeout=5000)
    page.locator("#view .panels").scroll_into_view_if_needed()
    tops = [page.evaluate(PLACE, ["view", panel, 5])[1] for panel in (0, 1)]
    assert tops[1] > tops[0] + 150


def test_a_validation_and_a_comparison_fit_a_phone(browser, signature):
    X, codes = gaussian_classes(60, 200, shift=1.5, seed=1)
    y, batches = np.array(["after", "before"])[codes], np.repeat(["Leeds", "Oslo"], 30)
    cohort = pd.DataFrame(X, columns=signature.dataset.feature_names)
    models = {f"a penalty of {penalty}": widelda.PenalizedLDA(penalty) for penalty in (0.1, 0.9)}
    page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
    for result in (
        widelda.validate(signature.model, cohort, y, batches=batches),
        widelda.compare(X[:, :10], y, models),
    ):
        page.set_content(result.to_html(command="widelda " + "a/long/path/" * 12))
        page.evaluate(OPEN_ALL)
        expect(page.locator("#verdict h2")).to_have_text(result.headline)
        assert page.evaluate(OUT_OF_SIGHT) == []
    page.close()


@pytest.mark.parametrize(
    ("study", "verdict", "tone"),
    [("noise", "no evidence", "neutral"), ("confounded", "confounded", "bad")],
)
def test_nothing_hints_at_a_finding_where_there_is_none(read, study, verdict, tone, request):
    result = request.getfixturevalue(study)
    assert result.evaluation.verdict == verdict
    page = read(result)
    page.evaluate(OPEN_ALL)
    expect(page.locator("#verdict")).to_have_class(f"verdict {tone}")
    expect(page.locator("#verdict h2")).to_have_text(result.evaluation.headline)
    text = page.locator("main").inner_text()
    assert not re.search(r"gene\d|still be told apart|still differ|AUC:? \d|twice as many", text)
    assert page.locator("#features, #mistakes, #more-samples").count() == 0


def test_a_confounded_study_has_no_figures_and_shows_its_cause(read, confounded):
    page = read(confounded)
    page.evaluate(OPEN_ALL)
    assert not re.search(r"p = |% error|error[^.]*\d%", page.locator("main").inner_text())
    expect(page.locator("blockquote")).to_contain_text("were confounded with the batch")
    expect(page.get_by_role("radio", name="Batch")).to_be_checked()
    expect(page.locator("#batches tbody td")).to_have_text(["June", "0", "50", "March", "50", "0"])
