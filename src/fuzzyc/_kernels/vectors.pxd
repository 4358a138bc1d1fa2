# SIMD vectors, and the shuffles that transpose and reduce them.

from precision cimport real


cdef extern from "glue.h" nogil:
    ctypedef real vec
    enum:
        BLOCK_LANES
        LANES
        PANEL
    vec splat(real value)
    real* lanes(vec vector)
    vec in_register(vec vector)
    vec unzip(vec a, vec b, int odd, bint across)
    vec where_observed(vec value, vec x)  # 0 where x is NaN
    void prefetch(const void* address)


cdef inline vec load(const real* source) noexcept nogil:
    return (<const vec*>source)[0]


cdef inline void store(real* target, vec value) noexcept nogil:
    (<vec*>target)[0] = value


cdef inline Py_ssize_t whole_vectors(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) & -<Py_ssize_t>LANES


# Stages 2, 4, ... LANES each unzip once: within blocks first, which most CPUs do in one step.
cdef inline int halve(vec* vectors, int count, int stage) noexcept nogil:
    cdef bint across = stage > BLOCK_LANES
    cdef int j
    cdef vec low, high
    for j in range((count + 1) // 2):
        low, high = vectors[2 * j], vectors[min(2 * j + 1, count - 1)]
        vectors[j] = unzip(low, high, 0, across) + unzip(low, high, 1, across)
    return (count + 1) // 2


cdef inline void sum_lanes(vec* vectors, int count) noexcept nogil:
    # Afterwards (<real*>vectors)[j] is the sum of the lanes that vectors[j] had.
    if LANES >= 2:
        count = halve(vectors, count, 2)
    if LANES >= 4:
        count = halve(vectors, count, 4)
    if LANES >= 8:
        count = halve(vectors, count, 8)
    if LANES >= 16:
        halve(vectors, count, 16)


cdef inline void unzip_all(vec* vectors, int stage) noexcept nogil:
    cdef vec[LANES] before
    cdef int j
    for j in range(LANES):
        before[j] = vectors[j]
    for j in range(LANES // 2):
        vectors[j] = unzip(before[2 * j], before[2 * j + 1], 0, stage > BLOCK_LANES)
        vectors[LANES // 2 + j] = unzip(before[2 * j], before[2 * j + 1], 1, stage > BLOCK_LANES)


cdef inline void transpose_square(
    const real* source, Py_ssize_t source_step, real* target, Py_ssize_t target_step, int n_kept
) noexcept nogil:
    cdef vec[LANES] square
    cdef int j
    for j in range(LANES):
        square[j] = load(source + j * source_step)
    if LANES >= 2:
        unzip_all(square, 2)
    if LANES >= 4:
        unzip_all(square, 4)
    if LANES >= 8:
        unzip_all(square, 8)
    if LANES >= 16:
        unzip_all(square, 16)
    for j in range(LANES):
        if j < n_kept:
            store(target + j * target_step, square[j])


cdef inline void transpose_scalars(
    const real* source, Py_ssize_t source_step, Py_ssize_t n_lines, Py_ssize_t length,
    real* target, Py_ssize_t target_step,
) noexcept nogil:
    cdef Py_ssize_t line, j
    for line in range(n_lines):
        for j in range(length):
            target[j * target_step + line] = source[line * source_step + j]
