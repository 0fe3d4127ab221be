#include "solvers/qp/qp_solver.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "certify/qp_certificate.h"
#include "solvers/qp/scaling.h"
#include "solvers/sparse_lines.h"

namespace karush {
namespace {

// A ray from the iterates would be only as exact as they have diverged. So each kind comes from an
// LP of its own that always has an optimum, and whose refined answer is exact enough to be a proof.

QpProblem without_objective(QpProblem problem) {
  problem.P.setZero();
  problem.q.setZero();
  return problem;
}

/// The problem with |xⱼ| ≤ radius as its last rows.
QpProblem within_box(const QpProblem& problem, double radius) {
  RowBuilder rows;
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    rows.add_line(problem.M, i);
    rows.end_row(problem.d[i]);
  }
  for (Eigen::Index j = 0; j < problem.variables(); ++j) {
    rows.add_bound(j, 1, radius);
    rows.add_bound(j, -1, radius);
  }
  return rows.finish(problem.P, problem.q, problem.equalities);
}

/// Minimises the sum of the rows' violations. If that stays above 0, their multipliers prove
/// infeasibility. An x that has drifted far would hide the violations in its rounding.
Vector least_violation_multipliers(const QpProblem& problem, ThreadPool& pool) {
  const auto solve = [&](const QpProblem& constraints) {
    return refined_optimum(with_elastic_rows(without_objective(constraints), problem.rows(), 1),
                           pool);
  };
  QpPoint point = solve(problem);
  const double radius = kQp.violation_radius * std::max(largest(problem.d), 1.0);
  if (largest(point.x) > radius && !(problem.d.dot(point.v.head(problem.rows())) < 0))
    point = solve(within_box(problem, radius));
  return point.v.head(problem.rows());
}

/// The LP that minimises qᵀr over the directions in the unit box that keep any feasible point
/// feasible and have Pr = 0. If its optimum is below 0, r proves unboundedness.
QpProblem steepest_ray_problem(const QpProblem& problem) {
  const Eigen::Index n = problem.variables();
  RowBuilder rows;
  for (Eigen::Index j = 0; j < n; ++j) {
    // P may be tiny relative to q and M, and the solver needs rows of size about 1.
    const double norm = problem.P.col(j).norm();
    if (norm == 0) continue;
    for (Sparse::InnerIterator entry(problem.P, j); entry; ++entry)
      rows.add(entry.row(), std::ldexp(entry.value(), -std::ilogb(norm)));
    rows.end_row(0);
  }
  const Eigen::Index equalities = rows.rows() + problem.equalities;
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    rows.add_line(problem.M, i);
    rows.end_row(0);
  }
  // So may q be tiny relative to P.
  const double cost = largest(problem.q);
  const Vector q = problem.q * std::ldexp(1.0, cost > 0 ? -std::ilogb(cost) : 0);
  return within_box(rows.finish(Sparse(n, n), q, equalities), 1);
}

/// Whether most of the gain −cᵀray is left without the ray's smallest entries. Their terms could
/// hide in the rounding of a direction that gains nothing.
bool gains_without_noise(const Vector& c, const Vector& ray) {
  const Vector large = (ray.array().abs() > kQp.ray_noise * largest(ray)).select(ray, 0);
  return (ray - large).dot(c) >= large.dot(c);
}

/// With the status `infeasible`, and the checked ray as its multipliers.
std::optional<QpOutcome> prove_infeasible(const QpProblem& problem, ThreadPool& pool) {
  const QpUnits units = equilibrate(problem);
  const QpProblem scaled = scale(problem, units);
  const Vector found = least_violation_multipliers(scaled, pool);
  Vector v = found.cwiseQuotient(units.rows);
  const auto proof = check_infeasibility(problem, v);
  if (!proof || !gains_without_noise(scaled.d, found)) return {};
  return QpOutcome{.point = {.x = {}, .v = v}, .ray = {}, .certificate = *proof};
}

