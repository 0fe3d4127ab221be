#pragma once

#include <span>

#include "kernel/encoding/row_source.h"
#include "kernel/gram/gram.h"

namespace karush {

/// sums[t] += the terms' value at row `targets[t]`.
template <class Real>
void add_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                   std::span<const Index> targets, std::span<double> sums, ThreadPool& pool);

/// The same, for terms whose own rows may be among the targets. The kernel is symmetric, so each
/// value among those is computed once and used twice.
void add_own_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                       std::span<const Index> targets, std::span<double> sums, ThreadPool& pool);

/// As `Gram::add_bounded_sums`.
void add_bounded_term_sums(const RowSource& rows, const Terms& terms,
                           std::span<const Index> targets, std::span<double> sums,
                           std::span<double> errors, ThreadPool& pool);

}  // namespace karush
