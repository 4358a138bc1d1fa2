"""The small steps between passes, compiled because on small data they cost as much as a pass."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_lapack cimport dposv

import numpy as np

cnp.import_array()

cdef enum:
    MEMORY = 6


cdef double* doubles(cnp.ndarray array) except NULL:
    if cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE or not cnp.PyArray_ISCARRAY_RO(array):
        raise TypeError("Expected a C-contiguous float64 array.")
    return <double*>cnp.PyArray_DATA(array)


cdef cnp.ndarray empty_like(cnp.ndarray array):
    return cnp.PyArray_EMPTY(cnp.PyArray_NDIM(array), cnp.PyArray_DIMS(array), cnp.NPY_DOUBLE, 0)


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    # Four running sums vectorise, and unlike threaded BLAS always add in one order.
    cdef double[4] totals = [0, 0, 0, 0]
    cdef Py_ssize_t j, lane
    for j in range(n // 4):
        for lane in range(4):
            totals[lane] += a[4 * j + lane] * b[4 * j + lane]
    for j in range(n - n % 4, n):
        totals[0] += a[j] * b[j]
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


def weighted_means(cnp.ndarray sums not None, cnp.ndarray centres not None):
    """Return sum w x / sum w for each cluster. A cluster without mass keeps its centre."""
    cdef Py_ssize_t n_clusters = cnp.PyArray_DIM(centres, 0), n = cnp.PyArray_DIM(centres, 1), r, d
    if cnp.PyArray_SIZE(sums) < 1 + n_clusters * (1 + n):
        raise TypeError("These sums hold no means.")
    cdef cnp.ndarray result = empty_like(centres)
    cdef const double* mass = doubles(sums) + 1
    cdef const double* old = doubles(centres)
    cdef double* new = doubles(result)
    for r in range(n_clusters):
        if mass[r] > 0:
            for d in range(r * n, (r + 1) * n):
                new[d] = mass[n_clusters + d] / mass[r]
        else:
            memcpy(new + r * n, old + r * n, n * sizeof(double))
    return result


def largest_movement(cnp.ndarray before not None, cnp.ndarray after not None, double rounding):
    """Return the longest distance between matching rows, less their relative rounding error."""
    cdef Py_ssize_t n = cnp.PyArray_DIM(before, 1), r, d
    cdef const double* old = doubles(before)
    cdef const double* new = doubles(after)
    cdef double largest = 0, total, gap
    for r in range(cnp.PyArray_DIM(before, 0)):
        total = 0
        for d in range(r * n, (r + 1) * n):
            gap = max(fabs(new[d] - old[d]) - rounding * fabs(old[d]), 0.0)
            total += gap * gap
        largest = max(largest, total)
    return sqrt(largest)


def count_merged(cnp.ndarray centres not None, cnp.ndarray reach not None):
    """Count the centres that have an earlier one within the reach of both."""
    cdef Py_ssize_t n = cnp.PyArray_DIM(centres, 1), r, s, d, n_merged = 0
    cdef const double* v = doubles(centres)
    cdef const double* radius = doubles(reach)
    cdef double total, limit
    for r in range(cnp.PyArray_DIM(centres, 0)):
        for s in range(r):
            total, limit = 0, min(radius[r], radius[s]) ** 2
            for d in range(n):
                total += (v[r * n + d] - v[s * n + d]) ** 2
                if total > limit:
                    break
            else:
                n_merged += 1
                break
    return n_merged


@cython.final
cdef class Anderson:
    """Anderson acceleration: mixes the last few plain updates so that their steps cancel."""
    cdef cnp.ndarray store
    cdef double* step_changes
    cdef double* update_changes
    cdef double* last_step
    cdef double* last_update
    cdef double[MEMORY][MEMORY] gram
    cdef Py_ssize_t size, n_seen

    def __cinit__(self, Py_ssize_t size):
        self.size = size
        self.store = np.empty((2 * MEMORY + 2) * size)
        self.step_changes = doubles(self.store)
        self.update_changes = self.step_changes + MEMORY * size
        self.last_step = self.update_changes + MEMORY * size
        self.last_update = self.last_step + size

    def forget(self):
        self.n_seen = 0

    def propose(self, cnp.ndarray point not None, cnp.ndarray update not None):
        """Return the next point to try, or `update` itself when there is nothing better."""
        cdef const double* x = doubles(point)
        cdef const double* g = doubles(update)
        cdef Py_ssize_t n = self.size, slot = max(self.n_seen - 1, 0) % MEMORY, i, j
        cdef int count = min(self.n_seen, <Py_ssize_t>MEMORY), stride = MEMORY, one = 1, failed
        cdef double[MEMORY][MEMORY] system
        cdef double[MEMORY] mix
        for j in range(n if count else 0):
            self.step_changes[slot * n + j] = (g[j] - x[j]) - self.last_step[j]
            self.update_changes[slot * n + j] = g[j] - self.last_update[j]
        for j in range(n):
            self.last_step[j], self.last_update[j] = g[j] - x[j], g[j]
        self.n_seen += 1
        if count == 0:
            return update

        # mix = argmin |step - step_changes' mix|, by ridged normal equations
        for i in range(count):
            self.gram[i][slot] = self.gram[slot][i] = dot(
                self.step_changes + i * n, self.step_changes + slot * n, n)
            mix[i] = dot(self.step_changes + i * n, self.last_step, n)
        memcpy(system, self.gram, sizeof(system))
        for i in range(count):
            system[i][i] *= 1 + 1e-8
        dposv("U", &count, &one, &system[0][0], &stride, mix, &stride, &failed)
        if failed:
            self.forget()
            return update
        cdef cnp.ndarray result = update.copy()
        cdef double* proposal = doubles(result)
        for i in range(count):
            for j in range(n):
                proposal[j] -= mix[i] * self.update_changes[i * n + j]
        return result


@cython.final
cdef class Spreader:
    """Greedy k-means++ over weighted points, given their squared distances to each candidate."""
    cdef cnp.ndarray store
    cdef double* weights
    cdef double* nearest
    cdef double* scratch
    cdef Py_ssize_t n_points
    cdef bint started

    def __cinit__(self, Py_ssize_t n_points, cnp.ndarray weights, double cap):
        self.n_points = n_points
        self.store = np.empty((3, n_points))
        self.store[0] = 1 if weights is None else weights
        self.store[1] = cap
        self.weights = doubles(self.store)
        self.nearest = self.weights + n_points
        self.scratch = self.nearest + n_points

    def draw(self, cnp.ndarray uniforms not None):
        """Pick a point for each uniform number, by weight times distance to the nearest seed."""
        cdef cnp.npy_intp count = cnp.PyArray_SIZE(uniforms)
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &count, cnp.NPY_INTP, 0)
        cdef cnp.npy_intp* picks = <cnp.npy_intp*>cnp.PyArray_DATA(result)
        cdef const double* fractions = doubles(uniforms)
        cdef double total = 0
        cdef Py_ssize_t i, j, low, high
        if self.started:
            for i in range(self.n_points):
                total += self.weights[i] * self.nearest[i]
                self.scratch[i] = total
        if total == 0:
            for i in range(self.n_points):
                total += self.weights[i]
                self.scratch[i] = total
        for j in range(count):
            low, high = 0, self.n_points - 1
            while low < high:
                i = (low + high) // 2
                if self.scratch[i] > fractions[j] * total:
                    high = i
                else:
                    low = i + 1
            picks[j] = low
        return result

    def keep_best(self, cnp.ndarray distances not None):
        """Seed the candidate, a row of `distances`, that leaves the least cost; return which."""
        cdef Py_ssize_t n = self.n_points, candidate, best = 0, i
        if cnp.PyArray_DIM(distances, 1) != n:
            raise TypeError("Expected one distance for each point.")
        cdef const double* values = doubles(distances)
        cdef double cost, least = INFINITY
        for candidate in range(cnp.PyArray_DIM(distances, 0)):
            for i in range(n):
                self.scratch[i] = min(values[candidate * n + i], self.nearest[i])
            cost = dot(self.scratch, self.weights, n)
            # Ties go to the earlier candidate, however the sum happened to round.
            if cost < least * (1 - 1e-9):
                least, best = cost, candidate
        for i in range(n):
            self.nearest[i] = min(values[best * n + i], self.nearest[i])
        self.started = True
        return best
