import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.metrics import roc_auc_score
from support import gaussian_classes

import widelda
from widelda import PenalizedLDA, PPTree, evaluate, plots, tours
from widelda.plots import style
from widelda.plots.curves import shrinkage_text

NAMES = np.array(["$a_{b$", "_hidden", "plain"])
X, CODES = gaussian_classes(45, 8, 3, shift=1.2)
Y, FEATURES = NAMES[CODES], [f"$\\x{j}$" for j in range(8)]


@pytest.fixture(scope="module")
def evaluation():
    return evaluate(PenalizedLDA(0.5), X, Y, cv=3, feature_names=FEATURES)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def drawn_texts(ax):
    """Drawing fails on a name that is taken for mathematics."""
    ax.figure.savefig(io.BytesIO(), format="svg")
    return {text.get_text() for text in ax.figure.findobj(Text)}


def points_of(ax):
    return np.vstack([collection.get_offsets() for collection in ax.collections])


def test_forty_classes_differ_in_colour_or_marker():
    assert len({(style.colour(code), style.marker(code)) for code in range(-1, 40)}) == 41


def test_a_projection_draws_both_panels_on_one_scale(ax):
    labels, held_out = Y.astype(object), 3 * X[:, 2:4]
    labels[0], held_out[0] = None, np.nan
    drawn = plots.projection(X, labels, held_out, loadings=np.eye(8), feature_names=FEATURES, ax=ax)
    (training,) = set(ax.figure.axes) - {ax}
    np.testing.assert_array_equal(np.sort(points_of(training), 0), np.sort(X[:, :2], 0))
    np.testing.assert_array_equal(np.sort(points_of(ax), 0), np.sort(held_out[1:], 0))
    np.testing.assert_array_equal(drawn[["x", "y"]], np.vstack([X[:, :2], held_out[1:]]))
    assert {*NAMES, "unlabelled"} <= drawn_texts(ax)
    assert training.get_xlim() == ax.get_xlim()
    assert (
        ax.get_xlim()[0] < np.nanmin(held_out[:, 0]) < np.nanmax(held_out[:, 0]) < ax.get_xlim()[1]
    )


def test_one_axis_gives_each_class_a_row(ax):
    plots.projection(X[:, 0], Y, ax=ax)
    assert points_of(ax)[:, 1].round().tolist() == sorted(CODES)
    assert set(NAMES) <= drawn_texts(ax)


def test_the_confusion_matrix_has_true_classes_in_rows(ax, evaluation):
    drawn = plots.confusion(evaluation, ax=ax)
    assert drawn.sum(axis=1).to_dict() == dict.fromkeys(NAMES, 15)
    assert [float(text.get_text()) for text in ax.texts] == drawn.to_numpy().ravel().tolist()
    assert set(NAMES) <= drawn_texts(ax)


def test_the_area_under_a_roc_curve_is_the_auc(ax, evaluation):
    curve = plots.roc(evaluation, ax=ax).query("`class` == 'plain'")
    area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
    assert area == pytest.approx(roc_auc_score(CODES == 2, evaluation.probabilities[:, 2]))
    assert any(text.startswith(f"_hidden: {evaluation.auc[1]:.2f} (") for text in drawn_texts(ax))


def test_calibration_bins_average_to_the_accuracy(ax, evaluation):
    drawn = plots.calibration(evaluation, ax=ax)
    accuracy = np.average(drawn["accuracy"], weights=drawn["n_samples"])
    assert accuracy == pytest.approx(1 - evaluation.error)


def test_the_permutation_histograms_hold_every_shuffle(ax, evaluation):
    drawn = plots.permutation(evaluation, ax=ax)
    assert [panel.patches[0].get_data().values.sum() for panel in ax.figure.axes] == [999, 999]
    assert ax.lines[0].get_xdata()[0] == drawn["sparse"][0] == drawn["sparse"].max()


def test_top_features_of_noise_are_marked_as_no_findings(ax, evaluation):
    drawn = plots.top_features(evaluation, 4, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == drawn["stability"].tolist()
    assert set(drawn["feature"]) <= (texts := drawn_texts(ax))
    assert not any("Not findings" in text for text in texts)
    other = Figure().add_subplot()
    plots.top_features(evaluate(PenalizedLDA(0.5), X[:, 5:], Y, cv=3), ax=other)
    assert any("Not findings" in text for text in drawn_texts(other))


@pytest.mark.parametrize("n_classes", [3, 40])
def test_feature_values_are_standardised_class_medians(ax, n_classes):
    values, y = gaussian_classes(120, 8, n_classes)
    drawn = plots.feature_values(values, y, [FEATURES[3], 0], feature_names=FEATURES, ax=ax)
    expected = (np.median(values[y == 1, 3]) - values[:, 3].mean()) / values[:, 3].std()
    assert drawn.set_index(["feature", "class"])["median"][FEATURES[3], 1] == pytest.approx(
        expected
    )
    assert FEATURES[0] in drawn_texts(ax)


def test_weights_follow_the_positions(ax):
    model = PenalizedLDA(0.5).fit(X, Y)
    plots.weights(model, np.arange(8)[::-1], ax=ax)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), model.scalings_[::-1, 0])


def test_the_forecast_marks_the_size_that_reaches_the_target(ax):
    result = widelda.forecast(X, Y)
    target = result.error[3] + 1e-9
    drawn = plots.forecast(result, target_error=target, ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), result.error)
    assert drawn["dimensions"][drawn["chosen"]].item() == result.minimum_dimension(target)
    assert ax.lines[-1].get_xdata()[0] == result.minimum_dimension(target)
    plots.learning_curve(result, ax=ax)
    assert "Extrapolation, not a measurement" in ax.get_xlabel()


def test_the_penalty_path_is_drawn_in_order(ax):
    path = tours.penalty_path(X, Y, [0.9, 0, 0.5])
    drawn = plots.penalty_path(path, ax=ax)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), path.separation[[1, 2, 0]])
    assert drawn["shrinkage"].iloc[ax.lines[2].get_xdata()[0]] == path.shrinkages[path.best]
    assert list(map(shrinkage_text, [0, 0.01234, 0.99987, 1])) == ["0", "0.012", "0.99987", "1"]


def test_a_tree_has_a_leaf_for_each_class(ax):
    drawn = plots.tree(PPTree("lda").fit(X, Y), feature_names=FEATURES, ax=ax)
    assert sorted(drawn["left"][0] + drawn["right"][0]) == sorted(NAMES)
    assert drawn["depth"].tolist() == [0, 1]
    assert set(NAMES) <= drawn_texts(ax)


@pytest.mark.parametrize("n_axes", [1, 2])
def test_a_tour_ends_on_its_last_frame(ax, n_axes, tmp_path):
    frames = tours.grand_tour(8, n_axes, n_targets=1, step=1.5, random_state=0)
    animation = plots.tour(X, frames, Y, ax=ax)
    animation.save(tmp_path / "tour.gif", writer="pillow", dpi=20)
    expected = (X - X.mean(axis=0)) @ frames
    np.testing.assert_allclose(animation.coordinates, expected, atol=1e-12)
    np.testing.assert_allclose(np.sort(points_of(ax)[:, 0]), np.sort(expected[-1, :, 0]))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.projection(X, Y[1:]), "44 labels for 45 samples"),
        (lambda: plots.projection(X, Y, X[1:]), "held_out has the shape"),
        (lambda: plots.feature_values(X, Y, ["TP53"]), "no feature 'TP53'"),
        (lambda: plots.tour(X, np.eye(8, 2)), "frames × 8 features × axes"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
