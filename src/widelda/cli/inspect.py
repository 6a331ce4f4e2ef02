"""`widelda inspect`."""

from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.terminal import say, say_json, say_table


@reads_data
def inspect(source: DataSource, as_json: AsJson = False) -> None:
    """Show how a file is read, and nothing else.

    \b
    Examples:
      widelda inspect table.csv --label diagnosis
      widelda inspect counts.tsv --samples sheet.csv --label condition
      widelda inspect counts.tsv --features-in rows --json
    """
    from widelda.core.blocks import Blocks

    dataset = source.read(quiet=True)
    corner = Blocks(dataset.X[:5, :4]).dense()
    if as_json:
        say_json(
            {
                "n_samples": dataset.X.shape[0],
                "n_features": dataset.X.shape[1],
                "classes": dataset.class_counts,
                "n_unlabelled": (~dataset.is_labelled).sum(),
                "n_missing": dataset.n_missing,
                "sum": dataset.total,
                "first_value": corner[0, 0],
                "first_sample": dataset.sample_names[0],
                "first_feature": dataset.feature_names[0],
                "label": dataset.label,
                "layout": dataset.layout,
                "ignored": dataset.ignored,
                "annotations": list(dataset.annotations),
                "feature_annotations": list(dataset.feature_annotations),
                "notes": dataset.notes,
            }
        )
        return
    say(dataset.summary() + "\n")
    headings = ["sample", *dataset.feature_names[:4]]
    rows = [
        [name, *(f"{value:g}" for value in values)]
        for name, values in zip(dataset.sample_names, corner, strict=False)
    ]
    if dataset.y is not None:
        headings.insert(1, "class")
        for row, label in zip(rows, dataset.y, strict=False):
            row.insert(1, label or "")
    say_table(headings, rows)
