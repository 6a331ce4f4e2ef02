"""Put the report of an analysis together: one page, and its figures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from widelda.evaluation.suspects import SUSPECT_ODDS
from widelda.plots.names import fitted
from widelda.report import figures, interactive
from widelda.report.assays import assay_shares
from widelda.report.curve import leading_stretches
from widelda.report.feature_list import feature_list
from widelda.report.findings import Findings
from widelda.report.methods import methods_paragraph, python_call
from widelda.report.overview import Overview
from widelda.report.pictures import Picture
from widelda.report.rendering import asset, render_page

_TONES = {"predictive": "good", "confounded": "bad", "no evidence": "neutral"}
_MOST_CLASS_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class Report:
    """Each picture is drawn once, for the page and for its file."""

    analysis: Findings

    @cached_property
    def overview(self) -> Overview:
        return Overview.of(self.analysis)

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        return figures.pictures(self.analysis, self.overview)

    def page(self, title: str | None, command: str | None) -> str:
        analysis, data = self.analysis, self.analysis.dataset
        shows_curve = "curve" in self.pictures
        return render_page(
            "analysis.html.jinja",
            title=title or next((file.name for file in data.files), "Discriminant analysis"),
            scripts=[*interactive.library(), asset("scenes.js") + asset("report.js")],
            analysis=analysis,
            evaluation=analysis.evaluation,
            dataset=data,
            tone=_TONES.get(analysis.evaluation.verdict, "doubtful"),
            pictures=self.pictures,
            overview=self.overview,
            scenes=self._scenes(),
            batches=self._batch_table(),
            features=feature_list(analysis) if analysis.has_findings else None,
            assays=assay_shares(data, analysis.model),
            stretches=leading_stretches(analysis.model.feature_importances_) if shows_curve else [],
            odds=SUSPECT_ODDS,
            methods=methods_paragraph(analysis),
            command=command or python_call(analysis),
        )

    def _scenes(self) -> dict[str, Any]:
        """A moving picture for each still one of samples."""
        scenes = {"components": interactive.overview_scene(self.analysis, self.overview)}
        if "separation" in self.pictures:
            scenes["view"] = interactive.classifier_scene(self.analysis)
        if "penalty-view" in self.pictures:
            scenes["path"] = interactive.penalty_scene(self.analysis)
        return scenes

    def _batch_table(self) -> dict[str, list] | None:
        """Each batch's samples by class and, unless the study is confounded, its error."""
        evaluation, confounders = (
            self.analysis.evaluation,
            self.analysis.evaluation.held_out.confounders,
        )
        if evaluation.batch is None or confounders is None:
            return None
        counts = pd.crosstab(confounders.batch_names[confounders.batches], evaluation.labels)
        if len(evaluation.classes) <= _MOST_CLASS_COLUMNS:
            table = counts.set_axis(fitted(evaluation.classes, 40), axis=1)
        else:
            table = pd.DataFrame(
                {"Samples": counts.sum(axis=1), "Classes": (counts > 0).sum(axis=1)}
            )
        headings = ["Batch", *table.columns]
        rows = [[str(batch), *map("{:,}".format, sizes)] for batch, *sizes in table.itertuples()]
        errors = {
            str(row.batch): f"{row.error:.0%} ({row.low:.0%} to {row.high:.0%})"
            for row in evaluation.batch.by_batch.itertuples()
        }
        if errors and evaluation.verdict != "confounded":
            headings.append("Error")
            rows = [[*row, errors.get(row[0], "–")] for row in rows]
        return {"headings": headings, "rows": rows}
