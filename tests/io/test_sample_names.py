"""How a sheet finds its samples, and what a repeated sample name means."""

import numpy as np
import pandas as pd
import pytest

from widelda import read

NAMES = [f"S{i:02}" for i in range(1, 13)]
STATES = ["ill"] * 6 + ["well"] * 6
VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 7)).round(2)).add_prefix("g")
SHEET = pd.DataFrame({"sample": NAMES, "state": STATES})
ORDER = [5, 9, 0, 7, 2, 11, 3, 8, 1, 10, 4, 6]
NUMBERED = SHEET.assign(sample=range(1, 13)).iloc[ORDER]


def table(**columns):
    return pd.DataFrame(columns).join(VALUES)


def with_row_numbers(frame):
    return frame.set_axis(range(1, len(frame) + 1)).to_csv()


def test_row_numbers_do_not_join_files_whose_names_disagree(write):
    data = write(with_row_numbers(table(sample=NAMES)))
    sheet = SHEET.iloc[ORDER].assign(sample=[f"Mouse_{i}" for i in ORDER])
    with pytest.raises(ValueError, match=r"\('S01', .*\('Mouse_5', "):
        read(data, samples=write(with_row_numbers(sheet), "sheet.csv"), label="state")
    nameless = write(with_row_numbers(SHEET[["state"]]), "sheet.csv")
    assert read(data, samples=nameless, label="state").y.tolist() == STATES


def test_numbers_join_on_the_column_of_the_same_name_or_not_at_all(write):
    sheet = NUMBERED.assign(run=range(1, 13))[["run", "sample", "state"]]
    options = {"samples": write(sheet.to_csv(index=False), "sheet.csv"), "label": "state"}
    path = write(table(Sample=range(1, 13)).to_csv(index=False))
    assert read(path, **options).y.tolist() == STATES
    path = write(table(id=range(1, 13)).to_csv(index=False))
    with pytest.raises(ValueError, match=r"two ways.*'run'.*'sample'"):
        read(path, **options)
    assert read(path, drop="run", **options).y.tolist() == STATES


@pytest.mark.parametrize(
    "form", ["star/{}/Aligned.out.bam", "{}.markdup.sorted.bam", "{}.mzML Peak area", "LFQ {}"]
)
def test_what_a_program_puts_around_every_name_is_seen_through(form, write):
    frame = VALUES.set_axis([form.format(name) for name in NAMES]).T.assign(Score=1.5)
    sheet = write(SHEET.iloc[ORDER[:-1]].to_csv(index=False), "sheet.csv")
    data = read(write(frame.to_csv()), samples=sheet)
    assert data.y.tolist() == [*STATES[:6], None, *STATES[7:]]
    assert list(data.ignored) == ["Score"]


def test_two_sets_of_columns_for_the_same_samples_are_refused(write):
    frame = pd.concat([VALUES.set_axis(NAMES).T.add_prefix(p) for p in ("Raw ", "LFQ ")], axis=1)
    with pytest.raises(ValueError, match="'Raw NAME', 'LFQ NAME'"):
        read(write(frame.to_csv()), samples=write(SHEET.to_csv(index=False), "sheet.csv"))


def test_a_sheet_that_overrules_the_table_says_so(write):
    path = write(table(sample=NAMES, state=["ILL"] * 8 + ["well"] * 4).to_csv(index=False))
    data = read(path, samples=write(SHEET.to_csv(index=False), "sheet.csv"), label="state")
    assert data.y.tolist() == STATES
    assert "differ for 2 samples. The sheet's was used." in data.summary()


@pytest.mark.parametrize("layout", ["plain", "row numbers", "turned"])
def test_samples_that_share_a_name_are_one_group(layout, write):
    names = np.repeat(NAMES[:6], 2).tolist()
    frame = table(sample=names, state=STATES)
    frame = frame if layout == "row numbers" else frame.set_index("sample")
    data = read(write((frame.T if layout == "turned" else frame).to_csv()), label="state")
    assert data.groups.tolist() == names
    assert "taken as replicates" in data.summary()


@pytest.mark.parametrize(
    "names", [STATES, ["", "", "NA", "NA", *NAMES[4:]], ["plasma", "serum"] * 6]
)
def test_class_names_kinds_and_blanks_make_no_groups(names, write):
    path = write(table(sample=names, state=STATES).to_csv(index=False))
    assert read(path, label="state").groups is None


def test_a_named_group_outranks_the_names(write):
    frame = table(sample=np.repeat(NAMES[:6], 2), state=STATES, cage=list("abcd") * 3)
    data = read(write(frame.to_csv(index=False)), label="state", group="cage")
    assert data.groups.tolist() == list("abcd") * 3


def test_an_unclear_long_table_is_told_how_to_become_wide(write):
    name = "what"
    long = SHEET.join(VALUES).melt(["sample", "state"], var_name=name)
    path = write(long.to_csv(index=False))
    with pytest.raises(ValueError, match=rf"long table.*\['sample', 'state'\], columns='{name}'"):
        read(path, label="state")
    assert read(path, label="state", drop=name).X.shape == (84, 1)
    wide = long.pivot(index=["sample", "state"], columns=name, values="value")
    assert read(write(wide.to_csv()), label="state").X.tolist() == VALUES.to_numpy().tolist()


def test_repeated_measures_are_no_long_table(write):
    frame = table(mouse=list("aaabbbcccddd"), position=["top", "mid", "low"] * 4, state=STATES)
    assert read(write(frame.iloc[:, :7].to_csv(index=False)), label="state").X.shape == (12, 4)


def test_illumina_numbers_and_lanes_are_seen_through(write):
    frame = VALUES.set_axis([f"{name}_S{at}_L001" for name, at in zip(NAMES, ORDER, strict=True)])
    sheet = write(SHEET.iloc[ORDER].to_csv(index=False), "sheet.csv")
    assert read(write(frame.T.to_csv()), samples=sheet).y.tolist() == STATES
