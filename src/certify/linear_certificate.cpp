#include "certify/linear_certificate.h"

#include "certify/conditions.h"

namespace karush {
namespace {

/// Adds the penalty's terms to the objectives, which hold the rows' terms so far.
/// `combination` is Σ βx, and `quadratic` the part of the dual that is quadratic in β.
void add_penalty(Certificate& certificate, bool l1, const Eigen::VectorXd& w,
                 const Eigen::VectorXd& combination, double quadratic) {
  if (!l1) {
    certificate.primal_objective += w.squaredNorm() / 2;
    certificate.dual_objective -= combination.squaredNorm() / 2;
    certificate.residuals.stationarity = (w - combination).lpNorm<Eigen::Infinity>();
    return;
  }
  // The dual needs ‖Σ βx‖∞ ≤ 1, so it is evaluated at the largest multiple of β that meets this.
  const double scale = 1 / std::max(1.0, combination.lpNorm<Eigen::Infinity>());
  certificate.primal_objective += w.lpNorm<1>();
  certificate.dual_objective = scale * (certificate.dual_objective + (1 - scale) * quadratic);
  certificate.residuals.stationarity = w.binaryExpr(combination, &l1_violation).maxCoeff();
}

}  // namespace

Certificate certify(const LinearProblem& problem, const LinearPoint& point, double tolerance,
                    Status otherwise, ThreadPool& pool) {
  constexpr std::size_t kPiece = 1 << 15;
  Certificate certificate;
  KktResiduals& residuals = certificate.residuals;
  Eigen::VectorXd combination = Eigen::VectorXd::Zero(problem.columns());
  std::vector<double> values(std::min(kPiece, problem.size()));
  const double bias = point.bias + problem.value_at_centres(point.w);
  // A prediction adds up w·x and the bias without the centring.
  double offsets = std::abs(point.bias);
  const SparseRow centres = problem.data.centres();
  for (std::size_t k = 0; k < centres.size(); ++k) {
    offsets += std::abs(point.w[centres.columns[k]] * centres.values[k]);
  }
  double sum = 0;
  double mass = 0;
  double quadratic = 0;
  // How much of the gap rounding could hide.
  double uncertainty = 0;
  for (std::size_t begin = 0; begin < problem.size(); begin += kPiece) {
    const auto rows = problem.rows.subspan(begin, std::min(kPiece, problem.size() - begin));
    problem.data.multiply(rows, point.w.data(), values.data(), pool);
    problem.data.add_rows(rows, &point.beta[begin], combination.data());
    for (std::size_t i = begin; i < begin + rows.size(); ++i) {
      const double beta = point.beta[i];
      const double pull = beta / problem.costs[i];
      const double error = problem.targets[i] - values[i - begin] - bias;
      const double loss = problem.loss(i, error);
      certificate.primal_objective += problem.costs[i] * loss;
      // The error is known only to its rounding, which counts where a huge cost meets a tiny w.
      const double rounding = kEpsilon<double> * (std::abs(values[i - begin]) + offsets);
      const double worse =
          std::max(problem.loss(i, error + rounding), problem.loss(i, error - rounding));
      uncertainty += problem.costs[i] * (worse - loss);
      certificate.dual_objective +=
          problem.targets[i] * beta - problem.costs[i] * problem.conjugate(pull);
      if (problem.squared) quadratic += beta * pull / 4;
      // The row's share of the gap, over its cost.
      residuals.complementarity =
          std::max(residuals.complementarity, loss + problem.conjugate(pull) - pull * error);
      residuals.inequality_feasibility =
          std::max({residuals.inequality_feasibility, pull - problem.highest_pull(i),
                    problem.lowest_pull(i) - pull});
      sum += beta;
      mass += std::abs(beta);
    }
  }
  add_penalty(certificate, problem.l1, point.w, combination, quadratic);
  certificate.duality_gap = certificate.primal_objective - certificate.dual_objective;
  residuals.equality_feasibility = problem.has_bias ? std::abs(sum) : 0;
  certificate.kkt_violation = worst_of(residuals);

  uncertainty += std::abs(bias) * residuals.equality_feasibility;
  const bool feasible = residuals.equality_feasibility <= 1e-9 * mass &&
                        residuals.inequality_feasibility <= 1e-12 &&
                        std::isfinite(certificate.duality_gap);
  const double excess =
      std::abs(certificate.duality_gap) - tolerance * certificate.primal_objective;
  certificate.status = otherwise;
  if (otherwise == Status::not_optimal && feasible && excess <= uncertainty) {
    certificate.status = Status::precision_limit;
  }
  // The objective is never negative, so 0 needs no dual to prove it.
  const bool is_zero = certificate.primal_objective == 0 && std::isfinite(certificate.duality_gap);
  if (is_zero || (feasible && excess <= -uncertainty)) certificate.status = Status::optimal;
  return certificate;
}

}  // namespace karush
