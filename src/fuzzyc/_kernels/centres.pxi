# Centres from sums, and what the solver asks about them.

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


def mean_squares(cnp.ndarray sums not None, cnp.ndarray centres not None):
    """Return sum w (x - v)^2 / sum w for each cluster and feature; 0 without mass."""
    cdef Py_ssize_t n_clusters = cnp.PyArray_DIM(centres, 0), n = cnp.PyArray_DIM(centres, 1), r, d
    if cnp.PyArray_SIZE(sums) < 1 + n_clusters * (1 + n):
        raise TypeError("These sums hold no squares.")
    cdef cnp.ndarray result = empty_like(centres)
    cdef const double* mass = doubles(sums) + 1
    cdef const double* squares = doubles(sums) + cnp.PyArray_SIZE(sums) - n_clusters * n
    cdef double* variances = doubles(result)
    for r in range(n_clusters):
        for d in range(r * n, (r + 1) * n):
            variances[d] = squares[d] / mass[r] if mass[r] > 0 else 0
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


def count_merged(cnp.ndarray centres not None, cnp.ndarray variances not None, double rounding):
    """Count the centres that lie on an earlier one, and the clusters that are wider than a point.

    Two centres coincide within a hundredth of both clusters' radii, or within rounding.
    """
    cdef Py_ssize_t n_clusters = cnp.PyArray_DIM(centres, 0), n = cnp.PyArray_DIM(centres, 1)
    cdef Py_ssize_t r, s, d, n_merged = 0, n_wide = 0
    cdef cnp.ndarray store = np.empty(n_clusters)
    cdef const double* v = doubles(centres)
    cdef const double* squares = doubles(variances)
    cdef double* reach = doubles(store)
    cdef double total, blur
    for r in range(n_clusters):
        total, blur = 0, rounding * rounding * dot(v + r * n, v + r * n, n)
        for d in range(n):
            total += squares[r * n + d]
        reach[r] = 1e-4 * fabs(total) + blur
        n_wide += total > blur
        for s in range(r):
            total = 0
            for d in range(n):
                total += (v[r * n + d] - v[s * n + d]) * (v[r * n + d] - v[s * n + d])
                if total > min(reach[r], reach[s]):
                    break
            else:
                n_merged += 1
                break
    return n_merged, n_wide
