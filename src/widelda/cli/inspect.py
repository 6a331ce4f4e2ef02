"""`widelda inspect`."""

from typing import TYPE_CHECKING

from widelda.cli import options as shared
from widelda.cli.options import DataSource, kinds_of_values, reads_data, stated
from widelda.cli.planning import is_plan, planned, read
from widelda.cli.terminal import say, say_json, say_table, tell

if TYPE_CHECKING:
    from widelda.io.dataset import Dataset


@reads_data
def inspect(
    source: DataSource,
    batch: shared.Batch = None,
    covariate: shared.Covariates = None,
    values: shared.Values = None,
    normalize: shared.Normalize = None,
    positive: shared.Positive = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show how a file is read, and the plan that analyze would follow. Nothing is fitted.

    \b
    Examples:
      widelda inspect table.csv --label diagnosis
      widelda inspect counts.tsv --samples sheet.csv --label condition --batch site
      widelda inspect counts.tsv --features-in rows --json
      widelda inspect widelda-results/plan.toml
    """
    from widelda.planning.making import plan_analysis
    from widelda.report.design import plan_summary

    about_study = stated(
        batches=batch,
        covariates=covariate,
        values=kinds_of_values(values),
        normalize=normalize,
        positive=positive,
    )
    options, plan = source.options() | about_study, None
    if about_study or is_plan(options):
        plan = planned(options, lambda merged: plan_analysis(read(merged, quiet=True)))
        dataset = plan.request.dataset
    else:
        request = read(options, quiet=True)
        dataset = request.dataset
        try:
            plan = plan_analysis(request) if dataset.is_labelled.any() else None
        except ValueError as error:  # the reading is worth showing, whether or not it is a study
            tell(f"It cannot be analysed as it is. {error}")
    if as_json:
        from widelda.report.records import of_reading

        say_json(of_reading(dataset, plan))
        return
    say(dataset.summary() + "\n")
    _say_corner(dataset)
    if plan is not None:
        say("\nThe plan", style="bold")
        say(plan_summary(plan))


def _say_corner(dataset: "Dataset") -> None:
    from widelda.core.blocks import Blocks

    headings = ["sample", *dataset.feature_names[:4]]
    rows = [
        [name, *(f"{value:g}" for value in values)]
        for name, values in zip(
            dataset.sample_names, Blocks(dataset.X[:5, :4]).dense(), strict=False
        )
    ]
    if dataset.y is not None:
        headings.insert(1, "class")
        for row, label in zip(rows, dataset.y, strict=False):
            row.insert(1, label or "")
    say_table(headings, rows)
