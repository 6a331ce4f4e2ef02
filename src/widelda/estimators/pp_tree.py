"""A classification tree that splits on the best linear view of the classes."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widelda.core.blocks import typical_range
from widelda.core.labels import Labels
from widelda.estimators.view_inputs import check_tree_settings
from widelda.methods.pursuit import tree
from widelda.study.inputs import check_count, check_matrix, check_training


class PPTree(ClassifierMixin, BaseEstimator):
    """A projection pursuit tree: K − 1 linear splits, each sending whole classes to a side.

    Parameters
    ----------
    index : {"pda", "lda"}, default="pda"
        The index that each split maximises; the PDA index is the "within" variant.
    shrinkage : "auto" or float, default="auto"
        λ of the PDA index. With "auto", each split chooses it on held-out samples, corrects
        its cut for unequal sides, and calibrates its probabilities.
    rule : int, default=1
        Where to cut between the two sides' centres. Rules 1 to 4 use their means, and weigh them
        equally, by size, by standard deviation or by standard error. Rules 5 to 8 do the same
        with medians and interquartile ranges.

    Attributes
    ----------
    coef_ : array of shape (n_splits, n_features)
        Each split's axis, of length 1. There are n_classes − 1 splits, and split 0 is the root.
    cutoffs_ : array of shape (n_splits,)
        A sample goes left where `x @ coef_[split] < cutoffs_[split]`.
    sides_ : array of shape (n_splits, n_classes)
        −1 for the classes that go left, +1 for right, and 0 for those that never get there.
    children_ : array of shape (n_splits, 2)
        Left and right: the next split, or `~k` for the leaf of `classes_[k]`.
    indices_ : array of shape (n_splits,)
        Each split's index.
    shrinkage_ : array of shape (n_splits,)
        Each split's λ.
    slopes_ : array of shape (n_splits,)
        Each split's log odds per unit of distance from the cut.
    scale_ : array of shape (n_features,)
        The features' standard deviations.
    feature_importances_ : array of shape (n_features,)
        Shares of the squared weights on standardised features.
    classes_ : array of shape (n_classes,)
        The class names, sorted.
    typical_range_ : array of shape (3,)
        The 1st, 50th and 99th percentiles of the training values.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : array of shape (n_features,)
        Their names, where X had them.

    See Also
    --------
    PPForest : Many such trees, on bootstraps.

    References
    ----------
    Lee, Cook, Park and Lee (2013), in the form of R's PPtreeViz.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris()
    >>> model = PPTree("lda").fit(iris.data[:, 2:], iris.target_names[iris.target])
    >>> print(model.describe(["length", "width"]))
    if 0.999·length - 0.0391·width < 3.144  (index 0.852)
        class setosa
    else
        if 0.958·width + 0.286·length < 3.007  (index 0.720)
            class versicolor
        else
            class virginica
    """

    def __init__(
        self, index: str = "pda", *, shrinkage: float | str = "auto", rule: int = 1
    ) -> None:
        self.index = index
        self.shrinkage = shrinkage
        self.rule = rule

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.
        y : array of shape (n_samples,)
            Each sample's class.
        groups : array of shape (n_samples,), default=None
            Each sample's subject. No fold that chooses λ splits a subject.

        Returns
        -------
        self
        """
        training = check_training(self, X, y, groups=groups)
        shrinkage, rule = check_tree_settings(self.index, self.shrinkage, self.rule)
        columns = tree.varying_columns(training.X, training.labels)
        varying = training.X if len(columns) == training.X.shape[1] else training.X.select(columns)

        def split_node(classes: np.ndarray) -> tuple[np.ndarray, tree.TreeSplit]:
            positions = tree.positions_among(classes, training.labels)
            rows = np.flatnonzero(positions >= 0)
            labels = Labels.unweighted(positions[rows])
            view = varying if len(rows) == varying.shape[0] else varying.take(rows)
            if shrinkage is not None:
                find_axis = partial(tree.fixed_axis, view, shrinkage=shrinkage)
            elif training.groups is None:
                find_axis = partial(tree.tuned_axis, view, groups=None)
            else:
                units = np.unique(training.groups[rows], return_inverse=True)[1]
                find_axis = partial(tree.tuned_axis, view, groups=units)
            left = tree.left_of_widest_interval(
                find_axis(labels).means if len(classes) > 2 else classes
            )
            sides = Labels.unweighted((~left[labels.codes]).astype(np.intp))
            axis = find_axis(sides)
            cutoff = tree.cutoff(view.product(axis.weights), sides, rule, axis.optimism)
            return left, tree.TreeSplit(axis, cutoff)

        sides, splits = zip(*tree.grow(len(training.classes), split_node), strict=True)
        weights = np.array([split.axis.weights for split in splits])
        lengths = np.linalg.norm(weights, axis=1)
        lengths[lengths == 0] = 1
        self.typical_range_ = typical_range(training.X)
        self.classes_, self.sides_ = training.classes, np.array(sides)
        self.coef_ = np.zeros((len(splits), training.X.shape[1]))
        self.coef_[:, columns] = weights / lengths[:, None]
        self.cutoffs_ = np.array([split.cutoff for split in splits]) / lengths
        self.slopes_ = lengths * [
            split.axis.inverse_temperature * split.separation for split in splits
        ]
        self.indices_ = np.array([split.axis.index for split in splits])
        self.shrinkage_ = np.array([split.axis.shrinkage for split in splits])
        shares = [tree.feature_shares(split.axis.weights, split.axis.variances) for split in splits]
        importance = np.abs(self.sides_) @ training.labels.counts @ shares
        self.scale_, self.feature_importances_ = np.zeros((2, training.X.shape[1]))
        self.scale_[columns] = np.sqrt(splits[0].axis.variances)
        self.feature_importances_[columns] = importance / (importance.sum() or 1.0)
        return self

    @property
    def children_(self) -> np.ndarray:
        return tree.children(self.sides_)

    def project(self, X: Any) -> np.ndarray:
        """Each sample's position on each split's axis.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_splits)
        """
        check_is_fitted(self, "coef_")
        return check_matrix(X, self).product(self.coef_.T)

    def predict(self, X: Any) -> np.ndarray:
        """The class of the leaf that each sample reaches.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples,)
        """
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of each class's probability.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        single = getattr(X, "dtype", None) == np.float32
        return log_softmax(self._scores(X).astype(np.float32 if single else np.float64), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, which falls with each cut between the sample and its leaf.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        return np.exp(self.predict_log_proba(X))

    def describe(self, feature_names: Any = None, *, max_terms: int = 4) -> str:
        """The splits as nested rules. `print(model)` shows the same.

        Parameters
        ----------
        feature_names : list of str, default=None
            By default, those of the fitted table.
        max_terms : int, default=4
            How many features to show in a split, largest standardised weight first.

        Returns
        -------
        str
        """
        check_is_fitted(self, "coef_")
        if feature_names is None:
            default = np.char.add("x", np.arange(self.n_features_in_).astype(str))
            feature_names = getattr(self, "feature_names_in_", default)
        if len(feature_names) != self.n_features_in_:
            raise ValueError(
                f"There are {len(feature_names)} feature_names for {self.n_features_in_} features."
            )
        names, max_terms = list(feature_names), check_count("max_terms", max_terms)
        nodes = self.children_

        def lines(node: int, indent: str) -> Iterator[str]:
            if node < 0:
                yield f"{indent}class {self.classes_[~node]}"
                return
            yield f"{indent}if {self._condition(node, names, max_terms)}"
            yield from lines(nodes[node, 0], indent + "    ")
            yield f"{indent}else"
            yield from lines(nodes[node, 1], indent + "    ")

        return "\n".join(lines(0, ""))

    def __str__(self) -> str:
        return f"{self!r}\n{self.describe()}" if hasattr(self, "coef_") else repr(self)

    def _condition(self, split: int, names: list, max_terms: int) -> str:
        weights = self.coef_[split]
        used = np.argsort(-np.abs(weights) * self.scale_, kind="stable")[
            : np.count_nonzero(weights)
        ]
        terms = [
            f"{'-' if weights[j] < 0 else '+'} {abs(weights[j]):.3g}·{names[j]}"
            for j in used[:max_terms]
        ]
        if len(used) > max_terms:
            terms.append(f"+ {len(used) - max_terms:,} more")
        left = " ".join(terms).removeprefix("+ ") or "0"
        return f"{left} < {self.cutoffs_[split]:.4g}  (index {self.indices_[split]:.3f})"

    def _scores(self, X: Any) -> np.ndarray:
        return tree.leaf_scores((self.project(X) - self.cutoffs_) * self.slopes_, self.sides_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
