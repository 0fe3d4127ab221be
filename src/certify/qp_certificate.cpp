#include "certify/qp_certificate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"
#include "certify/conditions.h"

namespace karush {
namespace {

/// The floor of a residual's size, as a share of the answer's size in the equilibrated problem.
constexpr double kVanishingTerms = 1e-3;

/// Sums of terms, and the largest absolute term of each.
struct TermSums {
  Vector sums;
  Vector sizes;

  explicit TermSums(Eigen::Index count) : sums(Vector::Zero(count)), sizes(Vector::Zero(count)) {}

  /// Adds factor times one line of a matrix.
  template <class Matrix>
  void add_line(const Matrix& matrix, Eigen::Index line, double factor) {
    if (factor == 0) return;
    for (typename Matrix::InnerIterator entry(matrix, line); entry; ++entry) {
      const double term = factor * entry.value();
      sums[entry.index()] += term;
      sizes[entry.index()] = std::max(sizes[entry.index()], std::abs(term));
    }
  }

  /// Aᵀu for a row-major A, or Au for a symmetric one.
  template <class Matrix>
  static TermSums of_lines(const Matrix& matrix, const Vector& u) {
    TermSums product(matrix.innerSize());
    for (Eigen::Index line = 0; line < u.size(); ++line) product.add_line(matrix, line, u[line]);
    return product;
  }

  /// Mx.
  static TermSums of_rows(const SparseRows& matrix, const Vector& x) {
    TermSums product(matrix.rows());
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      double sum = 0;
      double size = 0;
      for (SparseRows::InnerIterator entry(matrix, i); entry; ++entry) {
        const double term = entry.value() * x[entry.col()];
        sum += term;
        size = std::max(size, std::abs(term));
      }
      product.sums[i] = sum;
      product.sizes[i] = size;
    }
    return product;
  }
};

/// Keeps the worst ratios of figures to what they are allowed.
class Tolerances {
 public:
  explicit Tolerances(const QpOptions& options) : tol_(options.tol), rtol_(options.rtol) {}

  [[nodiscard]] double allowed(double size) const {
    return rtol_ * size + tol_ * std::min(1.0, size);
  }

  /// Returns the figure over what it is allowed.
  double judge(double figure, double size) {
    if (figure == 0) return 0;
    if (!std::isfinite(figure + size)) return excess = absolute_excess = kInfinity;
    const double ratio = figure / allowed(size);
    keep_worst(excess, ratio);
    keep_worst(absolute_excess, figure / (rtol_ * size + tol_));
    return ratio;
  }

  void judge_relative(double figure) { keep_worst(excess, figure / (rtol_ + tol_)); }

  /// Huge terms that cancel each other would otherwise excuse a residual as large as the data.
  /// The figure, with the rounding of its terms, must also be small beside `data`.
  void judge_cancellation(double figure, double size, double data) {
    const double most = figure + kEpsilon<double> * size;
    if (most > 0) keep_worst(excess, most / (std::max(1e-3, rtol_ + tol_) * data));
  }

  /// Compares the figure, with the rounding of its terms, to the smaller of its constant term and a
  /// typical one. Either may be 0 for none.
  [[nodiscard]] bool doubts(double figure, double size, double constant, double typical) const {
    const double data =
        constant > 0 && typical > 0 ? std::min(constant, typical) : constant + typical;
    const double share = std::clamp(10 * (rtol_ + tol_), 1e-7, 1e-4);
    return data > 0 && figure + kEpsilon<double> * size > share * data;
  }

  double excess = 0;
  double absolute_excess = 0;

 private:
  static void keep_worst(double& worst, double ratio) {
    if (!(ratio <= worst)) worst = std::isnan(ratio) ? kInfinity : ratio;
  }

