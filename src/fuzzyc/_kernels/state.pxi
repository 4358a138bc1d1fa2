# What the stages of a pass share.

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
    GIVEN

cdef enum Membership:
    FUZZY
    HARD
    SOFTMAX
    POSSIBILISTIC
    IDENTITY

METRICS = {
    "euclidean": EUCLIDEAN, "sqeuclidean": SQEUCLIDEAN, "gaussian": GAUSSIAN,
    "mahalanobis": MAHALANOBIS, "elliptic": ELLIPTIC, "cosine": COSINE,
    "correlation": CORRELATION, "cityblock": CITYBLOCK, "chebyshev": CHEBYSHEV,
    "canberra": CANBERRA, "braycurtis": BRAYCURTIS, "jensenshannon": JENSENSHANNON,
    "counts": COUNTS, "yule": YULE, "given": GIVEN,
}
MEMBERSHIPS = {
    "fuzzy": FUZZY, "hard": HARD, "softmax": SOFTMAX, "possibilistic": POSSIBILISTIC,
    "identity": IDENTITY,
}

# Flags for what to add up; they match fuzzyc._recipe.
cdef enum:
    MEANS = 1
    SQUARES = 2
    SCATTER = 4
    UNRAISED = 8

# Read-only while threads run. Per-cluster arrays are [cluster][feature], `step` apart.
cdef struct Model:
    Metric metric
    Membership membership
    int collect
    Py_ssize_t n_clusters, n_features, step
    const real* origin
    const real* scale
    const real* centres
    const real* mapped_centres   # as the metric sees them
    const real* centre_marks     # see map_rows
    const real* coefficients
    const real* gain
    const real* offset
    const real* series           # see typicality_series; NULL unless it is used
    real fuzzy_index, exponent, noise

# One thread's scratch. Every plain pointer holds one number per row of the tile.
cdef struct Work:
    Tile rows
    Tile mapped
    Tile spare
    Tile values   # [cluster][row]: squared distances, then memberships
    real* marks
    real* nearest
    real* total
    real* factor
    real* cost
    real* weight
