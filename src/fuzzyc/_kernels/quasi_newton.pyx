"""Choosing the next centres to try."""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from .arrays cimport add_multiple, dot, doubles, empty_like

import numpy as np

cnp.import_array()


cdef enum:
    MOST_SLOTS = 32


@cython.final
cdef class QuasiNewton:
    """L-BFGS on the objective as a function of the centres.

    The plain update is a scaled gradient step, grad J = 2 mass (v - update), so each pass yields
    the gradient for nothing and 1 / mass is the natural first guess at the inverse Hessian.
    """
    cdef cnp.ndarray store
    cdef double* moves       # s: changes of the point, one line each
    cdef double* turns       # y: changes of the gradient
    cdef double* point
    cdef double* gradient    # halved
    cdef double* direction   # the next point is point - direction
    cdef double[MOST_SLOTS] curvatures
    cdef double scaling, step_length, unit
    cdef Py_ssize_t size, n_slots, n_pairs
    cdef bint started

    def __cinit__(self, Py_ssize_t size, Py_ssize_t n_steps):
        """Remember the last `n_steps`, each as two arrays of `size`."""
        self.size, self.n_slots, self.step_length = size, min(n_steps + 1, MOST_SLOTS), 1
        self.store = np.empty((2 * self.n_slots + 3) * size)
        self.point = doubles(self.store)
        self.gradient, self.direction = self.point + size, self.point + 2 * size
        self.moves = self.point + 3 * size
        self.turns = self.moves + self.n_slots * size

    def forget(self):
        self.n_pairs, self.step_length = 0, 1

    def restart(self):
        """Forget the last point too, so that the step from it teaches nothing."""
        self.forget()
        self.started = False

    def propose(
        self, cnp.ndarray point not None, cnp.ndarray update not None, cnp.ndarray mass,
        lengthen=None,
    ):
        """Accept a point, and return the next one to try: at first, `update` itself.

        `lengthen` turns a plain step into a Newton step, and so betters that first guess.
        """
        cdef const double* x = doubles(point)
        cdef const double* plain = doubles(update)
        cdef cnp.ndarray shares_of_mass = empty_like(mass)
        cdef double* masses = doubles(shares_of_mass)
        cdef Py_ssize_t n = self.size, n_rows = cnp.PyArray_SIZE(mass), width = n // n_rows, r, j
        cdef double* q = self.direction
        cdef double inverse
        # Masses are taken relative to their first total, so that no size of weight overflows.
        for r in range(n_rows if self.unit == 0 else 0):
            self.unit += doubles(mass)[r]
        for r in range(n_rows):
            masses[r] = doubles(mass)[r] / self.unit if self.unit > 0 else 0
            for j in range(r * width, (r + 1) * width):
                if masses[r] == 0 and x[j] != plain[j]:
                    # An empty cluster has been moved, which is no step along any gradient.
                    self.restart()
                    return update
                q[j] = masses[r] * (x[j] - plain[j])
        if self.started:
            self.learn(x, q, masses, n_rows)
        self.started = True
        memcpy(self.point, x, n * sizeof(double))
        memcpy(self.gradient, q, n * sizeof(double))
        if self.n_pairs == 0 and self.step_length == 1 and lengthen is None:
            return update

        # The two-loop recursion. One slot is kept free for the pair that `learn` may refuse.
        cdef Py_ssize_t oldest = max(self.n_pairs - (self.n_slots - 1), 0), pair, slot
        cdef double[MOST_SLOTS] shares
        for pair in range(self.n_pairs - 1, oldest - 1, -1):
            slot = pair % self.n_slots
            shares[slot] = dot(self.moves + slot * n, q, n) / self.curvatures[slot]
            add_multiple(q, -shares[slot], self.turns + slot * n, n)
        cdef double scaling = self.scaling if self.n_pairs and lengthen is None else 1
        for r in range(n_rows):
            inverse = scaling / masses[r] if masses[r] > 0 else 0
            for j in range(r * width, (r + 1) * width):
                q[j] *= inverse
        if lengthen is not None:
            step = empty_like(update)
            memcpy(doubles(step), q, n * sizeof(double))
            step = lengthen(step)
            if step.size != n:
                raise TypeError("A step must keep its size.")
            memcpy(q, doubles(step), n * sizeof(double))
        for pair in range(oldest, self.n_pairs):
            slot = pair % self.n_slots
            add_multiple(q, shares[slot] - dot(self.turns + slot * n, q, n) / self.curvatures[slot],
                         self.moves + slot * n, n)
        if lengthen is None:
            return self.step(self.step_length, update)
        if dot(self.gradient, q, n) > 0:
            return self.step(1, update)
        self.forget()  # `lengthen` need not be linear, so the result can point uphill
        return update

    def retreat(self, double rise, cnp.ndarray like not None):
        """Return a shorter step, after the last one raised the objective by `rise`."""
        cdef double slope = 2 * self.unit * dot(self.gradient, self.direction, self.size)
        cdef double share = slope / (2 * (rise + slope))  # the low point of the parabola
        return self.step(min(share, 0.5) if share > 0.1 else 0.1, like)

    cdef void learn(
        self, const double* x, const double* gradient, const double* masses, Py_ssize_t n_rows
    ) noexcept:
        cdef Py_ssize_t n = self.size, slot = self.n_pairs % self.n_slots, width = n // n_rows, j, r
        cdef double* s = self.moves + slot * n
        cdef double* y = self.turns + slot * n
        cdef double length = 0
        for j in range(n):
            s[j], y[j] = x[j] - self.point[j], gradient[j] - self.gradient[j]
        for r in range(n_rows):
            if masses[r] > 0:
                length += dot(y + r * width, y + r * width, width) / masses[r]
        self.curvatures[slot] = dot(s, y, n)
        if self.curvatures[slot] > 0 and length > 0:
            self.scaling, self.step_length = self.curvatures[slot] / length, 1
            self.n_pairs += 1
        else:
            # The objective curves downwards here, as it does on leaving a saddle.
            self.step_length *= 2

    cdef cnp.ndarray step(self, double factor, cnp.ndarray like):
        cdef cnp.ndarray result = empty_like(like)
        cdef double* proposal = doubles(result)
        cdef Py_ssize_t j
        for j in range(self.size):
            self.direction[j] *= factor
            proposal[j] = self.point[j] - self.direction[j]
        return result
