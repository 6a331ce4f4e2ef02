"""Fill a template to make one page, which may run its own scripts and load nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import widelda
from widelda.messages import counted
from widelda.planning.plan import StudyPlan
from widelda.plots.names import shortened
from widelda.report.design import decision_rows
from widelda.storage.writing import printable


def render_page(
    template: str, plan: StudyPlan, /, *, title: str, scripts: Sequence[str] = (), **values: Any
) -> str:
    """The HTML of a file in templates/ that extends base.html.jinja. All text is escaped."""
    environment = Environment(
        loader=PackageLoader("widelda.report"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"counted": counted, "percent": "{:.1%}".format, "short": shortened}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(
        title=title,
        version=widelda.__version__,
        policy=_content_policy(scripts),
        stylesheet=Markup(asset("report.css")),
        scripts=map(Markup, scripts),
        decisions=decision_rows(plan),
        **values,
    )


def asset(name: str) -> str:
    """The text of a file in templates/."""
    return files("widelda.report").joinpath("templates", name).read_text(encoding="utf-8")


def _content_policy(scripts: Sequence[str]) -> str:
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()) for script in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests) or "'none'"
    # Bokeh styles its elements inline. A style can load nothing, as no source is allowed.
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
