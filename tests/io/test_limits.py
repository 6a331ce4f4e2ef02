"""Files that are too large, or damaged, are refused with a ValueError and in little memory."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest
import scipy.io

from widelda import read
from widelda.io.cells import streams


def assert_refused(path, message):
    with pytest.raises(ValueError, match=message):
        read(path, features_in="rows")
    tracemalloc.start()  # the second time, once the format's library is imported
    with pytest.raises(ValueError, match=message):
        read(path, features_in="rows")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize("pattern", [b"0,0,0,0\n", b"\n", b"1,"])
def test_a_gzip_that_expands_without_end(pattern, tmp_path):
    member = gzip.compress(pattern * (2**23 // len(pattern)))
    (tmp_path / "a.csv.gz").write_bytes(member * 200)
    assert_refused(tmp_path / "a.csv.gz", "expands past the limit")


def test_an_archive_that_expands_without_end(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", X=np.zeros((5000, 1000)))
    assert_refused(tmp_path / "a.npz", "expands past the limit")


def test_a_line_without_end(write, monkeypatch):
    monkeypatch.setattr(streams, "LONGEST_LINE", 2**20)
    assert_refused(write("1," * 2**21), "line past the limit")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gct", "#1.2\n1000000|1000000\nName|Description|a\ng|x|1\n"),
        ("a.mtx", "%%MatrixMarket matrix array real general\n1000000 1000000\n1\n"),
        ("b.mtx", "%%MatrixMarket matrix coordinate real general\n9 9 1000000000000\n1 1 1\n"),
        ("c.mtx", "%%MatrixMarket matrix coordinate real general\n9 1000000000000 1\n1 1 1\n"),
        ("a.svm", "1 1:1 2000000000:1\n"),
    ],
)
def test_a_header_that_claims_too_much(name, text, write):
    assert_refused(write(text, name), "past the limit")


def test_arrays_that_claim_too_much(tmp_path):
    import h5py

    with open(tmp_path / "a.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    assert_refused(tmp_path / "a.npy", "smaller than its header claims")
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "X.npy")
    assert_refused(tmp_path / "a.npz", "past the limit")
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**6), "f4", chunks=(10, 10))
    assert_refused(tmp_path / "a.h5ad", "past the limit")


def test_a_stray_cell_in_a_worksheets_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    assert_refused(tmp_path / "a.xlsx", "past the limit")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.npz", "a.npy", "a.mat", "a.xlsx", "a.mtx"])
def test_a_file_that_is_cut_short(name, tmp_path):
    X, path = np.random.default_rng(0).normal(size=(30, 20)), tmp_path / name
    writers = {
        ".gz": lambda: np.savetxt(path, X, delimiter=","),
        ".npz": lambda: np.savez(path, X=X),
        ".npy": lambda: np.save(path, X),
        ".mat": lambda: scipy.io.savemat(path, {"X": X}),
        ".xlsx": lambda: openpyxl.Workbook().save(path),
        ".mtx": lambda: scipy.io.mmwrite(path, X),
    }
    writers[path.suffix]()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=name):
        read(path, features_in="rows")


@pytest.mark.parametrize(
    "ending", ["csv", "gct", "arff", "svm", "mat", "npy", "npz", "parquet", "h5ad", "mtx", "xlsx"]
)
@pytest.mark.parametrize("content", [b"", b"\n\n", np.random.default_rng(0).bytes(3000)], ids=len)
def test_a_file_that_is_not_what_its_name_says(ending, content, tmp_path):
    (tmp_path / f"a.{ending}").write_bytes(content)
    with pytest.raises(ValueError, match=f"a.{ending}"):
        read(tmp_path / f"a.{ending}", features_in="rows")
