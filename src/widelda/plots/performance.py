"""How a classifier did on held-out samples, and how shuffled labels did."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from widelda.evaluation.performance import Performance
from widelda.evaluation.result import EvaluationResult
from widelda.inference.intervals import wilson
from widelda.messages import listed
from widelda.plots import style
from widelda.plots.names import fitted
from widelda.study.inputs import check_count


def confusion(evaluation: Performance, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw the held-out confusion matrix. Numbers are samples; shades are shares of a row.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returns, or an analysis's `evaluation`.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        True classes in rows, and predicted ones in columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widelda import PenalizedLDA, evaluate
    >>> confusion(evaluate(PenalizedLDA(0), *load_iris(return_X_y=True))).iloc[0].tolist()
    [50.0, 0.0, 0.0]
    """
    counts, classes = evaluation.confusion, evaluation.classes
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    side = float(np.clip(2.5 + 0.2 * len(classes), 3.8, 9))
    ax = style.axes(ax, side, side)
    edges = np.arange(len(classes) + 1) - 0.5
    # The root keeps a few mistakes in a large class visible.
    mesh = ax.pcolormesh(edges, edges, np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    mesh.set_rasterized(len(classes) > 12)
    size = np.interp(len(classes), [3, 10, 40], [1.2, 0.7, 0.6]) * rcParams["font.size"]
    for row, column in np.argwhere((counts > 0.049) | (len(classes) <= 5))[:800]:
        count = counts[row, column]
        text = f"{count:.0f}" if count >= 100 else f"{count:.1f}".removesuffix(".0")
        ink = "white" if shares[row, column] > 0.36 else "black"
        ax.text(column, row, text, ha="center", va="center", size=size, c=ink, in_layout=False)
    rows = columns = classes.tolist()
    if not style.fit_in_columns(ax, classes):  # then only the rows spell the names out
        columns = list(range(1, len(classes) + 1))
        rows = [f"{number}. {name}" for number, name in enumerate(classes, 1)]
    style.name_columns(ax, columns)
    style.name_rows(ax, rows)
    ax.set(xlabel="Predicted class", ylabel="True class")
    ax.spines[:].set_visible(False)
    return pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))


def roc(evaluation: Performance, *, positive: Any = None, ax: Axes | None = None) -> pd.DataFrame:
    """Draw each class's ROC curve against the rest, from the held-out scores, as for its AUC.

    Two classes need one curve, by default the second's; `positive` names the one class to draw.
    Of more than eight, the legend names the five hardest.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returns, or an analysis's `evaluation`.
    positive : class name, default=None
        The one class to draw.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        `class`, `false_positive_rate` and `true_positive_rate`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widelda import PenalizedLDA, evaluate
    >>> roc(evaluate(PenalizedLDA(0), *load_iris(return_X_y=True)))["class"].nunique()
    3
    """
    held_out = evaluation.held_out
    truth, weights = held_out.labels[held_out.rows], held_out.prediction_weights
    classes, codes = evaluation.classes, np.flatnonzero(np.isfinite(evaluation.auc))
    if len(codes) == 2:  # a validation names its own positive class
        codes = codes[1:]
        positive = getattr(evaluation, "positive", None) if positive is None else positive
    if positive is not None:
        if positive not in classes.tolist():
            raise ValueError(
                f"positive must be one of {listed(classes.tolist())}, not {positive!r}."
            )
        codes = np.flatnonzero(classes == positive)
    is_many = len(codes) > style.FEW_CLASSES
    named = codes[np.argsort(evaluation.auc[codes], kind="stable")[:5]] if is_many else codes
    ax, curves = _unit_square(ax, "False positive rate", "True positive rate"), []
    for code in codes.tolist():
        false, true, _ = roc_curve(truth == code, held_out.scores[:, code], sample_weight=weights)
        kept = np.unique(np.linspace(0, len(false) - 1, 400).round().astype(int))
        rates = {"false_positive_rate": false[kept], "true_positive_rate": true[kept]}
        curves.append(pd.DataFrame({"class": classes[code], **rates}))
        look: dict[str, Any] = {"c": "#bbbbbb", "lw": 0.7, "zorder": 1}
        if code in named:
            look = {"c": style.colour(code), "marker": style.marker(code), "markevery": 0.25}
        ax.plot(*rates.values(), ms=4, **look)
    aucs = np.column_stack([evaluation.auc, evaluation.auc_interval])[named]
    labels = fitted(classes[named], max(style.room(ax, "small")[0] - 14, 12))
    names = [
        f"{label}: {auc:.2f} ({low:.2f}–{high:.2f})"
        for label, (auc, low, high) in zip(labels, aucs, strict=True)
    ]
    heading = "AUC (95% interval) of the hardest classes" if is_many else "AUC (95% interval)"
    # Long names would cover the curves, so they go above the plot.
    above = {"bbox_to_anchor": (1, 1)} if max(map(len, labels)) > 12 else {}
    style.legend(ax, style.class_keys(named), names, heading, loc="lower right", **above)
    return pd.concat(curves, ignore_index=True)


