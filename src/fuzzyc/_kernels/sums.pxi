# Adding a tile's weighted memberships w into the sums of a pass.
#
# The result is one float64 vector, so that threads, batches and chunks combine by addition:
#   objective | mass: sum w | MEANS: sum w x | SQUARES: sum w (x - v)^2 or SCATTER: its matrix

# Sums since the last flush, in working precision and with padded lines.
cdef struct Partial:
    real* cost      # per row of the tile
    real* mass      # one vector per cluster
    real* moments   # lines of model.step: first moments, then second


cdef inline Py_ssize_t count_first_moments(Model* model) noexcept nogil:
    return model.n_clusters if model.collect & MEANS else 0


cdef inline Py_ssize_t count_moments(Model* model) noexcept nogil:
    if model.collect & SCATTER:
        return count_first_moments(model) + model.n_clusters * model.n_features
    return count_first_moments(model) + (model.n_clusters if model.collect & SQUARES else 0)


cdef void add_products(
    Model* model, Term term, Tile* weights, Py_ssize_t count, Tile* rows, real* out
) noexcept nogil:
    # out[j][feature] += sum over rows of term(weights[j], feature)
    multiply(OUTER if rows.wide else INNER, term, Product(
        weights.values, rows.values, model.centres, out, weights.step, rows.step, model.step,
        count, whole_vectors(rows.n_features) if rows.wide else rows.n_features, rows.n_rows, True,
        &rows.upcoming))


cdef void add_scatter(Model* model, Work* work, Py_ssize_t r, real* out) noexcept nogil:
    # A band at a time, and only as far as the diagonal: Sums.scatter mirrors the rest.
    cdef const real* weights = line_of(&work.values, r)
    cdef Py_ssize_t first = 0, height, d, j
    subtract_centre(&work.rows, model.centres + r * model.step, &work.mapped)
    cdef Tile gaps = work.mapped
    while first < model.n_features:
        height = min(<Py_ssize_t>BAND, model.n_features - first)
        gaps.n_features = first + height
        for d in range(height):
            for j in range(gaps.n_rows // LANES):
                store(line_of(&work.spare, d) + j * LANES,
                      load(line_of(&gaps, first + d) + j * LANES) * load(weights + j * LANES))
        add_products(model, PRODUCT, &work.spare, height, &gaps, out + first * model.step)
        first += height


cdef void add_moments(Model* model, Work* work, real* moments) noexcept nogil:
    cdef real* second = moments + count_first_moments(model) * model.step
    cdef Py_ssize_t r
    if model.collect & MEANS:
        add_products(model, PRODUCT, &work.values, model.n_clusters, &work.rows, moments)
    if model.collect & SCATTER:
        for r in range(model.n_clusters):
            add_scatter(model, work, r, second + r * model.n_features * model.step)
    elif model.collect & SQUARES:
        add_products(model, DEVIATION, &work.values, model.n_clusters, &work.rows, second)


cdef inline double drain(real* values, Py_ssize_t count) noexcept nogil:
    cdef double[LANES] totals
    cdef double total = 0
    cdef Py_ssize_t j, lane
    for lane in range(LANES):
        totals[lane] = 0
    for j in range(count // LANES):
        for lane in range(LANES):
            totals[lane] += values[j * LANES + lane]
    fill(values, count, 0)
    for lane in range(LANES):
        total += totals[lane]
    return total


cdef void flush(
    Model* model, Partial* partial, Py_ssize_t capacity, double unit, bint moments, double* sums
) noexcept nogil:
    cdef Py_ssize_t line, d
    cdef real* source
    cdef double* target
    sums[0] += unit * drain(partial.cost, capacity)
    for line in range(model.n_clusters):
        sums[1 + line] += unit * drain(partial.mass + line * LANES, LANES)
    for line in range(count_moments(model) if moments else 0):
        source = partial.moments + line * model.step
        target = sums + 1 + model.n_clusters + line * model.n_features
        for d in range(model.n_features):
            target[d] += unit * source[d]
            source[d] = 0
