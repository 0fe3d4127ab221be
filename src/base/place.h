#pragma once

#include <Eigen/Core>

namespace karush {

/// The number of a row or a column, as Eigen counts them.
using Place = Eigen::Index;

}  // namespace karush
