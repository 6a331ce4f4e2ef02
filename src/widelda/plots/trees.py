"""A projection pursuit tree."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from widelda.estimators.pp_tree import PPTree
from widelda.plots import style
from widelda.plots.names import shortened


def tree(model: PPTree, *, feature_names: Any = None, ax: Axes | None = None) -> pd.DataFrame:
    """Draw a fitted `PPTree` from left to right, with each split's index and weightiest features.

    Samples below a split's cut-off take its upper branch.

    Parameters
    ----------
    model : PPTree
        A fitted tree.
    feature_names : sequence of str, default=None
        By default those that the tree was fitted with.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        A row a split: `depth`, `index`, `cutoff`, `features`, and the classes `left` and `right`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widelda import PPTree
    >>> tree(PPTree("lda").fit(*load_iris(return_X_y=True)))["left"].tolist()
    [[0], [1]]
    """
    if not isinstance(model, PPTree):
        raise ValueError(f"This draws one PPTree, not a {type(model).__name__}.")
    check_is_fitted(model, "coef_")
    given = getattr(model, "feature_names_in_", None) if feature_names is None else feature_names
    names, classes = style.names_for(given, model.n_features_in_), model.classes_
    ax = style.axes(ax, 7.5, 0.8 + len(classes) * (0.5 if len(classes) <= 12 else 0.28))
    children, leaves, splits = model.children_, list[int](), {}

    def draw(node: int, depth: int) -> tuple[float, float]:
        """Draw a subtree, and return the place of its root."""
        if node < 0:
            leaves.append(~node)
            return depth, len(leaves) - 1
        upper = draw(children[node, 0], depth + 1)
        row = len(leaves) - 0.5  # between the two subtrees, where there is room for the text
        lower = draw(children[node, 1], depth + 1)
        ax.plot([upper[0], depth, depth, lower[0]], np.repeat([upper[1], lower[1]], 2), c="k", lw=1)
        for child, (x, y) in zip(children[node], (upper, lower), strict=True):
            if child < 0:
                ax.plot(x, y, style.marker(~child), color=style.colour(~child), ms=7)
                _write(ax, x, y, shortened(classes[~child]), size=9)
        sizes = abs(model.coef_[node]) * model.scale_
        top = np.argsort(-sizes, kind="stable")[: min(2, np.count_nonzero(sizes))]
        terms = [f"{'+−'[int(model.coef_[node, j] < 0)]}{shortened(names[j], 18)}" for j in top]
        text = f"index {model.indices_[node]:.2f}:  {'  '.join(terms)}"
        _write(ax, depth, row, text, size=7.5, color="#555555")
        splits[node] = {
            "depth": depth,
            "index": model.indices_[node],
            "cutoff": model.cutoffs_[node],
            "features": names[top].tolist(),
            "left": classes[model.sides_[node] < 0].tolist(),
            "right": classes[model.sides_[node] > 0].tolist(),
        }
        return depth, row

    draw(0, 0)
    drawn = pd.DataFrame.from_dict(splits, orient="index").sort_index().rename_axis("split")
    ax.set(xlim=(-0.1, 1.6 * (drawn["depth"].max() + 1)), ylim=(len(leaves) - 0.5, -0.5))
    ax.set_axis_off()
    return drawn


def _write(ax: Axes, x: float, y: float, text: str, **look: Any) -> None:
    ax.annotate(
        text, (x, y), (7, 0), textcoords="offset points", va="center", **look, **style.AS_TEXT
    )
