"""Which builds of the pass this CPU can run."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define AVX2 (HAS("avx2") && HAS("fma"))
    #define AVX512 (HAS("avx512f") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512bw"))
    """
    bint AVX2, AVX512


def instruction_sets():
    """Return the names of the builds that may be imported, slowest first."""
    names = ["baseline"]
    if AVX2:
        names.append("avx2")
        if AVX512:
            names.append("avx512")
    return names
