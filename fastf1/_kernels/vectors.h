/* What plain C needs for compilers to vectorise it. */
#ifndef FASTF1_VECTORS_H
#define FASTF1_VECTORS_H

#include "compiler.h"

/* Goes before a short loop over lanes. GCC would unroll it first, and then fail to vectorise it. */
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define KEEP_LOOP
#endif

/* Compiles a function for AVX2, with all that it calls. */
#if HAVE_AVX2
#define FLATTENED_AVX2 __attribute__((target("avx2,f16c,popcnt"), flatten))
#endif

#endif
