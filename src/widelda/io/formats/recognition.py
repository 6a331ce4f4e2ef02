"""Which format a file is in."""

import re
from importlib import import_module
from pathlib import Path
from types import ModuleType

from widelda.io.cells.streams import open_bytes, opening_text
from widelda.io.formats import hdf5
from widelda.io.formats.extras import import_extra
from widelda.messages import option

# Each format's module, and the endings (which also serve as --format names) that imply it.
_ENDINGS = {
    "text": (),
    "excel": ("xlsx", "xlsm", "xlsb", "xls", "ods"),
    "gct": (),
    "cls": ("cls",),
    "geo": (),
    "arff": ("arff",),
    "svmlight": ("svm", "libsvm", "svmlight"),
    "matlab": ("mat",),
    "npy": ("npy",),
    "npz": ("npz",),
    "zarr": ("zarr",),
    "parquet": ("parquet", "pq"),
    "h5ad": ("h5ad",),
    "10x": ("mtx", "h5"),
    "biom": ("biom",),
    "qza": ("qza", "qzv"),
    "r": ("rds", "rda", "rdata"),
}
_OTHER_NAMES = {"csv": "text", "tsv": "text", "txt": "text", "anndata": "h5ad"}
_MODULES = {"10x": "tenx"}
_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PAR1": "parquet",
    b"MATLAB 5.0": "matlab",
    b"MATLAB 7.3": "matlab",
    b"\xd0\xcf\x11\xe0": "excel",
    b"%%MatrixMarket": "10x",
    b"RDX2\n": "r",
    b"RDX3\n": "r",
    b"X\n\0\0\0": "r",
}
_OPENINGS = {
    "gct": re.compile(r'"?#1\.[23]\b'),
    "geo": re.compile(r'"?!(Series|Sample)_'),
    "biom": re.compile(r'\{\s*"\w+"\s*:'),
    "arff": re.compile(r"(%[^\r\n]*+\s*+)*+@relation\s", re.IGNORECASE),
    "cls": re.compile(r"\d+[ \t]+\d+[ \t]+1\s*[\r\n]#|#numeric\s"),
    "svmlight": re.compile(r"(#[^\r\n]*+\s*+)*+[-+\d.e]+( qid:\d+)?([ \t]+\d+:[-+\d.eE]+){2}\s"),
}
_UNSUPPORTED = {
    ("pkl", "pickle", "joblib"): "Pickles can run code, so they are never opened. Save it as .npz.",
    ("zip", "tar", "tgz", "7z"): "Unpack the archive, and pass the table inside it.",
    ("widelda",): "It is a model, not data. To use it: widelda predict MODEL DATA",
}


def reader_for(path: Path, format_name: str | None, encoding: str | None) -> ModuleType:
    """The module that reads this file."""
    name = _recognised(path, encoding) if format_name is None else _named(format_name)
    if name == "r":  # its modules are built on rdata's classes
        import_extra("rdata", "r")
    return import_module(f"widelda.io.formats.{_MODULES.get(name, name)}")


def _named(format_name: str) -> str:
    name = format_name.lower().lstrip(".")
    for known, endings in _ENDINGS.items():
        if _OTHER_NAMES.get(name, name) in (known, *endings):
            return known
    formats = ", ".join(name for name in _ENDINGS if name != "cls")
    raise ValueError(f"{option('format')} must be one of {formats}; not {format_name!r}.")


def _recognised(path: Path, encoding: str | None) -> str:
    if path.is_dir():
        markers = ("zarr.json", ".zarray", ".zgroup")
        return "zarr" if any((path / marker).exists() for marker in markers) else "10x"
    ending = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower()).rpartition(".")[2]
    for endings, advice in _UNSUPPORTED.items():
        if ending in endings:
            raise ValueError(advice)
    with open_bytes(path) as file:
        start = file.read(16)
    if not start:
        raise ValueError("It is empty.")
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    if start.startswith(b"PK\x03\x04"):
        return next((name for name in ("npz", "qza") if ending in _ENDINGS[name]), "excel")
    if start.startswith(hdf5.SIGNATURE):
        return ending if ending in ("h5ad", "biom") else hdf5.format_within(path)
    for name, endings in _ENDINGS.items():
        # Many programs call their text .xls, and `biom convert` lets its text be called .biom.
        if ending in endings and name not in ("excel", "biom"):
            return name
    opening = opening_text(path, encoding)
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), "text")
