"""Every clusterer is a well-behaved scikit-learn estimator, and stores well."""

import pickle
import pickletools
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import assert_identical, blobs, unaligned

from fuzzyc import BaseFuzzyClustering

_PREDICT_IS_2D = "predict returns the (N, R) memberships, and this check wants (N,)"
_ROWS_ARE_SHUFFLED = "the check shuffles the rows, which changes the random start, as for KMeans"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks(make):
    model, waived = make(), {}
    if model.__sklearn_tags__().input_tags.sparse:
        waived["check_estimator_sparse_array"] = _PREDICT_IS_2D
        waived["check_estimator_sparse_matrix"] = _PREDICT_IS_2D
    if make.takes("random_state"):
        waived["check_sample_weight_equivalence_on_dense_data"] = _ROWS_ARE_SHUFFLED
        waived["check_sample_weight_equivalence_on_sparse_data"] = _ROWS_ARE_SHUFFLED
    results = check_estimator(model, expected_failed_checks=waived, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert sum(result["status"] == "passed" for result in results) > 40


def test_grid_search_over_a_pipeline_in_two_processes(make):
    X, truth = blobs()
    pipeline = Pipeline([("scale", StandardScaler()), ("rules", make()), ("y", RidgeClassifier())])
    grid = {"rules__order": [0, 1], "rules__sigma_scale": [1.0, "auto"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, truth)
    assert search.cv_results_["mean_test_score"].min() > 0.99


def test_clone_keeps_the_parameters_and_drops_the_fit(make, X):
    model = make(order=0).fit(X)
    assert isinstance(model, BaseFuzzyClustering)
    copy = clone(model)
    assert copy.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(X)
    assert_identical(copy.fit(X), model)


def test_set_params_refuses_unknown_names(make):
    assert make().set_params(order=0).order == 0
    with pytest.raises(ValueError, match="n_rule"):
        make().set_params(n_rule=3)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_names_the_columns(make, X, library):
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    pytest.importorskip(library)
    model = make().set_output(transform=library)
    result = model.fit_transform(frame)
    assert list(result.columns) == [f"rule{r}{end}" for r in range(3) for end in ("", "_a", "_b")]
    assert_array_equal(result.to_numpy(), make().fit_transform(frame))
    assert list(model.set_params(order=0).transform(frame).columns) == ["rule0", "rule1", "rule2"]


def test_a_pickle_gives_the_same_results(make, X):
    model = make().fit(X)
    loaded = pickle.loads(pickle.dumps(model))
    assert_identical(loaded, model)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.transform(X), model.transform(X))


def test_a_model_works_from_network_buffers_at_odd_addresses(make, X):
    model, buffers = make().fit(X), []
    stored = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    loaded = pickle.loads(stored, buffers=[unaligned(np.asarray(b.raw())) for b in buffers])
    assert_array_equal(loaded.transform(X), model.transform(X))
    assert loaded.score(X, sample_weight=unaligned(np.ones(len(X)))) == model.score(X)


def test_a_pickle_names_only_the_public_class(make, X):
    stored = pickle.dumps(make().fit(X), protocol=2)
    names = {name for code, name, _ in pickletools.genops(stored) if code.name == "GLOBAL"}
    (ours,) = (name for name in names if "fuzzyc" in name)
    assert re.fullmatch(rf"fuzzyc(\.[a-z]\w*)* {make.kind.__name__}", ours)


def test_a_model_keeps_only_the_labels_of_its_rows(make):
    model = make().fit(blobs(20_000)[0])
    assert len(pickle.dumps(model)) < model.labels_.nbytes + 40_000


def test_a_pickle_from_a_later_format_is_refused(make, X):
    state = make().fit(X).__getstate__()
    state["_format_version"] += 1
    with pytest.raises(ValueError, match="upgrade fuzzyc"):
        make().__setstate__(state)


def test_labels_agree_everywhere(make, X):
    model = make()
    labels = model.fit_predict(X)
    assert np.issubdtype(labels.dtype, np.integer)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict_labels(X), labels)
    assert_array_equal(model.predict(X).argmax(axis=1)[labels >= 0], labels[labels >= 0])
    assert model.score(X) == pytest.approx(-model.objective_, rel=1e-9)