def calibration(evaluation: Performance, bins: int = 5, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw how often held-out predictions were right, against the probability that they had.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returns, or an analysis's `evaluation`.
    bins : int, default=5
        The number of bins of probability.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        For each bin with samples: their number `n_samples`, mean `confidence`, `accuracy`, and
        its 95% Wilson interval `low` to `high`, which takes the samples as independent.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widelda import PenalizedLDA, evaluate
    >>> int(calibration(evaluate(PenalizedLDA(), *load_iris(return_X_y=True)))["n_samples"].sum())
    150
    """
    probabilities, labels = _tested(evaluation)
    confidence = probabilities.max(axis=1)
    edges = np.linspace(1 / probabilities.shape[1], 1, check_count("bins", bins) + 1)[1:-1]
    table = pd.DataFrame({"sure": confidence, "right": probabilities.argmax(axis=1) == labels})
    drawn = table.groupby(np.digitize(confidence, edges)).agg(
        n_samples=("sure", "size"), confidence=("sure", "mean"), accuracy=("right", "mean")
    )
    bounds = np.array(list(map(wilson, drawn["accuracy"], drawn["n_samples"])))
    drawn = drawn.assign(low=bounds[:, 0], high=bounds[:, 1]).reset_index(drop=True)
    ax = _unit_square(ax, "Probability of the prediction", "Predictions that were right")
    ax.vlines(drawn["confidence"], drawn["low"], drawn["high"], color=style.BLUE, lw=1)
    sizes = 15 + 120 * drawn["n_samples"] / drawn["n_samples"].max()
    ax.scatter(drawn["confidence"], drawn["accuracy"], sizes, style.BLUE, zorder=3, clip_on=False)
    return drawn


def batch_errors(evaluation: EvaluationResult, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw the error in each batch, of a model that saw none of it, with its 95% interval.

    Parameters
    ----------
    evaluation : Evaluation
        Of a study with batches.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        `batch`, `samples`, `error`, `low` and `high`.

    Examples
    --------
    >>> from widelda import PenalizedLDA, datasets, evaluate
    >>> X, y = datasets.make_needle(40, 20, random_state=0)
    >>> result = evaluate(PenalizedLDA(0.5), X, y, batches=list("aabb") * 10)
    >>> batch_errors(result)["samples"].tolist()
    [20, 20]
    """
    if evaluation.batch is None or evaluation.batch.by_batch.empty:
        raise ValueError("No batch was held out. Pass batches= with several that mix the classes.")
    drawn = evaluation.batch.by_batch
    ax, rows = style.axes(ax, 5.2, 1.4 + 0.25 * len(drawn)), np.arange(len(drawn))
    ax.hlines(rows, drawn["low"], drawn["high"], color=style.BLUE, lw=1.5)
    ax.plot(drawn["error"], rows, "o", c=style.BLUE, clip_on=False)
    ax.axvline(evaluation.error, color=style.VERMILION, ls="--", lw=1, label="batches mixed")
    ax.axvline(evaluation.chance_error, color=style.GREY, ls=":", label="chance")
    ax.set(xlabel="Error with the batch held out", xlim=(0, 1))
    style.name_rows(ax, drawn["batch"])
    style.percent_ticks(ax.xaxis)
    style.legend_above(ax)
    return drawn


def permutation(evaluation: EvaluationResult, *, ax: Any = None) -> pd.DataFrame:
    """Draw the permutation test's two statistics for shuffled labels, and for the real ones.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returns, or an analysis's `evaluation`.
    ax : Axes or a pair of them, default=None
        One is divided in two. By default, those of a new figure.

    Returns
    -------
    DataFrame
        `dense`, `sparse` and `shuffled`; the first row is that of the real labels.

    Examples
    --------
    >>> from widelda import PenalizedLDA, datasets, evaluate
    >>> result = evaluate(PenalizedLDA(0.5), *datasets.make_needle(40, 100, random_state=0))
    >>> int(permutation(result)["sparse"].argmax())
    0
    """
    test = evaluation.permutation
    first, second = style.side_by_side(ax, 2, 3)
    for panel, values in [(first, test.dense), (second, test.sparse)]:
        edges = np.histogram_bin_edges(values, 50)
        if panel is second and 0 < 20 * values.min() < values.max():
            edges = np.geomspace(values.min(), values.max(), 51)
            style.log_scale(panel, values)
        counts = np.histogram(values[1:], edges)[0]
        panel.stairs(counts, edges, fill=True, color="#b5b5b5", label="shuffled")
        real = f"real, p = {test.p_value:.3f}"
        panel.axvline(values[0], color=style.VERMILION, lw=2, label=real)
        panel.set(ylabel="Shuffles", yticks=[])
    first.set_xlabel("All features: held-out fit")
    second.set_xlabel("Best single feature: F statistic")
    style.legend_above(first)
    shuffled = np.arange(len(test.dense)) > 0
    return pd.DataFrame({"dense": test.dense, "sparse": test.sparse, "shuffled": shuffled})


def _tested(evaluation: Performance) -> tuple[np.ndarray, np.ndarray]:
    tested = ~np.isnan(evaluation.probabilities[:, 0])
    return evaluation.probabilities[tested], evaluation.labels[tested]


def _unit_square(ax: Axes | None, across: str, up: str) -> Axes:
    ax = style.axes(ax, 4.4, 4)
    ax.plot([0, 1], [0, 1], ":", color=style.GREY)
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([0, 0.5, 1], ["0%", "50%", "100%"])
    return ax
