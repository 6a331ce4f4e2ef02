"""Put the report of an analysis together as one page."""

from typing import Any

import numpy as np

from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.evaluation.suspects import SUSPECT_ODDS
from widelda.plots import style
from widelda.report import figures, interactive
from widelda.report.feature_list import feature_list
from widelda.report.findings import Findings
from widelda.report.methods import methods_paragraph, python_call
from widelda.report.rendering import asset, render_page


def render(analysis: Findings, title: str | None, command: str | None) -> str:
    return render_page(
        "analysis.html.jinja",
        title=title
        or next((file.name for file in analysis.dataset.files), "Discriminant analysis"),
        analysis=analysis,
        evaluation=analysis.evaluation,
        dataset=analysis.dataset,
        scripts=[interactive.library(), asset("report.js")],
        pictures=figures.pictures(analysis),
        n_shown=len(figures.shown_rows(analysis)),
        scenes=interactive.scenes(analysis),
        legend=_legend(analysis),
        features=feature_list(analysis) if analysis.has_findings else None,
        loadings=_loadings(analysis) if analysis.has_findings and analysis.linear_rule else [],
        n_used=len(analysis.used_features),
        suspects=analysis.suspects,
        odds=SUSPECT_ODDS,
        unlabelled=analysis.unlabelled,
        methods=methods_paragraph(analysis),
        command=command or python_call(analysis),
    )


def _legend(analysis: Findings) -> list[dict[str, Any]]:
    """An entry a class, and last, where a code of −1 finds it, one for unlabelled samples."""
    names = dict(enumerate(analysis.evaluation.classes))
    if not analysis.dataset.is_labelled.all():
        names[-1] = style.UNLABELLED
    return [
        {"code": code, "name": style.shortened(name, 40), "colour": style.colour(code)}
        | dict(
            zip(("marker", "size", "sign"), interactive.MARKERS[style.marker(code)], strict=True)
        )
        for code, name in names.items()
    ]


def _loadings(analysis: Findings) -> list[list[tuple[str, float]]]:
    """For the discriminant axes in view: their largest weights on the standardised features."""
    rows = np.flatnonzero(analysis.dataset.is_labelled)
    moments = class_moments(
        analysis.prepared.take(rows), Labels.unweighted(analysis.evaluation.labels)
    )
    axes = analysis.linear_rule.scalings_.T[:2] * np.sqrt(moments.total_variances)
    names = analysis.dataset.feature_names
    return [
        [(names[j], axis[j] / np.linalg.norm(axis)) for j in np.argsort(-abs(axis))[:4] if axis[j]]
        for axis in axes
    ]
