/* Compiler glue: a SIMD vector of LANES times REAL. Without vector extensions it has one lane. */
#if defined(__GNUC__) || defined(__clang__)
typedef REAL vec __attribute__((vector_size(LANES * sizeof(REAL)), aligned(sizeof(REAL)), may_alias));
#define lanes(vector) (vector)
#define prefetch(address) __builtin_prefetch(address)
#define where_observed(value, x) ((vec)((__typeof__((x) == (x)))(value) & ((x) == (x))))
#undef CYTHON_INLINE /* `cdef inline` must inline, so that constant arguments specialise loops */
#define CYTHON_INLINE inline __attribute__((always_inline))
#else
#undef LANES
#define LANES 1
typedef REAL vec;
#define lanes(vector) (&(vector))
#define prefetch(address)
#define where_observed(value, x) ((x) == (x) ? (value) : 0)
#endif
#define splat(value) ((REAL)(value) - (vec){0})

/* Compilers would load a vector anew for each use, and run out of load ports. */
#if defined(__AVX2__) && !defined(__AVX512F__) && defined(__GNUC__)
#define in_register(vector) ({ vec kept = (vector); __asm__("" : "+x"(kept)); kept; })
#else
#define in_register(vector) (vector)
#endif

/* The even or the odd lanes in each 16-byte block of two vectors; or their even or odd blocks. */
#define BLOCK_LANES (LANES == 1 ? 1 : 16 / (int)sizeof(REAL))
#define WITHIN(i, odd) ((i) / BLOCK_LANES * BLOCK_LANES + (2 * (i) + odd) % BLOCK_LANES \
                        + 2 * (i) / BLOCK_LANES % 2 * LANES)
#define ACROSS(i, odd) (((i) / BLOCK_LANES * 2 + odd) * BLOCK_LANES + (i) % BLOCK_LANES)
#define EACH2(pick, i, odd) pick(i, odd), pick(i + 1, odd)
#define EACH4(pick, i, odd) EACH2(pick, i, odd), EACH2(pick, i + 2, odd)
#define EACH8(pick, i, odd) EACH4(pick, i, odd), EACH4(pick, i + 4, odd)
#define EACH16(pick, i, odd) EACH8(pick, i, odd), EACH8(pick, i + 8, odd)
#if defined(__clang__)
#define shuffle(a, b, pick, odd) __builtin_shufflevector(a, b, EACH_LANE(pick, 0, odd))
#elif defined(__GNUC__)
typedef __typeof__(((vec){0} < 0)[0]) lane_index __attribute__((vector_size(sizeof(vec))));
#define shuffle(a, b, pick, odd) __builtin_shuffle(a, b, (lane_index){EACH_LANE(pick, 0, odd)})
#else
#define shuffle(a, b, pick, odd) (a)
#endif
#define unzip(a, b, odd, across) ((across) ? shuffle(a, b, ACROSS, odd) : shuffle(a, b, WITHIN, odd))
