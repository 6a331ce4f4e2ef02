"""Tell widelda's earlier results from a user's files of the same names."""

import re
from collections.abc import Iterable
from pathlib import Path

from widelda.storage.writing import PathLike, check_folder, refuse_overwriting

PICTURE_METADATA = {"Software": "widelda"}
# The second line of a figure. A drawing program that saves it again writes another opening.
SVG_MARK = b"<!-- A widelda figure. Edit a copy: the next analysis replaces this file. -->"
# Every figure that an analysis may write. Other files in that folder are the user's.
FIGURES = tuple(
    f"figures/{name}.svg"
    for name in (
        *("principal-components", "separation", "batches", "feature-values", "signature-size"),
        *("curve", "confusion", "roc", "learning-curve", "permutation", "calibration"),
        *("penalty-view", "penalty-path", "compression"),
    )
)

# How each file opens. A user's report is a page with another title.
_OPENINGS = {
    "report.html": rb".*widelda report</title>",
    "comparison.html": rb".*widelda comparison</title>",
    "comparison.csv": rb"model,error,error_low,",
    "features.csv": rb"feature,importance,stability,",
    "samples.csv": rb"sample,label,(group,)?(batch,)?predicted,confidence,",
    "coefficients.csv": rb"feature,\"?weight(\n|_)",
    "preprocessing.json": rb'{\s*"about": "widelda preprocessing',
    "predictions.csv": rb"sample,(label,)?predicted,\"?p_[^\n]*,typicality,reason\n",
    "coordinates.csv": rb"sample,(class,)?axis_1\b",
    "loadings.csv": rb"feature,axis_1,",
    "view.png": rb".*Software\0widelda",
    ".svg": rb"<\?xml[^\n]*\n" + re.escape(SVG_MARK) + rb"\n<!DOCTYPE svg",
}


def check_results(folder: PathLike, names: Iterable[str], inputs: Iterable[PathLike] = ()) -> None:
    """As `check_folder`, and refuse to replace files that widelda did not write."""
    names = list(names)
    check_folder(folder, names, inputs)
    if foreign := [name for name in names if _is_foreign(Path(folder, name))]:
        raise ValueError(
            f"The results would replace {', '.join(foreign)} in {folder}, which widelda did not "
            "write. Choose another --out, or move what you want to keep."
        )


def check_predictions(path: Path, inputs: Iterable[PathLike]) -> None:
    """Refuse to replace any file but earlier predictions, whatever its name."""
    refuse_overwriting(path, inputs)
    if _is_foreign(path, "predictions.csv"):
        raise ValueError(
            f"{path} exists, and is not a table of predictions as widelda wrote it. Choose "
            "another --out, or move the file."
        )


def _is_foreign(path: Path, kind: str | None = None) -> bool:
    expected = _OPENINGS.get(kind or path.name, _OPENINGS.get(path.suffix))
    if expected is None or not path.is_file():
        return False
    with path.open("rb") as file:
        opening = file.read(2**16)
    return bool(opening) and not re.match(expected, opening, re.DOTALL)
