#include "solvers/smooth/evaluator.h"

#include <numeric>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/sparse_lines.h"

namespace karush {
namespace {

auto as_vector(const std::vector<double>& values) {
  return Vector::Map(values.data(), values.size());
}

/// Minimises ‖W(∇f + normals · v)‖² + Σ (αg)² over the multipliers of the given constraints, for
/// the diagonal weights W. The first term's residual is a variable of its own, so that the normals
/// are not squared. The QP has ∇f and each normal scaled to a largest entry of 1.
Vector fit_multipliers(const Linearisation& at, const std::vector<Eigen::Index>& used,
                       const Vector& weights, ThreadPool& pool) {
  const Eigen::Index n = at.gradient.size();
  const auto count = std::ssize(used);
  const Vector gradient = weights.cwiseProduct(at.gradient);
  const Eigen::MatrixXd normals = weights.asDiagonal() * at.normals(Eigen::all, used);
  const double unit = largest(gradient);
  Vector v = Vector::Zero(at.c.size());
  if (unit == 0 || count == 0) return v;
  Vector norms = normals.cwiseAbs().colwise().maxCoeff();
  norms = (norms.array() > 0).select(norms, 1);

  Vector curvatures = Vector::Ones(count + n);
  RowBuilder rows;
  for (Eigen::Index j = 0; j < n; ++j) {
    for (Eigen::Index k = 0; k < count; ++k) {
      if (normals(j, k) != 0) rows.add(k, normals(j, k) / norms[k]);
    }
    rows.add_bound(count + j, -1, -gradient[j] / unit);
  }
  for (Eigen::Index k = 0; k < count; ++k) {
    const bool inequality = used[k] >= at.equalities;
    curvatures[k] = inequality ? std::min(std::pow(at.c[used[k]] / norms[k], 2), 1e100) : 0;
    if (inequality) rows.add_bound(k, -1, 0);
  }
  const QpProblem problem =
      rows.finish(Sparse(curvatures.asDiagonal()), Vector::Zero(count + n), n);
  const QpPoint point = rough_optimum(problem, pool);
  v(used) = unit * point.x.head(count).cwiseQuotient(norms);
  v.tail(at.inequalities()) = v.tail(at.inequalities()).cwiseMax(0);
  return v;
}

/// Sets to 0 each multiplier that is within the tolerance of every slope of f that it adds to. As
/// the only term of another variable's ∂L/∂x, such noise would never count as 0.
Vector without_tiny_multipliers(const Linearisation& at, Vector v,
                                const SmoothTolerances& tolerances) {
  const Eigen::ArrayXd allowed = stationarity_tolerances(at, Vector::Zero(v.size()), tolerances);
  for (Eigen::Index i = 0; i < v.size(); ++i) {
    if ((allowed == 0 || (v[i] * at.normals.col(i)).array().abs() <= allowed).all()) v[i] = 0;
  }
  return v;
}

/// The tolerances for values and gradients alone, which show neither the variables' sizes nor any
/// curvature. The variables are taken to be of size 1, and the absolute `tol` caps what that
/// assumption can allow.
SmoothTolerances tolerances_without_sizes(const Linearisation& at, double tol) {
  const Eigen::Index n = at.gradient.size();
  const Vector norms = at.normals.cwiseAbs().colwise().sum();
  const double rounding = std::min(tol, 1e-13);
  SmoothTolerances allowed{.relative = tol,
                           .slopes = Eigen::MatrixXd::Zero(n, 1 + at.c.size()),
                           .values = (tol * norms.cwiseMin(1)).cwiseMax(rounding * norms),
                           .sizes = Vector::Ones(n)};
  const double objective = std::max(std::abs(at.f), largest(at.gradient));
  allowed.slopes.col(0).setConstant(tol * std::min(1.0, 1e-3 * objective));
  // A gradient alone has nothing to be compared with, so f is taken to be of ordinary size too.
  if (at.f == 0 && at.c.size() == 0) allowed.slopes.setConstant(1e-4 * tol);
  return allowed;
}

constexpr std::size_t kMaxVariables = 5000;

Vector smooth_bounds_of(std::string_view name, const std::vector<double>& bounds, std::size_t n,
                        double absent) {
  require(bounds.empty() || bounds.size() == n, "{} has {} entries, and x has {}", name,
          bounds.size(), n);
  Vector read = Vector::Constant(n, absent);
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    if (!is_no_bound(absent > 0 ? bounds[j] : -bounds[j])) read[j] = bounds[j];
  }
  return read;
}

}  // namespace

