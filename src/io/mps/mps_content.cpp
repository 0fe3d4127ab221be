#include "io/mps/mps_content.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace karush {
namespace {

using Entry = MpsContent::Entry;

void append(SparseMatrix& matrix, std::span<const Entry> entries, double sign) {
  for (const Entry& entry : entries) {
    matrix.indices.push_back(static_cast<std::int32_t>(entry.column));
    matrix.values.push_back(sign * entry.value);
  }
  matrix.offsets.push_back(std::ssize(matrix.values));
}

/// A range R opens the row by |R| on its free side, or for an equality on the side of R's sign.
std::pair<double, double> limits_of(const MpsContent::Row& row) {
  const double right = row.right.value_or(0);
  const double range = row.range.value_or(row.type == 'E' ? 0 : kInfinity);
  const bool downward = row.type == 'L' || (row.type == 'E' && range < 0);
  const double other = std::isinf(range) ? kInfinity * (downward ? -1 : 1)
                                         : right + std::abs(range) * (downward ? -1 : 1);
  return downward ? std::pair(other, right) : std::pair(right, other);
}

void add_row(MpsProblem& problem, const MpsContent::Row& row, const std::string& file) {
  const auto number = static_cast<Index>(problem.row_names.size());
  problem.row_names.push_back(row.name);
  const auto [lower, upper] = limits_of(row);
  require(lower < kInfinity && upper > -kInfinity, "{}: row {} has an infinite right-hand side",
          file, excerpt(row.name));
  if (lower == upper) {
    append(problem.A, row.entries, 1);
    problem.b.push_back(upper);
    problem.a_origins.push_back({.row = number, .sign = 1});
    return;
  }
  for (const auto& [sign, limit] : {std::pair(1.0, upper), std::pair(-1.0, lower)}) {
    if (std::isinf(limit)) continue;
    append(problem.G, row.entries, sign);
    problem.h.push_back(sign * limit);
    problem.g_origins.push_back({.row = number, .sign = sign});
  }
}

}  // namespace

MpsProblem to_problem(MpsContent content, const std::string& file) {
  const std::size_t n = content.variables.size();
  require(n > 0, "{}: there are no variables", file);
  const auto require_no_repeats = [&](std::vector<Entry>& entries, std::string_view owner) {
    std::ranges::stable_sort(entries, {}, &Entry::column);
    const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::column);
    if (twice == entries.end()) return;
    refuse("{}: the entry for {} and {} is given twice", file,
           excerpt(content.variables[twice->column].name), excerpt(owner));
  };

  MpsProblem problem;
  problem.name = content.name;
  problem.unused_sets = content.unused_sets;
  problem.sense = content.maximise ? -1 : 1;
  problem.P.columns = problem.G.columns = problem.A.columns = n;
  problem.q.resize(n);
  for (Index i = 0; i < content.rows.size(); ++i) {
    MpsContent::Row& row = content.rows[i];
    require_no_repeats(row.entries, row.name);
    if (row.type != 'N') add_row(problem, row, file);
    if (i != content.objective) continue;
    for (const Entry& entry : row.entries) problem.q[entry.column] = problem.sense * entry.value;
    problem.constant = -row.right.value_or(0);
  }
  for (MpsContent::Variable& variable : content.variables) {
    require_no_repeats(variable.curvature, variable.name);
    append(problem.P, variable.curvature, problem.sense);
    // By convention, a negative upper bound alone frees the variable below.
    const double lower = variable.lower.value_or(variable.upper < 0 ? -kInfinity : 0);
    require(lower <= variable.upper && lower < kInfinity && variable.upper > -kInfinity,
            "{}: no value of {} lies between its bounds, {} and {}", file, excerpt(variable.name),
            lower, variable.upper);
    problem.variable_names.push_back(variable.name);
    problem.lb.push_back(lower);
    problem.ub.push_back(variable.upper);
  }
  return problem;
}

}  // namespace karush
