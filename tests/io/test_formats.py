"""Each format, written by its own library or by hand from its specification."""

import gzip
import os
import sys
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.io
from scipy import sparse

from widelda import read
from widelda.io import subsets

X = np.array([[1.5, 0, 3], [0, 5, 6], [7, 0, 0], [10, 11, 0]])
Y = ["ill", "ill", "well", "well"]
FEATURES, SAMPLES = ["TP53", "MYC", "EGFR"], ["s1", "s2", "s3", "s4"]
GCT = """
    #1.2
    3|4
    Name|Description|s1|s2|s3|s4
    TP53|7157|1.5|0|7|10
    MYC|na|0|5|0|11
    EGFR||3|6|0|0
"""
GEO_HEAD = """
    !Series_title|"A "quoted" title, with a comma"

    !Sample_title|"one"|"two"|"three"|"four"
    !Sample_geo_accession|"s1"|"s2"|"s3"|"s4"
    !Sample_source_name_ch1|"ill"|"ill"|"well"|"well"
    !Sample_characteristics_ch1|"state: ill"|"age: 3"|"state: well"|"age: 5; state: well"
    !Sample_characteristics_ch1|"age: 9"|"state: ill"|""|""
    !series_matrix_table_begin
    "ID_REF"|"s1"|"s2"|"s3"|"s4"
"""
GEO_ROWS = """\
    "TP53"|1.5|0|7|10
    "MYC"|0|5|0|11
    "EGFR"|3|6|0|0
"""
GEO_END = "    !series_matrix_table_end\n"


def assert_whole(data, features=FEATURES, samples=SAMPLES, y=Y):
    np.testing.assert_array_equal(data.X.toarray() if sparse.issparse(data.X) else data.X, X)
    assert data.feature_names.tolist() == (features or ["1", "2", "3"])
    assert data.sample_names.tolist() == (samples or ["1", "2", "3", "4"])
    assert (None if data.y is None else data.y.tolist()) == y


@pytest.fixture
def sheet(write):
    return write("name,state\ns1,ill\ns2,ill\ns3,well\ns4,well\n", "sheet.csv")


@pytest.mark.parametrize(
    "cls",
    [
        "4 2 1\n# ill well\n0 0 1 1\n",
        "4 2 1\n#well ill\nill ill well well\n",
        "4|2|1\n#|ill|well\n1|1|2|2\n",
        "4 2 1\n# ill well\nI I W W",
        "4 2 1\n# well ill\n1 1 0 0\n",
    ],
)
def test_gct_with_each_kind_of_cls(cls, write):
    data = read(write(GCT, "a.gct"), samples=write(cls, "a.cls"))
    assert_whole(data)
    assert ("GSEA" in data.summary()) == ("1 1 0 0" in cls)


def test_numeric_cls(write):
    cls = write("#numeric\n#dose\n0 0 5 5\n#time\n1 2 3 4\n", "a.cls")
    assert_whole(read(write(GCT, "a.gct"), samples=cls, label="dose"), y=["0", "0", "5", "5"])


def test_gct_and_cls_must_agree_with_their_own_counts(write):
    with pytest.raises(ValueError, match="says 5 features and 4 samples, but it holds 3 and 4"):
        read(write(GCT.replace("3|4\n", "5|4\n"), "a.gct"))
    with pytest.raises(ValueError, match=r"4 samples, and a\.cls lists 3"):
        read(write(GCT, "a.gct"), samples=write("3 2 1\n# a b\n0 1 1\n", "a.cls"))


def test_gct_1_3_has_descriptions_of_both_sides(write):
    text = """
        #1.3
        3|4|2|2
        id|entrez|symbol|s1|s2|s3|s4
        dose|na|na|1|2|3|4
        state|na|na|ill|ill|well|well
        TP53|7157|p53|1.5|0|7|10
        MYC|4609|myc|0|5|0|11
        EGFR|1956|egfr|3|6|0|0
    """
    assert_whole(read(write(text, "a.txt"), label="state"))