  double tol_;
  double rtol_;
};

/// The largest share that a row's multiplier has in the terms of any one variable.
double influence(const QpProblem& problem, Eigen::Index row, double multiplier,
                 const Vector& column_sizes) {
  double share = 0;
  for (SparseRows::InnerIterator entry(problem.M, row); entry; ++entry) {
    share = std::max(share, std::abs(multiplier * entry.value()) / column_sizes[entry.col()]);
  }
  return share;
}

/// The size of the terms that link the variables to each other, in the equilibrated problem. Costs
/// and the bounds' multipliers are left out, so that one huge cost excuses no other variable.
double dual_size(const QpProblem& problem, const QpUnits& units, const Vector& v,
                 const Vector& curvature_sizes) {
  double size = largest(curvature_sizes.cwiseProduct(units.x));
  for (Eigen::Index i = 0; i < v.size(); ++i) {
    if (!problem.is_bound(i)) size = std::max(size, std::abs(v[i]) * units.rows[i]);
  }
  return size / units.objective;
}

/// The least size of a row's terms and of a variable's, before each is put in its own units.
std::pair<double, double> floors_of(const QpProblem& problem, const QpUnits& units,
                                    const QpPoint& point, const Vector& curvature_sizes) {
  if (units.x.size() == 0) return {0, 0};
  return {kVanishingTerms * std::min(1.0, largest(point.x.cwiseQuotient(units.x))),
          kVanishingTerms * units.objective *
              std::min(1.0, dual_size(problem, units, point.v, curvature_sizes))};
}

/// For each variable, the size of the objective's slope: its own terms, or a typical cost if that
/// is more. Slopes that grow with x count too, as the multipliers of an unstable system amplify
/// them.
Vector slope_sizes(const QpProblem& problem, const QpUnits& units, const Vector& curvature) {
  const auto own = problem.q.cwiseAbs().cwiseMax(curvature.cwiseAbs());
  if (units.x.size() == 0) return own;
  const auto grown = curvature.cwiseAbs().cwiseMin((curvature + problem.q).cwiseAbs());
  const double typical = std::max(units.objective, largest(grown.cwiseProduct(units.x)));
  return own.cwiseMax(typical * units.x.cwiseInverse());
}

/// Raises the size of each row that has no right-hand side to `floor`, in its unit. A floor stands
/// for moves of the variables that matter nowhere else. So it is cut to the moves that change their
/// gradients, or rows with a right-hand side, by as much as the terms of those.
void raise_to_floor(const QpProblem& problem, const QpUnits& units, double floor,
                    const Vector& column_sizes, TermSums& rows) {
  std::vector<Eigen::Index> small;
  for (Eigen::Index i = 0; i < problem.rows() && floor > 0; ++i) {
    if (problem.d[i] == 0 && rows.sums[i] != 0 && rows.sizes[i] < floor * units.rows[i])
      small.push_back(i);
  }
  if (small.empty()) return;
  const Eigen::ArrayXd curvatures = problem.P.diagonal();
  Vector moves = (curvatures > 0).select(column_sizes.array() / curvatures, kInfinity);
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    for (SparseRows::InnerIterator entry(problem.M, i); entry && problem.d[i] != 0; ++entry)
      moves[entry.col()] = std::min(moves[entry.col()], rows.sizes[i] / std::abs(entry.value()));
  }
  for (const Eigen::Index i : small) {
    for (SparseRows::InnerIterator entry(problem.M, i); entry; ++entry) {
      const double term = std::abs(entry.value()) * moves[entry.col()];
      rows.sizes[i] = std::max(rows.sizes[i], std::min(term, floor * units.rows[i]));
    }
  }
}

// A ray counts if it is exact for data that differ in about the twelfth digit, and if its gain is
// far larger than such a change could make it.
constexpr double kRayRounding = 1e-12;
constexpr double kRayMargin = 1e3;
/// Entries below this share of a ray's largest, in the equilibrated problem, earn it no gain. Their
/// terms could hide beside those of a direction that gains nothing.
constexpr double kRayNoise = 1e-9;

/// Scales the ray to cᵀray = −1. Returns the share of its terms that an entry of the ray's products
/// may be, which is 0 if cᵀray is not clearly negative. `units` are those of the ray's entries.
double normalise_ray(Vector& ray, const Vector& c, const Vector& units) {
  const Eigen::ArrayXd gains = -c.cwiseProduct(ray);
  const Eigen::ArrayXd sizes = ray.cwiseQuotient(units).cwiseAbs();
  const double clear_gain =
      (sizes > kRayNoise * largest(sizes.matrix())).select(gains, gains.min(0.0)).sum();
  const double relative_gain = clear_gain / gains.abs().sum();
  if (!(relative_gain > kRayRounding)) return 0;
  ray /= gains.sum();
  return ray.allFinite() ? std::min(kRayRounding, relative_gain / kRayMargin) : 0;
}

bool vanishes(const TermSums& product, double share) {
  return product.sizes.allFinite() &&
         (product.sums.cwiseAbs().array() <= share * product.sizes.array()).all();
}

Certificate ray_certificate(Status status, double objective, const KktResiduals& residuals) {
  return {.status = status,
          .kkt_violation = worst_of(residuals),
          .primal_objective = objective,
          .dual_objective = objective,
          .duality_gap = kNaN,
          .residuals = residuals};
}

}  // namespace

