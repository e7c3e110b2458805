/* The few things that compilers spell differently. */
#ifndef FASTF1_COMPILER_H
#define FASTF1_COMPILER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__)
#define INLINED __attribute__((always_inline)) static inline
#else
#define INLINED static inline
#endif

/* The address is an integer because it may lie past the end of an array: a prefetch never faults.
   prefetch_l2 stops at the second-level cache, for loops whose own data needs the first. */
#if defined(__GNUC__)
#define prefetch(address) __builtin_prefetch((const void *)(uintptr_t)(address))
#define prefetch_l2(address) __builtin_prefetch((const void *)(uintptr_t)(address), 0, 1)
#else
#define prefetch(address) ((void)(address))
#define prefetch_l2(address) ((void)(address))
#endif

/* Each level includes those before it. A function marked with a TARGET may run only from that level up. */
typedef enum { SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512 } SimdLevel;

#if defined(__GNUC__) && defined(__x86_64__)
#define HAVE_AVX2 1
#define TARGET_AVX2 __attribute__((target("avx2,popcnt")))
#define TARGET_AVX512 __attribute__((target("avx2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")))
#else
#define HAVE_AVX2 0
#endif

static inline uint64_t load64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Another thread may be writing to the input. A volatile read cannot be repeated by the optimiser,
   so the value that was checked is the value that is used. */
static inline int64_t read_index(const void *indices, int wide, ptrdiff_t i) {
    return wide ? ((const volatile int64_t *)indices)[i] : ((const volatile int32_t *)indices)[i];
}

#endif
