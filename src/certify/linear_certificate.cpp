#include "certify/linear_certificate.h"

#include "certify/conditions.h"

namespace karush {

Certificate certify(const LinearProblem& problem, const LinearPoint& point, double tolerance,
                    Status otherwise, ThreadPool& pool) {
  constexpr std::size_t kPiece = 1 << 15;
  Certificate certificate;
  KktResiduals& residuals = certificate.residuals;
  Eigen::VectorXd combination = Eigen::VectorXd::Zero(problem.columns());
  std::vector<double> values(std::min(kPiece, problem.size()));
  double sum = 0;
  double mass = 0;
  double doubt = 0;
  for (std::size_t begin = 0; begin < problem.size(); begin += kPiece) {
    const auto rows = problem.rows.subspan(begin, std::min(kPiece, problem.size() - begin));
    problem.data.multiply(rows, point.w.data(), values.data(), pool);
    problem.data.add_rows(rows, &point.beta[begin], combination.data());
    for (std::size_t i = begin; i < begin + rows.size(); ++i) {
      const double beta = point.beta[i];
      const double pull = beta / problem.costs[i];
      const double error = problem.targets[i] - values[i - begin] - point.bias;
      const double loss = problem.loss(i, error);
      certificate.primal_objective += problem.costs[i] * loss;
      // The error is known only to its rounding, which counts where a huge cost meets a tiny w.
      const double rounding =
          kEpsilon<double> * (std::abs(values[i - begin]) + std::abs(point.bias));
      const double worse =
          std::max(problem.loss(i, error + rounding), problem.loss(i, error - rounding));
      doubt += problem.costs[i] * (worse - loss);
      certificate.dual_objective +=
          problem.targets[i] * beta - problem.costs[i] * problem.penalty(pull);
      // The row's share of the gap, over its cost.
      residuals.complementarity =
          std::max(residuals.complementarity, loss + problem.penalty(pull) - pull * error);
      residuals.inequality_feasibility =
          std::max({residuals.inequality_feasibility, pull - problem.highest_pull(i),
                    problem.lowest_pull(i) - pull});
      sum += beta;
      mass += std::abs(beta);
    }
  }
  certificate.primal_objective += point.w.squaredNorm() / 2;
  certificate.dual_objective -= combination.squaredNorm() / 2;
  certificate.duality_gap = certificate.primal_objective - certificate.dual_objective;
  residuals.stationarity = (point.w - combination).lpNorm<Eigen::Infinity>();
  residuals.equality_feasibility = problem.has_bias ? std::abs(sum) : 0;
  certificate.kkt_violation = worst_of(residuals);

  // What is left of Σβ could hide this much of the gap.
  doubt += std::abs(point.bias) * residuals.equality_feasibility;
  const bool feasible =
      residuals.equality_feasibility <= 1e-9 * mass && residuals.inequality_feasibility <= 1e-12;
  const bool within =
      std::abs(certificate.duality_gap) + doubt <= tolerance * certificate.primal_objective;
  // The objective is never negative, so 0 needs no dual to prove it.
  const bool optimal = certificate.primal_objective == 0 || (feasible && within);
  certificate.status =
      optimal && std::isfinite(certificate.duality_gap) ? Status::optimal : otherwise;
  return certificate;
}

}  // namespace karush
