"""Models pickled by every release still open, whole, and give the answers they gave.

The files of format 1 were written by release 0.1.0, and that of format 2 by 0.2.0.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone
from stored.store import observe

import fuzzyc

FOLDER = Path(__file__).parents[1] / "stored"
FORMAT_1, FORMAT_2 = (
    pickle.loads((FOLDER / f"format{version}-every-kind.pkl").read_bytes()) for version in (1, 2)
)
RECORDS = FORMAT_1 | {f"{name} (2)": record for name, record in FORMAT_2.items()}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_holds(found, expected, tolerance, path=""):
    """A later release may have more attributes, but none that differs."""
    if path.endswith("/partial_fit"):
        # A stream goes on by today's method, here with a constant column that starts to vary.
        gaps = np.abs(found["centres"] - expected["centres"])
        assert np.median(gaps / expected["sigma"]) < 0.1, path
        assert np.median(found["sigma"] / expected["sigma"]) == pytest.approx(1, 0.25), path
    elif isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, tolerance, f"{path}/{name}")
    elif np.asarray(expected).dtype.kind == "f":
        assert np.asarray(found).dtype == np.asarray(expected).dtype, path
        size = np.abs(expected).max(initial=0, where=np.isfinite(expected))
        assert_allclose(found, expected, tolerance, tolerance * size, err_msg=path)
    else:
        assert getattr(found, "dtype", None) == getattr(expected, "dtype", None), path
        assert_equal(found, expected, err_msg=path)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", RECORDS)
def test_every_attribute_and_method_is_as_it_was(name, saved_again):
    stored, X, y, expected = RECORDS[name]
    model = pickle.loads(stored)
    if saved_again:
        model = pickle.loads(pickle.dumps(model))
    in_float32 = "float32" in name or isinstance(model, fuzzyc.image.SpatialCMeans)
    assert_holds(observe(model, X, y), expected, 1e-4 if in_float32 else 1e-9)


@pytest.mark.parametrize("name", ["FuzzyCMeans, float64", "RLFCM, float32", "regressor"])
def test_a_stored_model_can_be_fitted_again(name):
    stored, X, y, _ = RECORDS[name]
    assert pickle.loads(stored).fit(X[:, :2], y).n_features_in_ == 2


def test_every_public_estimator_is_stored():
    stored = {type(pickle.loads(record[0])) for record in FORMAT_2.values()}
    public = [getattr(fuzzyc, name) for name in fuzzyc.__all__] + [fuzzyc.image.SpatialCMeans]
    assert {kind for kind in public if hasattr(kind, "fit")} - stored == {
        fuzzyc.BaseFuzzyClustering
    }


def answers(model, X):
    """What a model says of X; a stream's, after it has also learned from X."""
    if hasattr(model, "partial_fit"):
        model = pickle.loads(pickle.dumps(model)).partial_fit(X)
    methods = ["predict", "transform", "decision_function"]
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def test_default_models_give_their_old_answers():
    X, records = pickle.loads((FOLDER / "format1.pkl").read_bytes())
    assert records
    for stored, attributes, expected in records:
        model = pickle.loads(stored)
        assert [name for name in attributes if not hasattr(model, name)] == []
        # Under "cosine", new rows now count by their direction alone.
        tolerance = 0.05 if getattr(model, "dist", None) == "cosine" else 1e-9
        for name, value in expected.items():
            assert_allclose(answers(model, X)[name], value, rtol=1e-7, atol=tolerance)


def test_a_model_from_a_later_release_is_refused():
    state = fuzzyc.FuzzyCMeans(2).__getstate__()
    state["_format_version"] += 1
    with pytest.raises(ValueError, match="upgrade fuzzyc"):
        fuzzyc.FuzzyCMeans(2).__setstate__(state)


def test_a_migrated_model_has_the_private_state_of_a_new_one():
    # So a new or renamed stored attribute cannot go without a migration.
    for stored, X, y, _ in FORMAT_1.values():
        if hasattr(model := pickle.loads(stored), "n_features_in_"):
            names = getattr(model, "feature_names_in_", None)
            fresh = clone(model).fit(X if names is None else pd.DataFrame(X, columns=names), y)
            assert vars(model).keys() | {"labels_"} == vars(fresh).keys() | {"labels_"}
