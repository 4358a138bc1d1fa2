# From squared distances to memberships.
#
# Each rule overwrites work.values so that values[r][i] * factor[i] is the membership u, or its
# power u^m when `raised`, and leaves each row's share of the objective in work.cost. Everything is
# a ratio to, or a difference from, the nearest distance, so no scale of data is special.

from libc.math cimport INFINITY, M_LN2, M_LOG2E
from precision cimport MANTISSA_BITS, absolute, real

from .elementary cimport exp2, greater, lesser, log2, log2_of_power, power
from .layout cimport FUZZY, GIVEN, HARD, SOFTMAX, Plan, Tile, Work, fill, line_of
from .vectors cimport LANES, load, splat, store, vec, whole_vectors


cdef inline void weigh_clusters(Plan* plan, Work* work) noexcept nogil:
    # gain_r d^2 + offset_r
    cdef Py_ssize_t r, j
    cdef real* values
    cdef vec gain, offset
    for r in range(plan.n_clusters):
        values = line_of(&work.values, r)
        gain = splat(plan.gain[r] if plan.gain != NULL else <real>1)
        offset = splat(plan.offset[r] if plan.offset != NULL else <real>0)
        for j in range(work.values.n_rows // LANES):
            store(values + j * LANES, load(values + j * LANES) * gain + offset)


cdef inline void find_nearest(Plan* plan, Work* work) noexcept nogil:
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows), last = plan.n_clusters - 1
    cdef real* nearest = work.nearest
    cdef const real* a = line_of(&work.values, 0)
    cdef const real* b = line_of(&work.values, last)
    for i in range(n):
        nearest[i] = lesser(b[i], a[i])
    for r in range(1, last, 2):
        a, b = line_of(&work.values, r), line_of(&work.values, r + 1)
        for i in range(n):
            nearest[i] = lesser(lesser(a[i], b[i]), nearest[i])


cdef inline void find_winners(Plan* plan, Work* work, real* winners) noexcept nogil:
    # The first of the nearest clusters, or -1 where the noise class is nearer still.
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef const real* nearest = work.nearest
    cdef const real* values
    cdef real label, winner, noise = plan.noise
    fill(winners, n, 0)
    for r in range(plan.n_clusters - 1, -1, -1):
        values, label = line_of(&work.values, r), <real>r
        for i in range(n):
            winner = winners[i]
            winners[i] = label if values[i] == nearest[i] else winner
    for i in range(n):
        winner = winners[i]
        winners[i] = <real>-1 if noise < nearest[i] else winner


cdef inline void find_runners_up(Plan* plan, Work* work, real* second) noexcept nogil:
    # The distance to the second nearest centre, or to the noise class if that is nearer.
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef real* first = work.cost
    cdef const real* values
    fill(first, n, plan.noise)
    fill(second, n, plan.noise)
    for r in range(plan.n_clusters):
        values = line_of(&work.values, r)
        for i in range(n):
            second[i] = lesser(greater(values[i], first[i]), second[i])
            first[i] = lesser(values[i], first[i])


cdef inline real closeness(real nearest, real distance) noexcept nogil:
    # nearest / distance, with 0 / 0 = 1: a row on several centres is shared equally.
    return lesser(nearest / distance, 1)


cdef enum:
    MOST_SQUARINGS = 5
    MOST_WHOLE_EXPONENT = (2 << MOST_SQUARINGS) - 1


cdef inline void add_shares_by_squaring(
    Plan* plan, Work* work, int n_squarings, bint raised
) noexcept nogil:
    # q^k by the binary digits of k: a fraction of the cost of a logarithm and an exponential.
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef int digit
    cdef real[MOST_SQUARINGS] odd
    cdef real* total = work.factor
    cdef const real* nearest = work.nearest
    cdef real* values
    cdef real q, share, least = plan.least_base
    for digit in range(n_squarings):
        odd[digit] = <real>((plan.whole_exponent >> (n_squarings - 1 - digit)) & 1)
    for r in range(plan.n_clusters):
        values = line_of(&work.values, r)
        for i in range(n):
            q = closeness(nearest[i], values[i])
            q = <real>0 if n_squarings > 0 and q < least else q
            share = q
            for digit in range(n_squarings):
                share = (share * share) * (q * odd[digit] + (<real>1 - odd[digit]))
            total[i] += share
            values[i] = share * q if raised else share


cdef inline void add_shares_by_logarithm(Plan* plan, Work* work, bint raised) noexcept nogil:
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef real* total = work.factor
    cdef real* logs = work.total
    cdef const real* nearest = work.nearest
    cdef real* values = line_of(&work.values, 0)
    cdef real* following
    cdef real share, exponent = plan.exponent
    for i in range(n):
        values[i] = closeness(nearest[i], values[i])
    for r in range(plan.n_clusters):
        # Two short loops keep more vectors in flight than one long chain of dependent steps, and
        # the next cluster's division hides behind this one's exponential.
        values = line_of(&work.values, r)
        following = values + work.values.step if r + 1 < plan.n_clusters else work.cost
        for i in range(n):
            logs[i] = log2_of_power(values[i], exponent)
        for i in range(n):
            share = exp2(logs[i])
            total[i] += share
            values[i] = share * values[i] if raised else share
            following[i] = closeness(nearest[i], following[i])