@pytest.mark.parametrize("label", ["state", "state:ch1", "!Sample_source_name_ch1"])
def test_geo_characteristics_are_matched_by_tag(label, write):
    assert_whole(read(write(GEO_HEAD + GEO_ROWS + GEO_END), label=label))


def test_geo_without_measurements_serves_as_a_sheet(write):
    series = write(GEO_HEAD + GEO_END, "series.txt")
    with pytest.raises(ValueError, match="this file as samples="):
        read(series)
    table = pd.DataFrame(X.T, FEATURES, ["one", "two", "three", "four"])
    assert read(write(table.to_csv()), samples=series, label="state").y.tolist() == Y


def test_geo_that_is_cut_short_is_refused(write):
    with pytest.raises(ValueError, match="cut short"):
        read(write(GEO_HEAD + GEO_ROWS))


def test_dense_arff_with_quotes_comments_and_gaps(write):
    text = r"""
        % a comment
        @RELATION 'two words'
        @ATTRIBUTE who STRING
        @attribute|'gene, one'|REAL
        @attribute flag{0,1}
        @attribute colour {red, 'dark blue'}
        @attribute class {'it\'s ill', well}
        @DATA
        'a b', 1.5, 0, red, 'it\'s ill' % a remark
        c,?,1,'dark blue',well,{2}
        d,3,1,?,?
    """
    data = read(write(text, "a.arff"))
    np.testing.assert_array_equal(data.X, [[1.5, 0], [np.nan, 1], [3, 1]])
    assert data.y.tolist() == ["it's ill", "well", None]
    assert data.feature_names.tolist() == ["gene, one", "flag"]
    assert data.sample_names.tolist() == ["a b", "c", "d"]


def test_sparse_arff_leaves_out_zeros_and_the_first_class(write):
    head = "".join(f"@attribute {name} numeric\n" for name in FEATURES)
    head = f"@relation r\n{head}@attribute state {{ill,well}}\n@data\n"
    data = read(write(head + "{0 1.5, 2 3}\n{1 5,2 6,3 ill}\n{0 7, 3 well}\n10,11,0,well\n"))
    assert sparse.issparse(data.X)
    assert_whole(data, samples=None)
    with pytest.raises(ValueError, match=r"Line 7: .* indices below 4"):
        read(write(head + "{9 1}\n"))


@pytest.mark.parametrize("first", [0, 1])
def test_svmlight_features_are_named_by_their_index(first, tmp_path):
    from sklearn.datasets import dump_svmlight_file

    dump_svmlight_file(X, [-1, -1, 1, 1], str(tmp_path / "a.txt"), zero_based=not first)
    data = read(tmp_path / "a.txt")
    assert sparse.issparse(data.X)
    assert_whole(data, [str(first + j) for j in range(3)], None, ["-1", "-1", "1", "1"])


@pytest.mark.parametrize("stored", [X, X.T, sparse.csc_matrix(X)])
def test_matlab_is_oriented_by_its_labels(stored, tmp_path):
    cells = {"state": np.array(Y, dtype=object), "genes": np.array(FEATURES, dtype=object)}
    scipy.io.savemat(tmp_path / "a.mat", {"study": {"expression": stored}, "k": 3, **cells})
    data = read(tmp_path / "a.mat", label="state")
    assert_whole(data, samples=None)
    assert sparse.issparse(data.X) == sparse.issparse(stored)


def test_matlab_stops_where_it_is_ambiguous(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"train": X, "test": X})
    with pytest.raises(ValueError, match="worksheet="):
        read(tmp_path / "a.mat")
    with pytest.raises(ValueError, match="features_in="):
        read(tmp_path / "a.mat", worksheet="train")


