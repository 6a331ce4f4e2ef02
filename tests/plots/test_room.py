"""Long names and outlying samples must leave a plot readable."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import gaussian_classes

from widelda import PenalizedLDA, evaluate, plots
from widelda.plots.names import fitted, shortened
from widelda.plots.outliers import pinned
from widelda.report.pictures import picture

CELLS = [
    f"{marker}-positive, alpha-beta {kind} T cell"
    for marker in ("CD4", "CD8")
    for kind in ("central memory", "cytotoxic", "effector memory", "memory", "naive", "regulatory")
]
TISSUES = [f"{word} differentiated tumour" for word in ("moderately", "poorly", "very well")]
UPPER_RANKS = "k__Bacteria;p__Firmicutes;c__Clostridia;o__Clostridiales;f__Ruminococcaceae"


def drawn(draw, height):
    """The axes of a picture of one column, as the report lays it out."""
    kept = []
    picture("", lambda ax: (draw(ax), kept.append(ax)), height=height)
    return kept[0]


def assert_inside_and_apart(ax, texts):
    boxes = [text.get_window_extent() for text in texts]
    assert all(ax.figure.bbox.padded(1).contains(*c) for box in boxes for c in box.corners())
    assert all(box.padded(-0.5).count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("width", [12, 16, 26])
@pytest.mark.parametrize(
    "names",
    [
        CELLS,
        [f"{'x' * 40}{j}{'y' * 40}" for j in range(30)],
        [f"{j}{UPPER_RANKS}"[::-1] for j in "ab"],
    ],
)
def test_labels_differ_as_the_names_do(names, width):
    labels = fitted(names, width)
    assert len(set(labels)) == len(names)
    assert max(map(len, labels)) <= width


@pytest.mark.parametrize(
    ("name", "label"),
    [
        (f"{UPPER_RANKS};g__Oscillospira;s__", "g__Oscillospira"),
        (f"{UPPER_RANKS};g__Blautia;s__obeum".replace(";", "|"), "g__Blautia s__obeum"),
        (f"{UPPER_RANKS};g__Blautia;s__Blautia_obeum", "s__Blautia_obeum"),
        ("Bacteria; Firmicutes; Bacilli; Listeriaceae; Listeria", "Listeriaceae Listeria"),
        ("P12345;P23456;P34567;P45678;P56789", "P12345;P23456…45678;P56789"),
    ],
)
def test_a_taxon_keeps_its_genus(name, label):
    assert shortened(name) == label


def test_twelve_long_names_are_written_out_in_the_confusion_matrix():
    X, codes = gaussian_classes(48, 12, 12)
    evaluation = evaluate(PenalizedLDA(0.5), X, np.array(CELLS)[codes], cv=2)
    ax = drawn(lambda ax: plots.confusion(evaluation, ax=ax), 3.7)
    rows = ["".join(text.get_text().split()) for text in ax.get_yticklabels()]
    assert rows == [f"{k}.{name}".replace(" ", "") for k, name in enumerate(CELLS, 1)]
    assert_inside_and_apart(ax, ax.get_yticklabels())
    assert ax.get_position().width > 0.45


def test_long_names_leave_the_leading_features_half_the_width():
    X, codes = gaussian_classes(30, 6, 3)
    names = [f"{UPPER_RANKS};g__Faecalibacterium;s__prausnitzii_{j}" for j in range(6)]
    y = np.array(TISSUES)[codes]
    ax = drawn(lambda ax: plots.feature_values(X, y, names, feature_names=names, ax=ax), 3.5)
    assert ax.get_position().width > 0.55
    assert [text.get_text() for text in ax.get_legend().get_texts()] == TISSUES
    assert all("Faecalibacterium" in text.get_text() for text in ax.get_yticklabels())
    assert_inside_and_apart(ax, [*ax.get_yticklabels(), *ax.get_legend().get_texts()])


def test_an_outlier_is_drawn_at_the_edge_and_returned_as_it_is():
    X, y = gaussian_classes(40, 2)
    X[3, 1] = 500
    ax = Figure().add_subplot()
    assert plots.projection(X, y, ax=ax)["y"][3] == 500
    assert np.ptp(np.delete(X[:, 1], 3)) > 0.8 * np.ptp(ax.get_ylim())
    assert ax.lines[0].get_xdata().tolist() == [X[3, 0]]


def test_a_small_distant_class_is_no_outlier():
    points, codes = np.random.default_rng(0).normal(size=(60, 2)), np.repeat([0, 1], [57, 3])
    points[codes == 1] += 100
    assert not pinned(points, codes)[1].any()
    assert pinned(points, np.zeros(60, dtype=int))[1].all(axis=1).tolist() == (codes == 1).tolist()
