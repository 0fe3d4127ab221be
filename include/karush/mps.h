#pragma once

#include <filesystem>
#include <istream>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "karush/matrix.h"
#include "karush/qp.h"

namespace karush {

/// The content of an MPS or QPS file, as a minimisation. A file's row is a row of A if it is an
/// equality, and otherwise gives G one row for each finite side. An upper bound below its
/// variable's lower one becomes a further row, so that `solve_qp` proves the problem infeasible.
struct MpsProblem {
  /// Where a row of A or G came from: it is `sign` times the file's row of that number.
  struct Origin {
    std::uint32_t row;
    double sign;
  };

  std::string name;
  std::vector<std::string> variable_names;
  /// Without the objective and other free rows.
  std::vector<std::string> row_names;
  /// The sets after the first of RHS, RANGES or BOUNDS, which by the format's rule do not count.
  std::set<std::string> unused_sets;
  /// The file's objective is `sense` · (½xᵀPx + qᵀx) + `constant`, with sense −1 if it maximises.
  double sense = 1;
  double constant = 0;
  SparseMatrix P, G, A;
  std::vector<double> q, h, b, lb, ub;
  std::vector<Origin> g_origins, a_origins;
  /// What the file's author may not have meant, in sentences that name the file.
  std::vector<std::string> warnings;

  /// Valid for as long as this object is.
  [[nodiscard]] Qp qp() const {
    return {
        .P = P.view(), .q = q, .G = G.view(), .h = h, .A = A.view(), .b = b, .lb = lb, .ub = ub};
  }

  /// The value of each of the file's rows at x.
  [[nodiscard]] std::vector<double> row_values(std::span<const double> x) const;
  /// Each of the file's rows' multiplier: positive at its upper limit, and negative at its lower.
  [[nodiscard]] std::vector<double> row_multipliers(const QpSolution& solution) const;
};

/// Reads free or fixed format. Throws `InputError`, with the name, the line and the cause, also for
/// integer variables; or `FileError`.
MpsProblem read_mps(std::istream& stream, const std::string& name);
MpsProblem read_mps(const std::filesystem::path& path);

}  // namespace karush