QpCheck check_point(const QpProblem& problem, const QpUnits& units, const QpPoint& point,
                    const QpOptions& options) {
  const auto& [x, v] = point;
  const Eigen::Index m = problem.inequalities();
  TermSums gradient = TermSums::of_lines(problem.P, x);
  const double quadratic = x.dot(gradient.sums);
  const double linear = problem.q.dot(x);
  const double support = problem.d.dot(v);
  const auto [primal_floor, dual_floor] = floors_of(problem, units, point, gradient.sizes);
  const Vector slopes = slope_sizes(problem, units, gradient.sums);
  gradient.sums += problem.q;
  for (Eigen::Index i = 0; i < v.size(); ++i) gradient.add_line(problem.M, i, v[i]);
  TermSums rows = TermSums::of_rows(problem.M, x);
  const Vector& g = rows.sums -= problem.d;

  QpCheck check;
  Certificate& certificate = check.certificate;
  KktResiduals& residuals = certificate.residuals;
  residuals = {.stationarity = largest(gradient.sums),
               .equality_feasibility = largest(g.head(problem.equalities)),
               .inequality_feasibility = largest(g.tail(m).cwiseMax(0)),
               .multiplier_sign = largest(v.tail(m).cwiseMin(0)),
               .complementarity = largest(g.tail(m).cwiseProduct(v.tail(m)))};
  certificate.primal_objective = quadratic / 2 + linear;
  certificate.dual_objective = -quadratic / 2 - support;
  certificate.duality_gap = quadratic + linear + support;
  certificate.kkt_violation = worst_of(residuals);

  // The gap is xᵀ(Px + q + Mᵀv) − vᵀg, so rounding in those sums reaches it in this proportion.
  const double summands = x.cwiseAbs().dot(gradient.sizes) + v.cwiseAbs().dot(rows.sizes);
  const bool has_units = units.x.size() > 0;
  Tolerances tolerances(options);
  for (Eigen::Index j = 0; j < x.size(); ++j) {
    const double constant = std::abs(problem.q[j]);
    const double least = constant == 0 && has_units ? dual_floor / units.x[j] : constant;
    const double size = gradient.sizes[j] = std::max(gradient.sizes[j], least);
    const double residual = std::abs(gradient.sums[j]);
    tolerances.judge(residual, size);
    tolerances.judge_cancellation(residual, size, slopes[j]);
    check.doubts.unbounded |=
        tolerances.doubts(residual, size, constant, has_units ? units.objective / units.x[j] : 0);
  }
  rows.sizes = rows.sizes.cwiseMax(problem.d.cwiseAbs());
  raise_to_floor(problem, units, primal_floor, gradient.sizes, rows);
  for (Eigen::Index i = 0; i < g.size(); ++i) {
    const double violation = i < problem.equalities ? std::abs(g[i]) : g[i];
    const double ratio = tolerances.judge(std::max(violation, 0.0), rows.sizes[i]);
    check.infeasibility = std::max(check.infeasibility, ratio);
    check.doubts.infeasible |= tolerances.doubts(violation, rows.sizes[i], std::abs(problem.d[i]),
                                                 has_units ? units.rows[i] : 0);
  }
  // Either a row's slack is small beside its terms, or its multiplier is beside each variable's.
  for (Eigen::Index i = problem.equalities; i < g.size(); ++i) {
    if (-g[i] <= tolerances.allowed(rows.sizes[i])) check.active.push_back(static_cast<int>(i));
    if (v[i] == 0 || g[i] >= 0) continue;
    tolerances.judge_relative(-g[i] / rows.sizes[i] * influence(problem, i, v[i], gradient.sizes));
  }
  // The allowance for that rounding has a cap, or a point far enough down a ray would pass.
  const double terms = std::max({std::abs(quadratic), std::abs(linear), std::abs(support)});
  const double objective = std::max(
      {terms, std::min(1e-6 * summands, 1e3 * terms), primal_floor * dual_floor / kVanishingTerms});
  tolerances.judge(residuals.complementarity, objective);
  tolerances.judge(std::abs(certificate.duality_gap), objective);
  tolerances.judge(residuals.multiplier_sign, kInfinity);
  check.excess = tolerances.excess;
  check.absolute_excess = tolerances.absolute_excess;
  certificate.status = check.excess <= 1 ? Status::optimal : Status::not_optimal;
  return check;
}

std::optional<Certificate> check_infeasibility(const QpProblem& problem, const QpUnits& units,
                                               Vector& v) {
  if (largest(v.tail(problem.inequalities()).cwiseMin(0)) != 0) return {};
  const double share = normalise_ray(v, problem.d, units.rows.cwiseInverse());
  if (share == 0) return {};
  const TermSums combination = TermSums::of_lines(problem.M, v);
  if (!vanishes(combination, share)) return {};
  return ray_certificate(Status::infeasible, kInfinity,
                         {.stationarity = largest(combination.sums)});
}

std::optional<Certificate> check_unboundedness(const QpProblem& problem, const QpUnits& units,
                                               Vector& r) {
  const double share = normalise_ray(r, problem.q, units.x);
  if (share == 0) return {};
  const TermSums curvature = TermSums::of_lines(problem.P, r);
  TermSums drift = TermSums::of_rows(problem.M, r);
  const Eigen::Index m = problem.inequalities();
  drift.sums.tail(m) = drift.sums.tail(m).cwiseMax(0);
  if (!vanishes(curvature, share) || !vanishes(drift, share)) return {};
  return ray_certificate(Status::unbounded, -kInfinity,
                         {.stationarity = largest(curvature.sums),
                          .equality_feasibility = largest(drift.sums.head(problem.equalities)),
                          .inequality_feasibility = largest(drift.sums.tail(m))});
}

}  // namespace karush
