"""Checks of the arrays that users pass."""

import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial, wraps
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_non_negative

Function = TypeVar("Function", bound=Callable[..., Any])

_NAT = float(np.iinfo(np.int64).min)  # what NaT becomes when NumPy casts it


class ColumnError(ValueError):
    """A fault in one column of X. The passes know its number, and `naming_columns` its name."""

    def __init__(self, fault: str, column: Any, remedy: str = "") -> None:
        super().__init__(fault, column, remedy)

    def __str__(self) -> str:
        return "{} in column {!r}. {}".format(*self.args).rstrip()


def naming_columns(function: Function) -> Function:
    """Let the ColumnError of a function of X, or of a method, give the name that X has for it."""

    @wraps(function)
    def named(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except ColumnError as error:
            frames: list[Any] = [X for X in (*args[:2], kwargs.get("X")) if hasattr(X, "columns")]
            if frames and isinstance(error.args[1], int):
                fault, number, remedy = error.args
                error.args = fault, list(frames[0].columns)[number], remedy
            raise

    return cast(Function, named)


def refuse_non_finite(
    values: np.ndarray, columns: np.ndarray | None = None, *, gapless: str | None = "This method"
) -> None:
    """`values` are rows of X, or the stored values of sparse ones with their `columns`.

    `gapless` names what cannot work with missing values. If it is None, only inf is refused.
    """
    if np.count_nonzero(np.isfinite(values)) == values.size:
        return

    def first_column(spoilt: np.ndarray) -> int:
        return int(spoilt.any(axis=0).argmax() if columns is None else columns[spoilt].min())

    if (infinite := np.isinf(values)).any():
        raise ColumnError("Input X contains infinity", first_column(infinite))
    if columns is not None:
        remedy = "A sparse matrix cannot have missing values: pass a dense array."
    elif gapless is not None:
        remedy = (
            f"{gapless} cannot work with missing values: drop those rows, or fill them in with "
            "FuzzyCMeans(...).fit(X).impute(X)."
        )
    else:
        return
    raise ColumnError("Input X contains NaN", first_column(np.isnan(values)), remedy)


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None


def unlabelled(values: Any) -> Any:
    """The NumPy or Dask array inside an xarray DataArray; anything else as it is."""
    return values.data if hasattr(values, "dims") and hasattr(values, "data") else values


def labelled_like(X: Any, values: Any) -> Any:
    """`values` in a frame or DataArray with the labels of X, if X is one."""
    if hasattr(X, "dims") and hasattr(X, "data"):
        return X.copy(data=values)
    if hasattr(X, "iloc"):
        return type(X)(values, index=X.index, columns=X.columns)
    if hasattr(X, "with_columns"):
        return type(X)(values, schema=X.columns, orient="row")
    return values


def checked(name: str, values: Any, check: Callable[[Any], Any]) -> Any:
    """Run a check of scikit-learn's, which alone would read masked values and NaT as numbers.

    In X, whatever marks a missing value becomes NaN.
    """
    values = unlabelled(values)
    if is_dask(values):  # np.asarray would drop the masks of its chunks
        values = values.compute()
    if name == "X":
        values = gaps_as_nan(values)
    _refuse_masked(name, values)
    if sparse.issparse(values):
        values = _well_formed(values)
    try:
        result = check(values)
        if result.dtype.kind == "O":  # a list that holds None, Decimal or huge integers
            result = result.astype(np.float64)
    except (TypeError, ValueError) as error:
        _refuse_other_columns(name, values, error)
        raise
    if result.dtype.kind in "mM":
        _refuse(name, "NaT", np.isnat(result))
        result = result.astype(np.float64)
    elif result.dtype.kind == "f" and isinstance(result, np.ndarray) and _may_hold_times(values):
        _refuse(name, "NaT", result == _NAT)
    return _without_alias(result)


def _without_alias(array: Any) -> Any:
    """On Windows and Apple's Arm, long double is float64 under a name that the kernels lack."""
    if array.dtype.char != "g" or array.dtype != np.float64:
        return array
    if sparse.issparse(array):
        array = copy(array)
        array.data = array.data.view(np.float64)
        return array
    return array.view(np.float64)


def gaps_as_nan(X: Any) -> Any:
    """X with NaN for masked entries and for pandas' NA among objects. A copy only if it has any."""
    if type(X) is np.ndarray and X.dtype.kind != "O":
        return X
    if isinstance(X, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in X):
        X = np.ma.array(X)
    if isinstance(X, np.ma.MaskedArray):
        if not np.ma.is_masked(X) or X.dtype.kind not in "biufmMO":
            return X
        if X.dtype.kind in "mM":
            _refuse("X", "NaT", np.isnat(X.data) & ~X.mask)
        kind = X.dtype if X.dtype.kind in "fO" else np.float64
        X = np.where(X.mask, np.nan, X.data.astype(kind, copy=False))
    if (pandas := sys.modules.get("pandas")) is None:
        return X
    if isinstance(X, pandas.DataFrame):
        if any(dtype == np.dtype(object) for dtype in X.dtypes):
            X = X.apply(
                lambda c: c.where(~_is_na(c.to_numpy()), np.nan) if c.dtype == object else c
            )
    elif isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype.kind == "O"):
        with suppress(ValueError):  # a ragged list is for the check to report
            array = np.asarray(X)
            if array.dtype.kind == "O":
                return np.where(missing, np.nan, array) if (missing := _is_na(array)).any() else X
            if array.dtype.kind in "biuf":
                return array  # so that a list is converted once
    return X


