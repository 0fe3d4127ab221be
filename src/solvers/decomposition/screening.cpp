#include "solvers/decomposition/screening.h"

#include <algorithm>

#include "base/numbers.h"
#include "certify/svm_certificate.h"

namespace karush {
namespace {

/// With fewer kernel values than this at stake, the test of a sample would cost too much.
constexpr std::size_t kFewestScreenedRows = 4096;
constexpr std::size_t kFewestScreenedTerms = 256;

}  // namespace

void Screening::add_to_outputs(const Terms& terms, bool from_zero, DualPoint& point) {
  if (from_zero) {
    std::ranges::fill(point.outputs, 0.0);
    std::ranges::fill(errors_, 0.0);
  }
  if (terms.rows.empty()) return;
  const bool may_start = from_zero && terms.rows.size() >= kFewestScreenedTerms &&
                         errors_.size() >= terms.rows.size() + kFewestScreenedRows;
  std::vector<Index> exact;
  std::vector<Index> screened;
  std::vector<Index> moved;
  for (Index i = 0; i < errors_.size(); ++i) {
    if (errors_[i] > 0) {
      (point.beta[i] == 0 ? screened : moved).push_back(i);
    } else {
      (may_start && is_row_at_zero(i, point.beta) ? screened : exact).push_back(i);
    }
  }
  add_exactly(terms, exact, point);
  recompute(moved, point);
  if (screened.empty()) return;
  const std::optional<PerGroup> biases = free_biases(dual_, point);
  const bool screens = biases && (!from_zero || would_pay(terms, screened, *biases, point));
  recompute(screens ? screen(terms, screened, *biases, point) : screened, point);
}

/// A regression's two variables of one row are neighbours, and share their output.
bool Screening::is_row_at_zero(Index variable, std::span<const double> beta) const {
  const auto is_moved_twin = [&](Index other) {
    return other < beta.size() && beta[other] != 0 &&
           dual_.variables[other].row == dual_.variables[variable].row;
  };
  return beta[variable] == 0 && !is_moved_twin(variable - 1) && !is_moved_twin(variable + 1);
}

void Screening::add_exactly(const Terms& terms, std::span<const Index> variables,
                            DualPoint& point) {
  const auto row_of = [&](Index i) { return dual_.variables[i].row; };
  for_each_sum(gram_, Pass::reconstruction, terms, variables, row_of, pool_,
               [&](std::size_t k, double sum) { point.outputs[variables[k]] += sum; });
}

void Screening::recompute(std::span<const Index> variables, DualPoint& point) {
  if (variables.empty()) return;
  for (const Index i : variables) point.outputs[i] = errors_[i] = 0;
  add_exactly(terms_of(dual_, point.beta), variables, point);
}

std::vector<Index> Screening::screen(const Terms& terms, std::span<const Index> variables,
                                     const PerGroup& biases, DualPoint& point) {
  std::vector<Index> rows;
  for (const Index i : variables) {
    const Index row = dual_.variables[i].row;
    if (rows.empty() || rows.back() != row) rows.push_back(row);
  }
  std::vector<double> sums(rows.size());
  std::vector<double> errors(rows.size());
  gram_.add_bounded_sums(terms, rows, sums, errors, pool_);

  std::vector<Index> undecided;
  std::size_t k = 0;
  for (const Index i : variables) {
    const Variable& variable = dual_.variables[i];
    k += variable.row != rows[k];
    point.outputs[i] += sums[k];
    errors_[i] += errors[k];
    const double excess = variable.residual(point.outputs[i]) - biases[variable.group];
    const bool is_sure = (variable.upper > 0 ? -excess : excess) > errors_[i];
    if (!is_sure) undecided.push_back(i);
  }
  return undecided;
}

/// A float32 sum costs half a float64 one, and a undecided row costs both. Requires outputs of 0.
bool Screening::would_pay(const Terms& terms, std::span<const Index> variables,
                          const PerGroup& biases, DualPoint& point) {
  const std::vector<Index> sample = evenly_spaced(variables, 96);
  const std::size_t undecided = screen(terms, sample, biases, point).size();
  for (const Index i : sample) point.outputs[i] = errors_[i] = 0;
  return 3 * undecided < sample.size();
}

}  // namespace karush
