#pragma once

#include <span>

#include "base/numbers.h"
#include "base/thread_pool.h"

namespace karush {

/// sums[t] += Σ coefficients[i] · lines[i][positions[t]], for stored lines of `length` kernel
/// values. A few lines at a time are added in their own precision, and those sums in float64.
template <class Real>
void add_line_sums(std::span<const Real* const> lines, std::span<const double> coefficients,
                   std::size_t length, std::span<const Index> positions, std::span<double> sums,
                   ThreadPool& pool);

}  // namespace karush