def _is_na(objects: np.ndarray) -> np.ndarray:
    return np.asarray(
        np.frompyfunc(partial(operator.is_, sys.modules["pandas"].NA), 1, 1)(objects), bool
    )


def without_blank_rows(U: Any) -> tuple[Any, np.ndarray | slice]:
    """Drop the rows of (N, R) memberships that are all NaN, and say which rows are kept."""
    if U.ndim != 2 or not len(blank := blank_rows(U)):
        return U, slice(None)
    kept = np.delete(np.arange(len(U)), blank)
    return U[kept], kept


def blank_rows(X: np.ndarray) -> np.ndarray:
    """The numbers of the rows that hold nothing but NaN."""
    numbers = np.flatnonzero(np.isnan(X[:, 0]))
    for column in range(1, X.shape[1]):
        if not len(numbers := numbers[np.isnan(X[numbers, column])]):
            break
    return numbers


def refuse_gaps(name: str, values: Any) -> None:
    """Refuse masked values and NaT among values that need not be numbers."""
    _refuse_masked(name, values)
    array = np.asarray(values)
    if array.dtype.kind in "mM":
        _refuse(name, "NaT", np.isnat(array))
    elif array.dtype.kind == "O":
        _refuse(name, "NaT", np.array([type(v) is not str and str(v) == "NaT" for v in array.flat]))


def as_matrix(name: str, values: Any, **checks: Any) -> Any:
    check = partial(check_array, input_name=name, **checks)
    # As an array, so that the check sees what a list's None becomes.
    return checked(
        name, values, lambda v: check(np.asarray(v) if isinstance(v, list | tuple) else v)
    )


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_matrix(
        "sample_weight", sample_weight, ensure_2d=False, dtype=np.float64, order="C"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    check_non_negative(weights, "sample_weight")
    return weights if weights.flags.aligned else weights.copy()


def _refuse(name: str, fault: str, spoilt: np.ndarray) -> None:
    if not spoilt.any():
        return
    if name == "X" and spoilt.ndim == 2:
        raise ColumnError(f"Input X contains {fault}", int(spoilt.any(axis=0).argmax()))
    raise ValueError(f"Input {name} contains {fault}: drop those rows, or fill them in.")


def _refuse_masked(name: str, values: Any) -> None:
    if isinstance(values, list | tuple) and any(isinstance(v, np.ma.MaskedArray) for v in values):
        _refuse(name, "masked values", np.array([np.ma.getmaskarray(v) for v in values]))
    elif isinstance(values, np.ma.MaskedArray):
        _refuse(name, "masked values", np.ma.getmaskarray(values))


def _may_hold_times(values: Any) -> bool:
    return not isinstance(values, np.ndarray) or values.dtype.kind in "mMO"


def _refuse_other_columns(name: str, values: Any, error: Exception) -> None:
    """If a frame failed to convert, name the first column that holds anything but numbers."""
    if name != "X" or "feature names" in str(error).lower():
        return
    for number, column in enumerate(getattr(values, "columns", ())):
        entries = np.asarray(values[column])
        try:
            numeric = entries.dtype.kind not in "mMc" and entries.astype(float) is not None
        except (TypeError, ValueError):
            numeric = False
        if not numeric:
            fault = f"Input X must hold real numbers, but has text, times or objects ({error})"
            remedy = 'FuzzyCMedoids(dist="gower") takes such columns as they are.'
            raise ColumnError(fault, number, remedy) from error


def _well_formed(X: Any) -> Any:
    """Neither SciPy's routines nor the kernels test an index before they follow it."""
    if X.format in ("csr", "csc", "bsr"):
        X = type(X)((X.data, X.indices, X.indptr), X.shape)  # the check may rebind these
        X.check_format()
    elif X.format == "coo":
        X = type(X)((X.data, (X.row, X.col)), X.shape)
    else:
        return _well_formed(X.tocsr())
    if X.format == "csr" and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X if X.format == "csr" else _well_formed(X.tocsr())
