"""Trained rule models are accurate, cautious, and alike for every way of holding the rows."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator
from support import peak_bytes

from fuzzyc import FuzzyCMeans, TSKClassifier, TSKRegressor
from fuzzyc.tsk import _table

X, Y = datasets.make_friedman1(2000, 7, noise=0.5, random_state=0)
NEW_X, NEW_Y = datasets.make_friedman1(1000, 7, noise=0.5, random_state=1)


def regressor(*args, **params):
    return TSKRegressor(*args, random_state=0, **params)


def classifier(*args, **params):
    return TSKClassifier(*args, random_state=0, **params)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(_table, "_SAMPLE_NUMBERS", 0)
    monkeypatch.setattr(_table, "_WIDE_NUMBERS", 0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("params", [{}, {"train": False, "alpha": 1.0}], ids=["trained", "ridge"])
@pytest.mark.parametrize("kind", [TSKRegressor, TSKClassifier])
def test_estimator_checks(kind, params):
    results = check_estimator(kind(**params), on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_curved_function_is_learned_and_idle_features_are_ignored():
    model = regressor().fit(X, Y)
    assert model.score(NEW_X, NEW_Y) > 0.975
    mentioned = model.rules().clauses_that_matter.sum(axis=0)
    assert mentioned[5:].max() < mentioned[:3].min() / 2


def test_a_few_features_are_found_among_many():
    rows, y = datasets.make_friedman1(2000, 100, noise=1, random_state=0)
    assert regressor().fit(rows[:1000], y[:1000]).score(rows[1000:], y[1000:]) > 0.86


def test_features_that_matter_only_together_are_found(rng):
    rows = rng.normal(size=(3000, 8))
    y = rows[:, 0] * rows[:, 1] + rows[:, 2]
    assert regressor().fit(rows[:2000], y[:2000]).score(rows[2000:], y[2000:]) > 0.95


def test_a_given_clusterer_sets_the_start_and_the_count():
    trained, fixed = (regressor(FuzzyCMeans(4), train=train).fit(X, Y) for train in (True, False))
    assert trained.n_rules_ == fixed.n_rules_ == 4
    start = fixed.mean_ + fixed.scale_ * fixed.clusterer_.cluster_centers_
    assert_allclose(fixed.rules().centers, start)
    assert trained.score(NEW_X, NEW_Y) > fixed.score(NEW_X, NEW_Y) + 0.1 > 0.85


def test_constant_consequents_stay_constant():
    model = regressor(FuzzyCMeans(12, order=0)).fit(X, Y)
    assert not model.rules().coefficients.any()
    assert model.score(NEW_X, NEW_Y) > 0.9


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_straight_line_needs_one_rule_and_every_rule_has_its_slope(noise, rng):
    x = np.linspace(-3, 3, 500)[:, None]
    y = 3 * x[:, 0] + 1 + noise * rng.normal(size=500)
    assert regressor().fit(x, y).n_rules_ == 1
    for model in regressor(n_rules=10), regressor(FuzzyCMeans(10)):
        assert_allclose(model.fit(x, y).rules().coefficients, 3, atol=0.1)


def test_noiseless_data_is_fitted_closely(rng):
    rows = rng.uniform(-2, 2, (1000, 2))
    y = np.sin(rows[:, 0]) * np.cos(rows[:, 1])
    assert regressor(n_rules=16).fit(rows[:500], y[:500]).score(rows[500:], y[500:]) > 0.9995


@pytest.mark.parametrize("shape", [(40, 3), (100, 10), (60, 300)])
def test_small_tables_do_about_as_well_as_ridge(shape, rng):
    rows = rng.normal(size=(shape[0] + 1000, shape[1]))
    y, n = rows[:, :3].sum(axis=1) + rng.normal(size=len(rows)), shape[0]
    ours, ridge = (m.fit(rows[:n], y[:n]).score(rows[n:], y[n:]) for m in (regressor(), RidgeCV()))
    assert ours > ridge - 0.05


@pytest.mark.parametrize("signal", [0, 3])
def test_a_wide_table_without_sparse_structure_does_as_well_as_ridge(signal, rng):
    rows = rng.normal(size=(1200, 500)) + rng.normal(size=(1200, 5)) @ rng.normal(0, 0.3, (5, 500))
    y = signal * scale(rows @ rng.normal(size=500)) + rng.normal(size=1200)
    models = regressor(), RidgeCV(np.logspace(0, 5))
    ours, ridge = (m.fit(rows[:200], y[:200]).score(rows[200:], y[200:]) for m in models)
    assert ours > ridge - 0.04


@pytest.mark.parametrize("copies", [1, 5])
def test_noise_is_not_learned_even_if_rows_are_copied(copies, rng):
    rows, y = rng.normal(size=(1400, 5)), rng.normal(size=1400)
    model = regressor().fit(rows[:400].repeat(copies, axis=0), y[:400].repeat(copies))
    assert model.score(rows[400:], y[400:]) > -0.05


def test_repeated_measurements_at_few_points_count(rng):
    rows = rng.integers(2, size=(5000, 3))
    chance = np.where(rows[:, 0] == rows[:, 1], 0.8, 0.3)
    model = classifier().fit(rows, rng.random(5000) < chance)
    assert_allclose(model.predict_proba(rows)[:, 1], chance, atol=0.06)


def test_far_rows_get_tame_outputs():
    model, span = regressor().fit(X, Y), np.ptp(Y)
    outputs = model.predict(1e6 * (NEW_X - 0.5))
    assert Y.min() - 0.26 * span < outputs.min() < outputs.max() < Y.max() + 0.26 * span


def test_no_data_values_in_training_spoil_nothing():
    spoilt = X.copy()
    spoilt[:3, 0], spoilt[5, 3] = -9999, 3e38
    assert regressor().fit(spoilt, Y).score(NEW_X, NEW_Y) > 0.97


def test_a_line_through_heavy_tails_is_followed(rng):
    rows = rng.lognormal(0, 2, (3000, 2))
    y = rows @ [2, -1] + rng.normal(size=3000)
    assert (
        regressor().fit(rows, y).score(rows, y)
        > LinearRegression().fit(rows, y).score(rows, y) - 0.02
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e6)])
def test_units_and_order_do_not_matter(factor, offset):
    expected = regressor(n_rules=3).fit(X, Y).predict(X)
    rows, y = X * factor + offset, Y * factor + offset
    found = regressor(n_rules=3).fit(rows[::-1], y[::-1]).predict(rows)
    assert_allclose((found - offset) / factor, expected, atol=0.01)


def test_several_outputs_of_unlike_size():
    targets = np.c_[1e-6 * Y, 1e6 * np.sin(6 * X[:, 6]), np.full(len(Y), 7)]
    predicted = regressor().fit(X, targets).predict(X)
    assert ((predicted - targets).std(axis=0) <= 0.3 * targets.std(axis=0)).all()


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_public_classes(load):
    folds = KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(classifier(), *load(return_X_y=True), cv=folds).mean() > 0.955


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_near_the_true_ones(n_classes, rng):
    rows = rng.normal(size=(6000, 2))
    odds = np.exp(2 * np.c_[np.abs(rows[:, 0]), rows[:, 1], 0 * rows[:, 1]][:, :n_classes])
    truth = odds / odds.sum(axis=1, keepdims=True)
    y = np.array(list("abc"))[(truth.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)]
    model = classifier().fit(rows[:3000], y[:3000])
    found = model.predict_proba(rows[3000:])
    assert log_loss(y[3000:], found) < 1.03 * log_loss(y[3000:], truth[3000:])
    assert_array_equal(model.classes_[found.argmax(axis=1)], model.predict(rows[3000:]))


def test_several_labels_and_a_lone_class():
    labels = np.c_[Y > 14, np.abs(X[:, 6] - 0.5) < 0.2].astype(int)
    model = classifier().fit(X, labels)
    assert model.score(X, labels) > 0.93
    assert_array_equal(model.predict_proba(X) > 0.5, model.predict(X))
    lone = classifier().fit(X[:50], ["a"] * 50)
    assert lone.predict(X[:1]).tolist() == ["a"] and lone.predict_proba(X[:1]).tolist() == [[1]]


@pytest.mark.parametrize("class_weight", ["balanced", {True: 20}])
def test_class_weights_raise_the_recall_of_a_rare_class(class_weight, rng):
    y = np.arange(3000) % 20 == 0
    rows = rng.normal(size=(3000, 2)) + 1.2 * y[:, None]
    plain, weighted = (classifier(class_weight=w).fit(rows, y) for w in (None, class_weight))
    assert (
        recall_score(y, plain.predict(rows)) < 0.4 < 0.7 < recall_score(y, weighted.predict(rows))
    )


def test_weights_steer_the_fit():
    rows, y = np.r_[X, X], np.r_[Y, -Y]
    weights = np.repeat([0.75, 0.25], len(X))
    assert regressor().fit(rows, y, weights).score(NEW_X, NEW_Y / 2) > 0.7


@pytest.mark.parametrize("sampled", [False, True])
def test_threads_change_no_bit(sampled, request):
    if sampled:
        request.getfixturevalue("small_samples")
    rows, y = datasets.make_friedman1(20_000 if sampled else 1000, random_state=0)
    one, three = (regressor(n_threads=n).fit(rows, y).predict(rows) for n in (1, 3))
    assert_array_equal(one, three)


def test_rows_beyond_the_sample_improve_the_model(small_samples, monkeypatch):
    rows, y = datasets.make_friedman1(20_000, 7, noise=3, random_state=0)
    score = regressor(n_rules=10).fit(rows, y).score(NEW_X, NEW_Y)
    monkeypatch.setattr("fuzzyc.tsk._training.Trainer.polish", lambda self, theta, *rest: theta)
    assert score > regressor(n_rules=10).fit(rows, y).score(NEW_X, NEW_Y) + 0.005


def test_a_memory_map_with_gaps_is_never_copied(tmp_path, small_samples):
    rows, y = datasets.make_friedman1(400_000, 20, random_state=0)
    rows[::7, 9] = np.nan
    np.save(tmp_path / "X.npy", rows)
    model = regressor(n_rules=3, n_threads=1)
    assert peak_bytes(model.fit, np.load(tmp_path / "X.npy", mmap_mode="r"), y) < rows.nbytes / 3
    assert model.score(rows[:2000], y[:2000]) > 0.85


def test_dask_equals_memory(workers, small_samples):
    rows = np.where(X < 0.02, np.nan, X)
    lazy = da.from_array(rows, ((700, 0, 1, 1299), 7))
    model = classifier(n_rules=3, class_weight="balanced").fit(lazy, da.from_array(Y > 17, 300))
    expected = classifier(n_rules=3, class_weight="balanced").fit(rows, Y > 17).predict_proba(rows)
    assert_allclose(model.predict_proba(lazy).compute(), expected, atol=1e-2)


def test_a_pickle_is_small_and_names_no_private_module():
    stored = pickle.dumps(model := regressor().fit(X, Y))
    assert len(stored) < X.nbytes / 3 and b"tsk._" not in stored
    assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


def test_verbose_shows_a_finished_bar(capsys):
    regressor(verbose=1).fit(X[:400], Y[:400])
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    "params",
    [
        {"n_rules": 0},
        {"n_rules": "many"},
        {"alpha": "best"},
        {"train": "yes"},
        {"n_threads": 0},
        {"class_weight": "even"},
        {"class_weight": {True: -1}},
    ],
    ids=str,
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        classifier(**params).fit(X, Y > 14)


def test_too_many_parameters_are_refused():
    with pytest.raises(ValueError, match="limit"):
        regressor(n_rules=10**6).fit(X, Y)


def test_a_stored_model_holds_no_training_row():
    X = np.random.default_rng(0).normal(size=(300, 4))
    model = TSKRegressor(n_rules=3, random_state=0).fit(X, np.sin(X).sum(axis=1))
    buffers = []
    pickle.dumps(model, 5, buffer_callback=buffers.append)
    stored = np.concatenate([a.ravel() for a in map(np.asarray, buffers) if a.dtype.kind == "f"])
    for rows in (X, (X - model.mean_) / model.scale_):
        assert not (np.abs(rows[..., None] - stored) < 1e-6).any(axis=2).all(axis=1).any()
