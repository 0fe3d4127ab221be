#pragma once

#include <span>

#include "kernel/encoding/encoded_rows.h"
#include "kernel/gram/gram.h"

namespace karush {

/// sums[t] += the terms' value at `rows[targets[t]]`. The terms' own rows are in `source`.
template <class Real>
void add_term_sums(const EncodedRows<Real>& source, const EncodedRows<Real>& rows, Pass pass,
                   const Terms& terms, std::span<const Index> targets, std::span<double> sums,
                   ThreadPool& pool);

/// The same where most of the terms' own rows are among the targets. The kernel is symmetric, so
/// each value among those is computed once and used twice.
void add_own_term_sums(const EncodedRows<double>& rows, Pass pass, const Terms& terms,
                       std::span<const Index> targets, std::span<double> sums, ThreadPool& pool);

}  // namespace karush
