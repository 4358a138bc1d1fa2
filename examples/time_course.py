"""Group simulated gene-expression time courses by shape, and find each group's core."""

import numpy as np
from scipy.stats import zscore

from fuzzyc import FuzzyCMeans, plot

rng = np.random.default_rng(0)
hours = np.array([0, 1, 2, 4, 6, 9, 12, 16, 20, 24])
responses = np.array(
    [
        hours * np.exp(1 - hours / 2) / 2,  # an early pulse
        1 / (1 + np.exp(6 - hours / 2)),  # switched on late
        np.exp(-hours / 5),  # switched off
        np.sin(np.pi * hours / 24) ** 2,  # a daily rhythm
    ]
)
n_genes = 1200
strengths = rng.gamma(3, 1, (n_genes, 1))  # weak responders drown in the noise
expression = strengths * rng.choice(responses, n_genes) + rng.normal(8, 0.4, (n_genes, len(hours)))

shapes = zscore(expression, axis=1)  # so that genes compare by shape, not by level
model = FuzzyCMeans(4, fuzzy_index=1.8, random_state=0).fit(shapes)
for cluster, n_core in enumerate((model.predict(shapes) > 0.7).sum(axis=0)):
    peak = hours[model.cluster_centers_[cluster].argmax()]
    print(f"cluster {cluster}: peaks at {peak:2} h, {n_core} genes with membership above 0.7")

figure = plot.profiles(model, shapes, times=hours)[0].figure
figure.supxlabel("hours", size="medium")
figure.supylabel("standardised expression", size="medium")
figure.savefig("time_course.png")
print("wrote time_course.png")
