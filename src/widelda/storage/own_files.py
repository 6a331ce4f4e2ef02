"""Replace only what widelda wrote, and nobody has changed since.

A results folder keeps the checksums of what was written to it. Any other file of a result's name is
the user's, or holds their edits, and is never replaced or removed.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from widelda.io.origin import digest
from widelda.storage.writing import PathLike, check_folder, publishing, refuse_overwriting

CHECKSUMS = ".widelda.json"
PLAN = "plan.toml"
# Every file that a job may write. Those that a run does not write again are removed.
ANALYSIS_FILES = (
    *("report.html", PLAN, "model.widelda", "features.csv", "samples.csv"),
    *("coefficients.csv", "preprocessing.json"),
    *(
        f"figures/{name}.svg"
        for name in (
            *("principal-components", "separation", "batches", "feature-values", "signature-size"),
            *("curve", "confusion", "roc", "learning-curve", "permutation", "calibration"),
            *("penalty-view", "penalty-path", "compression"),
        )
    ),
)
COMPARISON_FILES = "comparison.html", "comparison.csv"
VALIDATION_FILES = "report.html", "predictions.csv"
VIEW_FILES = "coordinates.csv", "loadings.csv", "view.png"

_PREDICTIONS = re.compile(rb"sample,(label,)?predicted,\"?p_[^\n]*,typicality,reason\n")


def is_plan_file(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".toml"


def check_results(
    folder: PathLike,
    names: Iterable[str],
    inputs: Iterable[PathLike] = (),
    plan_path: Path | None = None,
) -> None:
    """Raise ValueError if writing these files could lose anything. Call it before long work.

    The plan at `plan_path` may be replaced though it was edited: the new one carries the edits.
    """
    folder, names = Path(folder), list(names)
    check_folder(folder, names, inputs)
    known = _checksums(folder)
    present = [
        name for name in names if (folder / name).is_file() and (folder / name).stat().st_size
    ]
    if plan_path is not None and plan_path.exists():
        present = [name for name in present if not (folder / name).samefile(plan_path)]
    if foreign := [name for name in present if name not in known]:
        problem = f"{', '.join(foreign)} in {folder}, which widelda has no record of writing"
    elif edited := [n for n in present if known[n] != digest(folder / n)]:
        problem = f"{', '.join(edited)} in {folder}, which someone has edited since"
    else:
        return
    raise ValueError(
        f"The results would replace {problem}. Choose another --out, or move what you want to keep."
    )


def write_results(
    folder: PathLike,
    contents: Mapping[str, bytes],
    names: Iterable[str],
    inputs: Iterable[PathLike] = (),
    plan_path: Path | None = None,
) -> list[Path]:
    """Write all of `contents` or none, and remove earlier results among the job's other `names`."""
    folder, names, inputs = Path(folder), list(names), list(inputs)
    check_results(folder, names, inputs, plan_path)
    checksums = {name: each for name, each in _checksums(folder).items() if name not in names}
    checksums |= {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    with publishing(folder, inputs, outdated=names) as staged:
        for name, content in contents.items():
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_bytes(content)
        (staged / CHECKSUMS).write_text(json.dumps(checksums, indent=0), encoding="utf-8")
    return [folder / name for name in names if name in contents]


def check_predictions(path: Path, inputs: Iterable[PathLike]) -> None:
    """A single file has no checksum beside it, so only a table with the same header is replaced."""
    refuse_overwriting(path, inputs)
    if not path.is_file():
        return
    with path.open("rb") as file:
        header = file.readline(2**16)
    if header and not _PREDICTIONS.match(header):
        raise ValueError(
            f"{path} exists, and is not a table of predictions as widelda wrote it. Choose "
            "another --out, or move the file."
        )


def _checksums(folder: Path) -> dict[str, str]:
    """Without a readable list, every file counts as the user's."""
    try:
        return dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
