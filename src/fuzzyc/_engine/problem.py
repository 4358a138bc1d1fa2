"""A c-means problem: rows, a criterion and a number of clusters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .._data.distinct import distinct_rows
from .._data.features import FeatureStatistics
from .._data.rows import Rows, Source
from .._kernels.centres import greatest_contraction
from .._kernels.quasi_newton import QuasiNewton
from .._kernels.statistics import MEANS
from .criterion import Criterion
from .curvature import SampledNewton, curvature_sample_size
from .extrapolation import Extrapolation
from .memberships import FLOAT32_BITS, Hard, Rule
from .passes import accumulate, assignments, updated
from .sampling import sample_size, stratified_sample
from .scaling import RoughScaling
from .seeding import greedy_seeds
from .solver import Accelerator, Solution, Update, solve

# Centres are collapsing once they lie this many times closer than the means of their own rows.
_COLLAPSING = 2.0
# The elements that L-BFGS may always spend on each of its two histories. Beyond, half the data's.
_SMALL_HISTORY = 1 << 20
# Multiply-adds in a pass, from which float32 and a sample's curvature repay their set-up.
_LARGE_PASS = 1 << 23
# An error from which float32 alone is ample, and few passes are left for a sample to save.
_LOOSE = 1e-3


class CollapseError(Exception):
    """The criterion is so fuzzy that it draws centres together."""


@dataclass(slots=True)
class Problem:
    """With `watched`, the solver raises CollapseError as soon as centres start to merge."""

    source: Source
    features: FeatureStatistics
    criterion: Criterion
    n_clusters: int
    watched: bool = False
    # The fixed sample, once it is drawn. Variants of a problem share it.
    samples: list[Rows] = field(default_factory=list)
    # The last centres of `rough_update` and its result: a start's check is also its first pass.
    _latest: tuple[np.ndarray, tuple[float, np.ndarray, np.ndarray]] | None = None

    @property
    def is_large(self) -> bool:
        source = self.source
        return (source.n_stored + 6 * source.n_rows) * (self.n_clusters + 4) >= _LARGE_PASS

    @property
    def sample(self) -> Rows:
        if not self.samples:
            size = sample_size(self.n_clusters)
            self.samples.append(stratified_sample(self.source, self.features, size, None))
        return self.samples[0]

    def on(self, rows: Rows) -> "Problem":
        return Problem(rows, self.features, self.criterion, self.n_clusters, False, [rows])

    def under(self, criterion: Criterion, *, watched: bool = False) -> "Problem":
        return Problem(
            self.source, self.features, criterion, self.n_clusters, watched, self.samples
        )

    def with_rule(self, rule: Rule) -> "Problem":
        return self.under(self.criterion.with_rule(rule), watched=self.watched)

    def rough(self) -> tuple["Problem", float]:
        """The problem in float32 if that is safe and worthwhile, and its unit of length in ours.

        That unit is the rows' spread, so that they round alike in whatever units they come.
        """
        if not (self.is_large and self._suits_float32()):
            return self, 1.0
        (origin, scale, unit), features = self.criterion.scaling, self.features
        length = features.radius(scale)
        if not 0 < np.linalg.norm((features.high - features.low) * scale) < 2**12 * length:
            return self, 1.0
        scaling = RoughScaling(origin, scale / length, unit * length)
        return self.under(self.criterion.with_scaling(scaling)), length

    def _suits_float32(self) -> bool:
        scaling, metric, rule = self.criterion
        return (
            scaling.dtype.itemsize == 8
            and metric.traits.kernel == "euclidean"
            and not (self.source.is_sparse or self.features.has_gaps)
            and not rule.has_lengths
            and rule.fuzzy_index * math.log2(self.n_clusters) <= FLOAT32_BITS
        )

    def rough_update(self, centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """`update`, in the precision of `rough`."""
        if self._latest is None or self._latest[0] is not centres:
            rough, length = self.rough()
            self._latest = centres, _in_unit(length, rough.update, centres)
        return self._latest[1]

    def update(self, centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The plain update: the objective at `centres`, the weighted means, and their mass.

        The mass is (R, D) if the rows have gaps.
        """
        statistics = accumulate(self.source, self.criterion, centres, MEANS)
        means = self.refilled(statistics.means(centres), statistics.mass)
        return statistics.objective, means, statistics.feature_mass

    def refilled(self, centres: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """Move each centre without mass to the row where it saves most, if any saves anything."""
        if np.count_nonzero(mass) == len(mass):
            return centres
        empty, hard = mass == 0, self.criterion.with_rule(Hard(self.criterion.rule.noise))
        costs = assignments(self.sample, hard, centres)[1]
        rng = np.random.default_rng(0)  # a given start needs no random_state to be repeatable
        seeds, rows = greedy_seeds(self.sample, hard, int(empty.sum()), rng, costs)
        centres = centres.copy()
        centres[empty] = np.where(costs[rows, None] > 0, seeds, centres[empty])
        return centres

    def solve(
        self,
        start: np.ndarray,
        error: float,
        max_passes: int,
        update: Update | None = None,
        report_unit: float | None = None,
        to_beat: float = math.inf,
    ) -> Solution:
        """Iterate the plain update of the centres, or another of a state that starts with them."""
        run = partial(
            solve,
            state=start,
            error=error,
            radius=self.radius(start),
            n_centres=0 if update else self.n_clusters,
            max_passes=max_passes,
            precision=self.criterion.scaling.dtype,
            descends=self.criterion.metric.traits.mean_minimises,
            watch=self._watch() if self.watched and not update else None,
            report_unit=report_unit,
            to_beat=to_beat,
        )
        if update or error == 0 or not (self.is_large or self._latest):
            return run(update or self.update, accelerator=self._steps(start) if error else None)
        if error >= _LOOSE or not self.is_large:
            precision = self.rough()[0].criterion.scaling.dtype
            return run(self.rough_update, accelerator=self._steps(start), precision=precision)

        # Equal rows are joined, float32 serves until near the end, and a sample gives curvature.
        joined = self._with_distinct_rows()
        rough, accelerator = joined.rough()[0], joined._accelerator(start)
        if rough is joined:
            return run(joined.rough_update, accelerator=accelerator)
        return run(joined.update, accelerator=accelerator, rough_update=joined.rough_update)

    def _with_distinct_rows(self) -> "Problem":
        source = distinct_rows(self.source, lambda: self.sample, self.n_clusters)
        return self if source is self.source else replace(self, source=source, _latest=None)

    def _accelerator(self, start: np.ndarray) -> Accelerator | None:
        steps = self._steps(start)
        size = curvature_sample_size(self.source.n_rows, self.source.n_features, self.n_clusters)
        if not (isinstance(steps, QuasiNewton) and size and self.is_large):
            return steps
        precision = self.rough()[0].criterion.scaling.dtype
        draw = partial(self._sample_update, size)
        return SampledNewton(steps, draw, self.radius(start), precision)

    def _steps(self, start: np.ndarray) -> Accelerator | None:
        """The accelerator that needs no sample."""
        _, metric, rule = self.criterion
        if rule.kernel == "hard":
            return None
        if not metric.traits.mean_minimises:
            # Other metrics than angular ones may be undefined for centres beyond the rows.
            return Extrapolation() if metric.traits.angular else None
        n_stored = self.source.n_stored
        n_steps = min(max(_SMALL_HISTORY, n_stored // 2) // start.size, 7)
        if self.is_large:  # beside such passes, a longer memory costs nothing
            n_steps = max(n_steps, min(n_stored // 16 // start.size, 30))
        return QuasiNewton(start.size, n_steps) if n_steps else None

    def _sample_update(self, size: int) -> Update:
        """The plain update on a fixed sample, in which a cluster without rows stays where it is."""
        rows = stratified_sample(self.source, self.features, size, None)
        rough, length = self.rough()

        def update(centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            statistics = accumulate(rows, rough.criterion, centres, MEANS)
            return statistics.objective, statistics.means(centres), statistics.feature_mass

        return partial(_in_unit, length, update)

    def radius(self, centres: np.ndarray) -> float:
        """The scaled RMS spread of the rows."""
        if self.criterion.metric.traits.angular:
            return 1.0
        radius = self.features.radius(self.criterion.scaling.scale)
        if not np.count_nonzero(self.features.spread):
            # Most rows are one point, so the radius is the range's, which an outlier inflates.
            radius = min(radius, float(np.median(np.linalg.norm(centres, axis=1))) or radius)
        return radius or 1.0

    def contraction(self, centres: np.ndarray) -> float:
        """How far fuzziness has drawn any two centres together; see `greatest_contraction`."""
        _, metric, rule = self.criterion
        means = updated(self.sample, self.criterion.with_rule(rule.hardened()), centres)
        if metric.traits.angular:
            centres, means = metric.directions(centres)[2], metric.directions(means)[2]
        return greatest_contraction(centres, means)

    def _watch(self) -> Callable[[np.ndarray, bool], None]:
        last = math.inf

        def watch(centres: np.ndarray, finished: bool) -> None:
            # Centres that start at a saddle draw together first, and then part.
            nonlocal last
            before, last = last, self.contraction(centres)
            if last > _COLLAPSING and (finished or last > before > _COLLAPSING):
                raise CollapseError

        return watch


def _in_unit(
    length: float, update: Update, centres: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Apply an update that measures in units of `length`."""
    if length == 1:
        return update(centres)
    objective, means, mass = update(centres / length)
    return objective * length * length, means * length, mass
