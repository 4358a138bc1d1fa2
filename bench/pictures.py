"""Redraw the manual's pictures of memberships, profiles, rules, counts and indices."""

import contextlib
import runpy
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image
from sklearn.datasets import make_blobs

from fuzzyc import FuzzyCMeans, plot, validity

ROOT = Path(__file__).resolve().parents[1]


def save(figure, name, dpi=80):
    path = ROOT / "docs" / "images" / f"{name}.png"
    figure.savefig(path, dpi=dpi)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path)


def example(name):
    """Run an example, and return its variables."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


if __name__ == "__main__":
    centres = [(0, 0), (4.2, 2.6), (5, -2), (9.5, 0.4), (13.5, 2.2)]
    X, _ = make_blobs(4000, centers=centres, cluster_std=1.15, random_state=0)
    figure, ax = plt.subplots(figsize=(7.5, 3.9), layout="constrained")
    plot.memberships(FuzzyCMeans(5, random_state=0).fit(X), X, ax).set_aspect("equal")
    save(figure, "memberships", dpi=100)

    indices = ["normalized_partition_coefficient", "xie_beni", "fuzzy_silhouette"]
    table = validity.sweep(X, range(2, 11), [1.5, 2], indices=indices, random_state=0)
    save(plot.validity_curves(table)[0].figure, "validity")

    save(example("time_course")["figure"], "profiles")
    save(plot.membership_functions(example("tsk_rules")["model"])[0].figure, "rules")
    figure, ax = plt.subplots(figsize=(5.5, 3), layout="constrained")
    plot.count_history(example("unknown_count")["model"], ax)
    save(figure, "count_history")
