# Loading rows for a pass in less precision than their scaling has. They are centred and scaled in
# float64 and rounded afterwards, so neither their offset nor their size costs any digit.

cimport numpy as cnp
from libc.stdlib cimport llabs
from libc.string cimport memcpy
from precision cimport real

from .layout cimport Tile, line_of
from .vectors cimport whole_vectors


# The origin and the scale, repeated for `n_rows` rows so that short rows make one long loop.
cdef struct ExactScaling:
    const double* origin
    const double* scale
    Py_ssize_t n_rows


cdef inline void narrow_stored(
    stored value, const char* source, Py_ssize_t stride, Py_ssize_t count, const double* origin,
    const double* scale, bint one_feature, real* target,
) noexcept nogil:
    cdef Py_ssize_t j, k
    if stride == sizeof(stored):
        for j in range(count):
            memcpy(&value, source + j * sizeof(stored), sizeof(stored))
            k = 0 if one_feature else j
            target[j] = <real>((<double>value - origin[k]) * scale[k])
    else:
        for j in range(count):
            memcpy(&value, source + j * stride, sizeof(stored))
            k = 0 if one_feature else j
            target[j] = <real>((<double>value - origin[k]) * scale[k])


cdef inline void narrow(
    int type_number, const char* source, Py_ssize_t stride, Py_ssize_t count, const double* origin,
    const double* scale, bint one_feature, real* target,
) noexcept nogil:
    if type_number == cnp.NPY_DOUBLE:
        narrow_stored(<double>0, source, stride, count, origin, scale, one_feature, target)
    elif type_number == cnp.NPY_FLOAT:
        narrow_stored(<float>0, source, stride, count, origin, scale, one_feature, target)
    elif type_number == cnp.NPY_INT64:
        narrow_stored(<cnp.int64_t>0, source, stride, count, origin, scale, one_feature, target)
    elif type_number == cnp.NPY_UINT16:
        narrow_stored(<cnp.uint16_t>0, source, stride, count, origin, scale, one_feature, target)
    else:
        narrow_stored(<cnp.uint8_t>0, source, stride, count, origin, scale, one_feature, target)


cdef void load_narrowed_tile(
    Tile* tile, Matrix* matrix, Py_ssize_t first, ExactScaling* scaling
) noexcept nogil:
    cdef Py_ssize_t n_rows = min(tile.capacity, matrix.n_rows - first), n = matrix.n_columns
    cdef Py_ssize_t size = sizeof(real), row = 0, run, d
    cdef const char* corner = matrix.data + first * matrix.row_stride
    cdef Matrix scaled = Matrix(<const char*>tile.staging, n_rows, n, n * size, size, size,
                                cnp.NPY_FLOAT if size == 4 else cnp.NPY_DOUBLE, True)
    if tile.wide and llabs(matrix.row_stride) >= llabs(matrix.column_stride):
        tile.n_rows = whole_vectors(n_rows)
        for row in range(tile.n_rows):
            narrow(matrix.type_number, corner + min(row, n_rows - 1) * matrix.row_stride,
                   matrix.column_stride, n, scaling.origin, scaling.scale, False,
                   line_of(tile, row))
    elif llabs(matrix.row_stride) < llabs(matrix.column_stride):
        scaled.row_stride, scaled.column_stride = size, n_rows * size
        for d in range(n):
            narrow(matrix.type_number, corner + d * matrix.column_stride, matrix.row_stride, n_rows,
                   scaling.origin + d, scaling.scale + d, True, tile.staging + d * n_rows)
        load_tile(tile, &scaled, 0, NULL, NULL)
    else:
        run = scaling.n_rows if matrix.row_stride == n * matrix.column_stride else 1
        while row < n_rows:
            narrow(matrix.type_number, corner + row * matrix.row_stride, matrix.column_stride,
                   min(run, n_rows - row) * n, scaling.origin, scaling.scale, False,
                   tile.staging + row * n)
            row += run
        load_tile(tile, &scaled, 0, NULL, NULL)
    expect_next_rows(tile, matrix, first, n_rows)
