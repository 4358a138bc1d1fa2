"""Models pickled by every release still open, whole, and give the answers they gave.

A release with a new format adds its file with `python tests/test_stored_models.py`.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

import fuzzyc
from fuzzyc._estimator import FORMAT_VERSION

FOLDER = Path(__file__).parent / "stored"


def answers(model, X):
    """What a model says of X; a stream's, after it has also learned from X."""
    if hasattr(model, "partial_fit"):
        model = pickle.loads(pickle.dumps(model)).partial_fit(X)
    methods = ["predict", "transform", "decision_function"]
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_models_give_their_old_answers(version):
    X, records = pickle.loads((FOLDER / f"format{version}.pkl").read_bytes())
    assert records
    for stored, attributes, expected in records:
        model = pickle.loads(stored)
        assert [name for name in attributes if not hasattr(model, name)] == []
        for name, value in expected.items():
            assert_allclose(answers(model, X)[name], value, rtol=1e-7, atol=1e-9)


def test_a_model_from_a_later_release_is_refused():
    model = fuzzyc.FuzzyCMeans(2)
    with pytest.raises(ValueError, match="upgrade fuzzyc"):
        model.__setstate__({**model.__getstate__(), "_format_version": FORMAT_VERSION + 1})


def store():
    X, y = make_blobs(90, 2, centers=[[0, 0], [8, 1], [3, 9]], random_state=0)
    kinds = [fuzzyc.GustafsonKessel, fuzzyc.NoiseCMeans, fuzzyc.PossibilisticCMeans]
    models = [
        *(kind(3, random_state=0).fit(X) for kind in kinds),
        *(
            fuzzyc.FuzzyCMeans(3, dist=dist, random_state=0).fit(X)
            for dist in ("euclidean", "mahalanobis", "cosine")
        ),
        fuzzyc.FuzzyCMeans(3, random_state=0).partial_fit(X),
        fuzzyc.RLFCM().fit(X),
        fuzzyc.RLFCM(schedule="paper").fit(X),
        fuzzyc.TSKRegressor(random_state=0).fit(X, np.sin(X[:, 0])),
        fuzzyc.TSKClassifier(fuzzyc.RLFCM()).fit(X, y),
    ]
    records = [
        (pickle.dumps(model), [n for n in vars(model) if n[0] != "_"], answers(model, X[:5]))
        for model in models
    ]
    with (FOLDER / f"format{FORMAT_VERSION}.pkl").open("xb") as file:
        pickle.dump((X[:5], records), file)


if __name__ == "__main__":
    store()
