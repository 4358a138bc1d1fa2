"""Segment a photograph by colour, and show where the segmentation is unsure.

The photograph ships with scikit-learn (by danielbuechele, CC BY 2.0).
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_sample_image

from fuzzyc import FuzzyCMeans

image = load_sample_image("china.jpg")
pixels = image.reshape(-1, 3)  # uint8 rows go in as they are

model = FuzzyCMeans(5, fuzzy_index=2, random_state=0).fit(pixels)
segments = model.cluster_centers_[model.labels_].reshape(image.shape) / 255
certainty = model.predict(pixels).max(axis=1).reshape(image.shape[:2])
print(f"{len(pixels):,} pixels, {model.n_iter_} passes")
print(f"{(certainty < 0.5).mean():.0%} of the pixels belong to no segment by half or more")

figure, axes = plt.subplots(1, 3, figsize=(12, 3), layout="constrained")
axes[0].imshow(image)
axes[1].imshow(segments)
figure.colorbar(axes[2].imshow(certainty, cmap="magma", vmin=0.2, vmax=1), shrink=0.8)
for ax, title in zip(axes, ["photograph", "5 segments", "greatest membership"], strict=True):
    ax.set_title(title)
    ax.set_axis_off()
figure.savefig("segments.png")
print("wrote segments.png")
