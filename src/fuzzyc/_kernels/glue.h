/* Compiler glue: a SIMD vector of REAL. Without vector extensions it has one lane. */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if defined(__GNUC__) || defined(__clang__)
typedef REAL vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));
#define lanes(vector) (vector)
#define prefetch(address) __builtin_prefetch(address, 0, 2)
#undef CYTHON_INLINE /* `cdef inline` must inline, so that constant arguments specialise loops */
#define CYTHON_INLINE inline __attribute__((always_inline))
#else
typedef REAL vec;
#define lanes(vector) (&(vector))
#define prefetch(address)
#endif

#define LANES ((int)(sizeof(vec) / sizeof(REAL)))
#define splat(value) ((REAL)(value) - (vec){0})
#if defined(__AVX512F__) || defined(__aarch64__)
#define PANEL 4 /* vectors across a register block: 32 registers hold 4 x 4 sums, 16 hold 4 x 2 */
#else
#define PANEL 2
#endif
