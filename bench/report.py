"""Print the main tables behind docs/performance.md, and redraw its chart.

python bench/report.py [folder of .npz files with X and y]
"""

import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import fit
import interfaces
import iteration
import large
import matplotlib.pyplot as plt
import numpy as np
import scale
from threadpoolctl import threadpool_info

from fuzzyc import _kernels
from fuzzyc._utils.threads import default_threads

DOCS = Path(__file__).resolve().parents[1] / "docs"
PACKAGES = ["numpy", "scipy", "scikit-learn", "scikit-fuzzy", "fuzzy-c-means", "faiss-cpu"]


def machine():
    cpu_info = Path("/proc/cpuinfo")
    name = cpu_info.exists() and re.search(r"model name\s*: (.*)", cpu_info.read_text())
    blas = {info["architecture"] for info in threadpool_info() if "architecture" in info}
    return (
        f"{name[1] if name else platform.processor()}, {default_threads()} cores, "
        f"{_kernels.INSTRUCTION_SET} build, {platform.system()}, "
        f"Python {platform.python_version()}; "
        + ", ".join(f"{package} {version(package)}" for package in PACKAGES)
        + f"; BLAS kernels: {', '.join(blas)}."
    )


def chart(results):
    figure, ax = plt.subplots(figsize=(7.5, 5), layout="constrained")
    shapes = sorted(results, key=lambda shape: shape[1:])
    rows = np.arange(len(shapes))
    for label, contender, m, colour, marker in [
        ("fuzzyc, m = 2", "fuzzyc", 2.0, "tab:blue", "o"),
        ("fuzzyc, m = 1.3", "fuzzyc", 1.3, "tab:cyan", "D"),
        ("faster fuzzy peer, m = 2", "peer", 2.0, "tab:red", "s"),
    ]:
        times = [results[s][contender, 1, m] / results[s]["kmeans", 1, m] for s in shapes]
        ax.plot(times, rows, marker, color=colour, label=label, alpha=0.8)
    ax.axvline(1, color="black", linewidth=1, label="hard KMeans")
    ax.set_yticks(rows, [f"D = {n_features}, R = {count}" for _, n_features, count in shapes])
    ax.set_xscale("log")
    ax.set_xticks(ticks := [0.2, 0.5, 1, 2, 5, 10, 20], map(str, ticks))
    ax.set_xlabel("time of one iteration ÷ KMeans', one thread (left is faster)")
    ax.grid(axis="y", alpha=0.3)
    ax.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    figure.savefig(DOCS / "images" / "iteration.png", dpi=100)


def iterations():
    results, *rest = iteration.run()
    chart(results)
    return iteration.report(results, *rest)


def main(folder=None):
    sections = {
        "large": lambda: large.report(large.run()),
        "iterations": iterations,
        "threads": scale.threads,
        "fits": lambda: fit.report(folder),
        "outputs": interfaces.outputs,
        "memory": scale.memory,
        "disk": scale.from_disk,
        "streams": scale.streams,
        "machine": machine,
    }
    for name, measure in sections.items():
        print(f"## {name}\n\n{measure()}\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