Vector stack(const Values& values) {
  Vector all(1 + values.h.size() + values.g.size());
  all << values.f, as_vector(values.h), as_vector(values.g);
  return all;
}

Linearisation linearise(const Values& values, const Gradients& gradients) {
  const std::size_t n = gradients.f.size();
  require(n > 0, "the gradient of f is empty");
  const auto check = [&](char name, const std::vector<double>& at,
                         const std::vector<double>& slopes, std::size_t count) {
    require(slopes.size() == count * n,
            "the gradients of {} have {} entries, and {} functions of {} variables need {}", name,
            slopes.size(), count, n, count * n);
    require(as_vector(at).allFinite(), "a value of {} is not finite", name);
    require(as_vector(slopes).allFinite(), "a gradient of {} is not finite", name);
  };
  check('f', {values.f}, gradients.f, 1);
  check('g', values.g, gradients.g, values.g.size());
  check('h', values.h, gradients.h, values.h.size());

  const Vector all = stack(values);
  Linearisation at{.f = values.f,
                   .c = all.tail(all.size() - 1),
                   .equalities = std::ssize(values.h),
                   .gradient = as_vector(gradients.f),
                   .normals = Eigen::MatrixXd(n, all.size() - 1)};
  std::ranges::copy(gradients.g, std::ranges::copy(gradients.h, at.normals.data()).out);
  return at;
}