/// A checked ray along which the objective falls, so that there is no optimum. It has the status
/// `unbounded`, but lacks the feasible point that this claim also needs.
std::optional<QpOutcome> find_descent_ray(const QpProblem& problem, ThreadPool& pool) {
  const QpUnits units = equilibrate(problem);
  const QpProblem scaled = scale(problem, units);
  const Vector found = refined_optimum(steepest_ray_problem(scaled), pool).x;
  Vector ray = found.cwiseProduct(units.x);
  const auto proof = check_unboundedness(problem, ray);
  if (!proof || !gains_without_noise(scaled.q, found)) return {};
  return QpOutcome{.point = {}, .ray = ray, .certificate = *proof};
}

struct RayKinds {
  /// Which proves a problem infeasible.
  bool farkas;
  /// Which proves it unbounded.
  bool descent;
};

constexpr RayKinds kAllRays{.farkas = true, .descent = true};

/// The course of one solve: a first answer, its refinement, and the searches for rays.
class QpSolve {
 public:
  /// Only the `possible` rays are ever looked for.
  QpSolve(const QpProblem& problem, const QpOptions& options, RayKinds possible,
          QpWorkspace& workspace, ThreadPool& pool)
      : problem_(problem),
        options_(options),
        workspace_(workspace),
        pool_(pool),
        search_(problem, workspace, options, pool),
        possible_(possible) {}

  /// True if the steps converge. A far point is dropped, as it may owe its size to the start.
  bool resume(const QpPoint& start) {
    if (search_.run_active_set(scale(start, units()), kQp.resuming)) {
      const RayKinds hidden = hidden_rays();
      if (!hidden.farkas && !hidden.descent) return true;
    }
    search_.best = {};
    return false;
  }

  void find_first_answer() {
    for (int rescalings = 0;; ++rescalings) {
      InteriorPoint method(workspace_.system(), pool_);
      bool has_converged = search_.run_interior_point(method, kQp.steps_to_suspect);
      const auto is_large = [&] { return search_.length > kQp.largest_in_units; };
      if (!has_converged && (search_.distance > kQp.first_polish || is_large()) && !is_over()) {
        look_for(kAllRays);
        if (!is_over()) has_converged = search_.run_interior_point(method, kQp.steps_to_give_up);
      }
      if (is_over() || !is_large() || rescalings == kQp.most_rescalings) return;
      if (has_converged && errors().worst() < kQp.stalled_error) return;
      workspace_.load(problem_, equilibrate_near(problem_, units(), search_.latest.point));
    }
  }

  /// Refines the first answer, and looks for the rays that are still undecided.
  QpOutcome finish() {
    const CheckedPoint first = search_.latest;
    const QpUnits first_units = units();
    refine(/*takes_back=*/false);
    if (!is_over()) {
      search_.latest = first;
      workspace_.load(problem_, first_units);
      refine(/*takes_back=*/true);
    }
    QpOutcome outcome = ending_ ? std::move(*ending_) : best_outcome();
    outcome.certificate.iterations = search_.steps;
    return outcome;
  }

 private:
  [[nodiscard]] const QpUnits& units() const { return workspace_.frame().units; }
  [[nodiscard]] QpErrors errors() const { return errors_left(search_.latest.check, units()); }
  bool is_over() { return ending_ || search_.best.is_optimal() || search_.limit(); }

