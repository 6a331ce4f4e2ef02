"""A forest of projection pursuit trees."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widelda.core.blocks import typical_range
from widelda.core.labels import Labels
from widelda.estimators.view_inputs import check_tree_settings
from widelda.machine.memory import require_memory
from widelda.methods.pursuit.forest import (
    GrownTree,
    Splits,
    TreeSettings,
    calibration,
    grow_tree,
    probabilities,
)
from widelda.methods.pursuit.tree import varying_columns
from widelda.study.copies import copies_and_groups
from widelda.study.folds import Folds
from widelda.study.inputs import (
    check_count,
    check_matrix,
    check_priors,
    check_training,
    seed_of,
)


class PPForest(ClassifierMixin, BaseEstimator):
    """Projection pursuit trees on bootstraps of the samples, with random features at each split.

    `PPForest(shrinkage=0.1, screening=False, robust=False)` is the forest as published.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : {"auto", "sqrt", "log2"}, int, float or None, default="auto"
        The features drawn at each split: a number, a share, or None for all. "auto" is three
        quarters, and at least 20. Constant features are never drawn, and do not count.
    index : {"pda", "lda"}, default="pda"
        The index that each split maximises.
    shrinkage : "auto" or float, default="auto"
        With "auto", each split draws its own λ, and probabilities are calibrated on out-of-bag
        samples. With a number, or the LDA index, they are shares of the trees' votes.
    rule : int, default=1
        The cut-off rule, from 1 to 8, as in `PPTree`.
    screening : bool, default=True
        Each split keeps a random number of its drawn features: the 10 to 2,000 that best
        separate its classes. So the forest mixes sparse and dense splits.
    robust : bool, default=True
        Each tree compresses its features' tails, by asinh about their medians.
    priors : array of shape (n_classes,) or dict by class, default=None
        By default, the classes' shares of the training samples.
    n_jobs : int, default=None
        Processes that grow trees. The result does not depend on it.
    random_state : int, generator or None, default=None
        Seeds the bootstraps and the draws of features.

    Attributes
    ----------
    oob_error_ : float
        The error on samples, or whole groups, predicted by the trees that did not see them.
    oob_score_ : float
        1 − `oob_error_`.
    oob_decision_function_ : array of shape (n_samples, n_classes)
        Their probabilities; NaN for a sample that every tree saw.
    feature_importances_ : array of shape (n_features,)
        Shares of the splits' squared weights on standardised features, summing to 1.
    splits_ : dict of arrays
        Every tree's splits, n_classes − 1 to a tree.
    inverse_temperature_ : float or None
        The factor on the mean leaf scores; None where the trees vote.
    intercept_ : array of shape (n_classes,)
        What calibration and the priors add to each class's log probability.
    classes_ : array of shape (n_classes,)
        The class names, sorted.
    priors_ : array of shape (n_classes,)
        The priors in use.
    typical_range_ : array of shape (3,)
        The 1st, 50th and 99th percentiles of the training values.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : array of shape (n_features,)
        Their names, where X had them.

    See Also
    --------
    PPTree : One tree, which can be printed and read.

    References
    ----------
    da Silva, Cook and Lee, the R package PPforest.

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> forest = PPForest(random_state=0).fit(*make_needle(random_state=0))
    >>> forest.oob_error_ < 0.1, int(forest.feature_importances_.argmax())
    (True, 999)
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: Any = "auto",
        index: str = "pda",
        shrinkage: float | str = "auto",
        rule: int = 1,
        screening: bool = True,
        robust: bool = True,
        priors: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.index = index
        self.shrinkage = shrinkage
        self.rule = rule
        self.screening = screening
        self.robust = robust
        self.priors = priors
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.
        y : array of shape (n_samples,)
            Each sample's class.
        groups : array of shape (n_samples,), default=None
            Each sample's subject. A bootstrap draws a subject whole or not at all.

        Returns
        -------
        self
        """
        training = check_training(self, X, y, groups=groups)
        view, labels = training.X, training.labels
        shrinkage, rule = check_tree_settings(self.index, self.shrinkage, self.rule)
        n_trees = check_count("n_estimators", self.n_estimators)
        self.priors_ = check_priors(self.priors, training.classes, labels.counts)
        columns = varying_columns(view, labels)
        settings = TreeSettings(
            self._n_drawn(len(columns)), shrinkage, rule, self.screening, self.robust
        )
        require_memory(
            n_trees * labels.n_classes * (80 * settings.most_features + 4 * view.shape[0])
            + 16 * view.shape[0] * settings.most_in_a_tree(view, labels),
            f"A forest of {n_trees:,} trees with {settings.most_features:,} features a split",
            "Lower n_estimators or max_features.",
        )
        units = copies_and_groups(view, labels, training.groups)
        rng = np.random.default_rng(seed_of(self.random_state))
        varying = view.select(columns).cached()
        trees = Parallel(self.n_jobs)(
            delayed(grow_tree)(varying, labels, units, settings, seed)
            for seed in rng.integers(2**63, size=n_trees)
        )
        parts = [tree.splits for tree in trees]
        self.splits_ = {
            "sides": np.concatenate([part.sides for part in parts]),
            "cutoffs": np.concatenate([part.cutoffs for part in parts]),
            "sizes": np.concatenate([part.sizes for part in parts]),
            "features": columns[np.concatenate([part.features for part in parts])],
            "weights": np.concatenate([part.weights for part in parts]),
            "tail_scales": np.hstack([part.tail_scales for part in parts]),
        }
        weights = np.concatenate([tree.importance for tree in trees])
        importance = np.bincount(self.splits_["features"], weights, view.shape[1])
        self.classes_, self.typical_range_ = training.classes, typical_range(view)
        self.feature_importances_ = importance / (importance.sum() or 1.0)
        self._score_out_of_bag(trees, labels, units, shrinkage is None, rng)
        return self

    @property
    def oob_score_(self) -> float:
        """The out-of-bag accuracy, under scikit-learn's name."""
        return 1 - self.oob_error_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        check_is_fitted(self, "splits_")
        view = check_matrix(X, self)
        keys = "sides", "cutoffs", "sizes", "features", "weights", "tail_scales"
        splits, factor = Splits(*(self.splits_[key] for key in keys)), self.inverse_temperature_
        scores = splits.scores(view, votes=factor is None)
        return probabilities(scores, factor, self.intercept_).astype(view.dtype)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each sample.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _n_drawn(self, n_features: int) -> int:
        wanted = self.max_features
        named = {
            None: n_features,
            "auto": max(3 * n_features // 4, 20),
            "sqrt": np.sqrt(n_features),
            "log2": np.log2(n_features),
        }
        if isinstance(wanted, str | None) and wanted in named:
            count = named[wanted]
        elif isinstance(wanted, Integral):
            count = check_count("max_features", wanted)
        elif isinstance(wanted, Real) and 0 < float(wanted) <= 1:
            count = float(wanted) * n_features
        else:
            raise ValueError(
                "max_features must be 'auto', 'sqrt', 'log2', None, a number of features, "
                f"or a share from 0 to 1, not {wanted!r}."
            )
        return min(max(int(count), 1), n_features)

    def _score_out_of_bag(
        self,
        trees: list[GrownTree],
        labels: Labels,
        units: np.ndarray | None,
        calibrated: bool,
        rng: np.random.Generator,
    ) -> None:
        totals = np.zeros((len(labels.codes), labels.n_classes))
        counts = np.zeros(len(totals))
        for tree in trees:
            totals[tree.oob_rows] += tree.oob_scores
            counts[tree.oob_rows] += 1
        rows = np.flatnonzero(counts)
        scores, scored = totals[rows] / counts[rows, None], labels.take(rows)
        shift = np.log(self.priors_ / labels.shares)
        self.inverse_temperature_: float | None = None
        self.intercept_ = shift
        if calibrated:
            self.inverse_temperature_, intercepts = calibration(scores, scored, labels.shares)
            self.intercept_ = intercepts + shift
        found = probabilities(scores, self.inverse_temperature_, self.intercept_)
        # The calibration is learned too, so a sample's own is learned from the others.
        for fold in Folds(random_state=rng).make(labels, units) if calibrated else ():
            test = np.isin(rows, fold.test_rows)
            others = scored.take(np.flatnonzero(~test))
            factor, intercepts = calibration(scores[~test], others, labels.shares)
            found[test] = probabilities(scores[test], factor, intercepts + shift)
        self.oob_decision_function_ = np.full_like(totals, np.nan)
        self.oob_decision_function_[rows] = found
        wrong = found.argmax(axis=1) != scored.codes
        self.oob_error_ = float(wrong.mean()) if len(rows) else np.nan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