Vector best_multipliers(const Linearisation& at, const SmoothTolerances& tolerances,
                        ThreadPool& pool) {
  // The active constraints alone come first, so that the others' multipliers are exactly zero.
  std::vector<Eigen::Index> all(at.c.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Eigen::Index> active = all;
  std::erase_if(active, [&](Eigen::Index i) {
    return i >= at.equalities && at.c[i] < -tolerances.values[i];
  });
  const Vector ones = Vector::Ones(at.gradient.size());
  Vector plain = fit_multipliers(at, active, ones, pool);
  const SmoothCheck check = certify(at, plain, tolerances);
  if (check.excess <= 1) return plain;
  if (Vector v = without_tiny_multipliers(at, plain, tolerances);
      certify(at, v, tolerances).excess <= 1)
    return v;

  // Least squares neglects a variable whose terms are small, unless each has its own weight.
  Vector v = plain;
  for (int round = 0; round < 2; ++round) {
    const Vector allowed = stationarity_tolerances(at, v, tolerances);
    const Vector weights = (allowed.array() > 0).select(allowed.cwiseInverse(), 0);
    if (!weights.allFinite()) break;
    v = fit_multipliers(at, active, weights, pool);
    if (certify(at, v, tolerances).excess <= 1) return v;
  }
  if (active == all) return plain;
  Vector wider = fit_multipliers(at, all, ones, pool);
  const double violation = certify(at, wider, tolerances).certificate.kkt_violation;
  return violation < check.certificate.kkt_violation ? wider : plain;
}

KktReport make_report(const Linearisation& at, const Vector& v, Eigen::Index inequalities,
                      const SmoothTolerances& tolerances) {
  const auto first = v.begin() + at.equalities;
  KktReport report{
      .multipliers = {.alpha = {first, first + inequalities}, .beta = {v.begin(), first}},
      .active = {},
      .certificate = certify(at, v, tolerances).certificate};
  for (Index i = 0; i < inequalities; ++i) {
    if (at.c[at.equalities + i] >= -tolerances.values[at.equalities + i])
      report.active.push_back(i);
  }
  return report;
}

KktReport check_kkt(const Values& values, const Gradients& gradients,
                    const std::optional<Multipliers>& multipliers, double tol) {
  require(tol >= 0, "tol must be 0 or more, not {}", tol);
  const Linearisation at = linearise(values, gradients);
  const SmoothTolerances tolerances = tolerances_without_sizes(at, tol);
  if (!multipliers) {
    const Control control;
    ThreadPool pool(control);
    return make_report(at, best_multipliers(at, tolerances, pool), at.inequalities(), tolerances);
  }
  const auto& [alpha, beta] = *multipliers;
  require(alpha.size() == values.g.size(), "alpha has {} entries, and g has {}", alpha.size(),
          values.g.size());
  require(beta.size() == values.h.size(), "beta has {} entries, and h has {}", beta.size(),
          values.h.size());
  Vector v(at.c.size());
  v << as_vector(beta), as_vector(alpha);
  require(v.allFinite(), "a multiplier is not finite");
  return make_report(at, v, at.inequalities(), tolerances);
}

Evaluator::Evaluator(const SmoothProblem& problem, std::span<const double> start)
    : problem_(problem),
      lower_(smooth_bounds_of("lb", problem.lb, start.size(), -kInfinity)),
      upper_(smooth_bounds_of("ub", problem.ub, start.size(), kInfinity)),
      differences_([this](const Vector& x) { return stack(user_values(x)); }, lower_, upper_) {
  require(static_cast<bool>(problem.values), "the problem has no functions");
  require(!start.empty() && start.size() <= kMaxVariables,
          "there must be from 1 to {} variables, not {}", kMaxVariables, start.size());
  for (Eigen::Index j = 0; j < lower_.size(); ++j) {
    require(std::isfinite(start[j]), "entry {} of the start is {}", j, start[j]);
    require(lower_[j] <= upper_[j] && lower_[j] < kInfinity && upper_[j] > -kInfinity,
            "no value lies between lb[{}] = {} and ub[{}] = {}", j, lower_[j], j, upper_[j]);
    if (std::isfinite(lower_[j]))
      bounds_.push_back({.variable = j, .sign = -1, .limit = -lower_[j]});
    if (std::isfinite(upper_[j])) bounds_.push_back({.variable = j, .sign = 1, .limit = upper_[j]});
  }
}

Vector Evaluator::snap(const Vector& x, const Vector& distances) const {
  Vector snapped = clip(x);
  for (const Bound& bound : bounds_) {
    if (bound.limit - bound.sign * x[bound.variable] <= distances[bound.variable])
      snapped[bound.variable] = bound.sign * bound.limit;
  }
  return snapped;
}

Values Evaluator::user_values(const Vector& x) {
  Values values = problem_.values({x.data(), x.data() + x.size()});
  const std::pair counts(values.g.size(), values.h.size());
  require(counts_.value_or(counts) == counts, "g and h must have the same lengths at every point");
  counts_ = counts;
  return values;
}

Values Evaluator::values(const Vector& x) {
  Values values = user_values(x);
  for (const Bound& bound : bounds_)
    values.g.push_back(bound.sign * x[bound.variable] - bound.limit);
  return values;
}

Gradients Evaluator::user_gradients(const Vector& x, const Values& values, std::size_t inequalities,
                                    bool calibrate) {
  const std::size_t n = x.size();
  const Vector stacked = stack(values).head(1 + values.h.size() + inequalities);
  Gradients gradients = problem_.gradients ? problem_.gradients({x.data(), n}) : Gradients{};
  bool estimated = false;
  const auto estimates = [&] {
    if (!std::exchange(estimated, true)) differences_.estimate(x, stacked, calibrate);
    return differences_.slopes().data();
  };
  if (calibrate) estimates();

  // A slope may be infinite at a bound, as that of √x is at 0. A one-sided difference is finite.
  const bool at_bound = (x.array() == lower_.array() || x.array() == upper_.array()).any();
  differenced_.setZero(stacked.size());
  const auto complete = [&](std::vector<double>& part, std::size_t first, std::size_t count) {
    if (part.empty()) {
      part.resize(count * n);
      differenced_.segment(first, count).setOnes();
    }
    if (part.size() != count * n) return;
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (differenced_[first] != 0 || (at_bound && !std::isfinite(part[i])))
        part[i] = estimates()[first * n + i];
    }
  };
  complete(gradients.f, 0, 1);
  complete(gradients.h, 1, values.h.size());
  complete(gradients.g, 1 + values.h.size(), inequalities);
  require(gradients.f.size() == n, "the gradient of f has {} entries, and x has {}",
          gradients.f.size(), n);
  return gradients;
}

