#pragma once

#include <functional>
#include <span>

#include "base/thread_pool.h"
#include "karush/model.h"

namespace karush {

/// Takes a row's number, some players in rising order, and each one's value in each machine. The
/// other players' values are 0. It runs on any of the pool's threads.
using UseShapleyValues =
    std::function<void(std::size_t, std::span<const Index>, std::span<const double>)>;

/// As `Model::shapley_values`, in memory that follows the non-zeros. A player is a table's column,
/// or else a feature. Throws `Error` if the call is stopped.
void for_each_shapley_row(const Model& model, const MatrixView& rows, const MatrixView& background,
                          ThreadPool& pool, const UseShapleyValues& use);

}  // namespace karush
