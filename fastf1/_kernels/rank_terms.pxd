# What one rank of one sample adds to the sums that the scores of ranked lists are made of.
#
# A sample's score at k is a sum over its first k ranks, of a term times the rank's weight. So is its square,
# which the variance needs. The moments hold the terms of that sum.

from libc.stdint cimport int64_t


# The order of the members is that of the last axis in _engine/ranks.py.
cdef struct Terms:
    double hit, first_hit
    double hits_so_far  # at a hit, itself included
    double gain, ideal_gain  # the inverse propensity of a hit, and the next greatest of the true labels'


cdef struct Moments:
    double hits, dcg, first, precisions
    double psp[3]  # the square of the sample's gain, its product with the ideal one, and that one's square
    double psdcg[3]


cdef struct Cell:
    Terms* terms
    Moments* moments  # NULL where they are not kept
    double rows, weight  # of the like samples that are added
    double discount, reciprocal  # of the rank


cdef struct Totals:
    double hits, dcg, first, precisions


cdef struct GainTotals:
    double gain, ideal


cdef inline double square_term(double* total, double term, double rank_weight) noexcept nogil:
    """Adds to a total. Its square grows by the result times the rank's weight."""
    cdef double before = total[0]
    total[0] += term * rank_weight
    return term * (before + total[0])


cdef inline void add_hit(Cell cell, Totals* totals, double hit, double first_hit,
                         double hits_so_far) noexcept nogil:
    cell.terms.hit += cell.weight * hit
    cell.terms.first_hit += cell.weight * first_hit
    cell.terms.hits_so_far += cell.weight * hits_so_far
    if cell.moments != NULL:
        cell.moments.hits += cell.rows * square_term(&totals.hits, hit, 1)
        cell.moments.dcg += cell.rows * square_term(&totals.dcg, hit, cell.discount)
        cell.moments.first += cell.rows * square_term(&totals.first, first_hit, cell.reciprocal)
        cell.moments.precisions += cell.rows * square_term(&totals.precisions, hits_so_far, cell.reciprocal)


cdef inline void add_products(double* moments, GainTotals* totals, double gain, double ideal,
                              double rank_weight) noexcept nogil:
    moments[1] += gain * (totals.ideal + ideal * rank_weight) + ideal * totals.gain
    moments[0] += square_term(&totals.gain, gain, rank_weight)
    moments[2] += square_term(&totals.ideal, ideal, rank_weight)


cdef inline void add_gain(Cell cell, GainTotals* plain, GainTotals* discounted, double gain,
                          double ideal) noexcept nogil:
    """For one sample."""
    cell.terms.gain += cell.weight * gain
    cell.terms.ideal_gain += cell.weight * ideal
    if cell.moments != NULL:
        add_products(cell.moments.psp, plain, gain, ideal, 1)
        add_products(cell.moments.psdcg, discounted, gain, ideal, cell.discount)


cdef inline void keep_greatest(double* greatest, int64_t size, int64_t k, double gain) noexcept nogil:
    """Adds a gain to the k greatest of `size` earlier ones, which fall. There is room for k + 1."""
    cdef int64_t place
    cdef double held
    for place in range(min(size, k)):  # a fixed number of swaps, as no branch could predict the place
        held = greatest[place]
        greatest[place], gain = max(held, gain), min(held, gain)
    greatest[min(size, k)] = gain
