"""The page of a comparison."""

from functools import partial
from typing import Any

from widelda.evaluation.comparison import ComparisonResult
from widelda.plots.comparison import differences
from widelda.report import comparison
from widelda.report.pictures import picture
from widelda.report.rendering import render_page


def comparison_page(result: ComparisonResult, title: str | None, command: str | None) -> str:
    def draw(figure: str, ax: Any) -> None:
        differences(result, figure, ax=ax)

    height, pictures = 0.7 + 0.25 * len(result.table), {}
    if result.confounded_with is None:
        pictures = {
            name: picture(f"Differences in {name}", partial(draw, name.lower()), height=height)
            for name in ("error", "AUC")
        }
    names = result.assays or [file.name for file in result.dataset.files[:1]]
    return render_page(
        "comparison.html.jinja",
        result.plan,
        title=title or ", ".join(names) or "Comparison",
        result=result,
        words=comparison,
        dataset=result.dataset,
        pictures=pictures,
        command=command,
    )