  /// A round may multiply the errors. Usually it has reached a cut on its way to a far optimum. If
  /// going on from there has failed, the correction was too long for its units, and is taken back.
  void refine(bool takes_back) {
    RayKinds undecided = hidden_rays();
    double headroom = 1;
    for (int round = 0, stalls = 0; round < kQp.most_rounds && stalls <= kQp.most_stalls; ++round) {
      if (is_over() || !(errors().worst() > 0)) break;
      CheckedPoint origin = search_.latest;
      solve_residual_problem(headroom);
      const RayKinds hidden = hidden_rays();
      const double share_left = headroom * errors().worst();
      const bool has_stalled = !search_.best.is_optimal() && share_left > kQp.stalled_error;
      undecided = {.farkas = undecided.farkas || hidden.farkas,
                   .descent = undecided.descent || hidden.descent || has_stalled};
      if (has_stalled && ++stalls > kQp.most_stalls / 2) look_for(kAllRays);
      const bool needs_room = has_stalled && share_left < kQp.correction_length;
      headroom = needs_room ? headroom * search_.length / kQp.correction_length : 1;
      headroom = std::clamp(headroom, 1.0, kQp.most_headroom);
      if (takes_back && has_stalled && !needs_room) {
        search_.latest = std::move(origin);
        headroom = kQp.most_headroom;
      }
    }
    if (search_.best.is_optimal() || !is_over())
      look_for(search_.best.is_optimal() && !has_gap() ? undecided : kAllRays);
  }

  /// A point far along a ray passes as the rounding of huge terms, but its gap is the ray's gain.
  [[nodiscard]] bool has_gap() const {
    const auto& [point, check] = search_.best;
    const double terms = problem_.q.cwiseAbs().dot(point.x.cwiseAbs()) +
                         problem_.d.cwiseAbs().dot(point.v.cwiseAbs());
    return std::abs(check.certificate.duality_gap) > kQp.gap_rounding * terms;
  }

  void solve_residual_problem(double headroom) {
    auto [frame, scaled, start] =
        residual_problem(problem_, search_.latest.point, search_.latest.check,
                         magnified(workspace_.scaled(), units(), errors(), headroom));
    workspace_.load(std::move(scaled), std::move(frame));
    if (search_.run_active_set(std::move(start), kQp.polishing)) return;
    InteriorPoint method(workspace_.system(), pool_);
    search_.run_interior_point(method, kQp.steps_to_suspect);
  }

  /// The rays that could hide in the rounding of the latest point's terms. The point would pass, as
  /// the exact answer to nearly the same problem, but the ray is the answer to this one.
  [[nodiscard]] RayKinds hidden_rays() const {
    const auto dwarfs = [](const auto& terms, const Vector& constants) {
      return (constants.array() != 0 && terms.array() > kQp.far_terms * constants.array().abs())
          .any();
    };
    const Vector& terms = search_.latest.check.terms;
    const bool farkas =
        search_.x_length > kQp.far_terms || dwarfs(terms.tail(problem_.rows()), problem_.d);
    const bool has_drifted = !workspace_.frame().is_residual() && search_.x_length > kQp.far_point;
    return {.farkas = farkas,
            .descent = farkas || has_drifted || search_.length > kQp.far_terms ||
                       dwarfs(terms.head(problem_.variables()), problem_.q)};
  }

  /// Looks for each kind at most once. If there is a ray, or time ran out first, the solve ends.
  void look_for(RayKinds kinds) {
    const bool farkas = kinds.farkas && std::exchange(possible_.farkas, false);
    const bool descent = kinds.descent && std::exchange(possible_.descent, false);
    if (ending_ || (!farkas && !descent)) return;
    if (farkas) ending_ = prove_infeasible(problem_, pool_);
    std::optional<QpOutcome> ray;
    if (descent && !ending_) ray = find_descent_ray(problem_, pool_);
    if (ray) ending_ = with_feasible_point(std::move(*ray));
    if (!ending_ && (ray || pool_.monitor().stopped())) {
      search_.best.check.certificate.status = Status::not_optimal;
      ending_ = best_outcome();
    }
  }

