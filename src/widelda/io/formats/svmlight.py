"""svmlight and LIBSVM text. A feature is named by its index in the file."""

from pathlib import Path

from sklearn.datasets import load_svmlight_file

from widelda.io.cells.numbers import as_texts
from widelda.io.cells.streams import open_bytes
from widelda.io.formats.arrays import measurements
from widelda.io.limits import check_shape
from widelda.io.table import Request, Table, described


def read_table(path: Path, request: Request) -> Table:
    try:
        with open_bytes(path) as file:
            X, y, queries = load_svmlight_file(file, zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"It is not svmlight text, in which a line is 'label index:value ...' ({error})."
        ) from None
    check_shape(X.shape, X.nnz)
    known = [int(name) for name in request.model_features if name.isdecimal()]
    first = 0 if 0 in known or (X.indices == 0).any() else 1
    last = max(known, default=0 if request.model_features else request.model_width + first - 1)
    X.resize(X.shape[0], max(X.shape[1], last + 1))  # features that the file never lists are zero
    annotations = {"label": as_texts(y)} | ({"qid": as_texts(queries)} if len(queries) else {})
    return Table(
        measurements(X[:, first:]),
        described("svmlight", False),
        list(map(str, range(first, X.shape[1]))),
        annotations=annotations,
        usual_label="label",
    )
