"""The TSK estimators against the pipeline that they replace, and the fuzzy silhouette's cost.

Usage: python bench/tsk.py [scores | tall | tall_noise | wide | silhouette] ...
"""

import sys
import warnings
from itertools import product

import numpy as np
from common import best_time, let_threads_sleep, peak_megabytes
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fuzzyc import FuzzyCMeans, TSKClassifier, TSKRegressor
from fuzzyc.validity import fuzzy_silhouette


def scores():
    """Accuracy, or R^2 for diabetes, over five folds of the raw features, for five seeds."""
    classifiers = StratifiedKFold, TSKClassifier, RandomForestClassifier
    regressors = KFold, TSKRegressor, RandomForestRegressor
    problems = [
        (datasets.load_wine(return_X_y=True), *classifiers),
        (datasets.load_breast_cancer(return_X_y=True), *classifiers),
        (datasets.load_digits(return_X_y=True), *classifiers),
        (datasets.load_diabetes(return_X_y=True, scaled=False), *regressors),
    ]

    def score(problem, which, shuffle, seed):
        data, folds, *models = problem
        cv = folds(5, shuffle=True, random_state=seed) if shuffle else folds(5)
        return cross_val_score(models[which](random_state=seed), *data, cv=cv).mean()

    print(f"{'':25}wine, breast cancer, digits, diabetes")
    for shuffle, (which, name) in product([True, False], enumerate(["TSK", "forest"])):
        table = np.array([[score(p, which, shuffle, seed) for p in problems] for seed in range(5)])
        means = table.mean(axis=1)
        print(
            f"{name:7} shuffled={shuffle!s:6} {table.mean(axis=0).round(3)} mean {means.mean():.3f}"
            f" ({means.min():.3f} to {means.max():.3f})"
        )


def compare(name, X, n_rules, budget, **params):
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    clusterer = FuzzyCMeans(n_rules, random_state=0, **params)
    tsk, pipeline = TSKRegressor(clusterer), make_pipeline(StandardScaler(), clusterer, Ridge())
    print(f"{name}, {X.shape[0]:,} x {X.shape[1]:,}, {n_rules} rules")
    for label, model in ("TSK", tsk), ("pipeline", pipeline):
        let_threads_sleep()
        memory = peak_megabytes(lambda model=model: model.fit(X, y))
        predict_memory = peak_megabytes(lambda model=model: model.predict(X))
        fit = best_time(lambda model=model: model.fit(X, y), budget)
        predict = best_time(lambda model=model: model.predict(X))
        print(f"  {label:9} fit {fit:6.3f} s, {memory:5.0f} MB;", end=" ")
        print(f"predict {predict:6.3f} s, {predict_memory:5.0f} MB")
    gap = np.abs(tsk.predict(X[:1000]) - pipeline.predict(X[:1000])).max() / y.std()
    print(f"  {tsk.clusterer_.n_iter_} passes; predictions differ by {gap:.0e} of y's deviation")


def tall():
    X = datasets.make_blobs(1_000_000, 20, centers=20, random_state=0)[0]
    compare("blobs", X, 20, budget=5)


def tall_noise():
    """The worst case: the clusterer, which both sides run, is made to take all its passes."""
    X = np.random.default_rng(0).normal(size=(1_000_000, 20))
    compare("noise", X, 20, budget=5, error=0)


def wide():
    for shape in (100, 5000), (500, 1000), (2000, 300):
        compare("noise", np.random.default_rng(0).normal(size=shape), 10, budget=0.5)


def silhouette():
    X = datasets.make_blobs(80_000, 20, centers=10, cluster_std=4, random_state=0)[0]
    U = FuzzyCMeans(10, random_state=0).fit(X).predict(X)
    seconds = best_time(lambda: fuzzy_silhouette(X, U))
    memory = peak_megabytes(lambda: fuzzy_silhouette(X, U))
    print(f"fuzzy silhouette, 80,000 x 20, 10 clusters: {seconds:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts = {part.__name__: part for part in (scores, tall, tall_noise, wide, silhouette)}
    for name in sys.argv[1:] or parts:
        parts[name]()
