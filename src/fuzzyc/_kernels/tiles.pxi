# Loading a few rows of any array into a tile: convert, transpose, centre and scale.
#
# A narrow tile is values[feature][row], so that rows lie in the SIMD lanes. A wide tile is
# values[row][feature], which saves the transposition when there are features enough for the lanes.

cdef enum:
    WIDE_FEATURES = 6 * LANES

ctypedef fused stored:
    double
    float
    cnp.uint8_t
    cnp.uint16_t
    cnp.int64_t

cdef struct Matrix:
    const char* data
    Py_ssize_t n_rows, n_columns, row_stride, column_stride, itemsize
    int type_number
    bint native   # aligned and of type `real`, so it can be read in place

cdef struct Tile:
    real* values
    real* staging
    Py_ssize_t step       # between lines of values
    Py_ssize_t capacity   # in rows
    Py_ssize_t n_rows     # loaded, then padded to whole vectors by repeating the last one
    Py_ssize_t n_features
    bint wide
    Upcoming upcoming


@cython.final
@cython.internal
cdef class Arena:
    """Aligned scratch memory that lives as long as this object."""
    cdef void* newest

    cdef real* take(self, Py_ssize_t count) except NULL:
        cdef void** block = <void**>PyMem_RawMalloc(count * sizeof(real) + CACHE_LINE)
        if block == NULL:
            raise MemoryError()
        block[0] = self.newest
        self.newest = block
        return <real*>((<size_t>block + CACHE_LINE) & -<size_t>CACHE_LINE)

    cdef real* zeros(self, Py_ssize_t count) except NULL:
        return <real*>memset(self.take(count), 0, count * sizeof(real))

    def __dealloc__(self):
        cdef void* block
        while self.newest != NULL:
            block = self.newest
            self.newest = (<void**>block)[0]
            PyMem_RawFree(block)


cdef Matrix as_matrix(cnp.ndarray array) except *:
    # A vector is read as one row.
    cdef int last = cnp.PyArray_NDIM(array) - 1, number = cnp.PyArray_TYPE(array)
    if (
        number not in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT, cnp.NPY_BOOL, cnp.NPY_UINT8,
                       cnp.NPY_UINT16, cnp.NPY_INT64)
        or not cnp.PyArray_ISNOTSWAPPED(array)
    ):
        raise TypeError(f"The kernels cannot read this array of {array.dtype}.")
    return Matrix(
        cnp.PyArray_BYTES(array), cnp.PyArray_DIM(array, 0) if last else 1,
        cnp.PyArray_DIM(array, last), cnp.PyArray_STRIDE(array, 0),
        cnp.PyArray_STRIDE(array, last), cnp.PyArray_ITEMSIZE(array), number,
        cnp.PyArray_ISFLOAT(array) and cnp.PyArray_ITEMSIZE(array) == sizeof(real)
        and cnp.PyArray_CHKFLAGS(array, cnp.NPY_ARRAY_ALIGNED),
    )


cdef inline void convert_stored(
    stored value, const char* source, Py_ssize_t stride, Py_ssize_t count, real* target
) noexcept nogil:
    # memcpy, because an array that came over a network can lie at any address.
    cdef Py_ssize_t j
    if stride == sizeof(stored):
        for j in range(count):
            memcpy(&value, source + j * sizeof(stored), sizeof(stored))
            target[j] = <real>value
    else:
        for j in range(count):
            memcpy(&value, source + j * stride, sizeof(stored))
            target[j] = <real>value


cdef void convert(
    Matrix* matrix, const char* source, Py_ssize_t stride, Py_ssize_t count, real* target
) noexcept nogil:
    if matrix.type_number == cnp.NPY_DOUBLE:
        convert_stored(<double>0, source, stride, count, target)
    elif matrix.type_number == cnp.NPY_FLOAT:
        convert_stored(<float>0, source, stride, count, target)
    elif matrix.type_number == cnp.NPY_INT64:
        convert_stored(<cnp.int64_t>0, source, stride, count, target)
    elif matrix.type_number == cnp.NPY_UINT16:
        convert_stored(<cnp.uint16_t>0, source, stride, count, target)
    else:
        convert_stored(<cnp.uint8_t>0, source, stride, count, target)


