#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "karush/certificate.h"
#include "karush/control.h"
#include "karush/matrix.h"

namespace karush {

/// Minimise ½xᵀPx + qᵀx subject to Gx ≤ h, Ax = b and lb ≤ x ≤ ub. All parts belong to the caller,
/// and any but q may be left out. Without P it is an LP. In h, lb and ub, a limit of 1e20 or
/// beyond is no limit.
struct Qp {
  /// Symmetric and positive semi-definite, with both triangles given.
  std::optional<MatrixView> P{};
  std::span<const double> q;
  std::optional<MatrixView> G{};
  std::span<const double> h{};
  std::optional<MatrixView> A{};
  std::span<const double> b{};
  std::span<const double> lb{};
  std::span<const double> ub{};
};

/// A point is optimal when the residual of each row and each variable is at most 1e-15·s, where s
/// is the sum of its terms' absolute values. Those residuals and the duality gap must also be at
/// most tol + rtol·s.
struct QpOptions {
  double tol = 1e-8;
  double rtol = 1e-9;
  std::int64_t max_iter = 400;
};

/// The multipliers satisfy Px + q + Gᵀz + Aᵀy + z_box = 0. So raising a limit in h, b, lb or ub
/// by δ changes the optimum by about −δ times its multiplier.
///
/// If the status is `infeasible`, x is empty, and (z, y, z_box) is a ray that proves it:
/// Gᵀz + Aᵀy + z_box = 0, while hᵀz + bᵀy + Σ bound·z_box = −1. If it is `unbounded`, x is
/// feasible, and stays so along `ray`, with P·ray = 0 and qᵀray = −1. The certificate's residuals
/// are then the ray's.
struct QpSolution {
  std::vector<double> x;
  /// For Gx ≤ h. Never negative.
  std::vector<double> z;
  /// For Ax = b.
  std::vector<double> y;
  /// Negative at a lower bound, and positive at an upper one.
  std::vector<double> z_box;
  std::vector<double> ray;
  /// The rows of G that hold with equality, to within the tolerance.
  std::vector<std::uint32_t> active;
  double objective = 0;
  Certificate certificate;
};

/// Solves a convex QP or an LP by a proximal interior-point method. Short of an optimum or a proof
/// that there is none, it returns the best point that it saw.
///
/// Throws `InputError` for sizes that do not fit, NaN, lb > ub, or a P that is not symmetric and
/// positive semi-definite to within the rounding of data with six digits.
QpSolution solve_qp(const Qp& problem, const QpOptions& options = {}, const Control& control = {});

/// New values for some parts of a `Qp`, each with the shape that the part had. Bounds have an entry
/// for each variable.
struct QpUpdate {
  std::optional<MatrixView> P{};
  std::optional<std::span<const double>> q{};
  std::optional<MatrixView> G{};
  std::optional<std::span<const double>> h{};
  std::optional<MatrixView> A{};
  std::optional<std::span<const double>> b{};
  std::optional<std::span<const double>> lb{};
  std::optional<std::span<const double>> ub{};
};

/// Solves a sequence of QPs of one shape. Each solve starts from the active set of the last
/// optimum, and keeps the ordering while the matrices keep their pattern. It is not thread-safe.
class QpSolver {
 public:
  /// Copies the problem, and throws as `solve_qp` does.
  explicit QpSolver(const Qp& problem, const QpOptions& options = {}, const Control& control = {});
  QpSolver(QpSolver&&) noexcept;
  QpSolver& operator=(QpSolver&&) noexcept;
  ~QpSolver();

  /// Replaces the given parts, for this and later solves, and solves. An update that is refused
  /// with `InputError` changes nothing.
  QpSolution solve(const QpUpdate& update = {}, const Control& control = {});

 private:
  friend QpSolution solve_qp(const Qp&, const QpOptions&, const Control&);
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace karush
