#include "solvers/qp/qp_arguments.h"

#include <cmath>
#include <utility>

#include "base/require.h"
#include "data/row_reader.h"
#include "solvers/qp/row_builder.h"

namespace karush {
namespace {

/// The sparse matrices count in 32 bits.
constexpr std::size_t kMaxQpSize = 100'000'000;
constexpr std::size_t kMaxQpEntries = 500'000'000;

/// `side` is 1 for upper limits, −1 for lower ones, and 0 for values that must be finite.
Vector read_vector(std::string_view name, std::span<const double> values, double side) {
  require(values.size() <= kMaxQpSize, "{} has more than {} entries", name, kMaxQpSize);
  Vector vector = Vector::Map(values.data(), std::ssize(values));
  for (Eigen::Index i = 0; i < vector.size(); ++i) {
    if (is_no_bound(side * vector[i])) {
      vector[i] = side * kInfinity;
    } else {
      require(std::isfinite(vector[i]), "{}[{}] is {}", name, i, vector[i]);
    }
  }
  return vector;
}

Vector read_qp_bounds(std::string_view name, std::span<const double> values, double side,
                      Eigen::Index variables) {
  if (values.empty()) return Vector::Constant(variables, side * kInfinity);
  require(std::ssize(values) == variables, "{} has {} entries, and q has {}", name, values.size(),
          variables);
  return read_vector(name, values, side);
}

void check_bounds_order(const QpVectors& v) {
  for (Eigen::Index j = 0; j < v.q.size(); ++j) {
    require(v.lb[j] <= v.ub[j], "lb[{}] = {} is above ub[{}] = {}", j, v.lb[j], j, v.ub[j]);
  }
}

}  // namespace

void check_options(const QpOptions& options) {
  require(options.tol >= 0 && options.rtol >= 0 && options.tol + options.rtol > 0 &&
              std::isfinite(options.tol + options.rtol),
          "tol and rtol must be finite, not negative, and not both 0");
  require(options.max_iter >= 0, "max_iter must be 0 or more, not {}", options.max_iter);
}

QpVectors read_vectors(const Qp& qp) {
  require(!qp.q.empty(), "q is empty, so there are no variables");
  QpVectors vectors{.q = read_vector("q", qp.q, 0),
                    .h = read_vector("h", qp.h, 1),
                    .b = read_vector("b", qp.b, 0),
                    .lb = read_qp_bounds("lb", qp.lb, -1, std::ssize(qp.q)),
                    .ub = read_qp_bounds("ub", qp.ub, 1, std::ssize(qp.q))};
  check_bounds_order(vectors);
  return vectors;
}

QpVectors replace_vectors(const QpVectors& vectors, const QpUpdate& update) {
  const auto replace = [](std::string_view name, const Vector& old, const auto& values,
                          double side) {
    if (!values) return old;
    require(std::ssize(*values) == old.size(),
            "{} has {} entries, and the solver was set up with {}", name, values->size(),
            old.size());
    return read_vector(name, *values, side);
  };
  QpVectors replaced{.q = replace("q", vectors.q, update.q, 0),
                     .h = replace("h", vectors.h, update.h, 1),
                     .b = replace("b", vectors.b, update.b, 0),
                     .lb = replace("lb", vectors.lb, update.lb, -1),
                     .ub = replace("ub", vectors.ub, update.ub, 1)};
  check_bounds_order(replaced);
  return replaced;
}

SparseRows read_constraints(std::string_view name, const std::optional<MatrixView>& matrix,
                            std::string_view vector, Eigen::Index rows, Eigen::Index columns) {
  if (!matrix) {
    require(rows == 0, "{} is given without {}", vector, name);
    return {0, columns};
  }
  require(std::cmp_equal(matrix->rows(), rows), "{} has {} rows, and {} has {} entries", name,
          matrix->rows(), vector, rows);
  require(std::cmp_equal(matrix->columns(), columns) || rows == 0,
          "{} has {} columns, and q has {} entries", name, matrix->columns(), columns);
  RowBuilder builder;
  RowReader reader(*matrix);
  std::size_t entries = 0;
  for (Eigen::Index i = 0; i < rows; ++i) {
    const SparseRow row = with_context(name, [&] { return reader.read(i); });
    entries += row.size();
    require(entries <= kMaxQpEntries, "{} has more than {} entries", name, kMaxQpEntries);
    for (std::size_t k = 0; k < row.size(); ++k) builder.add(row.columns[k], row.values[k]);
    builder.end_row(0);
  }
  return builder.matrix(columns);
}

Sparse read_curvature(const std::optional<MatrixView>& matrix, Eigen::Index variables) {
  if (!matrix) return {variables, variables};
  const SparseRows given = read_constraints("P", matrix, "q", variables, variables);
  const Sparse P = given;
  const Sparse skew = P - given.transpose();
  require(largest(skew.coeffs().matrix()) <= 1e-6 * largest(P.coeffs().matrix()),
          "P is not symmetric; give both of its triangles");
  return P - skew / 2;
}

}  // namespace karush
