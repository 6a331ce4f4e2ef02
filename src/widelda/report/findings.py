"""What an analysis found: the tables and sentences that the terminal and the report share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.phrases import counted, listed
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.result import Evaluation
from widelda.evaluation.subsample import Subsample
from widelda.evaluation.view import View
from widelda.io.dataset import Dataset
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.pursuit.path import PenaltyPath
from widelda.report.assays import about_assays

DISCOVERY_RATE = 0.05
SUSPECT_ODDS = 9  # of one other class against the sample's label, when it is held out

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Exploration(Generic[Result]):
    """An optional part's result, and which of the labelled samples and features it used."""

    result: Result | None
    part: Subsample


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The plain results of an analysis. `workflows.analyze.Analysis` documents them."""

    dataset: Dataset
    evaluation: Evaluation
    model: WideLDA
    probabilities: np.ndarray
    view: View
    prepared: Blocks
    path_run: Exploration[PenaltyPath]
    forecast_run: Exploration[Forecast]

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
    def used_features(self) -> np.ndarray:
        """The positions of the features to which the final model gives weight."""
        return np.flatnonzero(self.model.coef_.any(axis=0))

    @property
    def top_features(self) -> list[str]:
        """Up to 20 names, best first; none unless the classes differ."""
        table = self.evaluation.features.head(20 * self.has_findings)
        return table["feature"][table["importance"] > 0].tolist()

    def leading_features(self, most: int) -> pd.DataFrame:
        """The top features to show: those that also differ on their own, if any does."""
        table = self.evaluation.features.head(len(self.top_features))
        differs = table["fdr"] <= DISCOVERY_RATE
        return (table[differs] if differs.any() else table).head(most)

    @property
    def features(self) -> pd.DataFrame:
        """The evaluation's table of features, and whether the final model gives each a weight."""
        table = self.evaluation.features.copy()
        table.insert(3, "in_model", np.isin(table.index, self.used_features))
        if self.dataset.assays is not None:
            table["assay"] = self.dataset.assays[table.index]
        return table

    @property
    def samples(self) -> pd.DataFrame:
        """Each sample's prediction: held out or, without a label, the final model's."""
        data, classes = self.dataset, self.model.classes_
        is_labelled = data.is_labelled
        probabilities = self.probabilities.astype(np.float64)
        probabilities[is_labelled] = self.evaluation.probabilities
        is_empty = self._is_unlabelled_and_empty
        probabilities[is_empty] = np.nan
        best, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        of_label = np.full(len(best), np.nan)
        of_label[is_labelled] = probabilities[np.flatnonzero(is_labelled), self.evaluation.labels]
        is_refuted = _refutes(confidence, of_label)
        is_predictive = self.evaluation.verdict == "predictive"
        columns = {
            "sample": data.sample_names,
            "label": data.y,
            "group": data.groups,
            "batch": data.batches,
            "predicted": pd.Series(classes[best], dtype=object).mask(is_empty).infer_objects(),
            "confidence": confidence,
            "label_probability": of_label,
            "basis": np.select([is_labelled, is_empty], ["held out", "no values"], "final model"),
            "suspect": is_refuted & is_predictive,
        }
        columns |= {f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)}
        for prefix, points in [("axis", self.view.coordinates), ("held_out", self.view.held_out)]:
            columns |= {f"{prefix}_{k}": axis for k, axis in enumerate(points.T[:2], 1)}
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    @cached_property
    def _is_unlabelled_and_empty(self) -> np.ndarray:
        is_empty = ~self.dataset.is_labelled
        if is_empty.any():
            view = as_blocks(self.dataset.X).take(np.flatnonzero(is_empty))
            (present,) = view.over_columns(lambda block, _: ((~np.isnan(block)).sum(axis=1),))
            is_empty[is_empty] = present == 0
        return is_empty

    @property
    def suspects(self) -> pd.DataFrame:
        """Samples that were confidently given another class when held out, the surest first."""
        table = self.samples
        return table[table["suspect"]].sort_values("label_probability", kind="stable")

    @property
    def expected_suspects(self) -> float:
        """How many suspects there would be, on average, if every label were right."""
        held_out = self.evaluation.probabilities
        return float(held_out[_refutes(held_out.max(axis=1, keepdims=True), held_out)].sum())

    def remarks(self) -> list[str]:
        """The preprocessing, and samples that call for attention."""
        remarks = [*about_assays(self.dataset, self.model), self.about_preprocessing()]
        if len(names := self.suspects["sample"]):
            remarks.append(
                f"Confidently misclassified, so perhaps mislabelled: {listed(names, 3)} "
                f"(chance alone would give about {self.expected_suspects:,.0f})."
            )
        if len(names := self.dataset.sample_names[self._is_unlabelled_and_empty]):
            remarks.append(f"Not predicted, for want of any value: {listed(names, 3)}.")
        if count := int((~self.dataset.is_labelled).sum()) - len(names):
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
        return [self.about_features() + leading, *self.remarks()]

    def __repr__(self) -> str:
        return self.summary()


def _refutes(best: np.ndarray, of_label: np.ndarray) -> np.ndarray:
    """Whether a prediction of probability `best` is confident that the label is wrong."""
    return best >= np.maximum(SUSPECT_ODDS * of_label, 0.5)
