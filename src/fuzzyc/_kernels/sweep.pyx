"""The fused pass: for each small tile of rows, load -> distances -> memberships -> sums.

Nothing of size N x R exists unless the caller hands in an array for it. This one source is built
per instruction set and precision; `real` comes from float32/ or float64/precision.pxi.
"""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.math cimport INFINITY, M_LN2, M_LOG2E, M_SQRT1_2, fabs, sqrt
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from functools import lru_cache

import numpy as np

cnp.import_array()

include "precision.pxi"
include "vectors.pxi"
include "elementary.pxi"
include "products.pxi"
include "tiles.pxi"
include "state.pxi"
include "distances.pxi"
include "memberships.pxi"
include "sums.pxi"
include "sparse.pxi"
include "rowwise.pxi"

# One value per row, or per row and cluster; NULL where the caller does not want it.
cdef struct Outputs:
    cnp.int32_t* labels
    real* nearest
    real* distances     # (R, N)
    real* memberships   # (N, R)


cdef void* output(cnp.ndarray array, Py_ssize_t size, Py_ssize_t itemsize) except? NULL:
    if array is None:
        return NULL
    if not (cnp.PyArray_ISCARRAY(array) and cnp.PyArray_SIZE(array) == size
            and cnp.PyArray_ITEMSIZE(array) == itemsize):
        raise TypeError("An output must be C-contiguous, and of the right size and precision.")
    return cnp.PyArray_DATA(array)


