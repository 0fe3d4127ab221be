#pragma once

#include <memory>
#include <span>

#include "kernel/gram/gram.h"

namespace karush {

/// A view of the given distinct rows that computes all their float32 kernel values at once, for
/// many solves that would each compute most of them. It never changes afterwards, so threads share
/// it without affecting each other's results. Float64 values come from `gram`, which must outlive
/// it.
///
/// Null if the table would exceed `bytes`, or would not pay when each value is needed `uses` times.
std::unique_ptr<Gram> make_tabulated_gram(const Gram& gram, std::span<const Index> rows,
                                          double uses, double bytes, ThreadPool& pool);

}  // namespace karush
