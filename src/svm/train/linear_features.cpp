#include "svm/train/linear_features.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"
#include "certify/svm_certificate.h"

namespace karush {
namespace {

/// β as a model stores it. ν-SVR's two variables of a row may all but cancel, and only their sum is
/// kept.
std::vector<double> stored_coefficients(const Dual& dual, std::vector<double> beta) {
  for (std::size_t i = 1; i < beta.size(); ++i) {
    const Variable& first = dual.variables[i - 1];
    const Variable& second = dual.variables[i];
    if (first.row == second.row && first.group < second.group)
      beta[i - 1] += std::exchange(beta[i], 0);
  }
  return beta;
}

}  // namespace

LinearFeatures::LinearFeatures(const Dual& dual, const EncodedRows<double>& points)
    : dual_(dual), points_(points), columns_(points.encoding()->columns) {
  std::size_t entries = 0;
  for (const Variable& variable : dual.variables) entries += points[variable.row].rare.size;
  rare_ = ColumnTable(entries);
  const std::size_t common = columns_.size();
  for (const Variable& variable : dual.variables) {
    const simd::Entries<double>& rare = points[variable.row].rare;
    for (const Index column : std::span(rare.slots, rare.size)) {
      if (common + rare_.add(column) == columns_.size()) columns_.push_back(column);
    }
  }
  if (columns_.empty()) columns_.push_back(0);
}

std::size_t LinearFeatures::count_columns(const Dual& dual, const EncodedRows<double>& points) {
  const bool has_rare = std::ranges::any_of(
      dual.variables, [&](const Variable& v) { return points[v.row].rare.size > 0; });
  return has_rare ? LinearFeatures(dual, points).columns_.size()
                  : std::max<std::size_t>(points.encoding()->columns.size(), 1);
}

void LinearFeatures::for_each_entry(const Variable& variable, const auto& use) const {
  const EncodedRow<double>& point = points_[variable.row];
  for (Index k = 0; k < point.common.size; ++k) {
    use(point.common.slots != nullptr ? point.common.slots[k] : k, point.common.values[k]);
  }
  const auto first_rare = static_cast<Index>(columns_.size() - rare_.size());
  for (Index k = 0; k < point.rare.size; ++k) {
    use(first_rare + rare_.find(point.rare.slots[k]), point.rare.values[k]);
  }
}

LinearFeatures::Copy LinearFeatures::copy() const {
  Copy copy{.rows = {}, .dual = dual_};
  SparseMatrix& rows = copy.rows;
  rows.columns = columns_.size();
  std::vector<Index> row_of(points_.size(), kNoIndex);
  for (Variable& variable : copy.dual.variables) {
    Index& row = row_of[variable.row];
    if (row == kNoIndex) {
      row = static_cast<Index>(rows.rows());
      for_each_entry(variable, [&](Index column, double value) {
        rows.indices.push_back(static_cast<std::int32_t>(column));
        rows.values.push_back(value);
      });
      rows.offsets.push_back(std::ssize(rows.values));
    }
    variable.row = row;
  }
  return copy;
}

Eigen::VectorXd LinearFeatures::combine(std::span<const double> beta) const {
  std::vector<CompensatedSum> sums(columns_.size());
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] == 0) continue;
    for_each_entry(dual_.variables[i], [&](Index j, double x) { sums[j].add(beta[i] * x); });
  }
  return Eigen::VectorXd::NullaryExpr(std::ssize(sums),
                                      [&](Eigen::Index j) { return sums[j].value(); });
}

Eigen::VectorXd LinearFeatures::select(std::span<const double> w) const {
  return Eigen::VectorXd::Map(w.data(), std::ssize(w))(columns_);
}

Solution LinearFeatures::solution_at(std::vector<double> beta, const Eigen::VectorXd& w) const {
  DualPoint point{.beta = std::move(beta), .own_squared_norm = w.squaredNorm()};
  const std::vector<double> stored = stored_coefficients(dual_, point.beta);
  Eigen::ArrayXd sizes = Eigen::ArrayXd::Zero(w.size());
  double largest = 0;
  for (std::size_t i = 0; i < dual_.variables.size(); ++i) {
    double output = 0;
    double terms = std::abs(dual_.variables[i].target);
    for_each_entry(dual_.variables[i], [&](Index j, double x) {
      output += w[j] * x;
      terms += std::abs(w[j] * x);
      sizes[j] += std::abs(stored[i] * x);
    });
    point.outputs.push_back(output);
    if (point.beta[i] != 0) largest = std::max(largest, terms);
  }
  const std::vector<double>& centres = points_.encoding()->centres;
  const Eigen::ArrayXd shifts = w.head(std::ssize(centres)).array() *
                                Eigen::ArrayXd::Map(centres.data(), std::ssize(centres));
  // A prediction adds up w·x without the centring.
  point.rounding = 2 * kEpsilon<double> * (largest + shifts.abs().sum());
  // Each column's misfit is judged relative to its own terms: rounding β and the products to
  // float64 moves Σ βx by up to ε · Σ |βx|, and the solver's own sum may be off by as much.
  const Eigen::ArrayXd misfits = (w - combine(stored)).array().abs();
  point.misfit = (misfits - 2 * kEpsilon<double> * sizes).max(0.0).square().sum();
  const PerGroup biases = best_biases(dual_, point);
  return {.point = std::move(point),
          .biases = biases,
          .normal = LinearFunction{
              .columns = columns_, .w = {w.begin(), w.end()}, .constant = -shifts.sum()}};
}

}  // namespace karush
