"""FuzzyCMeans: its parameters, its solver and its results on real data."""

import numpy as np
import pytest
import reference
import skfuzzy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from support import assert_identical, assert_same_partition, blobs, matching

from fuzzyc import FuzzyCMeans, compute_variance

IRIS = datasets.load_iris().data
WINE = datasets.load_wine().data


def random_memberships(n_clusters, n_rows):
    return np.random.default_rng(0).dirichlet(np.ones(n_clusters), n_rows).T


def test_positional_parameters_and_their_defaults():
    expected = {
        "n_cluster": 3,
        "fuzzy_index": "adaptive",
        "sigma_scale": "auto",
        "init": "random",
        "tol_iter": 100,
        "error": 1e-6,
        "dist": "euclidean",
        "verbose": 0,
        "order": 1,
    }
    assert FuzzyCMeans(3).get_params().items() >= expected.items()
    model = FuzzyCMeans(*expected)
    assert [getattr(model, name) for name in expected] == list(expected)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("m", [1.3, 2, 3])
def test_plain_updates_follow_the_formulas(m):
    path = [IRIS[[0, 60, 120]] + 0.05]
    model = FuzzyCMeans(3, m, tol_iter=7, error=0, initial_centers=path[0]).fit(IRIS)
    for _ in range(7):
        path.append(reference.update(IRIS, path[-1], m))
    objectives = [reference.objective(IRIS, V, m) for V in path]
    U = reference.memberships(reference.squared_distances(IRIS, path[-1]), m)
    assert (model.n_iter_, model.converged_, model.fuzzy_index_) == (7, False, m)
    assert_allclose(model.cluster_centers_, path[-1], rtol=1e-10)
    assert_allclose([*model.objective_history_, model.objective_], objectives, rtol=1e-10)
    assert_allclose(model.predict(IRIS, None), U, rtol=1e-10)
    assert_allclose(model.score(WINE[:, :4]), -reference.objective(WINE[:, :4], path[-1], m))


@pytest.mark.parametrize("m", [1.5, 2])
@pytest.mark.parametrize("X", [IRIS, WINE, scale(WINE)], ids=["iris", "wine", "scaled-wine"])
def test_converges_to_the_centres_of_scikit_fuzzy(X, m):
    start = random_memberships(3, len(X))
    V, U, *_ = skfuzzy.cmeans(X.T, 3, m, error=1e-12, maxiter=2000, init=start)
    model = FuzzyCMeans(3, m, init=start, error=1e-11, tol_iter=500).fit(X)
    order = model.predict_labels(V)
    assert model.converged_
    assert_allclose(model.cluster_centers_[order], V, atol=1e-8 * X.std())
    assert_allclose(model.predict(X)[:, order], U.T, atol=1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "consequents", "least"),
    [
        ("wine", RidgeClassifier(), 0.975),
        ("breast_cancer", RidgeClassifier(), 0.96),
        ("digits", RidgeClassifier(), 0.96),
        ("diabetes", Ridge(), 0.47),
    ],
)
def test_a_tsk_pipeline_scores_well(name, consequents, least):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), FuzzyCMeans(10, random_state=0), consequents)
    assert cross_val_score(pipeline, X, y, cv=KFold(5, shuffle=True, random_state=0)).mean() > least


@pytest.mark.parametrize(
    ("shape", "m"), [((50, 1), 2), ((50, 3), 2), ((50, 4), 3), ((50, 13), 1.2), ((6, 40), 1.5)]
)
def test_automatic_fuzzy_index_and_sigma_scale(shape, m):
    model = FuzzyCMeans(2, "auto", random_state=0).fit(blobs(*shape, n_blobs=2)[0])
    assert model.fuzzy_index_ == pytest.approx(m)
    assert model.sigma_scale_ == pytest.approx(np.sqrt(shape[1]))
    assert (model.fuzzy_index, model.sigma_scale) == ("auto", "auto")


