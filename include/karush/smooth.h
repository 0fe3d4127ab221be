#pragma once

// Minimise f(x) subject to g(x) ≤ 0 and h(x) = 0, for any smooth functions. The Lagrangian is
// L = f + αᵀg + βᵀh. Nothing here assumes convexity, so `optimal` means a Kuhn-Tucker point for
// `check_kkt`, and a local minimum for `minimize`.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "karush/certificate.h"
#include "karush/control.h"

namespace karush {

/// The functions at one point.
struct Values {
  double f = 0;
  std::vector<double> g{};
  std::vector<double> h{};
};

/// Their gradients there: one function's after another's.
struct Gradients {
  std::vector<double> f;
  std::vector<double> g{};
  std::vector<double> h{};
};

struct Multipliers {
  std::vector<double> alpha{};
  std::vector<double> beta{};
};

struct KktReport {
  Multipliers multipliers;
  /// The inequalities with g ≥ 0, to within the tolerance.
  std::vector<std::uint32_t> active;
  /// `optimal` if each residual is within `tol` of its own terms, and otherwise `not_optimal`.
  /// The primal objective is f, and the dual one is L.
  Certificate certificate;
};

/// Checks the five Kuhn-Tucker conditions. Without multipliers it finds the best ones: those with
/// α ≥ 0 and the least sum of squares of the stationarity and complementarity residuals. It
/// takes the variables to be of size about 1, as values and gradients do not show their sizes.
KktReport check_kkt(const Values& values, const Gradients& gradients,
                    const std::optional<Multipliers>& multipliers = {}, double tol = 1e-6);

struct SmoothProblem {
  std::function<Values(std::span<const double> x)> values;
  /// If unset, or where it leaves one of its three parts empty, finite differences are used.
  std::function<Gradients(std::span<const double> x)> gradients{};
  /// Empty, or a bound for each variable. The functions are never evaluated outside them.
  /// One of 1e20 or more is no bound.
  std::vector<double> lb{};
  std::vector<double> ub{};
  /// If set, it is called with x after each iteration.
  std::function<void(std::span<const double> x)> observe{};
};

struct MinimizeOptions {
  /// The largest residual that counts as optimal, as a share of the residual's own terms.
  double tol = 1e-6;
  std::int64_t max_iter = 500;
};

struct Minimum {
  std::vector<double> x;
  /// The bounds' multipliers: negative at a lower bound, and positive at an upper one.
  std::vector<double> z_box;
  /// Its status is `not_optimal` if the method stalled, as at a local minimum of the infeasibility,
  /// and `precision_limit` if rounding could hide a lower point along a valley.
  KktReport report;
};

/// Sequential quadratic programming from `start`, for small dense problems.
Minimum minimize(const SmoothProblem& problem, std::span<const double> start,
                 const MinimizeOptions& options = {}, const Control& control = {});

}  // namespace karush