cdef inline void add_shares(Plan* plan, Work* work, bint square, bint raised) noexcept nogil:
    # Each branch has a constant number of squarings, so that its loop is vectorised.
    if square:
        add_shares_by_squaring(plan, work, 0, raised)
    elif plan.whole_exponent == 0:
        add_shares_by_logarithm(plan, work, raised)
    elif plan.whole_exponent < 4:
        add_shares_by_squaring(plan, work, 1, raised)
    elif plan.whole_exponent < 8:
        add_shares_by_squaring(plan, work, 2, raised)
    elif plan.whole_exponent < 16:
        add_shares_by_squaring(plan, work, 3, raised)
    elif plan.whole_exponent < 32:
        add_shares_by_squaring(plan, work, 4, raised)
    else:
        add_shares_by_squaring(plan, work, MOST_SQUARINGS, raised)


cdef inline void fuzzy_rule(Plan* plan, Work* work, bint square, bint raised) noexcept nogil:
    # u = q^(1/(m-1)) / total with q = nearest / d^2. As u^(m-1) = q total^(1-m), the power u^m
    # and the cost sum u^m d^2 = nearest total^(1-m) need no second power per cluster.
    cdef Py_ssize_t i, n = whole_vectors(work.values.n_rows)
    cdef real exponent = plan.exponent, noise = plan.noise, m_less_one = plan.fuzzy_index - 1
    cdef real* nearest = work.nearest
    cdef real* total = work.factor
    cdef real* logs = work.total
    cdef real q
    fill(total, n, 0)
    if noise < INFINITY:
        for i in range(n):
            nearest[i] = lesser(noise, nearest[i])
            q = closeness(nearest[i], noise)
            total[i] = q if square else power(q, exponent)
    add_shares(plan, work, square, raised)
    for i in range(n):
        total[i] = <real>1 / total[i]
    for i in range(0 if square else n):
        logs[i] = log2(total[i]) * m_less_one
    for i in range(n):
        q = total[i] if square else exp2(logs[i])
        work.cost[i] = nearest[i] * q
        total[i] = total[i] * q if raised else total[i]


