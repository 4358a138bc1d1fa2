"""Which builds of the vector kernels exist, and can run on this CPU."""

cdef extern from *:
    """
    #define HAS(feature) __builtin_cpu_supports(feature)
    static int usable_builds(void) {
        return 0
    #ifdef BUILT_BASELINE
            | 1
    #endif
    #ifdef BUILT_AVX2
            | 2 * (HAS("avx2") && HAS("fma"))
    #endif
    #ifdef BUILT_AVX512
            | 4 * (HAS("avx512f") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512bw"))
    #endif
        ;
    }
    """
    int usable_builds()


def instruction_sets():
    """Return the names of the builds that may be imported, slowest first."""
    usable = usable_builds()
    return [name for bit, name in enumerate(["baseline", "avx2", "avx512"]) if usable >> bit & 1]
