#include "io/mps/mps_content.h"

#include <algorithm>
#include <cmath>
#include <tuple>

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

void add_bounds(MpsProblem& problem, const MpsContent& content, const std::string& file) {
  std::vector<std::string> freed;
  std::vector<std::string> crossed;
  for (Index j = 0; j < content.variables.size(); ++j) {
    const MpsContent::Variable& variable = content.variables[j];
    // By convention, a negative upper bound alone frees the variable below. Solvers differ in this.
    if (!variable.lower && variable.upper < 0) freed.push_back(variable.name);
    const double lower = variable.lower.value_or(variable.upper < 0 ? -kInfinity : 0);
    require(lower < kInfinity && variable.upper > -kInfinity,
            "{}: no value of {} lies between its bounds, {} and {}", file, excerpt(variable.name),
            lower, variable.upper);
    problem.lb.push_back(lower);
    problem.ub.push_back(lower <= variable.upper ? variable.upper : kInfinity);
    if (lower <= variable.upper) continue;
    crossed.push_back(variable.name);
    add_row(problem,
            {.name = "upper bound of " + variable.name,
             .type = 'L',
             .entries = {{.column = j, .value = 1}},
             .right = variable.upper},
            file);
  }
  const auto warn = [&](const std::vector<std::string>& names, std::string_view cause) {
    if (names.empty()) return;
    const std::string others = names.size() > 1 ? text(" (and {} more)", names.size() - 1) : "";
    problem.warnings.push_back(text("{}: {}{} {}", file, excerpt(names[0]), others, cause));
  };
  warn(freed,
       "has a negative upper bound and no lower one, so its lower bound is -infinity, not 0");
  warn(crossed, "has an upper bound below its lower bound, so the problem is infeasible");
}

/// Warns of a line that was probably meant as a comment, where the format makes it data.
void warn_of_starred_twins(MpsProblem& problem, const std::string& file) {
  const std::vector<std::string>& names = problem.variable_names;
  const auto is_starred = [](const std::string& name) { return name.starts_with('*'); };
  if (std::ranges::none_of(names, is_starred)) return;
  const std::set<std::string> all(names.begin(), names.end());
  for (const std::string& name : names) {
    if (!is_starred(name) || !all.contains(name.substr(1))) continue;
    problem.warnings.push_back(text(
        "{}: {} is read as a variable; a comment's * belongs in column 1", file, excerpt(name)));
    return;
  }
}

}  // namespace

std::vector<double> MpsProblem::row_values(std::span<const double> x) const {
  require(x.size() == q.size(), "x has {} entries, and there are {} variables", x.size(), q.size());
  std::vector<double> values(row_names.size());
  for (const auto& [matrix, origins] : {std::tie(A, a_origins), std::tie(G, g_origins)}) {
    for (std::size_t i = 0; i < origins.size(); ++i) {
      double sum = 0;
      for (auto k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k)
        sum += matrix.values[k] * x[matrix.indices[k]];
      values[origins[i].row] = origins[i].sign * sum;
    }
  }
  return values;
}

std::vector<double> MpsProblem::row_multipliers(const QpSolution& solution) const {
  require(solution.y.size() == b.size() && solution.z.size() == h.size(),
          "the solution is not this problem's");
  std::vector<double> multipliers(row_names.size());
  for (const auto& [v, origins] :
       {std::tie(solution.y, a_origins), std::tie(solution.z, g_origins)}) {
    for (std::size_t i = 0; i < origins.size(); ++i)
      multipliers[origins[i].row] += origins[i].sign * v[i];
  }
  return multipliers;
}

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
  problem.warnings = std::move(content.warnings);
  for (const std::string& set : content.unused_sets) {
    problem.warnings.push_back(
        text("{}: the set {} is ignored, as only a section's first counts", file, excerpt(set)));
  }
  problem.sense = content.maximise ? -1 : 1;
  problem.P.columns = problem.G.columns = problem.A.columns = n;
  problem.q.resize(n);
  for (Index i = 0; i < content.rows.size(); ++i) {
    MpsContent::Row& row = content.rows[i];
    require_no_repeats(row.entries, row.name);
    if (row.type != 'N') add_row(problem, row, file);
    if (i != content.objective) continue;
    for (const Entry& entry : row.entries) problem.q[entry.column] = problem.sense * entry.value;
    problem.constant = -row.right.value_or(0) + 0.0;
  }
  for (MpsContent::Variable& variable : content.variables) {
    require_no_repeats(variable.curvature, variable.name);
    append(problem.P, variable.curvature, problem.sense);
    problem.variable_names.push_back(variable.name);
  }
  add_bounds(problem, content, file);
  warn_of_starred_twins(problem, file);
  return problem;
}

}  // namespace karush
