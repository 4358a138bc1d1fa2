"""Check what users pass in, and wrap their data as a source of rows."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ._rows import Rows, Source


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def as_source(
    estimator: Any, X: Any, sample_weight: Any = None, *, reset: bool, sparse: bool = False
) -> Source:
    """Validate X without copying it. NaN and inf are left for the first pass to find."""
    n_threads = getattr(estimator, "n_threads", None)
    if n_threads is not None:
        check_integer("n_threads", n_threads, 1)
    if isinstance(X, Source):  # from another estimator, which has validated it
        validate_data(estimator, np.zeros((1, X.n_features)), reset=reset)
        return X
    if is_dask(X):
        from ._dask import DaskRows

        return DaskRows.validated(estimator, X, sample_weight, reset=reset)
    if np.ma.is_masked(X):
        raise ValueError("X has masked values: drop those rows, or fill them in.")
    X = validate_data(
        estimator, X, reset=reset, accept_sparse=sparse and "csr", ensure_all_finite=False
    )
    if not isinstance(X, np.ndarray) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    elif X.dtype == object:  # from a list that holds None, Decimal or huge integers
        X = X.astype(np.float64)
    return Rows(X, as_weights(sample_weight, X.shape[0]), n_threads)


def as_matrix(name: str, values: Any, **checks: Any) -> np.ndarray:
    """`check_array`, which alone would pass a list that holds None or Decimal as objects."""
    return check_array(
        np.asarray(values) if isinstance(values, list | tuple) else values,
        input_name=name,
        **checks,
    )


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        order="C",
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return weights if weights.flags.aligned else weights.copy()


def as_generator(random_state: Any) -> np.random.Generator:
    """None gives fresh entropy: the global NumPy generator is never touched."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1, size=4)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be a seed, a generator or None; got {random_state!r}."
        ) from error


def check_integer(name: str, value: Any, least: int) -> None:
    if not isinstance(value, int | Integral) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def check_number(
    name: str, value: Any, bound: float, *, inclusive: bool = False, auto: bool = False
) -> None:
    """Require a finite number above `bound`, or "auto" where that is allowed."""
    if auto and isinstance(value, str) and value == "auto":
        return
    if not isinstance(value, float | Real) or not (
        bound < float(value) < math.inf or (inclusive and value == bound)
    ):
        either, relation = "'auto' or " * auto, "at least" if inclusive else "greater than"
        raise ValueError(
            f"{name} must be {either}a finite number {relation} {bound}; got {value!r}."
        )


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | int | Integral) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}; got {value!r}.")
