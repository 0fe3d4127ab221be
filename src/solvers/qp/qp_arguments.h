#pragma once

#include <optional>

#include "karush/qp.h"
#include "problem/qp_problem.h"

namespace karush {

/// A `Qp`'s vectors, checked. The bounds have an entry for each variable, and a huge one is
/// infinite.
struct QpVectors {
  Vector q, h, b, lb, ub;
};

void check_options(const QpOptions& options);

/// Each of these throws `InputError`, with the argument's name.
QpVectors read_vectors(const Qp& qp);

/// A copy of `vectors` with the update's, which must have the same sizes.
QpVectors replace_vectors(const QpVectors& vectors, const QpUpdate& update);

/// The matrix `name`, which has a row for each entry of `vector`, and may be left out if none.
SparseRows read_constraints(std::string_view name, const std::optional<MatrixView>& matrix,
                            std::string_view vector, Eigen::Index rows, Eigen::Index columns);

/// P, made exactly symmetric.
Sparse read_curvature(const std::optional<MatrixView>& matrix, Eigen::Index variables);

}  // namespace karush