def test_matlab_7_3(tmp_path):
    import h5py

    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, value in {"X": X, "Y": np.array([[1.0], [1], [2], [2]])}.items():
            file.create_dataset(name, data=value.T).attrs["MATLAB_class"] = np.bytes_("double")
    with open(tmp_path / "a.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_whole(read(tmp_path / "a.mat"), None, None, ["1", "1", "2", "2"])


def test_npz_with_names_and_sparse_npz(tmp_path, sheet):
    np.savez(tmp_path / "a.npz", X=X, y=Y, feature_names=FEATURES, sample_names=SAMPLES)
    assert_whole(read(tmp_path / "a.npz"))
    sparse.save_npz(tmp_path / "b.npz", sparse.coo_matrix(X))
    data = read(tmp_path / "b.npz", samples=sheet)
    assert sparse.issparse(data.X)
    assert_whole(data, features=None)


def test_nothing_is_unpickled(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    objects = np.array([MakesAFolder()] * 4)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", X=X, y=objects)
    for name in ("a.npy", "a.npz"):
        with pytest.raises(ValueError, match="never unpickled"):
            read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("stored", [X, X.T])
def test_npy_is_mapped_and_matched_by_position(stored, tmp_path, sheet, write):
    np.save(tmp_path / "a.npy", stored)
    data = read(tmp_path / "a.npy", samples=sheet)
    assert isinstance(data.X, np.memmap)
    assert_whole(data, features=None)
    assert "matched by position" in data.summary()


def test_a_bare_list_of_labels_serves_as_a_sheet(tmp_path, write):
    np.save(tmp_path / "a.npy", X)
    np.save(tmp_path / "y.npy", Y)
    assert_whole(read(tmp_path / "a.npy", samples=tmp_path / "y.npy"), None, None)
    for header in ("", "state\n"):
        labels = write(header + "not well\nnot well\nwell\nwell\n", "y.txt")
        assert read(tmp_path / "a.npy", samples=labels).class_counts == {"not well": 2, "well": 2}
    with pytest.raises(ValueError, match="the numbers must be equal"):
        read(tmp_path / "a.npy", samples=write("state\n" + "a\nb\n" * 4, "y.txt"))


@pytest.mark.parametrize("order", "CF")
def test_a_large_npy_is_never_loaded_whole(order, tmp_path, write, monkeypatch):
    monkeypatch.setattr(subsets, "_LOADED_AT_ONCE", 2**20)
    large = np.asarray(np.random.default_rng(0).normal(size=(600, 8000)), order=order)
    np.save(tmp_path / "a.npy", large)
    labels = write("state\n" + "a\nb\nc\n" * 200, "y.txt")
    read(tmp_path / "a.npy", samples=labels)
    tracemalloc.start()
    data = read(tmp_path / "a.npy", samples=labels, classes="a,b", drop="1")
    data.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 4
    np.testing.assert_array_equal(data.X, large[np.arange(600) % 3 < 2, 1:])


def test_zarr_stays_lazy(tmp_path, sheet):
    import dask.array

    dask.array.from_array(X, chunks=2).to_zarr(str(tmp_path / "a.zarr"))
    data = read(tmp_path / "a.zarr", samples=sheet)
    assert isinstance(data.X, dask.array.Array)
    assert_whole(data, features=None)
    assert (data.total, data.n_missing) == (X.sum(), 0)


def test_parquet_with_pandas_index_either_way_round(tmp_path, sheet):
    columns = dict(zip(FEATURES, X.T.astype(np.float32), strict=True))
    frame = pl.DataFrame({**columns, "state": Y, "__index_level_0__": SAMPLES})
    index = {"pandas": '{"index_columns": ["__index_level_0__"]}'}
    frame.cast({"state": pl.Categorical}).write_parquet(tmp_path / "a.parquet", metadata=index)
    data = read(tmp_path / "a.parquet", label="state")
    assert_whole(data)
    assert data.X.dtype == np.float32
    columns = dict(zip(SAMPLES, X, strict=True))
    pl.DataFrame({"gene": FEATURES, **columns}).write_parquet(tmp_path / "b.parquet")
    assert_whole(read(tmp_path / "b.parquet", samples=sheet))


def test_h5ad_stays_sparse_and_offers_its_layers(tmp_path):
    import anndata

    obs = pd.DataFrame({"state": pd.Categorical(Y), "gap": [1.0, None, 2, 2]}, index=SAMPLES)
    stored = anndata.AnnData(sparse.csr_matrix(X), obs, pd.DataFrame(index=FEATURES))
    stored.layers["doubled"] = 2 * X
    stored.write_h5ad(tmp_path / "a.h5ad")
    data = read(tmp_path / "a.h5ad", label="state")
    assert sparse.issparse(data.X)
    assert_whole(data)
    other = read(tmp_path / "a.h5ad", label="gap", worksheet="doubled")
    assert (other.total, other.y.tolist()) == (2 * X.sum(), ["1", None, "2", "2"])


def test_a_missing_extra_gets_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    (tmp_path / "a.h5ad").write_bytes(b"\x89HDF")
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*anndata"):
        read(tmp_path / "a.h5ad")


@pytest.mark.parametrize(
    ("prefix", "genes", "gz"), [("hg19/", "genes", ""), ("GSM1_", "features", ".gz")]
)
def test_10x_versions_2_and_3(prefix, genes, gz, tmp_path, sheet):
    scipy.io.mmwrite(tmp_path / "m.mtx", sparse.coo_matrix(X.T))
    folder = tmp_path / "run"
    (folder / "hg19").mkdir(parents=True)
    contents = {
        "matrix.mtx": (tmp_path / "m.mtx").read_text(),
        "barcodes.tsv": "\n".join(SAMPLES),
        f"{genes}.tsv": "".join(f"{name}\tsymbol\n" for name in FEATURES),
    }
    for name, text in contents.items():
        (folder / f"{prefix}{name}{gz}").write_bytes(
            (gzip.compress if gz else bytes)(text.encode())
        )
    data = read(folder, samples=sheet)
    assert sparse.issparse(data.X)
    assert_whole(data)
    assert len(data.files) == 5


def test_10x_hdf5(tmp_path):
    import h5py

    stored = sparse.csc_matrix(X.T)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(stored, name)
        file["matrix/barcodes"] = np.array(SAMPLES, "S")
        file["matrix/features/id"] = np.array(FEATURES, "S")
        file["matrix/features/feature_type"] = np.array(["Gene Expression"] * 3, "S")
    assert_whole(read(tmp_path / "a.h5"), y=None)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    return book


GENE_ROWS = [["gene", *SAMPLES], *([name, *row] for name, row in zip(FEATURES, X.T, strict=True))]


def test_a_class_merged_over_columns_belongs_to_each(tmp_path):
    rows = [["Our study"], ["state", "ill", None, "well"], *GENE_ROWS]
    book = workbook(tmp_path / "a.xlsx", about=[["Read me first"]], data=rows)
    for cells in ("A1:E1", "B2:C2", "D2:E2"):
        book["data"].merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert_whole(read(tmp_path / "a.xlsx", label="state"))


def test_labels_in_another_worksheet(tmp_path):
    path = tmp_path / "a.xlsx"
    workbook(path, data=GENE_ROWS, design=[["name", "state"], *zip(SAMPLES, Y, strict=True)])
    with pytest.raises(ValueError, match="samples="):
        read(path, label="state")
    assert_whole(read(path, label="state", samples=path))


def test_two_worksheets_of_data_need_a_choice(tmp_path, sheet):
    workbook(tmp_path / "a.xlsx", raw=GENE_ROWS, scaled=GENE_ROWS)
    with pytest.raises(ValueError, match=r"'raw', 'scaled' .* worksheet="):
        read(tmp_path / "a.xlsx", samples=sheet)
    assert_whole(read(tmp_path / "a.xlsx", samples=sheet, worksheet="scaled"))


def test_text_that_calls_itself_xls(write, sheet):
    assert_whole(read(write(pd.DataFrame(X.T, FEATURES, SAMPLES).to_csv(), "a.xls"), samples=sheet))
