"""What describes the samples is kept beside the features, and never among them."""

import numpy as np
import pandas as pd
import pytest

from widelda import read
from widelda.io.in_memory import as_dataset
from widelda.study.alignment import aligned

N = 24
NAMES = [f"s{i}" for i in range(N)]
STATES = ["ill", "well"] * (N // 2)


def assay(kind, p=120):
    rng = np.random.default_rng(0)
    letters = ["".join(each) for each in rng.choice(list("ABCDFGHKLMNPRSTZ"), (p, 5))]
    names, values = {
        "taxa": ([f"Otu{j:04}" for j in range(p)], rng.negative_binomial(1, 0.01, (N, p))),
        "genes": (letters, rng.normal(8, 2, (N, p)).round(3)),
        "gene counts": (letters, rng.negative_binomial(2, 0.01, (N, p))),
        "metabolites": ([f"{name.lower()}" for name in letters], rng.lognormal(3, 2, (N, p))),
        "spectra": ([str(400 + 2 * j) for j in range(p)], rng.random((N, p)).round(4)),
    }[kind]
    return pd.DataFrame(values, NAMES, names)


def clinical():
    rng = np.random.default_rng(1)
    columns = {
        "Age (years)": rng.integers(20, 80, N),
        "BMI": rng.normal(26, 4, N).round(1),
        "sex": rng.integers(1, 3, N),
        "age_at_diagnosis": rng.uniform(20, 80, N).round(1),
        "PlateNo": np.repeat([1, 2, 3], 8),
        "injection order": rng.permutation(N) + 1,
        "number_reads": rng.integers(10**6, 10**7, N),
        "Weight_kg": rng.normal(70, 9, N).round(1),
    }
    return pd.DataFrame(columns, NAMES)


def each_way(frame, write):
    """The same frame read from a file, from its transpose, and from memory."""
    yield read(write(frame.to_csv()), label="state")
    yield read(write(frame.T.to_csv()), label="state")
    yield as_dataset(frame, "state")


@pytest.mark.parametrize("kind", ["taxa", "genes", "gene counts", "metabolites", "spectra"])
@pytest.mark.parametrize("is_first", [True, False])
def test_clinical_columns_beside_an_assay_are_annotations(kind, is_first, write):
    about, values = clinical(), assay(kind)
    frame = (about.join(values) if is_first else values.join(about)).astype(object)
    frame.insert(0, "state", STATES)
    for data in each_way(frame, write):
        assert data.feature_names.tolist() == list(values)
        np.testing.assert_allclose(data.X, values)
        assert list(data.annotations) == list(about)
        np.testing.assert_array_equal(data.annotations["BMI"], about["BMI"])
        assert "'BMI'" in data.summary()


def test_columns_under_any_name_are_told_by_their_place_and_values(write):
    frame = assay("taxa")
    frame.insert(0, "ferritin", np.linspace(20.5, 90, N))  # decimals, beside counts
    frame.insert(0, "state", STATES)
    frame.insert(0, "siblings", [0, 1, 2] * 8)  # between columns of text
    frame.insert(0, "town", ["a", "b", None] * 8)
    frame["Unassigned"] = 10**6 + np.arange(N) ** 2 % 7
    for data in each_way(frame, write):
        assert list(data.annotations) == ["town", "siblings", "ferritin"]
        assert data.annotations["town"].tolist()[:3] == ["a", "b", None]
        assert data.X.shape == (N, 121)


@pytest.mark.parametrize("kind", ["genes", "gene counts"])
def test_genes_with_such_names_stay_features(kind, write):
    frame = assay(kind)
    names = ["AGER", "BMI1", "SEX", "RIN", "C1orf112", *frame.columns[5:-2], "RUN", "marker"]
    frame = frame.set_axis(names, axis=1).assign(state=STATES)
    for data in each_way(frame, write):
        assert data.feature_names.tolist() == names


def test_age_is_a_feature_of_a_clinical_table(write):
    scores = assay("metabolites", 30).gt(20).astype(int)
    for frame in (clinical().iloc[:, :4], clinical().iloc[:, :4].join(scores)):
        for data in each_way(frame.assign(state=STATES), write):
            assert data.X.shape == frame.shape


def test_a_model_or_the_user_can_claim_a_clinical_column(write):
    from widelda import PenalizedLDA

    frame = clinical()[["BMI", "sex"]].join(assay("taxa"))
    path = write(frame.assign(state=STATES).to_csv())
    assert "keep='NAME'" in read(path, label="state").summary()
    assert read(path, label="state", keep="BMI").feature_names[0] == "BMI"
    with pytest.raises(ValueError, match="Did you mean 'BMI'"):
        read(path, label="state", keep="BMI2")
    for X in (frame, frame.to_numpy()):
        model = PenalizedLDA(shrinkage=0.5).fit(X, STATES)
        assert read(path, model=model, label="state").X.shape == frame.shape


def test_covariates_groups_and_batches_come_from_the_table_or_the_sheet(write):
    path = write(assay("genes", 4).assign(dose=np.arange(N) / 2).to_csv(sep=";", decimal=","))
    sheet = clinical().assign(state=STATES, site=["x", "y", "NA"] * 8).iloc[::-1]
    options = {"samples": write(sheet.to_csv(), "sheet.csv"), "label": "state"}
    data = read(path, covariates=["dose", "site"], batch="plateno", drop="BMI", **options)
    assert data.X.shape == (N, 4)
    assert (data.group_name, data.batch_name) == (None, "PlateNo")
    assert set(data.annotations) == {"dose", *sheet} - {"BMI", "state"}
    part = data.take(np.array([2, 1]))
    assert part.covariates["dose"].tolist() == [1, 0.5]
    assert part.covariates["site"].tolist() == part.annotations["site"].tolist() == [None, "y"]
    with pytest.raises(ValueError, match="Did you mean 'site'"):
        read(path, covariates="sites", **options)


def test_none_turns_groups_and_batches_off_unless_it_names_a_column(write):
    frame = assay("genes", 4).assign(state=STATES).set_axis(NAMES[:12] * 2)
    assert read(write(frame.to_csv()), label="state").groups is not None
    data = read(write(frame.to_csv()), label="state", group="none", batch="none")
    assert (data.groups, data.batches) == (None, None)
    data = read(write(frame.assign(none=[1, 2] * 12).to_csv()), label="state", batch="none")
    assert (data.batch_name, data.batches[1], data.X.shape) == ("none", "2", (N, 4))
    assert as_dataset(data, None, batches="none").batch_name == "none"


@pytest.mark.parametrize("mark", ["<LOD", "<LOQ", "< 0.05", "ND", "n.d.", "BDL", "not detected"])
@pytest.mark.parametrize("count", [1, 20, N])
def test_values_below_a_detection_limit(mark, count, write):
    frame = assay("genes", 5).astype(object).assign(state=["ND", "T2D"] * 12)
    frame.iloc[:count, 2], frame.iloc[3, 0] = mark, np.nan
    for data in each_way(frame, write):
        assert data.below_detection.tolist() == [False, False, True, False, False]
        assert (data.n_missing, data.class_counts) == (count + 1, {"ND": 12, "T2D": 12})
        assert "detection limit" in data.summary()
        assert data.take_features(np.array([2, 4])).below_detection.tolist() == [True, False]
    dropped = read(write(frame.to_csv()), label="state", drop=frame.columns[2])
    assert dropped.below_detection is None


def test_stray_text_in_a_frame_is_located():
    frame = assay("genes", 5).astype(object)
    frame.iloc[3, 1] = "oops"
    with pytest.raises(ValueError, match=f"Row 's3', column '{frame.columns[1]}' .* 'oops'"):
        as_dataset(frame, STATES)
    frame = frame.astype({frame.columns[1]: "category"})
    assert as_dataset(frame, STATES).X.shape == (N, 4)


def test_series_and_frames_join_by_their_index(write):
    frame, about = assay("genes", 5), clinical().assign(state=STATES, pair=np.arange(N) // 2)
    shuffled = about.sample(frac=1, random_state=0)
    for X in (frame, read(write(frame.to_csv()), features_in="columns")):
        data = as_dataset(X, shuffled.state, groups=shuffled.pair, covariates=shuffled[["BMI"]])
        assert (data.y.tolist(), data.groups.tolist()) == (STATES, about.pair.tolist())
        assert (data.label, data.group_name) == ("state", "pair")
        np.testing.assert_array_equal(data.covariates["BMI"], about.BMI)
        with pytest.raises(ValueError, match="lacks 1 sample of X: 's0'"):
            as_dataset(X, about.state[1:])
    for X in (frame.to_numpy(), frame.reset_index(drop=True)):
        assert as_dataset(X, shuffled.state).y.tolist() == shuffled.state.tolist()
    assert as_dataset(frame, pd.Series(STATES)).y.tolist() == STATES
    with pytest.raises(ValueError, match="repeats 'a'"):
        aligned(pd.Series([1, 2, 3], list("aab")), pd.Index(list("aba")), "y")


def test_the_forms_of_covariates():
    frame, ages = assay("genes", 5), np.arange(N) + 0.5

    def given(covariates, X=frame):
        data = as_dataset(X, STATES, covariates=covariates)
        assert data.X.shape == (N, 5)
        return {name: values[1] for name, values in data.covariates.items()}

    assert given(ages) == {"covariate 1": 1.5}
    assert given(STATES) == {"covariate 1": "well"}
    assert given(np.c_[ages, -ages]) == {"covariate 1": 1.5, "covariate 2": -1.5}
    assert given({"a": ages, "b": pd.Categorical([1, 2] * 12)}) == {"a": 1.5, "b": "2"}
    for covariates in ("a", ["a"], pd.Series(ages, NAMES, name="a")):
        assert given(covariates, frame.assign(a=ages)) == {"a": 1.5}
    with pytest.raises(ValueError, match="covariates has the shape"):
        given(ages[1:])


def test_a_frames_own_label_column_is_no_feature():
    frame = assay("genes", 5).assign(ill=[0, 1] * 12)
    assert as_dataset(frame, frame.ill).X.shape == (N, 5)
