"""Sources of rows. Every algorithm reaches its data through `reduce` and `rowwise` alone."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._utils.threads import ordered_reduce

T = TypeVar("T")

# Work is counted in multiply-adds. A slab of _LEAST_WORK takes about 0.1 ms, which pays for handing
# it to a thread; one of _MOST_WORK is still short enough for Ctrl-C.
_LEAST_WORK = 1 << 21
_MOST_WORK = 1 << 27
_PREFERRED_SLABS = 32
_MOST_ELEMENTS = 1 << 20  # bounds whatever a task copies of its slab


class Source(ABC):
    """Weighted rows, wherever they are held."""

    n_rows: int
    n_features: int
    dtype: np.dtype
    is_sparse = False
    n_threads: int | None = None

    @property
    def result_dtype(self) -> type[np.floating]:
        return np.float32 if self.dtype.char == "f" else np.float64

    @property
    def n_stored(self) -> int:
        """How many numbers a pass reads."""
        return self.n_rows * self.n_features

    @property
    @abstractmethod
    def total_weight(self) -> float: ...

    def counted(self) -> "Source":
        """The same rows with `n_rows` known, as a fit needs."""
        return self

    @abstractmethod
    def reduce(self, task: Callable[["Rows"], T], combine: Callable[[T, T], T] = operator.add) -> T:
        """Apply `task` to each part that fits in memory, and combine its small results in order."""

    @abstractmethod
    def rowwise(
        self, task: Callable[["Rows"], np.ndarray], shape: tuple[int, ...], dtype: Any
    ) -> Any:
        """Stack the results of `task`, which has `shape` for each row. Lazy if the source is."""

    @abstractmethod
    def take(self, positions: np.ndarray) -> Any:
        """Return the rows at ascending positions along the cumulative weight."""

    @abstractmethod
    def attach(self, *, targets: Any = None, memberships: Any = None) -> "Source":
        """The same rows with y or an (N, R) U, of which each task finds its part in its rows."""

    @abstractmethod
    def reweighted(self, weigh: Callable[["Rows"], np.ndarray]) -> "Source":
        """The same rows, with each weight multiplied by what `weigh` gives for its row."""

    @abstractmethod
    def checked(self, check: Callable[["Rows"], None]) -> "Source":
        """The same rows, with `check` run on each part before it is used."""


class Rows(Source):
    """Rows in this process: an array, a memory map or a CSR matrix. Never copied whole."""

    def __init__(
        self,
        X: Any,
        weights: np.ndarray | None = None,
        n_threads: int | None = None,
        targets: Any = None,
        memberships: Any = None,
        first_row: int = 0,
    ) -> None:
        self.X, self.weights, self.n_threads = X, weights, n_threads
        self.targets, self.memberships, self.first_row = targets, memberships, first_row
        self.n_rows, self.n_features = X.shape
        self.dtype = X.dtype
        self.is_sparse = not isinstance(X, np.ndarray)
        self.weight_unit = 1.0 if weights is None else float(weights.max(initial=0)) or 1.0
        # Up to this many clusters, the kernels take X as it is, in one slab.
        self.clusters_in_one_slab = 0
        if not self.is_sparse and _is_readable(X):
            self.clusters_in_one_slab = _LEAST_WORK // (X.size + 6 * self.n_rows + 1) - 4

    @property
    def n_stored(self) -> int:
        return self.X.nnz if self.is_sparse else self.n_rows * self.n_features

    @property
    def total_weight(self) -> float:
        return (
            self._cumulative_weight.item(-1)
            if self.weights is not None and self.n_rows
            else float(self.n_rows)
        )

    def reduce(self, task: Callable[["Rows"], T], combine: Callable[[T, T], T] = operator.add) -> T:
        return task(self)

    def rowwise(
        self, task: Callable[["Rows"], np.ndarray], shape: tuple[int, ...], dtype: Any
    ) -> np.ndarray:
        return task(self)

    def attach(self, *, targets: Any = None, memberships: Any = None) -> "Rows":
        return Rows(self.X, self.weights, self.n_threads, targets, memberships, self.first_row)

    def reweighted(self, weigh: Callable[["Rows"], np.ndarray]) -> "Rows":
        weights = self.all_weights() * weigh(self)
        return Rows(self.X, weights, self.n_threads, self.targets, self.memberships, self.first_row)

    def checked(self, check: Callable[["Rows"], None]) -> "Rows":
        check(self)
        return self

    def take(self, positions: np.ndarray) -> Any:
        if self.weights is None:
            return self.pick(np.minimum(positions.astype(np.intp), self.n_rows - 1))
        ends = self._cumulative_weight
        return self.pick(
            ends.searchsorted(np.minimum(positions, np.nextafter(ends[-1], 0)), "right")
        )

    def pick(self, indices: np.ndarray) -> Any:
        # ndarray.take is quicker than indexing, but first copies an array that is not C-ordered.
        ordered = not self.is_sparse and self.X.flags.carray
        return self.X.take(indices, 0) if ordered else self.X[indices]

    @cached_property
    def _cumulative_weight(self) -> np.ndarray:
        return np.cumsum(self.weights)  # type: ignore[arg-type]

    def all_weights(self) -> np.ndarray:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def part(self, span: slice) -> "Rows":
        """A slab as rows of its own, for a task that is already on one thread."""
        weights = None if self.weights is None else self.weights[span]
        targets = None if self.targets is None else self.targets[span]
        memberships = None if self.memberships is None else self.memberships[span]
        return Rows(self.X[span], weights, 1, targets, memberships, self.first_row + span.start)

    def dense(self, span: slice) -> np.ndarray:
        """A slab as an array that the kernels can read."""
        return readable(dense(self.X[span]))

    def compressed(self, span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A slab of sparse rows as the kernels' (data, indices, starts)."""
        starts = self.X.indptr[span.start : span.stop + 1].astype(np.intp)
        stored = slice(starts[0], starts[-1])
        data = np.ascontiguousarray(self.X.data[stored], np.float64)
        return data, np.ascontiguousarray(self.X.indices[stored], np.int32), starts - starts[0]

    def over_slabs(
        self,
        task: Callable[[slice], T],
        n_clusters: int,
        combine: Callable[[T, T], T] = operator.add,
        *,
        compressed: bool = False,
    ) -> T:
        """Run `task` on slabs of rows in threads. Slabs depend on the shape of the job alone."""
        n_rows, width = self.n_rows, self.n_features
        least_rows = 512  # keeps the cost of returning R x D sums small
        if compressed:
            width = self.X.nnz // n_rows + 1
            least_rows = max(least_rows, 24 * self.n_features // width)
        work = (width + 6) * (n_clusters + 4)
        least_rows_for_work = _LEAST_WORK // work
        # Threads queue for the GIL between slabs, so a short pass has fewer and longer ones.
        size = max(n_rows // _PREFERRED_SLABS, min(n_rows // 8, 4 * least_rows_for_work))
        size = max(size, least_rows_for_work, least_rows)
        if not compressed or size > least_rows:
            size = min(size, max(min(_MOST_WORK // work, _MOST_ELEMENTS // width), 32))
        if n_rows < 2 * size:
            return task(slice(0, n_rows))
        # An even number of slabs, in whole tiles where they are long enough.
        size = -(-n_rows // (n_rows // size // 2 * 2))
        size += -size % (256 if size > 4096 else 32)
        return ordered_reduce(
            lambda number: task(slice(number * size, min(n_rows, (number + 1) * size))),
            -(-n_rows // size),
            combine,
            self.n_threads,
        )


def dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def readable(array: np.ndarray) -> np.ndarray:
    """The array itself if the kernels convert its type on the fly, else a float64 copy."""
    return array if _is_readable(array) else array.astype(np.float64)


def _is_readable(array: np.ndarray) -> bool:
    return array.dtype in _KERNEL_TYPES


def weighted_parts(source: Source) -> list[tuple[Any, np.ndarray]]:
    """All rows with their weights, for a source known to be small."""
    return source.reduce(lambda rows: [(rows.X, rows.all_weights())])


def join(parts: list[tuple[Any, np.ndarray]]) -> Rows:
    """Copy (rows, weights) pairs into one; sparse if any is."""
    blocks, weights = zip(*parts, strict=True)
    if any(map(sparse.issparse, blocks)):
        return Rows(sparse.vstack([*map(sparse.csr_array, blocks)], "csr"), np.concatenate(weights))
    return Rows(np.concatenate(blocks), np.concatenate(weights))


_KERNEL_TYPES = frozenset(map(np.dtype, ["f8", "f4", "?", "u1", "u2", "i8"]))
