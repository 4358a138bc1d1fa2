"""Fuzzy c-medoids: from features, from a matrix, from mixed columns and from a function."""

import itertools
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from support import assert_same_partition, blobs, peak_bytes, polars, with_gaps

from fuzzyc import FuzzyCMedoids, validity
from fuzzyc._kernels.swaps import Swaps

ROWS, TRUTH = blobs()
MATRIX = squareform(pdist(ROWS))
RANKS = ["low", "middle", "high", "top"]


def medoids(n_cluster=3, **params):
    return FuzzyCMedoids(n_cluster, **{"random_state": 0, **params})


def customers(n_rows=400, gaps=0.1):
    rng = np.random.default_rng(0)
    truth = np.arange(n_rows) % 3
    blurred = np.where(rng.random((2, n_rows)) < 0.05, rng.integers(3, size=(2, n_rows)), truth)
    frame = pd.DataFrame(
        {
            "age": rng.normal(25 + 20 * truth, 4),
            "visits": pd.array(rng.poisson(2 + 20 * (truth == 1)), "Int64"),
            "channel": np.array(["web", "shop", "phone"])[blurred[0]],
            "member": pd.array(truth == 2, "boolean"),
            "tier": pd.Categorical.from_codes(blurred[1], RANKS, ordered=True),
            "region": pd.Categorical(rng.choice([10, 20, 90], n_rows, p=[0.9, 0.05, 0.05])),
        }
    )
    return frame.mask(rng.random(frame.shape) < gaps), truth


def gower(frame, weights=1):
    terms = []
    for name, column in frame.items():
        if name in ("channel", "member", "region"):
            codes = np.where(column.isna(), np.nan, pd.factorize(column)[0])
            terms.append(np.sign(np.abs(codes[:, None] - codes)))
        else:
            x = np.where(
                column.isna(),
                np.nan,
                (column.cat.codes if name == "tier" else column).astype(float),
            )
            terms.append(np.abs(x[:, None] - x) / (np.nanmax(x) - np.nanmin(x)))
    terms = np.stack(terms, axis=2)
    return np.nansum(terms * weights, axis=2) / (~np.isnan(terms) * weights).sum(axis=2).clip(1e-9)


def memberships(distances, m):
    return reference.memberships(np.maximum(distances, 1e-300), m)


@pytest.mark.parametrize("m", [1.2, 2, 3])
def test_the_result_is_a_fixed_point_of_the_published_update(m):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(500, 3)), rng.exponential(size=500)
    model, D = medoids(5, fuzzy_index=m).fit(X, sample_weight=weights), squareform(pdist(X))
    U = memberships(d := D[:, model.medoid_indices_], m)
    assert_allclose(model.predict(X), U, atol=1e-12)
    assert_array_equal((D @ (weights[:, None] * U**m)).argmin(axis=0), model.medoid_indices_)
    assert model.objective_ == pytest.approx(weights @ (U**m * d).sum(axis=1))
    assert model.objective_history_[-1] == pytest.approx(-model.score(X, sample_weight=weights))
    assert (np.diff(model.objective_history_) < 0).all()
    assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    assert_array_equal(model.labels_, d.argmin(axis=1))


