/* Hints that make plain C fast, as compilers spell them. */
#ifndef FASTF1_VECTORS_H
#define FASTF1_VECTORS_H

#include "compiler.h"

/* Goes before a short loop over lanes. GCC would unroll it first, and then fail to vectorise it. */
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define KEEP_LOOP
#endif

/* Goes before an inner loop of up to 16 steps, so that the one around it can be vectorised. */
#if defined(__clang__)
#define UNROLL_16 _Pragma("unroll 16")
#elif defined(__GNUC__)
#define UNROLL_16 _Pragma("GCC unroll 16")
#else
#define UNROLL_16
#endif

/* Compiles a function for AVX2, with all that it calls. */
#if HAVE_AVX2
#define FLATTENED_AVX2 __attribute__((target("avx2,f16c,popcnt"), flatten))
#endif

#endif
