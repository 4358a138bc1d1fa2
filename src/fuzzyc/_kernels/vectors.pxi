# SIMD vectors, and the shuffles that transpose and reduce them.

cdef extern from "glue.h" nogil:
    ctypedef real vec
    enum:
        LANES
        PANEL
    vec splat(real value)
    real* lanes(vec vector)
    vec unzip(vec a, vec b, int odd)
    void prefetch(const void* address)


cdef inline vec load(const real* source) noexcept nogil:
    return (<const vec*>source)[0]


cdef inline void store(real* target, vec value) noexcept nogil:
    (<vec*>target)[0] = value


cdef inline Py_ssize_t whole_vectors(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) & -<Py_ssize_t>LANES


cdef inline int halve(vec* vectors, int count) noexcept nogil:
    cdef int j
    cdef vec low, high
    for j in range((count + 1) // 2):
        low, high = vectors[2 * j], vectors[min(2 * j + 1, count - 1)]
        vectors[j] = unzip(low, high, 0) + unzip(low, high, 1)
    return (count + 1) // 2


cdef inline void sum_lanes(vec* vectors, int count) noexcept nogil:
    # Afterwards (<real*>vectors)[j] is the sum of the lanes that vectors[j] had.
    if LANES >= 2:
        count = halve(vectors, count)
    if LANES >= 4:
        count = halve(vectors, count)
    if LANES >= 8:
        count = halve(vectors, count)
    if LANES >= 16:
        halve(vectors, count)


cdef inline void unzip_all(vec* vectors) noexcept nogil:
    cdef vec[LANES] before
    cdef int j
    for j in range(LANES):
        before[j] = vectors[j]
    for j in range(LANES // 2):
        vectors[j] = unzip(before[2 * j], before[2 * j + 1], 0)
        vectors[LANES // 2 + j] = unzip(before[2 * j], before[2 * j + 1], 1)


cdef inline void transpose_square(
    const real* source, Py_ssize_t source_step, real* target, Py_ssize_t target_step, int n_kept
) noexcept nogil:
    cdef vec[LANES] square
    cdef int j
    for j in range(LANES):
        square[j] = load(source + j * source_step)
    if LANES >= 2:
        unzip_all(square)
    if LANES >= 4:
        unzip_all(square)
    if LANES >= 8:
        unzip_all(square)
    if LANES >= 16:
        unzip_all(square)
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


cdef void transpose(
    const real* source, Py_ssize_t source_step, Py_ssize_t n_lines, Py_ssize_t length,
    real* target, Py_ssize_t target_step,
) noexcept nogil:
    # target[j][line] = source[line][j]
    cdef Py_ssize_t block, piece, line = 0, j, ahead
    if n_lines >= LANES and length >= LANES:
        # The last square overlaps its neighbour rather than run past the edge.
        for block in range(whole_vectors(n_lines) // LANES):
            line = min(block * LANES, n_lines - LANES)
            for piece in range(whole_vectors(length) // LANES):
                j = min(piece * LANES, length - LANES)
                # Lines far apart are too many streams for the hardware to run ahead of.
                for ahead in range(line, line + LANES if source_step > 8 * length else line):
                    prefetch(source + ahead * source_step + j + length)
                transpose_square(source + line * source_step + j, source_step,
                                 target + j * target_step + line, target_step, LANES)
    # Constant strides let the compiler vectorise the commonest narrow shapes.
    elif source_step == length == 2:
        transpose_scalars(source, 2, n_lines, 2, target, target_step)
    elif source_step == length == 3:
        transpose_scalars(source, 3, n_lines, 3, target, target_step)
    elif source_step == length == 4:
        transpose_scalars(source, 4, n_lines, 4, target, target_step)
    elif n_lines < LANES:
        for line in range(n_lines):
            for j in range(length):
                target[j * target_step + line] = source[line * source_step + j]
    else:
        # A vector reaches past a short line, so stop while later lines still cover it.
        while (n_lines - line - LANES) * source_step >= LANES and source_step > 0:
            transpose_square(source + line * source_step, source_step,
                             target + line, target_step, <int>length)
            line += LANES
        transpose_scalars(source + line * source_step, source_step, n_lines - line, length,
                          target + line, target_step)
