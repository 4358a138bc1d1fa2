"""The small steps between passes, compiled because on small data they cost as much as a pass."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy

import numpy as np

cnp.import_array()

cdef enum:
    MEMORY = 8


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


cdef inline void add_multiple(double* y, double a, const double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        y[j] += a * x[j]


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
    cdef double[MEMORY] curvatures
    cdef double scaling, boldness
    cdef Py_ssize_t size, n_pairs
    cdef bint started

    def __cinit__(self, Py_ssize_t size):
        self.size, self.boldness = size, 1
        self.store = np.empty((2 * MEMORY + 3) * size)
        self.point = doubles(self.store)
        self.gradient, self.direction = self.point + size, self.point + 2 * size
        self.moves, self.turns = self.point + 3 * size, self.point + (3 + MEMORY) * size

    def forget(self):
        self.n_pairs, self.boldness = 0, 1

    def propose(self, cnp.ndarray point not None, cnp.ndarray update not None, cnp.ndarray mass):
        """Accept a point, and return the next one to try: at first, `update` itself."""
        cdef const double* x = doubles(point)
        cdef const double* plain = doubles(update)
        cdef const double* masses = doubles(mass)
        cdef Py_ssize_t n = self.size, n_rows = cnp.PyArray_SIZE(mass), width = n // n_rows, r, j
        cdef double* q = self.direction
        cdef double inverse
        for r in range(n_rows):
            for j in range(r * width, (r + 1) * width):
                q[j] = masses[r] * (x[j] - plain[j])
        if self.started:
            self.learn(x, q, masses, n_rows)
        self.started = True
        memcpy(self.point, x, n * sizeof(double))
        memcpy(self.gradient, q, n * sizeof(double))
        if self.n_pairs == 0 and self.boldness == 1:
            return update

        # The two-loop recursion. One slot is kept free for the pair that `learn` may refuse.
        cdef Py_ssize_t oldest = max(self.n_pairs - (MEMORY - 1), 0), pair, slot
        cdef double[MEMORY] shares
        for pair in range(self.n_pairs - 1, oldest - 1, -1):
            slot = pair % MEMORY
            shares[slot] = dot(self.moves + slot * n, q, n) / self.curvatures[slot]
            add_multiple(q, -shares[slot], self.turns + slot * n, n)
        for r in range(n_rows):
            inverse = (self.scaling if self.n_pairs else 1) / masses[r] if masses[r] > 0 else 0
            for j in range(r * width, (r + 1) * width):
                q[j] *= inverse
        for pair in range(oldest, self.n_pairs):
            slot = pair % MEMORY
            add_multiple(q, shares[slot] - dot(self.turns + slot * n, q, n) / self.curvatures[slot],
                         self.moves + slot * n, n)
        return self.step(self.boldness, update)

    def retreat(self, double rise, cnp.ndarray like not None):
        """Return a shorter step, after the last one raised the objective by `rise`."""
        cdef double slope = 2 * dot(self.gradient, self.direction, self.size)
        cdef double share = slope / (2 * (rise + slope))  # the low point of the parabola
        return self.step(min(share, 0.5) if share > 0.1 else 0.1, like)

    cdef void learn(
        self, const double* x, const double* gradient, const double* masses, Py_ssize_t n_rows
    ) noexcept:
        cdef Py_ssize_t n = self.size, slot = self.n_pairs % MEMORY, width = n // n_rows, j, r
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
            self.scaling, self.boldness = self.curvatures[slot] / length, 1
            self.n_pairs += 1
        else:
            # The objective curves downwards here, as it does on leaving a saddle.
            self.boldness *= 2

    cdef cnp.ndarray step(self, double factor, cnp.ndarray like):
        cdef cnp.ndarray result = empty_like(like)
        cdef double* proposal = doubles(result)
        cdef Py_ssize_t j
        for j in range(self.size):
            self.direction[j] *= factor
            proposal[j] = self.point[j] - self.direction[j]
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
