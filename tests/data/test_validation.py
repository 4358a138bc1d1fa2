"""Nothing that is no number is read as one, and an error about a column names it."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from support import assert_identical, blobs, peak_bytes, polars_frame

from fuzzyc import RLFCM, FuzzyCMeans, TSKClassifier, TSKRegressor, compute_variance, validity, x2xp

ROWS, TRUTH = blobs()
ROWS = np.round(10 * ROWS + 50)
FCM = FuzzyCMeans(3, random_state=0).fit(ROWS)
U, V = FCM.predict(ROWS), FCM.cluster_centers_
REGRESSOR = TSKRegressor(FuzzyCMeans(3), random_state=0).fit(ROWS, TRUTH)

# The calls that take X, and those that take one value for each row.
OF_ROWS = {
    "fit": lambda X: clone(FCM).fit(X),
    "partial_fit": lambda X: clone(FCM).partial_fit(X),
    "predict": lambda X: np.asarray(FCM.predict(X)),
    "transform": lambda X: np.asarray(FCM.transform(X)),
    "RLFCM": lambda X: RLFCM().fit(X),
    "TSK fit": lambda X: clone(REGRESSOR).fit(X, TRUTH),
    "TSK predict": lambda X: np.asarray(REGRESSOR.predict(X)),
    "x2xp": lambda X: x2xp(X, U),
    "compute_variance": lambda X: compute_variance(X, U.T, V),
    "xie_beni": lambda X: validity.xie_beni(X, U, V),
    "hypervolume": lambda X: validity.fuzzy_hypervolume(X, U, V),
    "silhouette": lambda X: validity.fuzzy_silhouette(X, U),
    "sweep": lambda X: validity.sweep(X, 2),
}
OF_VALUES = {
    "weights": lambda X, v: clone(FCM).fit(X, sample_weight=v),
    "weights of a score": lambda X, v: FCM.score(X, sample_weight=v),
    "targets": lambda X, v: clone(REGRESSOR).fit(X, v),
    "classes": lambda X, v: TSKClassifier(FuzzyCMeans(3)).fit(X, v),
    "targets of a score": lambda X, v: REGRESSOR.score(X, v),
}

pytestmark = pytest.mark.filterwarnings("ignore:X has feature names")


def masked(values):
    values = np.ma.array(values, copy=True)
    values[(200, 2)[: values.ndim]] = np.ma.masked
    return values


def with_nat(values):
    values = values.astype("i8").astype("m8[s]")
    values[(200, 2)[: values.ndim]] = np.timedelta64("NaT", "s")
    return values


def lazy(values):
    return da.from_array(values, chunks=(70, -1)[: values.ndim], asarray=False)


each_gap = pytest.mark.parametrize(("spoil", "cause"), [(masked, "masked"), (with_nat, "NaT")])


@pytest.mark.parametrize("form", [lambda X: X, list, lazy], ids=["array", "list", "Dask"])
@pytest.mark.parametrize("call", OF_ROWS.values(), ids=OF_ROWS)
def test_nat_in_the_rows_is_refused(call, form):
    with pytest.raises(ValueError, match=r"NaT.* column 2"):
        call(form(with_nat(ROWS)))


@each_gap
@pytest.mark.parametrize(
    ("form", "rows"), [(np.ma.asanyarray, ROWS), (lazy, ROWS), (lazy, lazy(ROWS))]
)
@pytest.mark.parametrize("call", OF_VALUES.values(), ids=OF_VALUES)
def test_a_gap_in_y_or_the_weights_is_refused(call, form, rows, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        call(rows, form(spoil(TRUTH + 1)))


def test_gaps_in_memberships_and_centres_are_refused():
    for call in (
        lambda: validity.partition_coefficient(masked(U)),
        lambda: x2xp(ROWS, masked(U)),
        lambda: FuzzyCMeans(3, initial_centers=np.ma.masked_greater(V, 99)).fit(ROWS),
    ):
        with pytest.raises(ValueError, match="masked"):
            call()


@pytest.mark.parametrize("frame", [pd.DataFrame, polars_frame])
@pytest.mark.parametrize(
    "column",
    [
        np.where(TRUTH, 1, np.inf),
        np.where(TRUTH, "north", "south"),
    ],
    ids=["inf", "text"],
)
@pytest.mark.parametrize("call", OF_ROWS.values(), ids=OF_ROWS)
def test_an_error_about_a_column_names_it(call, column, frame):
    if call is OF_ROWS["TSK fit"] and column.dtype.kind == "U":
        pytest.skip("Rule models take text.")
    with pytest.raises(ValueError, match="column 'odd'"):
        call(frame({"a": ROWS[:, 0], "odd": column, "b": ROWS[:, 2], "c": ROWS[:, 3]}))


@pytest.mark.parametrize("name", [name for name in OF_ROWS if name != "TSK fit"])
def test_dates_among_numbers_are_named(name):
    dates = with_nat(TRUTH).astype("m8[ms]") + np.datetime64("2020-01-01")
    with pytest.raises(ValueError, match="column 'odd'"):
        OF_ROWS[name](
            pd.DataFrame({"a": ROWS[:, 0], "odd": dates, "b": ROWS[:, 2], "c": ROWS[:, 3]})
        )


def test_a_column_outside_the_domain_of_a_metric_is_named():
    with pytest.raises(ValueError, match="column 'age'"):
        FuzzyCMeans(2, dist="dice").fit(pd.DataFrame({"owner": [0, 1, 1], "age": [1, 0, 30]}))


@pytest.mark.parametrize(
    "form",
    [xr.DataArray, *(lambda X, code=code: X.astype(code) for code in np.typecodes["AllInteger"])],
)
def test_xarray_and_every_integer_type(form):
    X = ROWS // 4
    assert_identical(
        clone(FCM).fit(form(X), sample_weight=form(TRUTH + 1)), clone(FCM).fit(X, None, TRUTH + 1)
    )
    assert_allclose(
        clone(REGRESSOR).fit(form(X), form(TRUTH)).predict(form(X)),
        clone(REGRESSOR).fit(X, TRUTH).predict(X),
    )
    assert_array_equal(x2xp(form(X), U), x2xp(X, U))


def test_xarray_over_dask_stays_lazy():
    assert isinstance(FCM.predict(xr.DataArray(lazy(ROWS))), da.Array)


@pytest.mark.parametrize("form", [xr.DataArray, da.from_array, pd.DataFrame])
def test_array_valued_parameters_survive_pickling(form):
    model = pickle.loads(pickle.dumps(FuzzyCMeans(3, initial_centers=form(V)).fit(ROWS)))
    assert_allclose(clone(model).fit(ROWS).cluster_centers_, V, atol=1e-3)


@pytest.mark.parametrize(
    ("layout", "part", "value"),
    [
        ("csr", "indices", 10**8),
        ("csr", "indices", -1),
        ("csr", "indptr", 10**8),
        ("csc", "indices", 10**8),
        ("coo", "col", 10**8),
    ],
)
def test_a_malformed_sparse_matrix_is_refused(layout, part, value):
    X = sparse.csr_array(ROWS).asformat(layout)
    getattr(X, part)[2] = value
    for call in (FCM.predict, clone(FCM).fit, OF_ROWS["xie_beni"]):
        with pytest.raises(ValueError, match=r"ind"):
            call(X)


def test_chunks_of_unknown_size_in_streams_and_scores():
    X = dd.from_pandas(pd.DataFrame(ROWS), 4).to_dask_array()
    assert_allclose(clone(FCM).partial_fit(X).partial_fit(X).cluster_centers_, V, atol=0.01)
    assert REGRESSOR.score(X, TRUTH) == pytest.approx(REGRESSOR.score(ROWS, TRUTH))


def test_rlfcm_with_weights_on_sorted_chunks():
    X, truth = blobs(40_000)
    X = da.from_array(X[np.argsort(truth)], (10_000, -1))
    assert RLFCM().fit(X, sample_weight=np.ones(40_000)).n_clusters_ == 3


def test_a_wide_dask_array_needs_no_normal_equations():
    X = np.random.default_rng(0).normal(size=(60, 2000))
    model = TSKRegressor(FuzzyCMeans(3), random_state=0)
    assert peak_bytes(model.fit, da.from_array(X, (20, -1)), X[:, 0]) < 30e6  # they are 290 MB
    assert_allclose(model.predict(X), clone(model).fit(X, X[:, 0]).predict(X), atol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: TSKRegressor(FuzzyCMeans(10), alpha=1, train=False).fit(X, X[:, 0]),
        lambda X: FuzzyCMeans(2, dist="mahalanobis").fit(X[:9]),
    ],
)
def test_a_job_past_a_limit_is_refused(call):
    with pytest.raises(ValueError, match="limit"):
        call(np.lib.stride_tricks.sliding_window_view(np.arange(25_000.0), 5000))
