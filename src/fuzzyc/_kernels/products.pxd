# Register-blocked matrix products, c[m][n] = sum over k of term(a, b).
#
# Distances and centre sums are both such products, and each comes in two forms:
#
#                   lanes run along   b is      narrow tile    wide tile
#   OUTER form      n                 b[k][n]   distances      sums
#   INNER form      k                 b[n][k]   sums           distances
#
# Distances subtract before squaring. The shorter |x|^2 - 2 x.v + |v|^2 cancels near a centre,
# which is where memberships are most sensitive.

from precision cimport real

from .vectors cimport (
    LANES, PANEL, in_register, lanes, load, prefetch, splat, store, sum_lanes, vec, where_observed,
)


cdef enum:
    CACHE_LINE = 64

cdef enum:
    BAND = 4    # the height of a register block

cdef enum Form:
    OUTER
    INNER

cdef enum Term:
    PRODUCT     # a b
    SQUARE      # (b - a)^2
    SCALED      # ((b - a) s)^2, with s laid out as a
    DEVIATION   # a (b - s)^2, with s laid out as c
    # The same three, but 0 where b is NaN.
    OBSERVED_SQUARE
    OBSERVED_SCALED
    OBSERVED_DEVIATION

# Rows that will be loaded next. The products fetch them a line a step, behind the arithmetic.
cdef struct Upcoming:
    const char* start
    const char* stop

cdef struct Product:
    const real* a
    const real* b
    const real* s
    real* c
    Py_ssize_t a_step, b_step, c_step
    Py_ssize_t m, n, k
    bint accumulate
    Upcoming* upcoming


cdef inline bint is_scaled(Term term) noexcept nogil:
    return term == SCALED or term == OBSERVED_SCALED


cdef inline bint is_deviation(Term term) noexcept nogil:
    return term == DEVIATION or term == OBSERVED_DEVIATION


cdef inline vec add_term(Term term, vec total, vec a, vec b, vec s) noexcept nogil:
    if term == PRODUCT:
        return total + a * b
    cdef vec gap = b - (s if is_deviation(term) else a)
    if term >= OBSERVED_SQUARE:
        gap = where_observed(gap, b)
    if is_deviation(term):
        return total + a * gap * gap
    if is_scaled(term):
        gap = gap * s
    return total + gap * gap


cdef inline void multiply_block(
    Form form, Term term, int height, int width, Product* p, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    cdef vec[6 * PANEL] totals
    cdef vec[PANEL] b_values
    cdef vec a_value, s_value = splat(0)
    cdef real total
    cdef int i, j
    cdef Py_ssize_t step, k, a_step = p.a_step, b_step = p.b_step, c_step = p.c_step
    cdef Py_ssize_t corner = row * c_step + (column * LANES if form == OUTER else column)
    cdef const real* a = p.a + row * a_step
    cdef const real* b = p.b + (column * LANES if form == OUTER else column * b_step)
    cdef const real* s = p.s + (row * a_step if is_scaled(term) else corner)
    cdef real* c = p.c + corner
    cdef bint accumulate = p.accumulate
    cdef const char* ahead = p.upcoming.start
    cdef Py_ssize_t advance = CACHE_LINE if ahead < p.upcoming.stop else 0

    for i in range(height * width):
        totals[i] = splat(0)
    for step in range(p.k if form == OUTER else p.k // LANES):
        k = step if form == OUTER else step * LANES
        prefetch(ahead)
        ahead += advance
        if height < 4:  # little arithmetic for each byte
            prefetch(ahead)
            ahead += advance
        for j in range(width):
            b_values[j] = load(b + (k * b_step + j * LANES if form == OUTER else j * b_step + k))
        for i in range(height):
            if form == OUTER:
                a_value = splat(a[i * a_step + k])
                if is_scaled(term):
                    s_value = splat(s[i * a_step + k])
            else:
                a_value = in_register(load(a + i * a_step + k))
                if is_scaled(term):
                    s_value = load(s + i * a_step + k)
            for j in range(width):
                if is_deviation(term) and form == OUTER:
                    s_value = load(s + i * c_step + j * LANES)
                elif is_deviation(term):
                    s_value = splat(s[i * c_step + j])
                totals[i * width + j] = add_term(
                    term, totals[i * width + j], a_value, b_values[j], s_value)
    p.upcoming.start = ahead

    if form == INNER:
        sum_lanes(totals, height * width)
    for i in range(height):
        for j in range(width):
            if form == OUTER:
                if accumulate:
                    totals[i * width + j] += load(c + i * c_step + j * LANES)
                store(c + i * c_step + j * LANES, totals[i * width + j])
            else:
                total = lanes(totals[(i * width + j) // LANES])[(i * width + j) % LANES]
                c[i * c_step + j] = total + c[i * c_step + j] if accumulate else total


cdef inline void multiply_rows(
    Form form, Term term, int height, Product* p, Py_ssize_t row
) noexcept nogil:
    cdef Py_ssize_t column = 0, n = p.n // LANES if form == OUTER else p.n
    while column + PANEL <= n:
        multiply_block(form, term, height, PANEL, p, row, column)
        column += PANEL
    if PANEL == 4 and n - column == 3:
        multiply_block(form, term, height, PANEL - 1, p, row, column)
    elif PANEL == 4 and n - column == 2:
        multiply_block(form, term, height, 2, p, row, column)
    elif n - column == 1:
        multiply_block(form, term, height, 1, p, row, column)


cdef inline void multiply_all(Form form, Term term, Product* p) noexcept nogil:
    cdef Py_ssize_t row = 0
    # With 16 registers, six lines just fit, and give the multipliers more sums to overlap.
    while PANEL == 2 and term <= SQUARE and row + 6 <= p.m and p.m - row != 8:
        multiply_rows(form, term, 6, p, row)
        row += 6
    while row + 4 <= p.m:
        multiply_rows(form, term, 4, p, row)
        row += 4
    if row + 2 <= p.m:
        multiply_rows(form, term, 2, p, row)
        row += 2
    if row < p.m:
        multiply_rows(form, term, 1, p, row)


cdef inline void multiply_in_form(Form form, Term term, Product* p) noexcept nogil:
    if term == PRODUCT:
        multiply_all(form, PRODUCT, p)
    elif term == SQUARE:
        multiply_all(form, SQUARE, p)
    elif term == SCALED:
        multiply_all(form, SCALED, p)
    else:
        multiply_all(form, DEVIATION, p)


cdef inline void multiply_observed_in_form(Form form, Term term, Product* p) noexcept nogil:
    if term == OBSERVED_SQUARE:
        multiply_all(form, OBSERVED_SQUARE, p)
    elif term == OBSERVED_SCALED:
        multiply_all(form, OBSERVED_SCALED, p)
    else:
        multiply_all(form, OBSERVED_DEVIATION, p)