Vector Evaluator::lagrangian_gradient(const Vector& x, const Vector& v) {
  const Values values = user_values(x);
  if (!stack(values).allFinite()) return Vector::Constant(x.size(), kNaN);
  const Linearisation at =
      linearise(values, user_gradients(x, values, values.g.size(), /*calibrate=*/false));
  return at.gradient + at.normals * v.head(at.c.size());
}

Linearisation Evaluator::linearise_at(const Vector& x, const Values& values, bool calibrate) {
  const std::size_t n = x.size();
  Gradients gradients = user_gradients(x, values, values.g.size() - bounds_.size(), calibrate);
  for (const Bound& bound : bounds_) {
    gradients.g.resize(gradients.g.size() + n);
    gradients.g[gradients.g.size() - n + bound.variable] = bound.sign;
  }
  return linearise(values, gradients);
}

Vector Evaluator::sizes(const Vector& x) const {
  const Vector& lengths = differences_.objective_lengths();
  const Vector sizes = x.cwiseAbs().cwiseMax(differences_.start_sizes()).cwiseMax(1e-3 * lengths);
  return (sizes.array() > 0).select(sizes, 1);
}

Eigen::MatrixXd Evaluator::curvatures() const {
  Eigen::MatrixXd all = Eigen::MatrixXd::Zero(lower_.size(), differenced_.size() + bounds());
  all.leftCols(differenced_.size()) = differences_.curvatures();
  return all;
}

SmoothTolerances Evaluator::tolerances(const Vector& x, const Linearisation& at, double tol,
                                       double resolution) const {
  const Vector moves = std::max(resolution, 4 * kEpsilon<double>) * x.cwiseAbs();
  // A variable whose answer is 0 has no size of its own there, and takes it from the start.
  const Vector& start = differences_.start_sizes();
  const Vector slope_moves =
      moves.cwiseMax(1e-4 * resolution * start.cwiseMax(differences_.objective_lengths()));
  SmoothTolerances allowed{.relative = tol,
                           .slopes = slope_moves.asDiagonal() * curvatures(),
                           .values = Vector::Zero(at.c.size()),
                           .sizes = sizes(x)};
  allowed.slopes.leftCols(differenced_.size()) += differences_.errors() * differenced_.asDiagonal();

  const Eigen::Index m = at.c.size() - bounds();
  const auto change = [&](const Vector& move) -> Vector {
    return at.normals.leftCols(m).cwiseAbs().transpose() * move +
           differences_.curvatures().rightCols(m).transpose() * move.cwiseAbs2();
  };
  // Here the start allows only its own rounding, so that a far one excuses no infeasible point.
  allowed.values.head(m) = change(moves) + change(64 * kEpsilon<double> * start).cwiseMin(tol);
  return allowed;
}

std::vector<double> Evaluator::box_multipliers(const Vector& v) const {
  std::vector<double> z_box(lower_.size());
  for (Eigen::Index k = 0; k < bounds(); ++k) {
    z_box[bounds_[k].variable] += bounds_[k].sign * v[v.size() - bounds() + k];
  }
  return z_box;
}

}  // namespace karush