def test_init_gives_the_first_memberships():
    U = random_memberships(3, 150)
    start = 5 * U  # only each row's proportions count
    model = FuzzyCMeans(3, 1.7, init=start, tol_iter=1, error=0).fit(IRIS)
    expected = reference.update(IRIS, reference.centres(IRIS, U.T, 1.7), 1.7)
    assert_allclose(model.cluster_centers_, expected, rtol=1e-10)
    assert_array_equal(start, 5 * U)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"init": "k-means++"}, "init"),
        ({"init": np.ones((150, 3))}, r"init must have shape \(R, N\)"),
        ({"init": -np.ones((3, 150))}, "Negative.*init"),
        ({"init": np.full((3, 150), np.nan)}, "init contains NaN"),
        ({"init": np.eye(3, 150)}, "every row"),
        ({"init": None}, "init"),
        ({"init": np.ones((3, 150)), "initial_centers": IRIS[:3]}, "not both"),
        ({"initial_centers": IRIS[:2]}, "initial_centers must have shape"),
        ({"initial_centers": IRIS[:3] * np.inf}, "initial_centers contains inf"),
        ({"n_init": 0}, "n_init"),
        ({"random_state": "seven"}, "random_state"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_a_bad_start_is_refused(params, cause):
    with pytest.raises(ValueError, match=cause):
        FuzzyCMeans(3, **params).fit(IRIS)


@pytest.mark.parametrize("seeder", [int, np.random.default_rng, np.random.RandomState])
def test_random_state(seeder):
    def fit(seed):
        return FuzzyCMeans(5, tol_iter=2, error=0, random_state=seeder(seed)).fit(IRIS)

    assert_identical(fit(1), fit(1))
    assert fit(1).objective_ != fit(2).objective_


def test_n_init_keeps_the_best_start():
    def objective(n_init, random_state):
        model = FuzzyCMeans(35, 1.2, tol_iter=900, n_init=n_init, random_state=random_state)
        return model.fit(IRIS).objective_

    shared = np.random.default_rng(0)
    singles = [objective(1, shared) for _ in range(6)]
    assert min(singles) < 0.99 * max(singles)
    assert objective(6, 0) == pytest.approx(min(singles), rel=1e-9)


def test_running_out_of_passes_warns_at_the_caller():
    with pytest.warns(ConvergenceWarning, match="tol_iter=2") as caught:
        model = FuzzyCMeans(3, tol_iter=2, random_state=0).fit(IRIS)
    assert (model.n_iter_, model.converged_) == (2, False)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_error_zero_runs_every_pass_without_a_warning(X):
    assert FuzzyCMeans(3, tol_iter=60, error=0, random_state=0).fit(X).n_iter_ == 60


def test_error_bounds_the_remaining_movement():
    spread, passes = np.sqrt(IRIS.var(axis=0).sum()), []
    for error in (1e-2, 1e-5, 1e-9):
        model = FuzzyCMeans(4, 2, error=error, random_state=0).fit(IRIS)
        step = reference.update(IRIS, model.cluster_centers_, 2) - model.cluster_centers_
        assert np.linalg.norm(step, axis=1).max() < 1.5 * error * spread
        passes.append(model.n_iter_)
    assert passes[0] < passes[1] < passes[2]


@pytest.mark.filterwarnings("ignore:Only .* centres are distinct")
@pytest.mark.parametrize("seed", range(20))
def test_acceleration_descends_to_a_fixed_point_of_the_plain_update(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(4, size=(300, rng.integers(1, 5)))
    m, start = rng.uniform(1.1, 2.5), rng.normal(size=(rng.integers(2, 9), X.shape[1]))
    model = FuzzyCMeans(len(start), m, tol_iter=2000, error=1e-8, initial_centers=start).fit(X)
    history = np.append(model.objective_history_, model.objective_)
    assert model.converged_
    assert len(history) == model.n_iter_ + 1
    assert history[0] == pytest.approx(reference.objective(X, start, m))
    assert (np.diff(history) <= 1e-13 * history[0]).all()
    V = model.cluster_centers_
    assert_allclose(reference.update(X, V, m), V, atol=1e-7)


@pytest.mark.filterwarnings("ignore:No convergence")
def test_stopping_early_never_leaves_a_rejected_step():
    X = np.random.default_rng(0).standard_t(3, size=(400, 2))
    fits = [FuzzyCMeans(9, 1.3, tol_iter=n, random_state=0).fit(X) for n in range(1, 40)]
    assert all(model.objective_ <= model.objective_history_[-1] * (1 + 1e-13) for model in fits)


def test_acceleration_saves_passes():
    X = np.random.default_rng(0).random((2000, 2))
    fast = FuzzyCMeans(7, 2, tol_iter=500, random_state=0).fit(X)
    plain = FuzzyCMeans(7, 2, tol_iter=2 * fast.n_iter_, error=0, random_state=0).fit(X)
    V = plain.cluster_centers_
    assert fast.converged_
    assert np.abs(reference.update(X, V, 2) - V).max() > 1e-6


def test_a_weight_acts_as_copies_of_its_row(make, X):
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    copies = np.repeat(X, weights, axis=0)
    weighted, repeated = make().fit(X, sample_weight=weights), make().fit(copies)
    order = matching(repeated, weighted)
    assert_allclose(weighted.cluster_centers_[order], repeated.cluster_centers_, atol=1e-7)
    assert_allclose(weighted.sigma_[order], repeated.sigma_, rtol=1e-7)
    assert weighted.objective_ == pytest.approx(repeated.objective_)
    assert weighted.score(X, sample_weight=weights) == pytest.approx(weighted.score(copies))


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_a_row_of_weight_zero_is_absent(make, n_rows):
    X, truth = blobs(n_rows)
    padded = np.insert(X, [0, 100], 1e200, axis=0)
    weights = np.insert(np.ones(n_rows), [0, 100], 0)
    model, expected = make().fit(padded, sample_weight=weights), make().fit(X)
    order = matching(expected, model)
    assert_allclose(model.cluster_centers_[order], expected.cluster_centers_, atol=1e-7)
    assert_allclose(model.sigma_[order], expected.sigma_, rtol=1e-7)
    assert_same_partition(model.labels_[weights > 0], truth)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("factor", [1e-100, 1e100])
def test_only_the_proportions_of_weights_move_the_centres(X, dtype, factor):
    weights = np.random.default_rng(0).random(len(X))
    model, scaled = (
        FuzzyCMeans(3, random_state=0).fit(X.astype(dtype), sample_weight=weights * f)
        for f in (1, factor)
    )
    order = matching(model, scaled)
    assert_allclose(scaled.cluster_centers_[order], model.cluster_centers_, atol=1e-4)
    assert scaled.objective_ / factor == pytest.approx(model.objective_, rel=1e-5)


def test_a_small_distant_group_is_found_among_many_rows():
    X, truth = blobs(50_000)
    X[:5], truth[:5] = X[:5] + 5000, 3
    assert_same_partition(FuzzyCMeans(4, 2, random_state=0).fit_predict(X), truth)


def test_verbose_shows_progress_and_the_objective(capsys):
    model = FuzzyCMeans(3, 2, tol_iter=30, error=0, verbose=1, random_state=0).fit(IRIS)
    shown = "".join(capsys.readouterr())
    assert "30/30" in shown
    assert f"objective={model.objective_:.3g}" in shown


def test_nothing_is_printed_by_default(make, X, capfd):
    make().fit(X).transform(X)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("m", [1.1, 2])
def test_an_outlier_changes_nothing_when_most_rows_are_zero(X, m):
    rows = np.r_[np.zeros((10 * len(X), X.shape[1])), X]
    start = np.r_[rows[:1], FuzzyCMeans(3, random_state=0).fit(X).cluster_centers_ + 0.5]
    outlier = np.full((1, X.shape[1]), 1e12)
    clean = FuzzyCMeans(4, m, initial_centers=start).fit(rows)
    spoilt = FuzzyCMeans(5, m, initial_centers=np.r_[start, outlier]).fit(np.r_[rows, outlier])
    assert_allclose(spoilt.cluster_centers_[:4], clean.cluster_centers_, atol=1e-4)
    assert_allclose(spoilt.sigma_[:4], clean.sigma_, atol=0.1)


def test_an_outlier_does_not_widen_the_rules_in_a_rare_feature(X):
    rare = (np.arange(len(X)) % 20 == 0).astype(float)
    rows = np.c_[X, rare]
    spoilt = np.r_[rows, [[*X[0], 1e12]]]
    model = FuzzyCMeans(4, 1.5, random_state=0).fit(spoilt)
    ordinary = model.cluster_centers_[:, -1] < 1
    expected = compute_variance(spoilt, model.predict(spoilt).T, model.cluster_centers_)
    assert_allclose(model.sigma_[ordinary], model.sigma_scale_ * expected[ordinary], rtol=1e-6)


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_the_size_of_the_weights_does_not_slow_convergence(weight):
    rows = np.random.default_rng(0).random((500, 2))
    model = FuzzyCMeans(9, initial_centers=rows[:9])
    expected = model.fit(rows).n_iter_
    assert abs(model.fit(rows, sample_weight=np.full(500, weight)).n_iter_ - expected) <= 5


def test_a_mask_that_hides_nothing(X):
    assert FuzzyCMeans(3).fit(np.ma.masked_invalid(X)).converged_


@pytest.mark.parametrize("dist", ["cosine", "correlation"])
def test_angular_fits_reach_the_plain_fixed_point_in_fewer_passes(dist):
    phases = np.random.default_rng(0).vonmises(0, 0.5, (600, 1))
    X = np.sin(phases + np.linspace(0, 6, 12)) + np.random.default_rng(1).normal(0, 0.3, (600, 12))
    model = FuzzyCMeans(5, 2, dist=dist, initial_centers=X[:5])
    fast = clone(model).fit(X)
    plain = clone(model).set_params(error=0, tol_iter=2000).fit(X)
    as_long = clone(model).set_params(error=0, tol_iter=fast.n_iter_).fit(X)
    assert fast.converged_
    assert_allclose(fast.predict(X), plain.predict(X), atol=2e-4)
    assert np.abs(as_long.predict(X) - plain.predict(X)).max() > 1e-3
