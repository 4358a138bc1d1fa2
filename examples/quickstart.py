"""The main job in one go: segment a photograph, then fit a TSK model on real data."""

import time

import numpy as np
from sklearn.datasets import load_sample_image, load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fuzzyc import FuzzyCMeans, show_config

show_config()

pixels = load_sample_image("china.jpg").reshape(-1, 3)
start = time.perf_counter()
model = FuzzyCMeans(6, random_state=0).fit(pixels)
seconds = time.perf_counter() - start
print(f"\nSegmented {len(pixels):,} pixels in {1e3 * seconds:.0f} ms ({model.n_iter_} passes):")
shares = np.bincount(model.labels_) / len(pixels)
for (red, green, blue), share in zip(model.cluster_centers_, shares, strict=True):
    print(f"  RGB {red:3.0f} {green:3.0f} {blue:3.0f}  {share:4.0%}")

tsk = make_pipeline(StandardScaler(), FuzzyCMeans(10, random_state=0), RidgeClassifier())
folds = KFold(5, shuffle=True, random_state=0)
start = time.perf_counter()
accuracy = cross_val_score(tsk, *load_wine(return_X_y=True), cv=folds).mean()
seconds = time.perf_counter() - start
print(f"\nA 10-rule TSK model of the wine data: {accuracy:.1%} right in {1e3 * seconds:.0f} ms.")
