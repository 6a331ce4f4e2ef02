"""How much of a model rests on each assay."""

from typing import Any

from widelda.io.dataset import Dataset
from widelda.messages import quoted


def assay_shares(dataset: Dataset, model: Any) -> dict[str, float] | None:
    """Each assay's share of the squared importances; None for a single assay.

    For a linear rule that is its share of the scores' variance, were the features independent.
    Unsquared, thousands of slight weights on noise would outweigh a few that matter.
    """
    if (columns := dataset.assay_columns) is None:
        return None
    squares = model.feature_importances_.astype(float) ** 2
    return {name: float(squares[at].sum() / (squares.sum() or 1)) for name, at in columns.items()}


def about_assays(dataset: Dataset, model: Any) -> list[str]:
    if (shares := assay_shares(dataset, model)) is None:
        return []
    each = ", ".join(f"{quoted(name)} {share:.0%}" for name, share in shares.items())
    return [
        f"Each assay's share of the model: {each}. An assay with a share may still be "
        "dispensable; compare shows how each does alone."
    ]
