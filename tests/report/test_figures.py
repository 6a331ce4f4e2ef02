"""The files in figures/, the principal components, and the methods paragraph."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import widelda
from widelda.evaluation.curve import leading_stretches
from widelda.report.methods import methods_paragraph

POINTS_A_MILLIMETRE = 72 / 25.4


def figures_in(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


def test_figures_have_real_text_at_a_journals_widths(spectra, tmp_path):
    written = spectra.save(tmp_path)
    figures = figures_in(tmp_path)
    assert {path.name for path in written if path.suffix == ".svg"} == set(figures)
    assert {"separation.svg", "principal-components.svg", "roc.svg", "curve.svg"} <= set(figures)
    for svg in map(ElementTree.fromstring, figures.values()):
        assert round(float(svg.get("width")[:-2]) / POINTS_A_MILLIMETRE) in (89, 183)
        texts = svg.findall(".//{*}text")
        assert any(re.search("[a-z]{4}", text.text or "") for text in texts)
        assert min(float(re.search(r"([\d.]+)px", text.get("style"))[1]) for text in texts) >= 5


def test_earlier_figures_go_and_the_users_stay(hostile, confounded, tmp_path):
    hostile.save(tmp_path)
    copy = figures_in(tmp_path)["roc.svg"]
    (tmp_path / "figures" / "figure 2.svg").write_bytes(copy)
    confounded.save(tmp_path)
    assert set(figures_in(tmp_path)) == {"principal-components.svg", "figure 2.svg"}

    # As a drawing program would save it.
    (tmp_path / "figures" / "roc.svg").write_bytes(
        ElementTree.tostring(ElementTree.fromstring(copy))
    )
    before = figures_in(tmp_path)
    for result in (hostile, confounded):
        with pytest.raises(ValueError, match=r"would replace figures/roc\.svg"):
            result.save(tmp_path)
    assert figures_in(tmp_path) == before


def test_a_file_named_figures_stops_everything(confounded, tmp_path):
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(ValueError, match="is a file, where a folder is needed"):
        confounded.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["figures"]


def test_the_overview_is_the_pca_of_all_samples(hostile):
    overview, expected = hostile.exploration.overview, PCA(2, svd_solver="full")
    scores = expected.fit_transform(scale(hostile.exploration.prepared.dense(np.float64)))
    np.testing.assert_allclose(overview.shares, expected.explained_variance_ratio_, rtol=1e-5)
    np.testing.assert_allclose(abs(overview.coordinates), abs(scores), rtol=0.02, atol=1e-3)


def test_stretches_are_the_runs_of_high_importance():
    importances = np.zeros(40)
    importances[:3], importances[30:] = 0.2, 0.04
    assert leading_stretches(importances) == [
        (0, 2, pytest.approx(0.6)),
        (30, 39, pytest.approx(0.4)),
    ]


def test_the_methods_hold_every_adjustment_and_caution_but_no_advice(hostile):
    text, evaluation = methods_paragraph(hostile), hostile.evaluation
    assert any("classes=" in sentence for sentence in evaluation.adjustments())
    assert not re.search(r"\w=|--\w", text)
    for sentence in evaluation.adjustments(advice=False) + evaluation.cautions(advice=False):
        assert sentence in text
    for words in ("overlap weights", "Benjamini", "Welch", "shuffled labels", "DeLong"):
        assert words in text


def test_assays_and_a_chosen_size_are_shown(tmp_path):
    X, y = widelda.datasets.make_needle(100, 40, random_state=0)
    result = widelda.analyze({"rna": X[:, 20:], "protein": X[:, :20]}, y, max_features="auto")
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    size = result.size_curve.query("chosen")["n_features"].item()
    assert f"chosen: {size}".encode() in figures_in(tmp_path)["signature-size.svg"]
    assert re.search(r"<td>rna</td>.*>(9\d|100)%</td>", page)
    assert "block scaling" in methods_paragraph(result)