@pytest.mark.parametrize("seed", range(12))
def test_no_single_swap_improves_the_hard_start(seed):
    rng = np.random.default_rng(seed)
    n, count = rng.integers(6, 40), rng.integers(1, 6)
    D, weights = squareform(pdist(rng.integers(5, size=(n, 2)))), rng.random(n)
    swaps = Swaps(np.arange(count), D[:count], weights)
    while swaps.offer(0, D):
        pass
    assert swaps.cost == pytest.approx(weights @ D[swaps.medoids].min(axis=0))
    for place, row in itertools.product(range(count), range(n)):
        other = np.where(np.arange(count) == place, row, swaps.medoids)
        assert weights @ D[other].min(axis=0) >= swaps.cost * (1 - 1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_a_small_problem_reaches_the_best_medoids(seed):
    D = squareform(pdist(np.random.default_rng(seed).normal(size=(25, 2))))
    choices = (D[:, list(rows)] for rows in itertools.combinations(range(25), 3))
    best = min((memberships(d, 1.1) ** 1.1 * d).sum() for d in choices)
    assert medoids(fuzzy_index=1.1, dist="precomputed").fit(D).objective_ < best * 1.005


@pytest.mark.parametrize(
    ("dist", "params"),
    [
        *((name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine")),
        *((name, {}) for name in ("correlation", "seuclidean", "mahalanobis", "canberra")),
        *((name, {}) for name in ("jaccard", "hamming", "jensenshannon")),
        ("minkowski", {"p": 3}),
    ],
)
def test_a_metric_is_scipys(dist, params):
    X = {"jaccard": np.c_[ROWS > 6, TRUTH < 3], "hamming": ROWS // 2}.get(dist, ROWS + 9)
    model, D = medoids(dist=dist, dist_params=params).fit(X), squareform(pdist(X, dist, **params))
    assert_allclose(model.medoid_distances(X), D[:, model.medoid_indices_], atol=1e-7)
    from_matrix = medoids(dist="precomputed", fuzzy_index=model.fuzzy_index_).fit(D)
    assert model.objective_ == pytest.approx(from_matrix.objective_, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "form", [squareform, np.float32, np.asfortranarray, pd.DataFrame, np.ndarray.tolist]
)
def test_every_form_of_a_matrix(form):
    model, expected = medoids(dist="precomputed").fit(form(MATRIX)), medoids().fit(ROWS)
    assert_array_equal(model.medoid_indices_, expected.medoid_indices_)
    assert_allclose(model.predict(cdist(ROWS[:7] + 1, ROWS)), expected.predict(ROWS[:7] + 1))
    assert not hasattr(model, "cluster_centers_")


def test_cross_validation_cuts_a_matrix_both_ways():
    scores = cross_val_score(medoids(dist="precomputed"), MATRIX, cv=3)
    assert_allclose(scores, cross_val_score(medoids(), ROWS, cv=3))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (MATRIX[:, :-1], "square"),
        (np.ones(7), "condensed"),
        (-MATRIX, "Negative"),
        (np.exp(-MATRIX), "similarities"),
        (np.corrcoef(ROWS), "similarities"),
        (MATRIX + np.eye(300), "diagonal"),
        (np.triu(MATRIX), "symmetric"),
        (np.where(MATRIX > 40, np.nan, MATRIX), "NaN"),
        (np.where(MATRIX > 40, np.inf, MATRIX), "infinity"),
        (sparse.csr_array(MATRIX), "sparse"),
    ],
)
def test_a_bad_matrix_is_refused_and_leaves_no_model(bad, cause):
    model = medoids(dist="precomputed")
    with pytest.raises(ValueError, match=cause):
        model.fit(bad)
    with pytest.raises(NotFittedError):
        model.predict(MATRIX)


def test_new_rows_need_a_distance_to_each_training_row():
    with pytest.raises(ValueError, match="each training row"):
        medoids(dist="precomputed").fit(MATRIX).predict(MATRIX[:, :3])


def test_rounding_in_a_matrix_is_forgiven():
    D = MATRIX + np.random.default_rng(0).normal(0, 1e-9, MATRIX.shape)
    model = medoids(dist="precomputed").fit(D)
    assert_allclose(model.predict(D), medoids().fit(ROWS).predict(ROWS), atol=1e-8)


@pytest.mark.parametrize("weights", [1, np.array([3, 1, 0.5, 0, 1, 2])])
def test_gower_is_the_formula(weights):
    frame, _ = customers()
    params = {"weights": dict(zip(frame.columns, weights * np.ones(6), strict=True))}
    model = medoids(dist="gower", dist_params=params).fit(frame)
    d = gower(frame, weights)[:, model.medoid_indices_]
    assert_allclose(model.medoid_distances(frame), d, atol=1e-12)
    assert_allclose(model.predict(frame), memberships(d, model.fuzzy_index_), atol=1e-12)
    assert model.cluster_centers_[:, 2].tolist() == frame.channel[model.medoid_indices_].tolist()


@pytest.mark.parametrize("n_rows", [400, 12_000])
def test_rows_with_gaps_are_not_favoured_as_medoids(n_rows):
    frame, truth = customers(n_rows, gaps=0.25)
    model = medoids(dist="gower").fit(frame)
    assert frame.iloc[model.medoid_indices_].notna().all(axis=None)
    assert adjusted_rand_score(model.labels_, truth) > 0.85


def test_a_segment_that_never_has_a_column_gets_its_medoid():
    frame, truth = customers(gaps=0)
    frame.loc[truth == 0, ["visits", "tier"]] = None
    assert adjusted_rand_score(medoids(dist="gower").fit_predict(frame), truth) > 0.9


def test_polars_gives_what_pandas_does():
    frame = customers()[0].astype({"region": "string"})
    other = (
        polars()
        .from_pandas(frame.astype({"tier": "string"}))
        .cast({"tier": polars().Enum(RANKS), "region": polars().Categorical})
    )
    expected = medoids(dist="gower").fit(frame).predict(frame)
    assert_allclose(medoids(dist="gower").fit(other).predict(other), expected)
    plain = frame.drop(columns="tier")
    expected = medoids(dist="gower").fit(plain).predict(plain)
    for rows in (plain.astype(object), plain.to_numpy(object), plain.to_numpy(object).tolist()):
        assert_allclose(medoids(dist="gower").fit(rows).predict(rows), expected)


@pytest.mark.parametrize(
    "form",
    [
        lambda days: pd.to_datetime(days, unit="D"),
        lambda days: pd.to_datetime(days, unit="D", utc=True).tz_convert("Asia/Tokyo"),
        lambda days: pd.to_timedelta(days, unit="D"),
        lambda days: [None if np.isnan(n) else date(2020, 1, 1) + timedelta(n) for n in days],
    ],
)
def test_times_are_numbers(form):
    frame = pd.DataFrame(with_gaps(ROWS[:, :2].round()), columns=["a", "b"])
    timed = frame.assign(b=form(frame.b.to_numpy()))
    expected = medoids(dist="gower").fit(frame).predict(frame)
    assert_allclose(medoids(dist="gower").fit(timed).predict(timed), expected, atol=1e-9)


def test_new_rows_of_a_frame():
    frame, _ = customers(gaps=0)
    model, new = medoids(dist="gower").fit(frame), frame[:1]
    recoded = new.assign(tier=new.tier.astype(str), region=new.region.astype(int))
    assert_array_equal(model.predict(recoded), model.predict(frame)[:1])
    unseen, absent = (model.medoid_distances(new.assign(channel=v)) for v in ("post", None))
    assert_allclose(6 * unseen, 5 * absent + 1)
    for bad, cause in [
        (new.assign(tier="royal"), "'royal'.* column 'tier'"),
        (new.assign(age="old"), "column 'age'"),
        (new.assign(age=np.inf), "infinity in column 'age'"),
        (new.iloc[:, ::-1], "feature names"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(bad)


def test_blank_rows_and_constant_columns_change_nothing():
    frame, _ = customers()
    padded = frame.reindex(range(-5, 400)).assign(shop="here")
    model, expected = medoids(dist="gower").fit(padded), medoids(dist="gower").fit(frame)
    assert_array_equal(model.medoid_indices_, expected.medoid_indices_ + 5)
    assert_array_equal(model.labels_, [*[-1] * 5, *expected.labels_])
    assert_allclose(model.predict(padded), np.r_[np.full((5, 3), np.nan), expected.predict(frame)])
    assert model.objective_ == pytest.approx(expected.objective_)
    with pytest.raises(ValueError, match=r"nothing observed.* column 'age'"):
        model.fit(frame.assign(age=None))


def test_other_metrics_point_to_gower():
    with pytest.raises(ValueError, match=r'NaN.*"gower"'):
        medoids().fit(with_gaps(ROWS))


def test_a_function_of_any_objects_sees_each_pair_about_once():
    words, calls = ["a" * n for n in (1, 2, 3, 20, 21, 22, 50, 51, 52)] * 10, []

    def dist(x, v, power):
        calls.append((x, v))
        return abs(len(x) - len(v)) ** power

    model = medoids(dist=dist, dist_params={"power": 1}).fit(words)
    assert sorted(map(len, model.cluster_centers_)) == [2, 21, 51]
    assert len(calls) < 0.6 * len(words) ** 2
    series = [np.zeros(len(word)) for word in words]
    assert_array_equal(model.fit(series).predict([np.zeros(21)]).max(), 1)


def test_a_function_of_many_rows():
    X, truth = blobs(1500, 1)
    assert_same_partition(medoids(dist=lambda x, v: abs(x[0] - v[0])).fit_predict(X), truth)
    with pytest.raises(ValueError, match="negative"):
        medoids(dist=lambda x, v: x[0] - v[0]).fit(X)


def test_many_rows_take_linear_memory_and_any_threads():
    X, truth = blobs(60_000, 3, 8)
    model = medoids(8, n_threads=3)
    assert peak_bytes(model.fit, X) < 100e6
    assert_same_partition(model.labels_, truth)
    means = [X[model.labels_ == cluster].mean(axis=0) for cluster in range(8)]
    assert_allclose(model.cluster_centers_, means, atol=0.25)
    assert_array_equal(medoids(8, n_threads=1).fit(X).objective_history_, model.objective_history_)


def test_a_small_distant_group_is_not_lost_in_the_sample():
    X, truth = blobs(40_000, 2)
    X[:12], truth[:12] = X[:12] + 1e4, 3
    assert_same_partition(medoids(4).fit_predict(X), truth)


def test_the_adaptive_index_keeps_medoids_apart_in_many_features():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 6
    X = rng.normal(0, 0.7, (6, 200))[truth] + rng.normal(size=(600, 200))
    model = medoids(6).fit(X)
    assert adjusted_rand_score(model.labels_, truth) > 0.98
    assert 0.75 <= np.median(model.predict(X).max(axis=1)) < 0.95


def test_weights_are_copies_and_units_do_not_matter():
    weights = np.arange(300) % 4
    expected = medoids().fit(ROWS.repeat(weights, axis=0))
    for factor in (1, 1e150, 1e-150):
        model = medoids().fit(ROWS * factor, sample_weight=weights)
        assert_allclose(model.predict(ROWS * factor), expected.predict(ROWS))
        assert model.objective_ == pytest.approx(expected.objective_ * factor)


@pytest.mark.parametrize("dist", ["euclidean", "cosine"])
def test_sparse_rows(dist):
    X = ROWS * (ROWS > 3)
    model = medoids(dist=dist).fit(rows := sparse.csr_array(X))
    assert_allclose(model.predict(rows), medoids(dist=dist).fit(X).predict(X), atol=1e-6)
    assert_allclose(model.predict(X), model.predict(rows), atol=1e-6)


def test_too_few_distinct_rows():
    with pytest.warns(ConvergenceWarning, match="Only 2 of the 3"):
        model = medoids().fit([[0], [0], [0], [1]])
    assert len(set(model.medoid_indices_)) == 3
    with pytest.raises(ValueError, match="n_samples=2"):
        medoids().fit([[0], [1]])


@pytest.mark.parametrize(
    "params",
    [
        *({"n_cluster": 0}, {"fuzzy_index": 1}, {"dist": "near"}, {"n_init": 0}, {"tol_iter": 0}),
        *({"dist": "gower", "dist_params": {"weights": w}} for w in ([1], [0] * 4, {"age": 2})),
        {"dist": "gower", "dist_params": {"p": 2}},
    ],
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=list(params)[-1]):
        medoids(**params).fit(ROWS)


def test_a_pickle_is_small_and_predicts_alike():
    for dist, X in [("gower", customers()[0]), ("precomputed", MATRIX), ("seuclidean", ROWS)]:
        stored = pickle.dumps(model := medoids(dist=dist).fit(X))
        assert len(stored) < 6000
        assert stored.count(b"fuzzyc") == 1
        assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("dist", ["euclidean", "gower"])
def test_estimator_checks(dist):
    waived = {
        "check_estimator_sparse_array": "predict is 2-D",
        "check_estimator_sparse_matrix": "predict is 2-D",
        "check_sample_weight_equivalence_on_dense_data": "shuffling rows renumbers the clusters",
        "check_sample_weight_equivalence_on_sparse_data": "shuffling rows renumbers the clusters",
    }
    results = check_estimator(medoids(dist=dist), expected_failed_checks=waived, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_the_silhouette_and_the_sweep_use_the_models_distance():
    frame, truth = customers(gaps=0.02)
    D, U = gower(frame), np.eye(3)[truth]
    expected = silhouette_score(D, truth, metric="precomputed")
    for dist, X in [("gower", frame), ("precomputed", D), ("precomputed", squareform(D))]:
        assert validity.fuzzy_silhouette(X, U, dist=dist) == pytest.approx(expected)
        table = validity.sweep(X, [2, 3, 5], clusterer=medoids(dist=dist), sample_size=300)
        assert table["fuzzy_silhouette"].argmax() == 1
        assert np.isnan(table["xie_beni"]).all()
    assert validity.sweep(ROWS, [2, 3, 5], clusterer=medoids())["xie_beni"].argmin() == 1
    with pytest.raises(ValueError, match="coordinates"):
        validity.scorer("xie_beni")(medoids(dist="gower").fit(frame), frame)


def test_medoids_do_not_creep_through_dense_rows(monkeypatch):
    monkeypatch.setattr("fuzzyc._engine.dissimilarities.Named.affordable_pairs", 1 << 12)
    X = np.random.default_rng(0).uniform(size=(60_000, 1))
    assert FuzzyCMedoids(4, random_state=0).fit(X).converged_


@pytest.mark.parametrize("dist", ["euclidean", "cosine"])
@pytest.mark.parametrize("n_features", [20, 150, 900])
def test_sparse_rows_of_any_width_have_the_dense_distances(dist, n_features):
    X = sparse.random_array((300, n_features), density=0.3, format="csr", random_state=0)
    model = FuzzyCMedoids(3, dist=dist, random_state=0).fit(X)
    expected = cdist(X.toarray(), X[model.medoid_indices_].toarray(), dist)
    assert_allclose(model.medoid_distances(X), expected, atol=1e-12)
