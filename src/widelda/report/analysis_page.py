"""The page of an analysis."""

from typing import Any

import pandas as pd

from widelda.evaluation.result import EvaluationResult
from widelda.evaluation.suspects import SUSPECT_ODDS
from widelda.plots.names import fitted
from widelda.report import analysis as words
from widelda.report import interactive, verdict
from widelda.report.colourings import colourings
from widelda.report.feature_list import feature_list
from widelda.report.methods import methods_paragraph
from widelda.report.pictures import Picture
from widelda.report.rendering import asset, render_page
from widelda.report.repeat import python_call
from widelda.workflows.analyze import AnalysisResult
from widelda.workflows.explore import Exploration

_TONES = {"predictive": "good", "confounded": "bad", "no evidence": "neutral"}
_MOST_CLASS_COLUMNS = 4


def analysis_page(
    analysis: AnalysisResult,
    explored: Exploration,
    pictures: dict[str, Picture],
    title: str | None,
    command: str | None,
) -> str:
    dataset, evaluation = analysis.dataset, analysis.evaluation
    return render_page(
        "analysis.html.jinja",
        analysis.plan,
        title=title or next((file.name for file in dataset.files), "Discriminant analysis"),
        scripts=[*interactive.library(), asset("scenes.js") + asset("report.js")],
        analysis=analysis,
        evaluation=evaluation,
        explored=explored,
        dataset=dataset,
        words=words,
        verdict=verdict,
        tone=_TONES.get(evaluation.verdict, "doubtful"),
        pictures=pictures,
        colourings=colourings(analysis, explored.overview.part.rows),
        scenes=_scenes(analysis, explored, pictures),
        batches=_batch_table(evaluation),
        features=feature_list(analysis) if evaluation.is_finding else None,
        odds=SUSPECT_ODDS,
        methods=methods_paragraph(analysis),
        command=command or python_call(analysis.plan),
    )


def _scenes(
    analysis: AnalysisResult, explored: Exploration, pictures: dict[str, Picture]
) -> dict[str, Any]:
    """A moving picture for each still one of samples."""
    scenes = {"components": interactive.overview_scene(analysis, explored.overview)}
    if "separation" in pictures:
        scenes["view"] = interactive.classifier_scene(analysis, explored.view)
    if "penalty-view" in pictures and explored.path is not None:
        scenes["path"] = interactive.penalty_scene(analysis, explored.path)
    return scenes


def _batch_table(evaluation: EvaluationResult) -> dict[str, list] | None:
    """Each batch's samples by class and, unless the study is confounded, its error."""
    confounders = evaluation.held_out.confounders
    if evaluation.batch is None or confounders is None:
        return None
    counts = pd.crosstab(confounders.batch_names[confounders.batches], evaluation.labels)
    if len(evaluation.classes) <= _MOST_CLASS_COLUMNS:
        table = counts.set_axis(fitted(evaluation.classes, 40), axis=1)
    else:
        table = pd.DataFrame({"Samples": counts.sum(axis=1), "Classes": (counts > 0).sum(axis=1)})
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