@cython.final
cdef class Pass:
    """A recipe and centres, laid out for the kernels. Threads may share one."""
    cdef Model model
    cdef SparseCentres sparse
    cdef Arena arena

    def __cinit__(self, recipe, cnp.ndarray centres not None, int collect=0, bint sparse=False):
        cdef Model* model = &self.model
        self.arena = Arena.__new__(Arena)
        model.metric = METRICS[recipe.metric]
        model.membership = MEMBERSHIPS[recipe.membership]
        model.collect = collect
        model.n_clusters = cnp.PyArray_DIM(centres, 0)
        model.n_features = cnp.PyArray_DIM(centres, 1)
        model.step = line_step(model.n_features)
        model.fuzzy_index = recipe.fuzzy_index
        model.exponent = <real>(1 / (<double>recipe.fuzzy_index - 1))
        model.noise = recipe.noise
        model.origin = self.copy(recipe.origin, 1, model.n_features)
        model.scale = self.copy(recipe.scale, 1, model.n_features)
        model.centres = self.copy(centres, model.n_clusters, model.n_features)
        model.gain = self.copy(recipe.gain, 1, model.n_clusters)
        model.offset = self.copy(recipe.offset, 1, model.n_clusters)
        model.mapped_centres = model.centres
        if model.membership == POSSIBILISTIC and model.gain == NULL:
            raise TypeError("Typicalities need a gain.")
        if model.membership == POSSIBILISTIC and model.fuzzy_index <= 3 and model.fuzzy_index != 2:
            model.series = self.copy(typicality_series(recipe.fuzzy_index), 1, N_TERMS)
        if model.metric in (COUNTS, YULE):
            model.coefficients = self.copy(recipe.coefficients, 1, 6)
        elif model.metric in (GAUSSIAN, MAHALANOBIS, ELLIPTIC):
            model.coefficients = self.copy(
                recipe.coefficients.reshape(-1, model.n_features),
                (1 if model.metric == MAHALANOBIS else model.n_clusters)
                * (1 if model.metric == GAUSSIAN else model.n_features), model.n_features)
        if model.metric in (MAHALANOBIS, COSINE, CORRELATION, JENSENSHANNON, COUNTS, YULE):
            self.map_centres(centres)
        if sparse:
            self.index_centres()

    cdef real* copy(self, cnp.ndarray array, Py_ssize_t n_lines, Py_ssize_t length) except? NULL:
        if array is None:
            return NULL
        if cnp.PyArray_SIZE(array) != n_lines * length:
            raise TypeError(f"Expected {n_lines} x {length} numbers, not {np.shape(array)}.")
        return padded_copy(self.arena, array, line_step(length))

    cdef map_centres(self, cnp.ndarray centres):
        cdef Model* model = &self.model
        cdef Matrix matrix = as_matrix(centres)
        cdef Py_ssize_t capacity = whole_vectors(model.n_clusters)
        cdef Tile tile = new_tile(self.arena, capacity, model.n_features, False)
        cdef Tile spare = new_tile(self.arena, capacity, model.n_features, False)
        cdef real* marks = self.arena.take(capacity)
        cdef real* mapped = self.arena.zeros(model.n_clusters * model.step)
        load_tile(&tile, &matrix, 0, NULL, NULL)
        transpose(map_rows(model, &tile, &spare, marks).values, tile.step, model.n_features,
                  model.n_clusters, mapped, model.step)
        model.mapped_centres, model.centre_marks = mapped, marks

    cdef index_centres(self):
        cdef Model* model = &self.model
        cdef Py_ssize_t step = whole_vectors(model.n_clusters), r, d
        cdef real* columns = self.arena.zeros(model.n_features * step)
        cdef Compensated* norms = <Compensated*>self.arena.zeros(
            model.n_clusters * sizeof(Compensated) // sizeof(real))
        transpose(model.mapped_centres, model.step, model.n_clusters, model.n_features,
                  columns, step)
        for d in range(model.n_features):
            for r in range(model.n_clusters):
                add_square(norms + r, columns[d * step + r], 1)
        self.sparse = SparseCentres(columns, norms)

    cdef Work new_work(self, Arena arena, Py_ssize_t n_rows):
        cdef Model* model = &self.model
        cdef Py_ssize_t n_features = 0 if self.sparse.columns != NULL else model.n_features
        cdef bint wide = (n_features >= WIDE_FEATURES and not model.collect & SCATTER
                          and model.metric in (EUCLIDEAN, SQEUCLIDEAN, GAUSSIAN, GIVEN))
        cdef Py_ssize_t capacity = min(tile_rows(n_features, model.n_clusters, wide),
                                       whole_vectors(n_rows))
        cdef Work work
        work.rows = work.mapped = work.spare = new_tile(arena, capacity, n_features, wide)
        if model.metric in (MAHALANOBIS, ELLIPTIC, COSINE, CORRELATION, JENSENSHANNON) or (
            model.collect & SCATTER
        ):
            work.mapped = new_tile(arena, capacity, n_features, False)
            work.spare = new_tile(arena, capacity, n_features, False)
        work.values = new_tile(arena, capacity, model.n_clusters, False)
        if self.sparse.columns != NULL:
            work.values.staging = arena.zeros(capacity * whole_vectors(model.n_clusters))
        work.marks = arena.zeros(6 * capacity)
        work.nearest, work.total = work.marks + capacity, work.marks + 2 * capacity
        work.factor, work.cost = work.marks + 3 * capacity, work.marks + 4 * capacity
        work.weight = work.marks + 5 * capacity
        return work

    def run(
        self, X, cnp.ndarray weights=None, double weight_unit=1, cnp.ndarray given=None,
        cnp.ndarray labels=None, cnp.ndarray nearest=None, cnp.ndarray distances=None,
        cnp.ndarray memberships=None,
    ):
        """Sweep the rows X, an array or CSR (data, indices, starts), and return their sums.

        The objective is not finite if a row holds NaN or inf, or its distances overflow.
        """
        cdef Model* model = &self.model
        cdef bint is_sparse = self.sparse.columns != NULL
        cdef Matrix dense = Matrix(NULL, 0, 0, 0, 0, 0, 0, False), known = dense, weighting = dense
        cdef SparseRows sparse = SparseRows(NULL, NULL, NULL)
        cdef Py_ssize_t n_rows, n_clusters = model.n_clusters, n_moments
        if is_sparse:
            n_rows, n_moments = len(X[2]) - 1, 0
            sparse = SparseRows(<double*>cnp.PyArray_DATA(X[0]),
                                <cnp.int32_t*>cnp.PyArray_DATA(X[1]),
                                <cnp.intp_t*>cnp.PyArray_DATA(X[2]))
            if model.collect:
                n_moments = ((2 if model.collect & SQUARES else 1) * model.n_features
                             * whole_vectors(n_clusters))
        else:
            dense = as_matrix(X)
            n_rows, n_moments = dense.n_rows, count_moments(model) * model.step
            if dense.n_columns != model.n_features:
                raise TypeError("Rows and centres differ in their number of features.")
        if model.metric == GIVEN:
            known = as_matrix(given)
            if known.n_rows != n_rows or known.n_columns != n_clusters:
                raise TypeError("One value must be given for each row and cluster.")
        cdef bint weighted = weights is not None
        if weighted:
            weighting = as_matrix(weights)
            if weighting.n_columns != n_rows or weighting.type_number != cnp.NPY_DOUBLE:
                raise TypeError("One float64 weight must be given for each row.")

        cdef Outputs outputs = Outputs(
            <cnp.int32_t*>output(labels, n_rows, 4), <real*>output(nearest, n_rows, sizeof(real)),
            <real*>output(distances, n_rows * n_clusters, sizeof(real)),
            <real*>output(memberships, n_rows * n_clusters, sizeof(real)))
        cdef cnp.npy_intp size = 1 + n_clusters + count_moments(model) * model.n_features
        cdef cnp.ndarray result = cnp.PyArray_ZEROS(1, &size, cnp.NPY_DOUBLE, 0)
        cdef double* sums = <double*>cnp.PyArray_DATA(result)
        cdef Arena arena = Arena.__new__(Arena)
        cdef Work work = self.new_work(arena, max(n_rows, 1))
        cdef Py_ssize_t capacity = work.values.capacity, first = 0, count, n_tiles = 0
        cdef Partial partial = Partial(
            arena.zeros(capacity), arena.zeros(n_clusters * LANES), arena.zeros(n_moments))

        with nogil:
            while first < n_rows:
                count = min(capacity, n_rows - first)
                load_weights(&work, &weighting if weighted else NULL, weight_unit, first, count)
                if is_sparse:
                    measure_sparse(model, &work, &self.sparse, &sparse, first, count)
                else:
                    load_tile(&work.rows, &dense, first, model.origin, model.scale)
                    if model.metric == GIVEN:
                        load_tile(&work.values, &known, first, NULL, NULL)
                    else:
                        measure(model, &work)
                share_out(model, &work, &partial, &outputs, first, count, n_rows)
                if is_sparse and model.collect:
                    add_sparse_moments(model, &work, &sparse, first, count, partial.moments)
                elif model.collect:
                    add_moments(model, &work, partial.moments)
                first += count
                n_tiles += 1
                if first == n_rows or n_tiles % TILES_PER_FLUSH == 0:
                    flush(model, &partial, capacity, weight_unit, not is_sparse, sums)
            if is_sparse and model.collect:
                finish_sparse_moments(model, partial.moments, weight_unit, sums)
        return result


cdef Py_ssize_t tile_rows(Py_ssize_t n_features, Py_ssize_t n_clusters, bint wide) noexcept nogil:
    # Long enough to pay for each loop's set-up, short enough to stay in the near caches.
    cdef Py_ssize_t n_rows = 64 if wide else 1024 // sizeof(real)
    if not wide and n_features + n_clusters <= 16:
        n_rows *= 2
    if 40 * 1024 < n_rows * (n_features + (0 if wide else n_clusters)) * sizeof(real) <= 80 * 1024:
        n_rows //= 2  # which brings the tile into the first-level cache
    while n_rows > 32 and n_rows * (n_features + n_clusters) * sizeof(real) > 400 * 1024:
        n_rows //= 2
    return n_rows


cdef void load_weights(
    Work* work, Matrix* weights, double unit, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    # Weights are divided by their unit, so that any size of them fits float32. Padding weighs 0.
    cdef Py_ssize_t i, step
    cdef const double* source
    cdef double inverse = 1 / unit
    if weights == NULL:
        if first == 0:
            fill(work.weight, whole_vectors(count), 1)
    else:
        source, step = <const double*>weights.data, weights.column_stride >> 3
        for i in range(count):
            work.weight[i] = <real>(source[(first + i) * step] * inverse)
    for i in range(count, whole_vectors(count)):
        work.weight[i] = 0


cdef void share_out(
    Model* model, Work* work, Partial* partial, Outputs* outputs, Py_ssize_t first,
    Py_ssize_t count, Py_ssize_t n_rows,
) noexcept nogil:
    # Turn distances into weighted memberships, handing over what the caller asked for.
    cdef Py_ssize_t r, i, n = whole_vectors(count)
    cdef bint labels_only = model.membership == HARD and not (
        model.collect or outputs.memberships != NULL)
    if model.gain != NULL or model.offset != NULL:
        weigh_clusters(model, work)
    if outputs.distances != NULL:
        for r in range(model.n_clusters):
            memcpy(outputs.distances + r * n_rows + first, line_of(&work.values, r),
                   count * sizeof(real))
    find_nearest(model, work)
    # Times 0 is NaN for a row that is not finite, whatever the rule makes of it.
    for i in range(n):
        partial.cost[i] += work.nearest[i] * <real>0
    if outputs.nearest != NULL:
        memcpy(outputs.nearest + first, work.nearest, count * sizeof(real))
    if outputs.labels != NULL:
        find_winners(model, work, work.total)
        for i in range(count):
            outputs.labels[first + i] = <cnp.int32_t>work.total[i]
    if labels_only:
        for i in range(n):
            partial.cost[i] += lesser(model.noise, work.nearest[i]) * work.weight[i]
        return

    apply_membership(model, work, outputs.memberships == NULL and not model.collect & UNRAISED)
    for i in range(n):
        partial.cost[i] += work.cost[i] * work.weight[i]
    if outputs.memberships != NULL:
        scale_lines(&work.values, model.n_clusters, work.factor, True, NULL)
        transpose(work.values.values, work.values.step, model.n_clusters, count,
                  outputs.memberships + first * model.n_clusters, model.n_clusters)
        fill(work.factor, n, 1)
    if model.collect:
        for i in range(n):
            work.factor[i] *= work.weight[i]
        if model.collect == MEANS and not work.rows.wide and (
            0 < work.rows.n_features < model.n_clusters
        ):
            # sum (w f) x = sum w (f x), and the rows are the shorter of the two to scale.
            scale_lines(&work.rows, work.rows.n_features, work.factor, True, NULL)
            scale_lines(&work.values, model.n_clusters, work.factor, False, partial.mass)
        else:
            scale_lines(&work.values, model.n_clusters, work.factor, True, partial.mass)