cdef real* padded_copy(Arena arena, cnp.ndarray array, Py_ssize_t step) except NULL:
    cdef Matrix matrix = as_matrix(array)
    cdef real* copy = arena.zeros(matrix.n_rows * step)
    cdef Py_ssize_t row
    for row in range(matrix.n_rows):
        convert(&matrix, matrix.data + row * matrix.row_stride, matrix.column_stride,
                matrix.n_columns, copy + row * step)
    return copy


cdef inline Py_ssize_t line_step(Py_ssize_t length) noexcept nogil:
    # Lines a multiple of 512 bytes apart would crowd into a few cache sets.
    length = whole_vectors(length)
    return length + (CACHE_LINE // sizeof(real) if length * sizeof(real) % 512 == 0 else 0)


cdef Tile new_tile(Arena arena, Py_ssize_t capacity, Py_ssize_t n_features, bint wide) except *:
    cdef Py_ssize_t row, step = line_step(n_features if wide else capacity)
    cdef real* values = arena.take(step * (capacity if wide else n_features))
    if wide:
        for row in range(capacity):
            store(values + row * step + whole_vectors(n_features) - LANES, splat(0))
    return Tile(values, arena.take(capacity * n_features), step, capacity, 0, n_features, wide,
                Upcoming(<const char*>values, NULL))


cdef inline void reframe(
    Tile* tile, Py_ssize_t line, const real* source, Py_ssize_t length,
    const real* origin, const real* scale,
) noexcept nogil:
    # (x - origin) scale
    cdef real* target = tile.values + line * tile.step
    cdef real shift, factor
    cdef Py_ssize_t j
    if tile.wide:
        for j in range(length):
            target[j] = (source[j] - origin[j]) * scale[j]
    else:
        shift, factor = origin[line], scale[line]
        for j in range(length):
            target[j] = (source[j] - shift) * factor


cdef void load_tile(
    Tile* tile, Matrix* matrix, Py_ssize_t first, const real* origin, const real* scale
) noexcept nogil:
    cdef Py_ssize_t n_rows = min(tile.capacity, matrix.n_rows - first), line, j
    cdef Py_ssize_t n_lines = tile.n_features, length = n_rows, size = sizeof(real)
    cdef Py_ssize_t across = matrix.column_stride, along = matrix.row_stride
    cdef const char* corner = matrix.data + first * matrix.row_stride
    cdef bint transposed
    cdef real* values
    if matrix.row_stride == matrix.n_columns * matrix.itemsize:
        tile.upcoming.start = corner + n_rows * along
        tile.upcoming.stop = corner + min(2 * n_rows, matrix.n_rows - first) * along
    if tile.wide:
        n_lines, length, across, along = length, n_lines, along, across
    transposed = n_lines > 1 and llabs(across) < llabs(along)

    if transposed and matrix.native and across == size:
        transpose(<const real*>corner, along // size, length, n_lines, tile.values, tile.step)
    elif transposed:
        if along == n_lines * across:
            convert(matrix, corner, across, length * n_lines, tile.staging)
        else:
            for j in range(length):
                convert(matrix, corner + j * along, across, n_lines, tile.staging + j * n_lines)
        transpose(tile.staging, n_lines, length, n_lines, tile.values, tile.step)

    tile.n_rows = whole_vectors(n_rows)
    for line in range(n_lines):
        values = tile.values + line * tile.step
        if not transposed and matrix.native and along == size and origin != NULL:
            reframe(tile, line, <const real*>(corner + line * across), length, origin, scale)
        else:
            if not transposed:
                convert(matrix, corner + line * across, along, length, values)
            if origin != NULL:
                reframe(tile, line, values, length, origin, scale)
        if not tile.wide:
            for j in range(n_rows, tile.n_rows):
                values[j] = values[n_rows - 1]
    if tile.wide:
        for line in range(n_rows, tile.n_rows):
            memcpy(tile.values + line * tile.step, tile.values + (n_rows - 1) * tile.step,
                   length * size)


cdef inline real* line_of(Tile* tile, Py_ssize_t line) noexcept nogil:
    return tile.values + line * tile.step


cdef inline void fill(real* target, Py_ssize_t count, real value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(count // LANES):
        store(target + j * LANES, splat(value))
