"""Spatial fuzzy c-means."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.features import describe_features
from .._data.rows import Rows
from .._engine import passes
from .._engine.memberships import least_precision
from .._engine.scaling import Scaling
from .._utils.blas import one_blas_thread
from .._utils.estimator import Estimator, all_or_nothing, warn
from .._utils.parameters import as_generator, check_integer, check_number
from ..cluster import FuzzyCMeans
from ..cluster._docs import documented
from ._basis import FieldBasis, exponential
from ._blocks import SmoothedImage
from ._centres import CentreFit, on_scaled_pixels, plain_centres
from ._field import FieldFit
from ._image import Box, Image, scatter
from ._noise import Probes
from ._sample import draw_sample
from ._smoothing import MOST_WIDTH, choose_smoothing


@documented
class SpatialCMeans(Estimator):
    """Fuzzy c-means for 2-D and 3-D images, in which neighbours inform each pixel.

    Impulses are replaced, and a bilateral filter averages as much noise away as the closest
    clusters need. Memberships are those of fuzzy c-means for the smoothed pixels. Centres are
    means of the pixels inside regions, because those on a border mix two clusters.

    Pixels that are outside the mask, masked, or NaN in any channel are left out, and have no
    effect on any other. Clusters are numbered from dark to bright.

    Parameters
    ----------
    n_cluster : int
        The number of clusters R.
    fuzzy_index : float, default=2
        m > 1. Near 1 clusters are almost hard, and a larger m shares pixels more evenly.
    smoothing : float or "auto", default="auto"
        The filter's standard deviation, up to 10, in pixels of the finest axis. "auto" takes it
        from each image's noise. 0, without a bias field, is `FuzzyCMeans` on the pixels.
    bias_field : bool, default=False
        Also estimate a smooth field that multiplies all channels, as uneven light or an MRI coil
        does. The image's zero must mean no signal.
    channel_axis : int, default=None
        The axis that holds channels. None for a grey image.
    spacing : array-like of float, default=None
        The size of a pixel along each spatial axis, in any unit. Distant neighbours count less.
    tol_iter : int, default=1000
        The most updates of the centres. Running out gives a ``ConvergenceWarning``.
    $random_state
    $n_threads

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (R, C)
        The centres, in the units of ``image / bias_field_``, in order of their sums.
    labels_ : ndarray of int32, of the image's spatial shape
        The cluster of greatest membership, and -1 for a pixel that is left out.
    bias_field_ : ndarray of float32 of the image's spatial shape, or None
        The field, if it was asked for. Its geometric mean is about 1, and it is 1 where pixels
        are left out.
    smoothing_ : float
        The `smoothing` in use for the fitted image.
    n_iter_ : int
        The updates of the centres.
    converged_ : bool
        Whether they settled.

    See Also
    --------
    fuzzyc.FuzzyCMeans : For rows of features.
    fuzzyc.plot.segmentation : Draws the labels beside the membership maps.

    References
    ----------
    W. Cai, S. Chen and D. Zhang, "Fast and robust fuzzy c-means clustering algorithms
    incorporating local information for image segmentation", Pattern Recognition 40 (2007) 825-838.

    D. L. Pham and J. L. Prince, "Adaptive fuzzy segmentation of magnetic resonance images",
    IEEE Transactions on Medical Imaging 18 (1999) 737-752.

    Examples
    --------
    >>> import numpy as np
    >>> truth = np.zeros((64, 64), int)
    >>> truth[:, 32:] = 1
    >>> image = truth + np.random.default_rng(0).normal(0, 0.3, truth.shape)
    >>> model = SpatialCMeans(2, random_state=0).fit(image)
    >>> bool((model.labels_ == truth).mean() > 0.99)
    True
    >>> model.predict(image).shape
    (64, 64, 2)
    """

    def __init__(
        self,
        n_cluster: int,
        fuzzy_index: float = 2,
        *,
        smoothing: float | str = "auto",
        bias_field: bool = False,
        channel_axis: int | None = None,
        spacing: Any = None,
        tol_iter: int = 1000,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_cluster = n_cluster
        self.fuzzy_index = fuzzy_index
        self.smoothing = smoothing
        self.bias_field = bias_field
        self.channel_axis = channel_axis
        self.spacing = spacing
        self.tol_iter = tol_iter
        self.random_state = random_state
        self.n_threads = n_threads

    @all_or_nothing
    def fit(self, image: Any, mask: Any = None) -> Self:
        """Segment the image. `mask` has its spatial shape, and is true for the pixels to use."""
        picture = self._image(image, mask)
        if self.n_cluster > picture.n_pixels:
            raise ValueError(
                f"n_cluster={self.n_cluster} exceeds the number of pixels to use, "
                f"{picture.n_pixels}."
            )
        probes = Probes.of(picture, self.n_cluster)
        self._store_scaling(np.vstack([probes.pixels, picture.bounds]))
        probes = probes.scaled(self._scaling(), np.dtype(self._precision))
        self._fuzzy_index = float(self.fuzzy_index)
        self._coefficients: np.ndarray | None = None
        # A fixed seed, so that the smoothing depends on the image alone.
        means = Rows(probes.local_means())
        self._rough_centres = plain_centres(means, self.n_cluster, 2.0, as_generator(0))
        if self.smoothing == 0 and not self.bias_field:
            self._fit_pixels(picture)
        else:
            with one_blas_thread():
                self._fit_regions(self._smoothed(picture, probes), probes)
        return self

    def fit_predict(self, image: Any, mask: Any = None) -> np.ndarray:
        """Fit, and return `labels_`."""
        return self.fit(image, mask).labels_

    def predict(self, image: Any, mask: Any = None) -> np.ndarray:
        """Return float32 memberships of shape (spatial axes, R); 0 where pixels are left out.

        The centres stay as they are. The noise and the bias field are those of this image.
        """
        with one_blas_thread():
            smoothed, coefficients = self._prepare(image, mask)
            maps = np.zeros((*smoothed.image.valid.shape, len(self.cluster_centers_)), np.float32)
            return self._fill(maps, passes.memberships, smoothed, coefficients)

    def predict_labels(self, image: Any, mask: Any = None) -> np.ndarray:
        """Return the clusters of greatest membership, or -1, without holding the memberships."""
        with one_blas_thread():
            return self._labels(*self._prepare(image, mask))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags

    def _image(self, image: Any, mask: Any) -> Image:
        check_integer("n_cluster", self.n_cluster, 1)
        check_number("fuzzy_index", self.fuzzy_index, 1)
        check_number("smoothing", self.smoothing, 0, inclusive=True, words=("auto",))
        if self.smoothing != "auto" and float(self.smoothing) > MOST_WIDTH:
            raise ValueError(
                f"smoothing must be at most {MOST_WIDTH:g} pixels; got {self.smoothing!r}. "
                "For coarser regions, shrink the image first."
            )
        if not isinstance(self.bias_field, bool | np.bool_):
            raise ValueError(f"bias_field must be True or False; got {self.bias_field!r}.")
        check_integer("tol_iter", self.tol_iter, 1)
        if self.n_threads is not None:
            check_integer("n_threads", self.n_threads, 1)
        return Image(image, mask, self.channel_axis, self.spacing, self.n_threads)

    def _store_scaling(self, pixels: np.ndarray) -> None:
        features = describe_features(Rows(pixels))
        centred = not self.bias_field  # a field multiplies about zero
        self._origin, self._scale, _ = Scaling.isotropic(features, np.float64, centred=centred)
        dtype = least_precision(self.n_cluster, self.fuzzy_index)
        self._precision = Scaling.isotropic(features, dtype, centred=centred).dtype.name

    def _scaling(self) -> Scaling:
        return Scaling(self._origin, self._scale)

    def _smoothed(self, image: Image, probes: Probes) -> SmoothedImage:
        width = None if self.smoothing == "auto" else float(self.smoothing)
        smoothing = choose_smoothing(image, probes, self._rough_centres, width)
        return SmoothedImage(image, self._scaling(), np.dtype(self._precision), smoothing)

    def _centre_fit(self, smoothed: SmoothedImage, probes: Probes, n_clusters: int) -> CentreFit:
        sample = draw_sample(smoothed, probes.pixels, n_clusters)
        return CentreFit(sample, self._fuzzy_index, self.tol_iter, self.n_threads)

    def _fit_pixels(self, image: Image) -> None:
        model = FuzzyCMeans(
            self.n_cluster,
            self.fuzzy_index,
            tol_iter=self.tol_iter,
            random_state=self.random_state,
            n_threads=self.n_threads,
        ).fit(image.pixels())
        numbers = self._store_centres(model.cluster_centers_).argsort().astype(np.int32)
        self.labels_ = np.full(image.shape, -1, np.int32)
        self.labels_[image.valid.reshape(image.shape)] = numbers[model.labels_]
        self.bias_field_: np.ndarray | None = None
        self.smoothing_, self.n_iter_, self.converged_ = 0.0, model.n_iter_, model.converged_

    def _fit_regions(self, smoothed: SmoothedImage, probes: Probes) -> None:
        image, fit = smoothed.image, self._centre_fit(smoothed, probes, self.n_cluster)
        rng = as_generator(self.random_state)
        if self.bias_field:
            solution, self._coefficients = FieldFit(fit, FieldBasis(image)).solve(
                self.n_cluster, rng
            )
        else:
            solution = fit.solve(self.n_cluster, rng)
        n_distinct = fit.n_distinct(solution.state)
        del fit
        self._store_centres(self._scaling().invert(solution.state))
        field = image.full(1, np.float32) if self.bias_field else None
        self.labels_ = self._labels(smoothed, self._coefficients, field)
        self.bias_field_ = None if field is None else field.reshape(image.shape)
        self.smoothing_ = smoothed.smoothing.width
        self.n_iter_, self.converged_ = len(solution.history), solution.converged
        if n_distinct < self.n_cluster:
            warn(
                f"Only {n_distinct} of the {self.n_cluster} centres are distinct: lower n_cluster, "
                "or lower fuzzy_index towards 1."
            )
        elif not self.converged_:
            warn(f"No convergence in tol_iter={self.tol_iter} updates: raise tol_iter.")

    def _store_centres(self, centres: np.ndarray) -> np.ndarray:
        """Put them from dark to bright, and return that order."""
        order = np.argsort((centres - self._origin).sum(axis=1), kind="stable")
        self.cluster_centers_ = centres[order].astype(np.float64)
        return order

    def _prepare(self, image: Any, mask: Any) -> tuple[SmoothedImage, np.ndarray | None]:
        """An image to predict, and the coefficients of its field."""
        check_is_fitted(self)
        picture, (n_clusters, n_channels) = self._image(image, mask), self.cluster_centers_.shape
        if picture.n_channels != n_channels:
            raise ValueError(
                f"image has {picture.n_channels} channels, but the fitted one had {n_channels}."
            )
        probes = Probes.of(picture, n_clusters).scaled(self._scaling(), np.dtype(self._precision))
        smoothed = self._smoothed(picture, probes)
        if self._coefficients is None:
            return smoothed, None
        fit = FieldFit(self._centre_fit(smoothed, probes, n_clusters), FieldBasis(picture))
        centres = self._scaling().apply(self.cluster_centers_)
        return smoothed, fit.for_centres(centres, self._coefficients)

    def _labels(
        self,
        smoothed: SmoothedImage,
        coefficients: np.ndarray | None,
        field: np.ndarray | None = None,
    ) -> np.ndarray:
        labels = smoothed.image.full(-1, np.int32)
        return self._fill(labels, passes.labels, smoothed, coefficients, field)

    def _fill(
        self,
        result: np.ndarray,
        of_rows: Callable[..., np.ndarray],
        smoothed: SmoothedImage,
        coefficients: np.ndarray | None,
        field: np.ndarray | None = None,
    ) -> np.ndarray:
        """Write what a pass of the engine gives for each valid pixel, and its bias into `field`."""
        image = smoothed.image
        criterion = on_scaled_pixels(image.n_channels, smoothed.precision, self._fuzzy_index)
        centres, basis = self._scaling().apply(self.cluster_centers_), FieldBasis(image)

        def fill(box: Box, pixels: np.ndarray) -> None:
            valid = image.valid[box]
            if coefficients is not None:
                pixels /= (bias := exponential(basis.logs(coefficients, box)[valid]))
                if field is not None:
                    field[box][valid] = bias
            scatter(of_rows(Rows(pixels.T, n_threads=1), criterion, centres), valid, result[box])

        smoothed.over_pixels(fill)
        return result.reshape(image.shape + result.shape[3:])
