# What the stages of a pass share.

from libc.stdint cimport int32_t
from precision cimport real

from .products cimport Upcoming
from .vectors cimport LANES, splat, store


cdef enum Metric:
    EUCLIDEAN
    SQEUCLIDEAN
    GAUSSIAN
    MAHALANOBIS
    ELLIPTIC
    COSINE
    CORRELATION
    CITYBLOCK
    CHEBYSHEV
    CANBERRA
    BRAYCURTIS
    JENSENSHANNON
    COUNTS
    YULE
    PRECOMPUTED

cdef enum Rule:
    FUZZY
    HARD
    SOFTMAX
    POSSIBILISTIC
    GIVEN

cdef struct Tile:
    real* values
    real* staging
    Py_ssize_t step       # between lines of values
    Py_ssize_t capacity   # in rows
    Py_ssize_t n_rows     # loaded, then padded to whole vectors by repeating the last one
    Py_ssize_t n_features
    bint wide
    Upcoming upcoming

# What some metrics need to know of each row or centre.
cdef struct RowSummary:
    real* no_direction   # COSINE, CORRELATION: 1 or 0
    real* n_true         # COUNTS, YULE

# What a pass computes. Read-only while threads run. Per-cluster arrays
# are [cluster][feature], `step` apart.
cdef struct Plan:
    Metric metric
    Rule rule
    int collect
    bint sums_directions         # means are of rows at unit length
    Py_ssize_t n_clusters, n_features, step
    const real* origin
    const real* scale
    const real* centres
    const real* mapped_centres   # as the metric sees them
    RowSummary centre_summary
    const real* inverse_widths   # GAUSSIAN
    const real* whitening        # MAHALANOBIS, ELLIPTIC
    const real* count_ratio      # COUNTS
    const real* gain
    const real* offset
    const real* owners           # the cluster of each centre, if clusters are unions of pieces
    Py_ssize_t n_owners
    const real* series           # see typicality_series; NULL unless it is used
    real fuzzy_index, exponent, noise
    int whole_exponent           # the exponent if it is a small whole number, else 0
    real least_base              # below which that power counts as 0
    bint takes_gaps
    const real* counted          # 1 for the features among which a row's gaps are counted
    real n_counted

# The scratch of masked_sums.pxi.
cdef struct Lookups:
    real* table        # [group of terms][subset][a few vectors]
    int32_t* subsets   # for each item and group

# One thread's scratch. Every plain pointer holds one number per row of the tile.
cdef struct Work:
    Tile rows
    Tile mapped
    Tile spare
    Tile values   # [cluster][row]: squared distances, then memberships
    Tile pooled   # [owner][row]: the sums of its pieces' memberships
    RowSummary summary
    real* nearest
    real* total
    real* factor
    real* cost
    real* weight
    real* cost_weight   # `weight` itself, until there are gaps
    real* mass_weight
    # From the first gap on; `share` is NULL until then.
    real* share           # of the counted features, those observed
    Tile observed         # 1, or 0 for a gap
    Tile filled           # the rows, with 0 for a gap
    real* centre_terms    # COSINE, CORRELATION: [feature][each centre's v^2, then each one's v]
    Tile restricted       # [centre term][row]: its sum over the row's observed features
    Lookups lookups


cdef inline real* line_of(Tile* tile, Py_ssize_t line) noexcept nogil:
    return tile.values + line * tile.step


cdef inline void fill(real* target, Py_ssize_t count, real value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(count // LANES):
        store(target + j * LANES, splat(value))
