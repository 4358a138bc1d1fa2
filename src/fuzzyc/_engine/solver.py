"""Iterate an update to its fixed point: acceleration, stopping and progress."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from .._kernels.centres import has_settled
from .._utils.progress import Progress
from .passes import DistanceOverflowError

# From a state to its objective, the next state, and the weight behind each of that one's rows.
Update = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]

_WATCH_EVERY = 8
_REACH = 3.0  # times its last fall, by which a trial's objective may still fall
_ROUNDING = {4: 2.0**-21, 8: 2.0**-50}  # by the bytes of a number
_ROUGH_ERROR = 1e-6  # about the shortest step that float32 can tell
_ROUGH_BIAS = 1e-5  # the most by which its objective is off


class Accelerator(Protocol):
    """Chooses the points to try; see `QuasiNewton`."""

    def propose(self, point: np.ndarray, update: np.ndarray, mass: np.ndarray) -> np.ndarray: ...
    def retreat(self, rise: float, like: np.ndarray) -> np.ndarray: ...
    def forget(self) -> None: ...


class Solution(NamedTuple):
    state: np.ndarray
    # After each pass, the objective of the best point so far.
    history: list[float]
    converged: bool
    # The weight behind each row of the state, or behind each number if the data has gaps.
    mass: np.ndarray


def solve(
    update: Update,
    state: np.ndarray,
    *,
    error: float,
    radius: float,
    n_centres: int,
    max_passes: int,
    precision: np.dtype,
    accelerator: Accelerator | None = None,
    rough_update: Update | None = None,
    watch: Callable[[np.ndarray, bool], None] | None = None,
    report_unit: float | None = None,
    to_beat: float = math.inf,
    descends: bool = True,
) -> Solution:
    """Repeat the update until no row of the state moves by `error` radii; see `has_settled`.

    An error of 0 runs `max_passes` updates. If the plain update `descends` the objective, an
    accelerator's step must too. `rough_update`, the same in float32, serves until the end is near,
    but never decides that it has come. `watch` sees the state now and then, and whether it is the
    last. With `report_unit`, a progress bar shows the objective times that. A trial is given up
    once its objective falls too slowly to get below `to_beat`.
    """
    rounding = _ROUNDING[precision.itemsize]
    slack = rounding if rough_update is None else _ROUNDING[4]  # a rise that may be rounding
    slack = slack if descends else 1.0
    history: list[float] = []
    plain = state  # the plain update of the last accepted point
    converged, n_rejected, history_is_rough = False, 0, rough_update is not None
    with Progress(report_unit is not None, max_passes) as progress:
        while len(history) < max_passes and not converged:
            try:
                objective, updated, mass = (rough_update or update)(state)
            except (DistanceOverflowError, FloatingPointError, np.linalg.LinAlgError):
                if state is plain:
                    raise
                objective = math.inf  # a trial step went too far
            if state is not plain and not objective <= history[-1] + slack * abs(history[-1]):
                assert accelerator is not None
                history.append(history[-1])
                n_rejected += 1
                if n_rejected < 3 and math.isfinite(objective):
                    state = accelerator.retreat(objective - history[-1], plain)
                else:
                    accelerator.forget()
                    state = plain
            else:
                history.append(objective)
                plain, plain_mass, n_rejected = updated, mass, 0
                if (
                    len(history) > 2
                    and objective - to_beat > _REACH * (history[-2] - objective) > 0
                ):
                    break
                if rough_update is None:
                    if history_is_rough:
                        history = [max(past, objective) for past in history]
                        history_is_rough, slack = False, rounding
                    converged = error > 0 and has_settled(
                        state, plain, error, radius, rounding, n_centres
                    )
                elif has_settled(state, plain, 4 * max(error, _ROUGH_ERROR), radius, slack, 0):
                    rough_update, slack = None, _ROUGH_BIAS
                if accelerator is None or converged or len(history) == max_passes:
                    state = plain
                else:
                    state = accelerator.propose(state, plain, mass)
            progress.step(objective=history[-1] * (report_unit or 0))
            finished = converged or len(history) == max_passes
            if watch and (finished or len(history) % _WATCH_EVERY == 0):
                watch(plain, finished)
    return Solution(plain, history, converged, plain_mass)