  /// Completes a proof of unboundedness, or proves the problem infeasible after all.
  std::optional<QpOutcome> with_feasible_point(QpOutcome proof) {
    const QpProblem constraints = without_objective(problem_);
    QpWorkspace workspace;
    workspace.load(constraints, equilibrate(constraints));
    QpSolve solve(constraints, options_, {.farkas = true, .descent = false}, workspace, pool_);
    solve.find_first_answer();
    QpOutcome feasible = solve.finish();
    if (feasible.certificate.status == Status::infeasible) return feasible;
    if (feasible.certificate.status != Status::optimal) return {};
    proof.point = {.x = std::move(feasible.point.x), .v = Vector::Zero(problem_.rows())};
    proof.active = std::move(feasible.active);
    return proof;
  }

  QpOutcome best_outcome() {
    const auto& [point, check] = search_.best;
    QpOutcome outcome{.point = point, .ray = {}, .certificate = check.certificate};
    if (!search_.best.is_optimal())
      outcome.certificate.status = search_.limit().value_or(Status::precision_limit);
    for (auto i = static_cast<int>(problem_.equalities); i < problem_.rows(); ++i) {
      const Eigen::Index k = problem_.variables() + i;
      if (-check.residuals[k] <=
          options_.rtol * check.terms[k] + options_.tol * std::min(1.0, check.terms[k]))
        outcome.active.push_back(i);
    }
    return outcome;
  }

  const QpProblem& problem_;
  QpOptions options_;
  QpWorkspace& workspace_;
  ThreadPool& pool_;
  QpSearch search_;
  RayKinds possible_;
  std::optional<QpOutcome> ending_;
};

}  // namespace

QpOutcome solve_and_refine(const QpProblem& problem, const std::optional<QpPoint>& start,
                           const QpOptions& options, QpWorkspace& workspace, ThreadPool& pool) {
  const bool has_old_units = workspace.reload_vectors(problem);
  if (!has_old_units) workspace.load(problem, equilibrate(problem));
  QpSolve solve(problem, options, kAllRays, workspace, pool);
  if (!start || !solve.resume(*start)) {
    if (has_old_units) workspace.load(problem, equilibrate(problem));
    solve.find_first_answer();
  }
  return solve.finish();
}

QpProblem with_elastic_rows(QpProblem problem, Eigen::Index count, double price) {
  const Eigen::Index n = problem.variables();
  RowBuilder rows;
  Eigen::Index variables = n;
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    rows.add_line(problem.M, i);
    if (i < count) rows.add(variables++, -1);
    if (i < problem.equalities) rows.add(variables++, 1);
    rows.end_row(problem.d[i]);
  }
  for (Eigen::Index j = n; j < variables; ++j) rows.add_bound(j, -1, 0);
  problem.P.conservativeResize(variables, variables);
  Vector q = Vector::Constant(variables, price);
  q.head(n) = problem.q;
  return rows.finish(problem.P, q, problem.equalities);
}

QpPoint refined_optimum(const QpProblem& problem, ThreadPool& pool) {
  QpWorkspace workspace;
  workspace.load(problem, QpUnits{.x = Vector::Ones(problem.variables()),
                                  .rows = Vector::Ones(problem.rows())});
  // Half of the rule's allowance is left for the rounding of scaling a ray.
  const QpOptions options{.tol = 0, .rtol = kQpBackwardError / 2};
  QpSolve solve(problem, options, {.farkas = false, .descent = false}, workspace, pool);
  solve.find_first_answer();
  return solve.finish().point;
}

QpPoint rough_optimum(const QpProblem& problem, ThreadPool& pool, const Vector& guess) {
  QpWorkspace workspace;
  workspace.load(problem, equilibrate(problem));
  QpSearch search(problem, workspace, {}, pool);
  if (guess.size() == problem.rows()) {
    const QpPoint start{.x = Vector::Zero(problem.variables()), .v = guess};
    if (search.run_active_set(scale(start, workspace.frame().units), kQp.resuming))
      return search.latest.point;
  }
  InteriorPoint method(workspace.system(), pool);
  search.run_interior_point(method, kQp.steps_to_suspect);
  return search.latest.point;
}

}  // namespace karush