cdef enum:
    N_TERMS = 2 * (MANTISSA_BITS // 6 + 2)  # each term gains 2.5 bits


cdef inline void raised_typicalities(Plan* plan, Work* work) noexcept nogil:
    # The possibilistic rule's t^m and cost, with a series in place of its second power.
    cdef Py_ssize_t r, i, k, n = whole_vectors(work.values.n_rows)
    cdef real[N_TERMS] series
    cdef real* cost = work.cost
    cdef real* odds = work.total  # min(z, 1 / z)^(1/(m-1))
    cdef real* values
    cdef real z, eta, s, even, odd, larger, exponent = plan.exponent
    for k in range(N_TERMS):
        series[k] = plan.series[k]
    fill(cost, n, 0)
    for r in range(plan.n_clusters):
        values, eta = line_of(&work.values, r), <real>1 / plan.gain[r]
        if exponent == 2:
            for i in range(n):
                z = lesser(<real>1 / values[i], values[i])
                odds[i] = z * z
        else:
            for i in range(n):
                odds[i] = -exponent * absolute(log2(values[i]))
            for i in range(n):
                odds[i] = exp2(odds[i])
        for i in range(n):
            z, s = values[i], odds[i] - <real>0.5
            even, odd = series[N_TERMS - 2], series[N_TERMS - 1]
            for k in range(N_TERMS // 2 - 2, -1, -1):
                even, odd = even * (s * s) + series[2 * k], odd * (s * s) + series[2 * k + 1]
            larger = even + odd * s  # max(t, 1 - t)^m
            cost[i] += eta * lesser(1, z) * (larger + larger * odds[i])
            values[i] = larger * ((odds[i] if z > <real>1 else <real>1) / greater(1, z))
    fill(work.factor, n, 1)


cdef inline void possibilistic_rule(
    Plan* plan, Work* work, bint square, bint raised
) noexcept nogil:
    # t = 1 / (1 + z^(1/(m-1))) with z = d^2 / eta, which the gain 1 / eta has already made.
    # At that t, the cost t^m d^2 + eta (1 - t)^m is d^2 t^(m-1) = eta (1 - t)^(m-1).
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef real exponent = plan.exponent, m_less_one = plan.fuzzy_index - 1
    cdef real* cost = work.cost
    cdef real* values
    cdef real z, eta, inverse, odds, larger, t, lowered
    fill(cost, n, 0)
    fill(work.factor, n, 1)
    for r in range(plan.n_clusters):
        values, eta = line_of(&work.values, r), <real>1 / plan.gain[r]
        for i in range(n):
            z = values[i]
            if square:
                t = <real>1 / (<real>1 + z)
                lowered = t
            else:
                inverse = lesser(<real>1 / z, 1)
                odds = power(lesser(z, 1) * inverse, exponent)
                larger = <real>1 / (<real>1 + odds)
                t = larger * odds if z > <real>1 else larger
                lowered = power(larger, m_less_one) * inverse
            cost[i] += eta * z * lowered
            values[i] = t * lowered if raised else t


cdef inline void softmax_rule(Plan* plan, Work* work) noexcept nogil:
    # u = exp(-d^2) / sum exp(-d^2); cost = -ln sum exp(-d^2)
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef const real* nearest = work.nearest
    cdef real* total = work.total
    cdef real* values
    cdef real share
    fill(total, n, 0)
    for r in range(plan.n_clusters):
        values = line_of(&work.values, r)
        for i in range(n):
            share = exp2((nearest[i] - values[i]) * <real>M_LOG2E)
            values[i] = share
            total[i] += share
    for i in range(n):
        work.cost[i] = nearest[i] - log2(total[i]) * <real>M_LN2
        work.factor[i] = <real>1 / total[i]


cdef inline void pool_pieces(Plan* plan, Work* work) noexcept nogil:
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef const real* values
    cdef real* pooled
    work.pooled.n_rows = work.values.n_rows
    for r in range(plan.n_owners):
        fill(line_of(&work.pooled, r), n, 0)
    for r in range(plan.n_clusters):
        values, pooled = line_of(&work.values, r), line_of(&work.pooled, <Py_ssize_t>plan.owners[r])
        for i in range(n):
            pooled[i] += values[i]


cdef inline void find_pooled_winners(Plan* plan, Work* work, real* winners) noexcept nogil:
    # The first of the owners with the greatest sum.
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef real* greatest = work.nearest
    cdef const real* pooled
    cdef real label, winner, top
    fill(winners, n, 0)
    fill(greatest, n, 0)
    for r in range(plan.n_owners):
        pooled, label = line_of(&work.pooled, r), <real>r
        for i in range(n):
            winner, top = winners[i], greatest[i]
            winners[i] = label if pooled[i] > top else winner
            greatest[i] = pooled[i] if pooled[i] > top else top


cdef inline void hard_rule(Plan* plan, Work* work) noexcept nogil:
    cdef Py_ssize_t r, i, n = whole_vectors(work.values.n_rows)
    cdef real* winners = work.total
    cdef real* values
    cdef real label, noise = plan.noise
    find_winners(plan, work, winners)
    for r in range(plan.n_clusters):
        values, label = line_of(&work.values, r), <real>r
        for i in range(n):
            values[i] = <real>1 if winners[i] == label else <real>0
    for i in range(n):
        work.cost[i] = lesser(noise, work.nearest[i])
    fill(work.factor, n, 1)


cdef inline void apply_fuzzy_index(
    Plan* plan, Work* work, bint square, bint raised
) noexcept nogil:
    if plan.rule == FUZZY:
        fuzzy_rule(plan, work, square, raised)
    elif raised and plan.series != NULL:
        raised_typicalities(plan, work)
    else:
        possibilistic_rule(plan, work, square, raised)


cdef inline void apply_rule(Plan* plan, Work* work, bint raised) noexcept nogil:
    if plan.rule == HARD:
        hard_rule(plan, work)
    elif plan.rule == SOFTMAX:
        softmax_rule(plan, work)
    elif plan.rule == GIVEN:
        fill(work.factor, work.values.n_rows, 1)
        fill(work.cost, work.values.n_rows, 0)
    elif plan.fuzzy_index == 2 and raised:
        apply_fuzzy_index(plan, work, True, True)
    elif plan.fuzzy_index == 2:
        apply_fuzzy_index(plan, work, True, False)
    elif raised:
        apply_fuzzy_index(plan, work, False, True)
    else:
        apply_fuzzy_index(plan, work, False, False)


cdef inline vec scale_vector(
    real* values, const real* factor, Py_ssize_t j, bint keep
) noexcept nogil:
    cdef vec product = load(values + j * LANES) * load(factor + j * LANES)
    if keep:
        store(values + j * LANES, product)
    return product


cdef inline void scale_lines(
    Tile* tile, Py_ssize_t n_lines, const real* factor, bint keep, real* mass
) noexcept nogil:
    # Multiply each line by the factors. `keep` the products, and add them into a vector of `mass`.
    cdef Py_ssize_t line, j, n_vectors = tile.n_rows // LANES
    cdef real* values
    cdef vec[4] totals  # one running sum would wait on itself
    cdef int k
    for line in range(n_lines):
        values = line_of(tile, line)
        for k in range(4):
            totals[k] = splat(0)
        for j in range(n_vectors // 4):
            for k in range(4):
                totals[k] += scale_vector(values, factor, 4 * j + k, keep)
        for j in range(n_vectors & -4, n_vectors):
            totals[0] += scale_vector(values, factor, j, keep)
        if mass != NULL:
            totals[0] = (totals[0] + totals[1]) + (totals[2] + totals[3])
            store(mass + line * LANES, load(mass + line * LANES) + totals[0])
