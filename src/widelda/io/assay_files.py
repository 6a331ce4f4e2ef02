"""Read several files as assays of the same samples. An option may concern only some of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from widelda.io.assays import join_assays
from widelda.io.assembly import only_classes
from widelda.io.dataset import Dataset
from widelda.io.matching import SAMPLES, spellings
from widelda.io.name_lists import distinct
from widelda.io.origin import Origin
from widelda.io.reading import read
from widelda.io.samples.labels import NameNotFound
from widelda.io.table import Request

Lacking = dict[tuple[str, str], ValueError]  # by the argument, and the name that it gave


def read_assays(paths: Sequence[Path], classes: list[str] | None = None, **options: Any) -> Dataset:
    """The options are those of `read`. A name that they give must be in at least one file."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("The same file is given twice. Each DATA is another assay.")
    found: dict[Path, tuple[Dataset, Lacking]] = {}
    failures: dict[Path, ValueError] = {}
    for path in paths:
        try:
            found[path] = _read_what_applies(path, options)
        except ValueError as error:
            failures[path] = error
    for path, failure in failures.items():
        found[path] = _turned_to_match(path, options, [d for d, _ in found.values()], failure)
    datasets, lacking = zip(*(found[path] for path in paths), strict=True)
    for key, failure in lacking[0].items():
        if all(key in each for each in lacking):
            raise failure
    dataset = join_assays(dict(zip(assay_names(paths), datasets, strict=True)))
    dataset = replace(dataset, files=tuple(dict.fromkeys([*paths, *dataset.files])))
    dataset = only_classes(dataset, Request(classes=tuple(classes) if classes else None))
    keywords = options | {"classes": classes, "model": None}
    keywords = {name: value for name, value in keywords.items() if value is not None}
    return dataset.read_from(Origin.of(paths, keywords, dataset.files))


def assay_names(paths: Sequence[Path]) -> list[str]:
    """What tells the files apart: "mrna" and "protein" for study_mrna.csv and study_protein.csv."""
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if len(set(stems)) < len(stems):
        stems = [f"{p.resolve().parent.name}_{stem}" for p, stem in zip(paths, stems, strict=True)]
    words = [re.split(r"[\s_.-]+", stem) for stem in stems]
    for _ in ("from the start", "from the end"):
        while min(map(len, words)) > 1 and len({each[0] for each in words}) == 1:
            words = [each[1:] for each in words]
        words = [each[::-1] for each in words]
    return distinct(["_".join(each) for each in words])[0]


def _read_what_applies(path: Path, options: dict[str, Any]) -> tuple[Dataset, Lacking]:
    """Leave out, one by one, the names that this file lacks."""
    options, lacking = dict(options), Lacking()
    while True:
        try:
            return read(path, **options), lacking
        except ValueError as error:
            cause = error.__cause__
            if not isinstance(cause, NameNotFound) or (cause.argument, cause.name) in lacking:
                # Where a file does not say which way round it is, a misspelt name is the cause.
                raise next(iter(lacking.values()), error) from None
            lacking[cause.argument, cause.name] = error
            given = options[cause.argument]
            options[cause.argument] = (
                None if isinstance(given, str) else [n for n in given or () if n != cause.name]
            )


def _turned_to_match(
    path: Path, options: dict[str, Any], others: list[Dataset], failure: ValueError
) -> tuple[Dataset, Lacking]:
    """Without labels of its own, a table's samples are the side that the other files name."""
    known = {key for each in others for key in spellings(each.sample_names, SAMPLES)}
    for side in ("columns", "rows") if known and options.get("features_in") is None else ():
        with suppress(ValueError):
            dataset, lacking = _read_what_applies(path, options | {"features_in": side})
            shared = known.intersection(spellings(dataset.sample_names, SAMPLES))
            if 2 * len(shared) > min(dataset.X.shape[0], *(d.X.shape[0] for d in others)):
                return dataset, lacking
    raise failure
