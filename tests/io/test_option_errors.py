"""An error that a wrong option causes names that option, in Python and at the command line."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from widelda import read
from widelda.messages import at_command_line, option

X = np.random.default_rng(0).normal(size=(12, 3)).round(2)
TABLE = pd.DataFrame(X, pd.Index([f"s{i}" for i in range(12)], name="sample"), ["a", "b", "c"])
TABLE = TABLE.assign(state=["ill", "well"] * 6, cage=["", *"ABC" * 3, "A", "B"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    TABLE.to_csv(folder / "t.csv")
    TABLE[["a", "state"]].to_csv(folder / "one.csv")
    TABLE.rename(index={"s3": "state"}).to_csv(folder / "both.csv")
    long = TABLE.reset_index().melt(["sample", "state"], ["a", "b", "c"], "gene")
    long.assign(plate=list("PQRST" * 8)[:36]).to_csv(folder / "long.csv", index=False)
    np.savez(folder / "t.npz", X=X, state=[0, 1] * 6, short=[1, 2], objects=TABLE["cage"])
    book = openpyxl.Workbook()
    for row in [["sample", *TABLE], *TABLE.itertuples()]:
        book.active.append(list(row))
    notes = book.create_sheet("notes")
    for row in (["author", "place"], ["A", "B"]):
        notes.append(row)
    book.save(folder / "t.xlsx")
    return folder


CASES = [
    *(("t.xlsx", "worksheet", name) for name in ("absent", "notes")),
    ("t.npz", "worksheet", "absent"),
    *(("t.csv", "format", name) for name in ("absent", "npz", "npy", "excel", "arff", "geo")),
    *(("t.csv", "encoding", name) for name in ("absent", "utf-16", "cp037", "hex")),
    *(("t.csv", "separator", mark) for mark in (";", "ab", ".")),
    *(("t.csv", "features_in", side) for side in ("absent", "rows")),
    ("t.npz", "features_in", "rows"),
    ("t.csv", "classes", "ill,absent"),
    *(("t.csv", "keep", name) for name in ("absent", "cage")),
    ("t.csv", "drop", "absent"),
    ("t.csv", "drop", ["a", "b", "c"]),
    *(("t.csv", "label", name) for name in ("absent", "sample", "a")),
    ("t.xlsx", "label", "author"),
    ("both.csv", "label", "state"),
    ("t.csv", "group", "cage"),
    ("t.csv", "covariates", "state"),
    *(
        (file, role, name)
        for role in ("label", "group", "batch", "covariates")
        for file, name in [
            ("t.csv", "absent"),
            ("one.csv", "a"),
            ("long.csv", "plate"),
            ("t.npz", "short"),
            ("t.npz", "objects"),
            ("t.npz", "X"),
        ]
    ),
]


@pytest.mark.parametrize("is_command", [False, True])
@pytest.mark.parametrize(("file", "name", "value"), CASES)
def test_the_wrong_option_is_named(file, name, value, is_command, folder):
    token = at_command_line.set(is_command)
    try:
        with pytest.raises(ValueError, match=option(name)):
            read(folder / file, **{"label": "state", name: value})
    finally:
        at_command_line.reset(token)
