"""A fuzzy index that suits the data."""

from bisect import bisect

import numpy as np

from .._data.rows import Rows
from .memberships import HARD, Fuzzy
from .passes import nearest, updated
from .problem import Problem
from .sampling import GOLDEN
from .seeding import first_seeds

_SHARPENING = 0.8
_MOST_CONTRACTION = 1.7
_TRIAL_ERROR = 1e-3
_TRIAL_ROUNDS = 5
_TRIAL_PASSES = 5
_POWER_STEPS = 8
_FAR = 100  # times the median squared distance: such rows would drag the mean out of the data
_SIDES = np.array([[1.0], [-1.0]])


def sharpening(first: float, n_varying: int) -> list[float]:
    """Ever lower fuzzy indices, down to far below the 1 + 2 / (D - 2) at which noise merges.

    1 / (m - 1) is a whole number, so that memberships need no logarithm, except in steps that
    would be too coarse for it. Two digits keep rounding from setting one fit apart from another.
    """
    exponents: list[float] = [_rounded(1 / (first - 1))]
    while exponents[-1] < 4 * n_varying:
        following = exponents[-1] / _SHARPENING
        exponents.append(_rounded(following) if following > 3 else round(following, 1))
    return [1 + 1 / exponent for exponent in exponents]


def _rounded(exponent: float) -> int:
    return round(float(f"{exponent + 0.06:.2g}"))  # symmetric data gives exact halves


def adaptive_indices(problem: Problem) -> list[float]:
    """The fuzziest index that keeps the centres well apart, and then the sharper ones.

    It starts from 1 + 2 L / (1 + 2 L), below the bound of `leading_share`. That bound holds for
    the data as a whole, so a trial fit checks on centres that share a cluster. Nothing here is
    random: fits from different seeds then have the same m, and their objectives compare.
    """
    problem, n_varying = problem.rough()[0], problem.features.n_varying
    # A squared metric doubles both L and the m - 1 that gives the same memberships.
    share = max(leading_share(problem), 1 / n_varying)
    excess = 2 * share / (1 + 2 * share / problem.criterion.metric.traits.power)
    indices = sharpening(1 + min(excess, 1.0), n_varying)
    trial = problem.on(problem.sample)
    seeds = first_seeds(trial.sample, trial.criterion, trial.n_clusters, np.random.default_rng(0))
    start = trial.update(seeds)[1]

    def keeps_apart(index: float) -> bool:
        centres, before = start, 1.0
        for _ in range(_TRIAL_ROUNDS):
            solution = trial.with_rule(Fuzzy(index)).solve(centres, _TRIAL_ERROR, _TRIAL_PASSES)
            if (contraction := trial.contraction(centres := solution.state)) > _MOST_CONTRACTION:
                return False
            if solution.converged or contraction < 1.03 * before:  # no longer drawing together
                break
            before = contraction
        return True

    # The first index usually serves.
    first = (
        0
        if keeps_apart(indices[0])
        else bisect(indices, False, 1, len(indices) - 1, key=keeps_apart)
    )
    return indices[min(first, len(indices) - 1) :]


def leading_share(problem: Problem) -> float:
    """L: the top eigenvalue of the mean outer product of the centred rows, each of length 1.

    The mean attracts every centre once m >= 1 / (1 - 2 L) (Yu, Cheng and Huang 2004). At m = 2,
    an update multiplies the gap between two centres near the mean by up to 4 L. So the update
    itself serves as the power iteration, for any metric and for sparse rows.
    """
    sample, features = problem.sample, problem.features
    hard = problem.criterion.with_rule(HARD)
    middle = hard.scaling.apply(features.median[None])
    squares, weights = nearest(sample, hard, middle), sample.all_weights()
    counted = (squares > 0) & (weights > 0)
    if counted.any() and (far := squares > _FAR * np.median(squares[counted])).any():
        sample = Rows(sample.X, weights * ~far, sample.n_threads)
    mean = updated(sample, hard, middle)

    length = np.sqrt(np.square(mean).sum()) if hard.metric.traits.angular else problem.radius(mean)
    # Any start will do that no symmetry of the data can cancel.
    gap = features.varying * (np.cumsum(features.varying) * GOLDEN % 1 - 0.4)
    fuzzy, step = hard.with_rule(Fuzzy(2)), (length or 1.0) / 128
    for _ in range(_POWER_STEPS):
        gap *= step / (np.sqrt(np.square(gap).sum()) or 1.0)
        first, second = updated(sample, fuzzy, mean + _SIDES * gap)
        gap = (first - second) / 2
    return float(np.sqrt(np.square(gap).sum()) / step / 4)
