"""AnnData and Cell Ranger's files: sparse, in their stored type, and loaded just once."""

import tracemalloc

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from widelda import read
from widelda.io.cells import streams

N, P = 1500, 2000
CELLS, GENES = [f"c{i}" for i in range(N)], [f"g{j}" for j in range(P)]
SYMBOLS = [gene.upper() for gene in GENES]


@pytest.fixture(scope="module")
def counts():
    return sparse.csr_array(np.random.default_rng(0).poisson(0.7, (N, P)).astype(np.int32))


def assert_read_once(path, counts, **options):
    read(path, **options)  # imports are not counted
    tracemalloc.start()
    data = read(path, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.X.dtype == counts.dtype
    assert (counts != data.X).nnz == 0
    assert peak < 1.3 * counts.nnz * (counts.dtype.itemsize + 4)
    assert data.feature_annotations["symbol"].tolist() == SYMBOLS
    return data


@pytest.mark.parametrize(("storage", "dtype"), [("csr", "f4"), ("csc", "f4"), ("csr", "i4")])
def test_h5ad_loads_only_the_chosen_matrix(storage, dtype, counts, tmp_path):
    X = counts.astype(dtype).asformat(storage)
    obs = pd.DataFrame({"type": ["B", "T"] * (N // 2), "donor": np.arange(N) // 300}, CELLS)
    stored = anndata.AnnData(X, obs, pd.DataFrame({"symbol": SYMBOLS}, GENES), layers={"again": X})
    stored.raw = stored
    stored.write_h5ad(tmp_path / "a.h5ad")
    data = assert_read_once(tmp_path / "a.h5ad", X, label="type", group="donor")
    assert data.groups.tolist() == list(map(str, obs["donor"]))


def test_anndata_named_h5_and_its_raw_genes(tmp_path):
    stored = anndata.AnnData(np.arange(6.0).reshape(2, 3), var=pd.DataFrame(index=GENES[:3]))
    stored.raw = stored
    stored[:, :2].copy().write_h5ad(tmp_path / "a.h5")
    assert read(tmp_path / "a.h5").feature_names.tolist() == GENES[:2]
    raw = read(tmp_path / "a.h5", worksheet="raw")
    assert (raw.feature_names.tolist(), raw.total) == (GENES[:3], 15)


def test_h5ad_from_before_version_0_7(tmp_path):
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        stored = sparse.csr_array(np.array([[1, 0], [0, 2], [3, 0]], "f4"))
        for name in ("data", "indices", "indptr"):
            file[f"X/{name}"] = getattr(stored, name)
        file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=(3, 2))
        file["obs"] = np.array([("a", 1), ("b", 0), ("c", 1)], [("index", "S1"), ("type", "i1")])
        file["var"] = np.array([("g",), ("h",)], [("index", "S1")])
        file["uns/type_categories"] = np.array(["B", "T"], "S1")
    data = read(tmp_path / "a.h5ad", label="type")
    assert (data.y.tolist(), data.sample_names.tolist()) == (["T", "B", "T"], ["a", "b", "c"])
    assert (stored != data.X).nnz == 0


def write_matrix(group, counts):
    group["data"], group["shape"] = counts.data, counts.shape[::-1]
    group["indices"], group["indptr"] = counts.indices.astype("i8"), counts.indptr.astype("i8")
    group["barcodes"] = np.array(CELLS[: counts.shape[0]], "S")


def test_10x_hdf5_narrows_its_indices_as_it_reads(counts, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        write_matrix(file.create_group("matrix"), counts)
        file["matrix/features/id"] = np.array(GENES, "S")
        file["matrix/features/name"] = np.array(SYMBOLS, "S")
    assert_read_once(tmp_path / "a.h5", counts)


def test_two_genomes_need_a_choice(counts, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for genome, width in (("hg19", 3), ("mm10", 5)):
            write_matrix(file.create_group(genome), counts[:4, :width])
            file[f"{genome}/genes"] = np.array(GENES[:width], "S")
    with pytest.raises(ValueError, match=r"'hg19', 'mm10'\. Choose one genome with worksheet="):
        read(tmp_path / "a.h5")
    assert read(tmp_path / "a.h5", worksheet="mm10").X.shape == (4, 5)


def test_other_hdf5_is_refused_with_what_it_holds(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["spectra"] = np.eye(3)
    with pytest.raises(
        ValueError, match="not from AnnData, BIOM or Cell Ranger: it holds 'spectra'"
    ):
        read(tmp_path / "a.h5")


def test_a_10x_folder_is_parsed_a_block_at_a_time(counts, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2**17)
    scipy.io.mmwrite(tmp_path / "matrix.mtx", counts.T, comment="about the run")
    (tmp_path / "barcodes.tsv").write_text("\n".join(CELLS))
    (tmp_path / "genes.tsv").write_text("\n".join(map("\t".join, zip(GENES, SYMBOLS, strict=True))))
    assert_read_once(tmp_path, counts)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("2 1 4\n1 1 3\n1 3 5\n", [[3, 0, 5], [4, 0, 0]]),
        ("1 3 5\n1 1 3\n2 1 4\n", [[3, 0, 5], [4, 0, 0]]),
        ("1 1 3\n\n2 1 4\n1 3 5\n\n", [[3, 0, 5], [4, 0, 0]]),
        ("1 1 3\n1 1 4\n1 3 5000000000", [[7, 0, 5e9], [0, 0, 0]]),
    ],
    ids=["by column", "in no order", "blank lines", "repeated and large"],
)
def test_matrix_market_entries_in_any_order(entries, expected, write):
    head = "%%MatrixMarket matrix coordinate integer general\n% a remark\n2 3 3\n"
    data = read(write(head + entries, "a.mtx"), features_in="columns")
    np.testing.assert_array_equal(data.X.toarray(), expected)
    with pytest.raises(ValueError, match="Truncated"):
        read(write(head.replace("2 3 3", "2 3 4") + entries, "a.mtx"), features_in="columns")
