"""Blockwise passes: the only code that reads a dense, sparse or distributed matrix.

A pass calls `work(block, span)` on dense blocks and merges the returned tuples item by item with
`+`. So arrays are summed, and one-item lists collect each block's piece in order.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from widelda.machine.threads import available_threads, threaded_map

Work = Callable[[np.ndarray, slice], tuple]
Elementwise = Callable[[np.ndarray, Any, Any], np.ndarray]

# Beyond this many samples and features, decomposing a scatter matrix costs more than many passes.
_LARGE_SHAPE = 1000, 1999

_CACHED_VALUES = 2**19  # a block of this size stays in the processor's cache
_LARGEST_BLOCK = 2**23  # 64 MB, of which each thread holds a few
_VALUES_PER_TASK = 2**19, 2**25  # fewer cost more to schedule, and more strain the memory
# Values. BLAS's idle threads keep the cores busy for a moment, so a shorter pass gains nothing.
_LEAST_THREADED = 2**23
_LARGEST_COPY = 2**22  # copies of 32 MB are too small to matter beside the libraries
_LARGEST_GATHER = 2**24  # a fold's rows, which are freed with the fold
_LARGEST_DENSE_PASS = 2**25  # about a tenth of a second
_ENTRIES_AT_ONCE = 2**16  # a value map's temporaries then stay in the cache
_MOST_FETCHED = 8  # choosing the preprocessing looks at the same few samples again and again
_EVERYTHING = slice(None)


def is_distributed(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


@dataclass(frozen=True, eq=False)
class Blocks:
    """A lazy view of a samples × features matrix: some rows, some columns, and a value map.

    `elementwise(block, rows, columns)` gets positions in `data`, and must not write to `block`.
    `may_have_gaps` is False once the values are known to hold no NaN, which saves looking again.
    `entrywise` is the same map for stored entries, where every part of it keeps zeros as they are.
    """

    data: Any
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None
    elementwise: Elementwise | None = None
    may_have_gaps: bool = True
    entrywise: Elementwise | None = None
    # The last few small parts of a Dask array that were asked for, which all its views share.
    _fetched: dict[tuple, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return (
            self.data.shape[0] if self.rows is None else len(self.rows),
            self.data.shape[1] if self.columns is None else len(self.columns),
        )

    @property
    def dtype(self) -> np.dtype:
        """The float type of blocks and results."""
        return np.dtype(np.float32 if self.data.dtype == np.float32 else np.float64)

    @property
    def is_wide(self) -> bool:
        return self.shape[1] > self.shape[0]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.data)

    @property
    def stays_sparse(self) -> bool:
        """Whether the view's values are sparse too, and so can be had without a dense pass."""
        return self.is_sparse and (self.elementwise is None or self.entrywise is not None)

    @property
    def is_large(self) -> bool:
        """Whether both sides are too long to decompose. It depends on the shape alone."""
        return self.shape[0] > _LARGE_SHAPE[0] and self.shape[1] > _LARGE_SHAPE[1]

    @property
    def is_costly(self) -> bool:
        """Whether even one dense pass would dominate a job on sparse values of this shape."""
        return self.is_large or self.shape[0] * self.shape[1] > _LARGEST_DENSE_PASS

    @property
    def is_by_rows(self) -> bool:
        """Whether each row is one run of memory, which makes blocks of rows quickest."""
        return isinstance(self.data, np.ndarray) and self.data.flags.c_contiguous

    @property
    def is_local(self) -> bool:
        return not is_distributed(self.data)

    def take(self, rows: np.ndarray) -> "Blocks":
        """A view of the rows at these positions."""
        return replace(self, rows=_within(self.rows, rows))

    def select(self, columns: np.ndarray) -> "Blocks":
        """A view of the columns at these positions."""
        return replace(self, columns=_within(self.columns, columns))

    def mapped(self, elementwise: Elementwise) -> "Blocks":
        """A view with this value map after any that it has."""
        return replace(self, elementwise=_composed(self.elementwise, elementwise), entrywise=None)

    def mapped_entries(self, function: Elementwise, keeps_zeros: bool = True) -> "Blocks":
        """As `mapped`. If `function` turns every 0 into 0, a sparse view stays sparse.

        It gets a block or a run of stored entries, and indexes that broadcast against those:
        `function(values, rows, columns)` may use `by_row[rows]` and `by_column[columns]`.
        """
        if self.entrywise and "nonzeros" in vars(self) and self.rows is self.columns is None:
            # The earlier maps' results are cached in `nonzeros`, so start from those.
            return self.gathered().mapped_entries(function, keeps_zeros)
        view = self.mapped(lambda block, rows, columns: function(block, (rows, None), columns))
        if keeps_zeros and self.stays_sparse:
            return replace(view, entrywise=_composed(self.entrywise, function))
        return view

    def with_gaps_stored(self, rows: np.ndarray) -> "Blocks":
        """A sparse view in which every value of these rows is stored, and is NaN."""
        n, p = self.data.shape
        is_marked = np.bincount(_within(self.rows, rows), minlength=n) > 0
        marks = sparse.csr_array(is_marked[:, None].astype(self.dtype))
        gaps = marks @ sparse.csr_array(np.full((1, p), np.nan, self.dtype))
        return replace(self, data=as_blocks(self.data + gaps).data, may_have_gaps=True)

    def cached(self) -> "Blocks":
        """The same values, stored for many passes where there is room, by columns if wide."""
        if self.is_sparse:
            view = self.gathered()
            if self.is_large and self.stays_sparse:  # it is read by products, in either format
                return view
            return replace(view, data=view.data.asformat("csc" if self.is_wide else "csr"))
        if not self.is_local and (memory := _cluster_memory()) is not None:
            if self.data.nbytes > memory / 4:
                return self
            return replace(self, data=_in_tasks(self.data, int(self.is_wide), 1).persist())
        if self.shape[0] * self.shape[1] > _LARGEST_COPY:
            return self
        return Blocks(np.asfortranarray(self.dense()), may_have_gaps=self.may_have_gaps)

    def gathered(self) -> "Blocks":
        """The same values in storage of their own, unless that copy would be large."""
        if self.stays_sparse:
            return Blocks(self.nonzeros, may_have_gaps=self.may_have_gaps)
        is_small = self.shape[0] * self.shape[1] <= _LARGEST_GATHER
        if self.elementwise is not None or not self.is_local or not is_small:
            return self
        return Blocks(self._stored, may_have_gaps=self.may_have_gaps)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Values for this view's rows, placed where a value map's `rows` will find them."""
        return _scattered(values, self.rows, self.data.shape[0])

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """The same for its columns."""
        return _scattered(values, self.columns, self.data.shape[1])

    def dense(self, dtype: DTypeLike | None = None) -> np.ndarray:
        """The whole view as one read-only array. Use it on small views."""
        stored = None
        if not self.is_local and self.shape[0] * self.shape[1] <= _CACHED_VALUES:
            at = (None if each is None else each.tobytes() for each in (self.rows, self.columns))
            if (stored := self._fetched.get(key := (self.data.name, *at))) is None:
                if len(self._fetched) >= _MOST_FETCHED:
                    self._fetched.clear()
                stored = self._fetched[key] = self._stored.compute()
        return self._block(_EVERYTHING, _EVERYTHING, dtype or self.dtype, stored)

    def over_columns(
        self, work: Work, dtype: DTypeLike | None = None, rounds: bool = False
    ) -> tuple:
        """Merge `work(block, columns)` over read-only blocks that hold every row.

        Work that `rounds` to float32 gets the same blocks from any storage, and so the same sums.
        """
        return self._pass(work, 1, dtype or self.dtype, rounds)

    def over_rows(self, work: Work, dtype: DTypeLike | None = None) -> tuple:
        """Merge `work(block, rows)` over read-only blocks that hold every column."""
        return self._pass(work, 0, dtype or self.dtype)

    def over_sparse_rows(self, work: Callable[[Any, slice], tuple]) -> tuple:
        """As `over_rows`, with the same blocks in CSR format. A sparse view is never made dense."""
        if not self.stays_sparse:
            return self.over_rows(lambda block, rows: work(sparse.csr_array(block), rows))
        stored = sparse.csr_array(self.nonzeros)
        spans = _spans(0, self.shape[0], self._step(0))
        return _merged(work(stored[span].astype(self.dtype, copy=False), span) for span in spans)

    def product(self, right: np.ndarray) -> np.ndarray:
        """X @ right."""
        if self.stays_sparse:
            return self.nonzeros @ right
        if self._multiplies_natively(right):
            return self._stored @ right
        dtype = np.result_type(self.dtype, right)
        if self.is_wide:
            return self.over_columns(lambda block, span: (block @ right[span],), dtype)[0]
        return np.concatenate(self.over_rows(lambda block, _: ([block @ right],), dtype)[0])

    def transposed_product(self, right: np.ndarray) -> np.ndarray:
        """X.T @ right."""
        if self.stays_sparse:
            return self.nonzeros.T @ right
        if self._multiplies_natively(right):
            return (right.T @ self._stored).T
        dtype = np.result_type(self.dtype, right)
        if self.is_wide:
            pieces = self.over_columns(lambda block, _: ([block.T @ right],), dtype)[0]
            return np.concatenate(pieces)
        return self.over_rows(lambda block, span: (block.T @ right[span],), dtype)[0]

    @property
    def prefers_products(self) -> bool:
        """Whether the view is so large and sparse that even one dense pass would dominate a job."""
        return self.stays_sparse and self.is_costly

    def squared(self) -> "Blocks":
        """The squares of the values, in float64."""
        if not self.stays_sparse:
            return self.mapped(lambda block, *_: np.square(block, dtype=np.float64))
        return Blocks(with_values(self.nonzeros, np.square(self.nonzeros.data, dtype=np.float64)))

    @cached_property
    def nonzeros(self) -> Any:
        """A view that `stays_sparse`, as a CSR or CSC matrix that must not be written to."""
        stored = self._stored
        if self.entrywise is None:
            return stored
        values, starts = np.empty(stored.nnz, self.dtype), stored.indptr
        cuts = np.searchsorted(starts, np.arange(0, stored.nnz, _ENTRIES_AT_ONCE))
        for first, last in pairwise(np.unique([*cuts, len(starts) - 1])):
            run = slice(starts[first], starts[last])
            major = np.repeat(np.arange(first, last), np.diff(starts[first : last + 1]))
            minor = stored.indices[run].astype(np.intp)
            rows, columns = (major, minor) if stored.format == "csr" else (minor, major)
            at = _within(self.rows, rows), _within(self.columns, columns)
            values[run] = self.entrywise(stored.data[run].astype(self.dtype, copy=False), *at)
        return with_values(stored, values)

    def _multiplies_natively(self, right: np.ndarray) -> bool:
        if self.elementwise is not None or not self.is_local:
            return False
        whole = self.rows is None and self.columns is None
        return whole and self.data.dtype == right.dtype

    @cached_property
    def _stored(self) -> Any:
        """The view's rows and columns in the storage of `data`, before the value map."""
        return _cut(self.data, _within(self.rows, _EVERYTHING), _within(self.columns, _EVERYTHING))

    def _block(
        self, rows: slice, columns: slice, dtype: DTypeLike, stored: Any = None
    ) -> np.ndarray:
        """`stored` holds the view's rows and columns, if they have been cut out already."""
        at = _within(self.rows, rows), _within(self.columns, columns)
        part = _cut(self.data, *at) if stored is None else _cut(stored, rows, columns)
        return _finished(part, at, self.elementwise, dtype)

    def _step(self, axis: int) -> int:
        length, across = self.shape[axis], max(self.shape[1 - axis], 1)
        # Work may return an across × across matrix for each block, which is worth its cost only
        # if the block is several times longer than that.
        step = max(_CACHED_VALUES // across, min(4 * across, _LARGEST_BLOCK // across), 1)
        if length > step:  # an even number of equal blocks keeps the threads equally busy
            step = -(-length // (2 * -(-length // (2 * step))))
        return step

    def _pass(self, work: Work, axis: int, dtype: DTypeLike, rounds: bool = False) -> tuple:
        length, across, step = self.shape[axis], self.shape[1 - axis], self._step(axis)
        if not self.is_local:
            stored = _in_tasks(self._stored, axis, step if rounds else 1)
            return self._distributed_pass(stored, work, axis, step, dtype)
        stored = self._stored.asformat("csc" if axis else "csr") if self.is_sparse else None

        def work_on(span: slice) -> tuple:
            return work(self._block(*_oriented(span, axis), dtype, stored), span)

        spans = _spans(0, length, step)
        if len(spans) == 1:
            return work_on(spans[0])
        # Each thread holds a few blocks; together they stay a small share of the matrix.
        workers = min(available_threads(), max(2, len(spans) // 16))
        if length * across < _LEAST_THREADED:
            workers = 1
        return _merged(threaded_map(work_on, spans, workers))

    def _distributed_pass(
        self, stored: Any, work: Work, axis: int, step: int, dtype: DTypeLike
    ) -> tuple:
        """Workers cut their chunks into blocks, and merge the results in a tree."""
        import dask

        view = Blocks(None, self.rows, self.columns, self.elementwise)
        # As one task's result, the job and its arrays travel once to each worker.
        job = dask.delayed(_identity)(partial(_work_on_chunk, view, work, axis, step, dtype))
        starts = np.cumsum([0, *stored.chunks[axis][:-1]]).tolist()
        tasks = [job(*pair) for pair in zip(stored.to_delayed().ravel(), starts, strict=True)]
        while len(tasks) > 1:
            tasks = [dask.delayed(_merged)(tasks[i : i + 4]) for i in range(0, len(tasks), 4)]
        return tasks[0].compute()


def as_blocks(X: Any) -> Blocks:
    """View an array, a sparse matrix or a Dask array as blocks."""
    if isinstance(X, Blocks):
        return X
    if sparse.issparse(X):
        X = X if X.format in ("csr", "csc") else X.tocsr()
        if not X.has_canonical_format:  # a value map must see each entry once, and whole
            X = X.copy()
            X.sum_duplicates()
        return Blocks(X)
    return Blocks(X if is_distributed(X) else np.asarray(X))


def with_values(pattern: Any, values: np.ndarray) -> Any:
    """A CSR or CSC matrix with other stored values, which shares the pattern's indexes."""
    return type(pattern)((values, pattern.indices, pattern.indptr), pattern.shape)


def side_by_side(parts: Sequence[Blocks]) -> Blocks:
    """The columns of several views in one matrix, which is sparse if most of their values are."""
    stored: list = [part._stored if part.elementwise is None else part.dense() for part in parts]
    widths = np.array([part.shape[1] for part in parts])
    dtype = np.result_type(*(part.dtype for part in parts))
    if not any(map(is_distributed, stored)) and (
        2 * widths[list(map(sparse.issparse, stored))].sum() > widths.sum()
    ):
        return Blocks(sparse.hstack([sparse.csr_array(s, dtype=dtype) for s in stored], "csr"))
    arrays = [each.toarray() if sparse.issparse(each) else each for each in stored]
    return Blocks(np.concatenate([each.astype(dtype, copy=False) for each in arrays], axis=1))


def row_is_finite(X: Blocks) -> np.ndarray:
    """One product tells, since NaN and infinity survive any sum."""
    if X.data.dtype.kind != "f" and X.elementwise is None:
        return np.ones(X.shape[0], dtype=bool)
    with np.errstate(all="ignore"):
        return np.isfinite(X.product(np.full(X.shape[1], 1e-9, X.dtype)))


def has_missing(X: Blocks) -> bool:
    return X.may_have_gaps and not row_is_finite(X).all()


def evenly_spaced(length: int, most: int) -> np.ndarray:
    """Up to `most` positions, spread over range(length)."""
    count = min(length, most)
    return np.arange(count) * length // count


def row_sums(X: Blocks) -> np.ndarray:
    """The sum of the values present in each row, in float64."""

    def sums(block: np.ndarray, _: slice) -> tuple:
        totals = block.sum(axis=1, dtype=np.float64)
        if np.isnan(totals).any():
            totals = np.nansum(block, axis=1, dtype=np.float64)
        return (totals if X.is_wide else [totals],)

    if X.stays_sparse:
        if np.isnan(totals := X.product(np.ones(X.shape[1]))).any():
            return with_values(X.nonzeros, np.nan_to_num(X.nonzeros.data)) @ np.ones(X.shape[1])
        return totals
    return X.over_columns(sums)[0] if X.is_wide else np.concatenate(X.over_rows(sums)[0])


def thin_sample(X: Any, values: int = 2**14) -> np.ndarray:
    """Evenly spaced rows and columns, with about this many values."""
    view = as_blocks(X)
    n, p = view.shape
    if n * p <= values:
        return view.dense()
    rows = evenly_spaced(n, max(32, values // p))
    return view.take(rows).select(evenly_spaced(p, values // len(rows))).dense()


def is_mostly_zero(X: Blocks) -> bool:
    """Like words, or genes in single cells, however they are stored."""
    return bool(np.mean(thin_sample(X) == 0) > 0.5)


def typical_range(X: Any) -> np.ndarray:
    """The 1st, 50th and 99th percentiles of the finite values in a thin sample of X."""
    sample = thin_sample(X)
    values = np.sort(sample[np.isfinite(sample)])
    if not len(values):
        return np.zeros(3)
    return values[np.array([1, 50, 99]) * len(values) // 100].astype(np.float64)


def _composed(first: Elementwise | None, second: Elementwise) -> Elementwise:
    return second if first is None else lambda values, *at: second(first(values, *at), *at)


def _within(positions: np.ndarray | None, span: Any) -> Any:
    return span if positions is None else positions[span]


def _scattered(values: np.ndarray, positions: np.ndarray | None, length: int) -> np.ndarray:
    if positions is None:
        return values
    spread = np.ones((length, *values.shape[1:]), values.dtype)
    spread[positions] = values
    return spread


def _oriented(span: slice, axis: int) -> tuple[slice, slice]:
    return (_EVERYTHING, span) if axis else (span, _EVERYTHING)


def _spans(start: int, stop: int, step: int) -> list[slice]:
    return [slice(at, min(at + step, stop)) for at in range(start, max(stop, start + 1), step)]


def _cut(data: Any, rows: Any, columns: Any) -> Any:
    if isinstance(data, np.ndarray):
        if isinstance(columns, slice) or (isinstance(rows, slice) and data.flags.f_contiguous):
            return data[rows, columns]
        if isinstance(rows, slice) and data.flags.c_contiguous:
            return data[rows].take(columns, axis=1)
        return data[np.ix_(np.arange(len(data))[rows], columns)]
    steps = [(rows, _EVERYTHING), (_EVERYTHING, columns)]
    if getattr(data, "format", "") == "csc":  # cut along the stored axis first, which is cheap
        steps.reverse()
    for step in steps:
        if any(index is not _EVERYTHING for index in step):
            data = data[step]
    return data


def _finished(
    stored: Any, at: tuple, elementwise: Elementwise | None, dtype: DTypeLike
) -> np.ndarray:
    if is_distributed(stored):
        stored = stored.compute()
    block = np.asarray(stored.toarray() if sparse.issparse(stored) else stored, dtype=dtype)
    return block if elementwise is None else elementwise(block, *at)


def _in_tasks(array: Any, axis: int, step: int) -> Any:
    """A Dask array cut along one axis only, into multiples of `step` that are worth a task."""
    across = array.shape[1 - axis]
    least, most = (values // across for values in _VALUES_PER_TASK)
    length = min(max(*array.chunks[axis], least), most)
    return array.rechunk({axis: max(1, round(length / step)) * step, 1 - axis: -1})


def _cluster_memory() -> float | None:
    """The memory of the active cluster's workers together, or None without a cluster."""
    try:
        from distributed import default_client

        workers = default_client().scheduler_info(n_workers=-1)["workers"]
    except (ImportError, ValueError):
        return None
    return sum(worker["memory_limit"] or 0 for worker in workers.values())


def _work_on_chunk(
    view: Blocks, work: Work, axis: int, step: int, dtype: DTypeLike, chunk: Any, start: int
) -> tuple:
    def work_on(span: slice) -> tuple:
        rows, columns = _oriented(span, axis)
        stored = _cut(chunk, *_oriented(slice(span.start - start, span.stop - start), axis))
        at = _within(view.rows, rows), _within(view.columns, columns)
        return work(_finished(stored, at, view.elementwise, dtype), span)

    return _merged(map(work_on, _spans(start, start + chunk.shape[axis], step)))


def _identity(value: Any) -> Any:
    return value


def _merged(results: Iterable[tuple]) -> tuple:
    """Merge in order, and sum in float64, so that threads and workers never change a result."""
    totals: list | None = None
    for result in results:
        if totals is None:
            totals = [_own_copy(item) for item in result]
            continue
        for position, item in enumerate(result):
            if isinstance(totals[position], float) and isinstance(item, np.ndarray):
                totals[position] += _own_copy(item)
            elif not isinstance(item, float) or item:  # a plain 0.0 stands for any zero
                totals[position] += item
    return tuple(totals or ())


def _own_copy(item: Any) -> Any:
    if isinstance(item, np.ndarray):
        return item.astype(
            np.result_type(item, np.float64) if item.dtype.kind == "f" else item.dtype
        )
    return list(item) if isinstance(item, list) else item
