"""The fused pass: for each small tile of rows, load -> distances -> memberships -> sums.

Nothing of size N x R exists unless the caller hands in an array for it. This one source is built
per instruction set and precision; `real` comes from float32/ or float64/precision.pxd.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN, fabs, rint
from libc.string cimport memcpy
from precision cimport LEAST_EXPONENT, TILES_PER_FLUSH, real

from .arrays cimport doubles
from .elementary cimport lesser
from .layout cimport (
    BRAYCURTIS, CANBERRA, CHEBYSHEV, CITYBLOCK, CORRELATION, COSINE, COUNTS, ELLIPTIC, EUCLIDEAN,
    FUZZY, GAUSSIAN, GIVEN, HARD, JENSENSHANNON, MAHALANOBIS, POSSIBILISTIC, PRECOMPUTED, SOFTMAX,
    SQEUCLIDEAN, YULE, Plan, RowSummary, Tile, Work, fill, line_of,
)
from .memberships cimport (
    MOST_WHOLE_EXPONENT, N_TERMS, apply_rule, find_nearest, find_pooled_winners, find_runners_up,
    find_winners, pool_pieces, scale_lines, weigh_clusters,
)
from .statistics cimport MEANS, SCATTER, SQUARES, UNRAISED, Statistics, Totals
from .vectors cimport LANES, whole_vectors

from functools import lru_cache

import numpy as np

cnp.import_array()

# A .pxd holds inline functions only, and these stages share large ones, such as `multiply`, that
# must exist once in each build. Each stage may call those before it.
include "tiles.pxi"
include "narrowing.pxi"
include "distances.pxi"
include "masked_sums.pxi"
include "gaps.pxi"
include "sums.pxi"
include "sparse.pxi"
include "rowwise.pxi"

METRICS = {
    "euclidean": EUCLIDEAN, "sqeuclidean": SQEUCLIDEAN, "gaussian": GAUSSIAN,
    "mahalanobis": MAHALANOBIS, "elliptic": ELLIPTIC, "cosine": COSINE,
    "correlation": CORRELATION, "cityblock": CITYBLOCK, "chebyshev": CHEBYSHEV,
    "canberra": CANBERRA, "braycurtis": BRAYCURTIS, "jensenshannon": JENSENSHANNON,
    "counts": COUNTS, "yule": YULE, "precomputed": PRECOMPUTED,
}
RULES = {
    "fuzzy": FUZZY, "hard": HARD, "softmax": SOFTMAX, "possibilistic": POSSIBILISTIC,
    "given": GIVEN,
}


@lru_cache
def typicality_series(double m):
    # (1 + x)^-m on [0, 1] in powers of x - 1/2. Up to m = 3 the error is near rounding.
    fit = np.polynomial.Chebyshev.interpolate(lambda s: (1.5 + s) ** -m, N_TERMS - 1, (-0.5, 0.5))
    terms = fit.convert(kind=np.polynomial.Polynomial).coef
    return np.pad(terms, (0, N_TERMS - len(terms)))


# One value per row, or per row and cluster; NULL where the caller does not want it.
cdef struct Outputs:
    cnp.int32_t* labels
    real* nearest
    real* runner_up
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
    """A criterion and centres, laid out for the kernels. Threads may share one."""
    cdef Plan plan
    cdef SparseCentres sparse
    cdef ExactScaling exact  # only for a scaling of more precision than this build's
    cdef Arena arena
    cdef double objective_factor

    def __cinit__(self, criterion, cnp.ndarray centres not None, int collect=0, bint sparse=False):
        cdef Plan* plan = &self.plan
        scaling, metric, rule = criterion
        self.arena = Arena.__new__(Arena)
        plan.collect = collect
        plan.n_clusters = cnp.PyArray_DIM(centres, 0)
        plan.n_features = cnp.PyArray_DIM(centres, 1)
        plan.step = line_step(plan.n_features)
        plan.origin = self.copy(scaling.origin, 1, plan.n_features)
        plan.scale = self.copy(scaling.scale, 1, plan.n_features)
        plan.mapped_centres = plan.centres = self.copy(centres, plan.n_clusters, plan.n_features)
        self.read_rule(rule)
        self.read_metric(metric)
        plan.sums_directions = (plan.metric in (COSINE, CORRELATION) and collect == MEANS
                                and plan.rule != GIVEN)
        if plan.metric in (MAHALANOBIS, COSINE, CORRELATION, JENSENSHANNON, COUNTS, YULE):
            self.map_centres(centres)
        if sparse:
            self.index_centres()
        elif sizeof(real) < cnp.PyArray_ITEMSIZE(scaling.origin):
            self.keep_exactly(scaling.origin, scaling.scale)
        elif metric.traits.takes_gaps and not collect & SCATTER:
            self.expect_gaps()

    cdef read_rule(self, rule):
        cdef Plan* plan = &self.plan
        cdef double fuzzy_index = rule.fuzzy_index
        plan.rule = RULES[rule.kernel]
        plan.fuzzy_index, plan.exponent = <real>fuzzy_index, <real>(1 / (fuzzy_index - 1))
        cdef double whole = rint(1 / (fuzzy_index - 1))
        # The tolerance is the rounding of m itself.
        if 2 <= whole <= MOST_WHOLE_EXPONENT and fabs(1 + 1 / whole - fuzzy_index) < 5e-16:
            plan.whole_exponent = <int>whole
            plan.least_base = <real>(2.0 ** (<double>LEAST_EXPONENT / whole))
        plan.noise = rule.noise
        plan.gain = self.copy(rule.gain, 1, plan.n_clusters)
        plan.offset = self.copy(rule.offset, 1, plan.n_clusters)
        plan.owners = self.copy(rule.owners, 1, plan.n_clusters)
        plan.n_owners = plan.n_clusters if plan.owners == NULL else rule.owners.max() + 1
        self.objective_factor = rule.objective_factor
        if plan.rule == POSSIBILISTIC and plan.fuzzy_index <= 3 and plan.fuzzy_index != 2:
            plan.series = self.copy(typicality_series(fuzzy_index), 1, N_TERMS)

    cdef read_metric(self, metric):
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t n = plan.n_features
        traits = metric.traits
        plan.metric = METRICS[traits.kernel]
        if plan.metric in (COUNTS, YULE):
            plan.count_ratio = self.copy(np.array(traits.count_ratio, float).ravel(), 1, 6)
        elif plan.metric == GAUSSIAN:
            plan.inverse_widths = self.copy(metric.inverse_widths[:], plan.n_clusters, n)
        elif plan.metric in (MAHALANOBIS, ELLIPTIC):
            plan.whitening = self.copy(metric.whitening.reshape(-1, n),
                                       n if plan.metric == MAHALANOBIS else n * plan.n_clusters, n)

    cdef real* copy(self, cnp.ndarray array, Py_ssize_t n_lines, Py_ssize_t length) except? NULL:
        if array is None:
            return NULL
        if cnp.PyArray_SIZE(array) != n_lines * length:
            raise TypeError(f"Expected {n_lines} x {length} numbers, not {np.shape(array)}.")
        return padded_copy(self.arena, array, line_step(length))

    cdef map_centres(self, cnp.ndarray centres):
        cdef Plan* plan = &self.plan
        cdef Matrix matrix = as_matrix(centres)
        cdef Py_ssize_t capacity = whole_vectors(plan.n_clusters)
        cdef Tile tile = new_tile(self.arena, capacity, plan.n_features, False)
        cdef Tile spare = new_tile(self.arena, capacity, plan.n_features, False)
        cdef real* lengths = self.arena.take(capacity)
        cdef real* mapped = self.arena.zeros(plan.n_clusters * plan.step)
        load_tile(&tile, &matrix, 0, NULL, NULL)
        plan.centre_summary = RowSummary(self.arena.take(capacity), self.arena.take(capacity))
        transpose(map_rows(plan, &tile, &spare, &plan.centre_summary, lengths).values, tile.step,
                  plan.n_features, plan.n_clusters, mapped, plan.step)
        plan.mapped_centres = mapped

    cdef keep_exactly(self, cnp.ndarray origin, cnp.ndarray scale):
        cdef Py_ssize_t n = self.plan.n_features, n_rows = 16 * (16 // n) or 1, row
        cdef double* lines = <double*>self.arena.take(
            2 * n_rows * n * sizeof(double) // sizeof(real))
        for row in range(n_rows):
            memcpy(lines + row * n, doubles(origin), n * sizeof(double))
            memcpy(lines + (n_rows + row) * n, doubles(scale), n * sizeof(double))
        self.exact = ExactScaling(lines, lines + n_rows * n, n_rows)

    cdef expect_gaps(self):
        cdef Plan* plan = &self.plan
        cdef real* counted = self.arena.zeros(plan.step)
        cdef Py_ssize_t j, n_used = 0
        for j in range(plan.n_features):
            n_used += plan.scale[j] != 0
        for j in range(plan.n_features):
            counted[j] = plan.scale[j] != 0 or n_used == 0
        plan.takes_gaps, plan.counted, plan.n_counted = True, counted, n_used or plan.n_features

    cdef index_centres(self):
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t step = whole_vectors(plan.n_clusters), r, d
        cdef real* columns = self.arena.zeros(plan.n_features * step)
        cdef Compensated* norms = <Compensated*>self.arena.zeros(
            plan.n_clusters * sizeof(Compensated) // sizeof(real))
        transpose(plan.mapped_centres, plan.step, plan.n_clusters, plan.n_features,
                  columns, step)
        cdef real* inverse_widths = NULL
        if plan.metric == GAUSSIAN:
            inverse_widths = self.arena.zeros(plan.n_features * step)
            transpose(plan.inverse_widths, plan.step, plan.n_clusters, plan.n_features,
                      inverse_widths, step)
        self.sparse = SparseCentres(columns, norms, inverse_widths)
        for d in range(plan.n_features):
            for r in range(plan.n_clusters):
                add_square(norms + r,
                           columns[d * step + r] * factor_at(&self.sparse, d * step + r), 1)

    cdef Work new_work(self, Arena arena, Py_ssize_t n_rows):
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t n_features = 0 if self.sparse.columns != NULL else plan.n_features
        cdef bint wide = (n_features >= WIDE_FEATURES and not plan.collect & SCATTER
                          and plan.metric in (EUCLIDEAN, SQEUCLIDEAN, GAUSSIAN, PRECOMPUTED))
        cdef Py_ssize_t capacity = min(tile_rows(n_features, plan.n_clusters, wide),
                                       whole_vectors(n_rows))
        cdef Work work
        work.rows = work.mapped = work.spare = new_tile(arena, capacity, n_features, wide)
        if plan.metric in (MAHALANOBIS, ELLIPTIC, COSINE, CORRELATION, JENSENSHANNON) or (
            plan.collect & SCATTER
        ):
            work.mapped = new_tile(arena, capacity, n_features, False)
            work.spare = new_tile(arena, capacity, n_features, False)
        work.values = new_tile(arena, capacity, plan.n_clusters, False)
        if plan.owners != NULL:
            work.pooled = new_tile(arena, capacity, plan.n_owners, False)
        if self.sparse.columns != NULL:
            work.values.staging = arena.zeros(capacity * whole_vectors(plan.n_clusters))
        work.nearest = arena.zeros(7 * capacity)
        work.total, work.factor = work.nearest + capacity, work.nearest + 2 * capacity
        work.cost, work.weight = work.nearest + 3 * capacity, work.nearest + 4 * capacity
        work.summary = RowSummary(work.nearest + 5 * capacity, work.nearest + 6 * capacity)
        work.cost_weight, work.mass_weight, work.share = work.weight, work.weight, NULL
        return work

    def run(
        self, X, cnp.ndarray weights=None, double weight_unit=1, cnp.ndarray given_distances=None,
        cnp.ndarray given_memberships=None, cnp.ndarray labels=None, cnp.ndarray nearest=None,
        cnp.ndarray runner_up=None, cnp.ndarray distances=None, cnp.ndarray memberships=None,
    ):
        """Return the statistics of the rows X, an array or CSR (data, indices, starts).

        The objective is not finite if a row holds inf, or a NaN that cannot be taken as a gap, or
        if its distances overflow.
        """
        cdef Plan* plan = &self.plan
        cdef bint is_sparse = self.sparse.columns != NULL
        cdef Matrix dense = Matrix(NULL, 0, 0, 0, 0, 0, 0, False), known = dense, weighting = dense
        cdef SparseRows sparse = SparseRows(NULL, NULL, NULL, NULL)
        cdef Py_ssize_t n_rows, n_clusters = plan.n_clusters, n_first, n_second
        if is_sparse:
            n_rows = len(X[2]) - 1
            sparse = SparseRows(<double*>cnp.PyArray_DATA(X[0]),
                                <cnp.int32_t*>cnp.PyArray_DATA(X[1]),
                                <cnp.intp_t*>cnp.PyArray_DATA(X[2]), NULL)
            # Squares about the centres are worked out from the first moments too.
            n_first = plan.n_features * whole_vectors(n_clusters) if plan.collect else 0
            n_second = n_first if plan.collect & SQUARES else 0
        else:
            dense = as_matrix(X)
            n_rows = dense.n_rows
            n_first = first_moment_lines(plan) * plan.step
            n_second = second_moment_lines(plan) * plan.step
            if dense.n_columns != plan.n_features:
                raise TypeError("Rows and centres differ in their number of features.")
        cdef bint given = plan.rule == GIVEN or plan.metric == PRECOMPUTED
        if given:
            known = as_matrix(given_memberships if plan.rule == GIVEN else given_distances)
            if known.n_rows != n_rows or known.n_columns != n_clusters:
                raise TypeError("One value must be given for each row and cluster.")
        cdef bint weighted = weights is not None
        if weighted:
            weighting = as_matrix(weights)
            if weighting.n_columns != n_rows or weighting.type_number != cnp.NPY_DOUBLE:
                raise TypeError("One float64 weight must be given for each row.")

        cdef Outputs outputs = Outputs(
            <cnp.int32_t*>output(labels, n_rows, 4), <real*>output(nearest, n_rows, sizeof(real)),
            <real*>output(runner_up, n_rows, sizeof(real)),
            <real*>output(distances, n_rows * n_clusters, sizeof(real)),
            <real*>output(memberships, n_rows * plan.n_owners, sizeof(real)))
        cdef Statistics statistics = Statistics.__new__(Statistics)
        cdef Totals totals = statistics.allocate(n_clusters, plan.n_features, plan.collect)
        cdef Arena arena = Arena.__new__(Arena)
        cdef Work work = self.new_work(arena, max(n_rows, 1))
        cdef Py_ssize_t capacity = work.values.capacity, first = 0, count, n_tiles = 0
        cdef Partial partial = Partial(
            arena.zeros(capacity), arena.zeros(n_clusters * LANES), arena.zeros(n_first),
            arena.zeros(n_second), NULL, n_rows)
        cdef double* scaled = NULL
        if is_sparse:
            scaled = <double*>arena.take(
                longest_tile(&sparse, n_rows, capacity) * sizeof(double) // sizeof(real))

        with nogil:
            while first < n_rows:
                count = min(capacity, n_rows - first)
                load_weights(&work, &weighting if weighted else NULL, weight_unit, first, count)
                if is_sparse:
                    sparse.scaled = scaled - sparse.starts[first]
                elif self.exact.n_rows:
                    load_narrowed_tile(&work.rows, &dense, first, &self.exact)
                else:
                    load_tile(&work.rows, &dense, first, plan.origin, plan.scale)
                if given:
                    load_tile(&work.values, &known, first, NULL, NULL)
                elif is_sparse:
                    sparse_distances(plan, &work, &self.sparse, &sparse, first, count)
                elif work.share == NULL:
                    dense_distances(plan, &work)
                if plan.takes_gaps and work.share == NULL and shows_gaps(plan, &work):
                    flush(plan, &partial, capacity, weight_unit, True, &totals)
                    with gil:
                        make_room_for_gaps(plan, &work, arena)
                        if plan.collect:
                            partial.observed = arena.zeros(whole_vectors(n_clusters) * plan.step)
                            totals.observed = statistics.count_by_feature(plan.n_features)
                if work.share != NULL:
                    partial.cost[0] += unseen_infinities(plan, &dense, first, count, work.total)
                    measure_with_gaps(plan, &work)
                assign_rows(plan, &work, &partial, &outputs, first, count, n_rows)
                if work.share != NULL:
                    mark_blank_rows(plan, &work, &outputs, first, count)
                if is_sparse and plan.collect:
                    add_sparse_moments(plan, &work, &sparse, first, count, &partial)
                elif plan.collect:
                    add_moments(plan, &work, &partial)
                first += count
                n_tiles += 1
                if first == n_rows or n_tiles % TILES_PER_FLUSH == 0:
                    flush(plan, &partial, capacity, weight_unit, not is_sparse, &totals)
            if is_sparse and plan.collect:
                finish_sparse_moments(plan, &partial, weight_unit, &totals)
        statistics.objective *= self.objective_factor
        return statistics


cdef Py_ssize_t tile_rows(Py_ssize_t n_features, Py_ssize_t n_clusters, bint wide) noexcept nogil:
    # Long enough to pay for each loop's set-up, short enough to stay in the near caches.
    cdef Py_ssize_t n_rows = WIDE_TILE_ROWS if wide else 1024 // sizeof(real)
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


cdef void apply_rule_out_of_line(Plan* plan, Work* work, bint raised) noexcept nogil:
    # Inlined among the loops of its caller, the rule runs short of registers.
    apply_rule(plan, work, raised)


cdef inline void write_labels(
    const real* winners, Py_ssize_t count, cnp.int32_t* labels
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        labels[i] = <cnp.int32_t>winners[i]


cdef void write_memberships(
    Tile* shares, const real* factor, Py_ssize_t count, real* memberships, Py_ssize_t first
) noexcept nogil:
    cdef Py_ssize_t n_lines = shares.n_features
    scale_lines(shares, n_lines, factor, True, NULL)
    transpose(shares.values, shares.step, n_lines, count, memberships + first * n_lines, n_lines)


cdef void write_pooled(
    Plan* plan, Work* work, Outputs* outputs, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    if outputs.labels == NULL and outputs.memberships == NULL:
        return
    pool_pieces(plan, work)
    if outputs.labels != NULL:
        find_pooled_winners(plan, work, work.total)
        write_labels(work.total, count, outputs.labels + first)
    if outputs.memberships != NULL:
        write_memberships(&work.pooled, work.factor, count, outputs.memberships, first)


cdef void mark_blank_rows(
    Plan* plan, Work* work, Outputs* outputs, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    # A row with nothing observed belongs nowhere.
    cdef Py_ssize_t i, r
    for i in range(count if outputs.labels != NULL or outputs.memberships != NULL else 0):
        if work.share[i] == 0:
            if outputs.labels != NULL:
                outputs.labels[first + i] = -1
            for r in range(plan.n_owners if outputs.memberships != NULL else 0):
                outputs.memberships[(first + i) * plan.n_owners + r] = <real>NAN


cdef void assign_rows(
    Plan* plan, Work* work, Partial* partial, Outputs* outputs, Py_ssize_t first,
    Py_ssize_t count, Py_ssize_t n_rows,
) noexcept nogil:
    # Turn distances into weighted memberships, handing over what the caller asked for.
    cdef Py_ssize_t r, i, n = whole_vectors(count)
    cdef bint labels_only = plan.rule == HARD and not (
        plan.collect or outputs.memberships != NULL)
    if plan.gain != NULL or plan.offset != NULL:
        weigh_clusters(plan, work)
    if outputs.distances != NULL:
        for r in range(plan.n_clusters):
            memcpy(outputs.distances + r * n_rows + first, line_of(&work.values, r),
                   count * sizeof(real))
    find_nearest(plan, work)
    # Times 0 is NaN for a row that is not finite, whatever the rule makes of it.
    for i in range(n):
        partial.cost[i] += work.nearest[i] * <real>0
    if outputs.nearest != NULL:
        memcpy(outputs.nearest + first, work.nearest, count * sizeof(real))
    if outputs.runner_up != NULL:
        find_runners_up(plan, work, work.total)
        memcpy(outputs.runner_up + first, work.total, count * sizeof(real))
    if outputs.labels != NULL and plan.owners == NULL:
        find_winners(plan, work, work.total)
        write_labels(work.total, count, outputs.labels + first)
    if labels_only:
        for i in range(n):
            partial.cost[i] += lesser(plan.noise, work.nearest[i]) * work.cost_weight[i]
        return

    apply_rule_out_of_line(plan, work,
                           outputs.memberships == NULL and not plan.collect & UNRAISED)
    for i in range(n):
        partial.cost[i] += work.cost[i] * work.cost_weight[i]
    if plan.owners != NULL:
        write_pooled(plan, work, outputs, first, count)
    elif outputs.memberships != NULL:
        write_memberships(&work.values, work.factor, count, outputs.memberships, first)
        fill(work.factor, n, 1)
    if plan.collect:
        for i in range(n):
            work.factor[i] *= work.mass_weight[i]
        if plan.collect == MEANS and not work.rows.wide and work.share == NULL and (
            0 < work.rows.n_features < plan.n_clusters
        ):
            # sum (w f) x = sum w (f x), and the rows are the shorter of the two to scale.
            scale_lines(summed_rows(plan, work), work.rows.n_features, work.factor, True, NULL)
            scale_lines(&work.values, plan.n_clusters, work.factor, False, partial.mass)
        else:
            scale_lines(&work.values, plan.n_clusters, work.factor, True, partial.mass)
