"""Put the report together as one page, which may run its own two scripts and load nothing."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

import widelda
from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.core.phrases import counted
from widelda.plots import style
from widelda.report import figures, interactive
from widelda.report.feature_list import feature_list
from widelda.report.findings import SUSPECT_ODDS, Findings
from widelda.report.methods import methods_paragraph, python_call
from widelda.storage.writing import printable


def render(analysis: Findings, title: str | None, command: str | None) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "counted": counted,
        "percent": "{:.1%}".format,
        "short": style.shortened,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    scripts, samples = [interactive.library(), _asset("report.js")], analysis.samples
    return environment.from_string(_asset("report.html.jinja")).render(
        title=title
        or next((file.name for file in analysis.dataset.files), "Discriminant analysis"),
        analysis=analysis,
        evaluation=analysis.evaluation,
        dataset=analysis.dataset,
        version=widelda.__version__,
        policy=_content_policy(scripts),
        stylesheet=Markup(_asset("report.css")),
        scripts=map(Markup, scripts),
        pictures=figures.pictures(analysis),
        n_shown=len(figures.shown_rows(analysis)),
        scenes=interactive.scenes(analysis),
        legend=_legend(analysis),
        features=feature_list(analysis) if analysis.top_features else None,
        loadings=_loadings(analysis) if analysis.top_features else [],
        n_used=len(analysis.used_features),
        suspects=analysis.suspects,
        odds=SUSPECT_ODDS,
        unlabelled=samples[~analysis.dataset.is_labelled],
        methods=methods_paragraph(analysis),
        command=command or python_call(analysis),
    )


def _asset(name: str) -> str:
    return files("widelda.report").joinpath(name).read_text(encoding="utf-8")


def _content_policy(scripts: list[str]) -> str:
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()) for script in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    # Bokeh styles its elements inline. A style can load nothing, as no source is allowed.
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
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
    axes = analysis.model.scalings_.T[:2] * np.sqrt(moments.total_variances)
    names = analysis.dataset.feature_names
    return [
        [(names[j], axis[j] / np.linalg.norm(axis)) for j in np.argsort(-abs(axis))[:4] if axis[j]]
        for axis in axes
    ]
