"""What an analysis found: the tables and sentences that the terminal and the report share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks, as_blocks
from widelda.estimators.analysed import called_codes
from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.learning_curve import HORIZON, LearningCurve
from widelda.evaluation.result import Evaluation
from widelda.evaluation.subsample import Subsample
from widelda.evaluation.suspects import Suspects
from widelda.evaluation.threshold import OperatingPoint
from widelda.evaluation.view import View
from widelda.io.dataset import Dataset
from widelda.messages import counted, listed
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.pursuit.path import PenaltyPath
from widelda.report.assays import about_assays
from widelda.storage.coefficients import signed_weights
from widelda.theory.known_statistics import check_sizes, check_target

DISCOVERY_RATE = 0.05
_MOST_TOP_FEATURES = 20
# A rule that is not linear can rest on features whose means are equal. Such a feature counts if
# it leads in this share of the folds, and has this many times an even share of the importance.
_STEADY, _STANDS_OUT = 0.8, 3
_NOTABLE_GAP = 0.02  # in error; less is within the luck of the folds

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Exploration(Generic[Result]):
    """An optional part's result, and which of the labelled samples and features it used."""

    result: Result | None
    part: Subsample


@dataclass(frozen=True, eq=False, repr=False)
class Findings(ABC):
    """The plain results of an analysis. `workflows.analyze.Analysis` documents them.

    The verdict needs none of the abstract properties, so they are worked out on first use.
    """

    dataset: Dataset
    evaluation: Evaluation
    model: WideLDA | FlexibleLDA
    probabilities: np.ndarray
    kind: str
    positive: Any
    operating_point: OperatingPoint | None
    is_control: np.ndarray

    @property
    @abstractmethod
    def prepared(self) -> Blocks: ...

    @property
    @abstractmethod
    def view(self) -> View: ...

    @property
    @abstractmethod
    def path_run(self) -> Exploration[PenaltyPath]: ...

    @property
    @abstractmethod
    def forecast_run(self) -> Exploration[Forecast]: ...

    @property
    @abstractmethod
    def learning(self) -> LearningCurve: ...

    @property
    @abstractmethod
    def log2_fold_changes(self) -> np.ndarray: ...

    @property
    def path(self) -> PenaltyPath | None:
        return self.path_run.result

    @property
    def forecast(self) -> Forecast | None:
        return self.forecast_run.result

    @property
    def has_findings(self) -> bool:
        """Whether the classes differ. If not, the leading features are only the luckiest."""
        return self.evaluation.verdict in ("predictive", "different")

    @property
    def linear_rule(self) -> WideLDA | None:
        """The model if it is one linear rule, and otherwise None."""
        if isinstance(self.model, WideLDA):
            return self.model
        return self.model.linear_ if self.model.is_linear_ else None

    @property
    def is_signature(self) -> bool:
        """Whether the number of features was limited."""
        return isinstance(self.model, WideLDA) and self.model.max_features is not None

    @property
    def size_curve(self) -> pd.DataFrame | None:
        """Error against the number of features in the tuning folds, where those chose the size."""
        curve = self.model.size_curve_ if isinstance(self.model, WideLDA) else None
        return None if curve is None else pd.DataFrame(curve)

    @cached_property
    def used_features(self) -> np.ndarray:
        """The positions of the features to which the final model gives weight."""
        rule = self.linear_rule
        return np.flatnonzero(rule.coef_.any(axis=0) if rule else self.model.feature_importances_)

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        """The evaluation's table of features, with a signature's own first."""
        table = self.evaluation.features.copy()
        table.insert(3, "in_model", np.isin(table.index, self.used_features))
        if self.dataset.assays is not None:
            table["assay"] = self.dataset.assays[table.index]
        return (
            table.sort_values("in_model", ascending=False, kind="stable")
            if self.is_signature
            else table
        )

    @cached_property
    def _candidates(self) -> pd.DataFrame:
        """The features that may be named, with whether there is evidence for each."""
        table = self._ranked
        table = table[table["in_model"] if self.is_signature else table["importance"] > 0]
        has_evidence = table["fdr"] <= DISCOVERY_RATE
        if self.linear_rule is None:
            stands_out = table["importance"] * len(self._ranked) >= _STANDS_OUT
            has_evidence |= stands_out & (table["stability"] >= _STEADY)
        return table.assign(has_evidence=has_evidence).head(len(table) * self.has_findings)

    @property
    def top_features(self) -> list[str]:
        """Up to 20 names with evidence, best first; none unless the classes differ."""
        table = self._candidates
        return table["feature"][table["has_evidence"]].head(_MOST_TOP_FEATURES).tolist()

    def leading_features(self, most: int) -> pd.DataFrame:
        """The features to show: a signature's own, those with evidence, or else the best leads."""
        table = self._candidates
        if table["has_evidence"].any() and not self.is_signature:
            table = table[table["has_evidence"]]
        return table.head(most)

    @cached_property
    def features(self) -> pd.DataFrame:
        """Each feature's tests, weight in the final model, fold change and annotations."""
        classes, columns = self.evaluation.classes.tolist(), dict[str, Any]()
        if self.linear_rule is not None:
            columns |= dict(signed_weights(self.linear_rule, self.positive)[:-1].items())
        if not np.isnan(changes := self.log2_fold_changes).all():
            if len(classes) == 2:
                columns["log2_fold_change"] = changes[int(self.positive != classes[0])]
            else:
                columns |= {f"log2_fold_change_{c}": changes[k] for k, c in enumerate(classes)}
        table = self._ranked.join(pd.DataFrame(columns))
        return table.join(pd.DataFrame(self.dataset.feature_annotations), rsuffix="_annotation")

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Each sample's prediction: held out or, without a label, the final model's."""
        data, classes = self.dataset, self.model.classes_
        is_labelled = data.is_labelled
        probabilities = self.probabilities.astype(np.float64)
        probabilities[is_labelled] = self.evaluation.probabilities
        is_empty = self._is_unlabelled_and_empty
        has_no_class = is_empty | self.is_control
        probabilities[has_no_class] = np.nan
        best = called_codes(self.model, probabilities)
        confidence = probabilities[np.arange(len(best)), best]
        of_label = np.full(len(best), np.nan)
        of_label[is_labelled] = probabilities[np.flatnonzero(is_labelled), self.evaluation.labels]
        bases = {"held out": is_labelled, "control": self.is_control, "no values": is_empty}
        columns = {
            "sample": data.sample_names,
            "label": data.y,
            "group": data.groups,
            "batch": data.batches,
            "predicted": pd.Series(classes[best], dtype=object).mask(has_no_class).infer_objects(),
            "confidence": confidence,
            "label_probability": of_label,
            "basis": np.select(list(bases.values()), list(bases), "final model"),
            "suspect": self._is_suspect,
        }
        columns |= {f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)}
        for prefix, points in [("axis", self.view.coordinates), ("held_out", self.view.held_out)]:
            columns |= {f"{prefix}_{k}": axis for k, axis in enumerate(points.T[:2], 1)}
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    @cached_property
    def _is_unlabelled_and_empty(self) -> np.ndarray:
        is_empty = ~self.dataset.is_labelled & ~self.is_control
        if is_empty.any():
            view = as_blocks(self.dataset.X).take(np.flatnonzero(is_empty))
            (present,) = view.over_columns(lambda block, _: ((~np.isnan(block)).sum(axis=1),))
            is_empty[is_empty] = present == 0
        return is_empty

    @property
    def unlabelled(self) -> pd.DataFrame:
        """The rows of `samples` that have no label and are no controls."""
        return self.samples[~self.dataset.is_labelled & ~self.is_control]

    @cached_property
    def _suspects(self) -> Suspects:
        return Suspects.of(self.evaluation.probabilities, self.evaluation.labels)

    @cached_property
    def _is_suspect(self) -> np.ndarray:
        mask = self.dataset.is_labelled
        mask[mask.copy()] = self._suspects.mask & (self.evaluation.verdict == "predictive")
        return mask

    @property
    def suspects(self) -> pd.DataFrame:
        """Samples whose labels are refuted beyond what chance gives, the surest first."""
        return self.samples[self._is_suspect].sort_values("label_probability", kind="stable")

    @property
    def expected_suspects(self) -> float:
        """How many as extreme there would be, on average, if every label were right."""
        return self._suspects.expected

    def learning_curve(self, n_samples: Any = None) -> pd.DataFrame:
        """Extrapolate this model's error to other numbers of samples, under the same design.

        The first call fits the model to a few parts of the study.

        Parameters
        ----------
        n_samples : int or array of ints, default=None
            By default, from a third of the present number to four times it. The classes keep
            their shares, and subjects their numbers of samples.

        Returns
        -------
        DataFrame
            `n_samples`, the `error`, and its band from `low` to `high`.
        """
        if n_samples is None:
            sizes = len(self.evaluation.labels) * np.geomspace(1 / 3, 4, 16)
            n_samples = np.unique(np.ceil(sizes))
        return self.learning.at(check_sizes("n_samples", n_samples).ravel())

    def samples_needed(self, target: float) -> int | None:
        """The number of samples at which `learning_curve` reaches an error.

        Parameters
        ----------
        target : float
            A share, such as 0.05.

        Returns
        -------
        int or None
            None if ten times as many as now would not do, or if there is no evidence that the
            classes differ, and so nothing to extrapolate from.
        """
        target = check_target(target)
        if self.evaluation.verdict in ("no evidence", "confounded"):
            return None
        return self.learning.samples_needed(target, HORIZON * len(self.evaluation.labels))

    def about_more_samples(self) -> str:
        if not self.has_findings:
            return "This study cannot say what more samples would bring."
        n, error, low, high = self.learning_curve(2 * len(self.evaluation.labels)).iloc[0]
        return (
            f"With {n:,.0f} samples, twice as many, the error would be about {error:.1%} "
            f"({low:.1%} to {high:.1%})."
        )

    def about_rule(self) -> str:
        """A signature's size, or what kind of rule won and by how much; nothing for a plain one."""
        linear, gap = self.evaluation.linear_error, 0.0
        if linear is not None and self.evaluation.verdict == "predictive":
            gap = linear.value - self.evaluation.error
        margin = (
            f" On the same held-out samples, the linear rule alone errs by {100 * abs(gap):.1f} "
            f"points {'more' if gap > 0 else 'less'}."
        ) * bool(gap)
        if self.is_signature:
            n_read = int(self.model.required_features_.sum())
            n_references = n_read - len(self.used_features)
            if self.size_curve is not None and n_read == self.dataset.X.shape[1]:
                return "No shorter signature predicted as well as all the features."
            return (
                f"The signature has {counted(len(self.used_features), 'feature')}"
                + f", and normalises by {n_references:,} more" * bool(n_references)
                + ", the fewest that predict about as well as all" * (self.size_curve is not None)
                + "."
            )
        if not isinstance(self.model, FlexibleLDA):
            start = "The final rule is linear, but another won in some folds."
            return (start + margin) * bool(abs(gap) >= _NOTABLE_GAP)
        if self.model.is_linear_:
            reason = self.model.untried_ or "no other rule adds to it"
            return f"The rule is linear, as {reason}."
        return f"The rule is not linear, and has no coefficients: it is {self.model.rule_}.{margin}"

    def about_calls(self) -> list[str]:
        """The sensitivity and specificity, where a positive class was named."""
        if self.positive is None or self.operating_point is None:
            return []
        return [self.operating_point.describe()] * (self.evaluation.verdict != "confounded")

    def methods_of_choices(self) -> list[str]:
        """Sentences for a paper on how the rule, its size and the threshold were chosen."""
        sentences = []
        if self.kind != "linear":
            choice = (
                "it was kept unless a blend was clearly better"
                if self.kind == "auto"
                else "the best blend was taken"
            )
            sentences.append(
                "In each training fold, the linear rule was weighed against rules on ranks, kernel "
                "and quadratic rules and, for curves, rules on random convolutions, where the "
                f"study allowed those, and {choice}."
            )
        if self.size_curve is not None:
            sentences.append(
                "In each training fold, the number of features was the least whose log loss in "
                "inner cross-validation was within half a standard error, or 0.02, of the best."
            )
        if (point := self.operating_point) and point.wanted is not None:
            sentences.append(
                "The threshold was chosen on held-out probabilities, and each fold was assessed at "
                "the threshold that the other folds' samples gave."
            )
        return [*sentences, *filter(None, [self.about_rule()]), *self.about_calls()]

    def remarks(self) -> list[str]:
        """The rule, the preprocessing, and samples that call for attention."""
        remarks = [*filter(None, [self.about_rule()]), *about_assays(self.dataset, self.model)]
        remarks.append(self.about_preprocessing())
        if self._is_suspect.any():
            names = self.suspects["sample"]
            remarks.append(
                f"Confidently misclassified, so perhaps mislabelled: {listed(names, 3)} "
                f"(chance alone would give about {self.expected_suspects:,.1f})."
            )
        if len(names := self.dataset.sample_names[self._is_unlabelled_and_empty]):
            remarks.append(f"Not predicted, for want of any value: {listed(names, 3)}.")
        if count := int((~self.dataset.is_labelled & ~self.is_control).sum()) - len(names):
            guesses = "" if self.evaluation.verdict == "predictive" else ", though only as guesses"
            remarks.append(
                f"Left out of training, and predicted{guesses}: "
                f"{counted(count, 'unlabelled sample')}."
            )
        return remarks

    def about_preprocessing(self) -> str:
        return f"Preprocessing: {self.model.preprocessing_}."

    def about_forecast(self) -> str:
        if (found := self.forecast) is None:
            return "Forecast: none, as a random part of this large study held too few classes."
        start = "Forecast for LDA on a single random projection, not for the model above"
        start += " and not adjusted" * (self.evaluation.held_out.confounders is not None)
        if part := self.forecast_run.part.describe():
            start += f" (from {part})"
        best = f"{found.best_error:.1%} error at its best size, {found.best_dimension:,}"
        is_clear = found.best_interval[1] < found.chance_error
        return (
            f"{start}: {best}{'' if is_clear else ', which is not clearly better than guessing'}."
        )

    def about_features(self) -> str:
        if self.evaluation.verdict == "confounded":
            return "No features are named: their differences could be the work of either cause."
        if not self.has_findings:
            return (
                "No features are named: without evidence that the classes differ, those that rank "
                "highest may only be the luckiest."
            )
        count = int((self.evaluation.features["fdr"] <= DISCOVERY_RATE).sum())
        rate = f"at a false discovery rate of {DISCOVERY_RATE:.0%}"
        if not count and self.linear_rule is None:
            return f"No feature's mean differs {rate}; the rule rests on other patterns."
        if not count:
            return f"No single feature differs between the classes {rate}, so ranks are only leads."
        differ = "differs" if count == 1 else "differ"
        return f"{counted(count, 'feature')} {differ} between the classes {rate}."

    def summary(self) -> str:
        """The verdict in plain sentences."""
        return "\n".join([self.evaluation.summary(), *self._beyond_the_verdict()])

    def _beyond_the_verdict(self) -> list[str]:
        names = self.leading_features(5)["feature"]
        leading = f" Leading the model: {listed(names)}." if len(names) else ""
        return [*self.about_calls(), self.about_features() + leading, *self.remarks()]

    def __repr__(self) -> str:
        return self.summary()
