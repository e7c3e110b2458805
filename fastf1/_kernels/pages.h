/* Huge pages for large tables, which NumPy asks for too. They spare most page faults and misses of the TLB. */
#ifndef FASTF1_PAGES_H
#define FASTF1_PAGES_H

#include <stddef.h>
#include <stdint.h>

#if defined(__linux__)
#include <sys/mman.h>
#endif

/* It is only advice, so a refusal changes nothing. */
static inline void prefer_huge_pages(void *memory, size_t size) {
#if defined(MADV_HUGEPAGE)
    size_t into_page = (uintptr_t)memory % 4096;
    if (size >= (size_t)4 << 20) madvise((char *)memory - into_page, size + into_page, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

#endif
