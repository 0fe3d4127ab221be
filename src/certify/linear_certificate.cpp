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

void CertificateSums::add(const CertificateSums& other) {
  bias = other.bias;
  primal += other.primal;
  outlying += other.outlying;
  dual += other.dual;
  quadratic += other.quadratic;
  sum += other.sum;
  mass += other.mass;
  uncertainty += other.uncertainty;
  complementarity = std::max(complementarity, other.complementarity);
  inequality_feasibility = std::max(inequality_feasibility, other.inequality_feasibility);
}

CertificateSums sum_rows(const LinearProblem& problem, const LinearPoint& point,
                         Eigen::VectorXd& combination, ThreadPool& pool) {
  constexpr std::size_t kPiece = 1 << 15;
  CertificateSums sums{.bias = point.bias + problem.value_at_centres(point.w)};
  std::vector<double> values(std::min(kPiece, problem.size()));
  // A prediction adds up w·x and the bias without the centring.
  double offsets = std::abs(point.bias);
  const double largest_loss = problem.largest_counted_loss();
  const Centres& centres = problem.data.centres();
  for (std::size_t k = 0; k < centres.values.size(); ++k) {
    offsets += std::abs(point.w[centres.columns[k]] * centres.values[k]);
  }
  for (std::size_t begin = 0; begin < problem.size(); begin += kPiece) {
    const auto rows = slice_of(problem.rows, begin, kPiece);
    problem.data.multiply(rows, point.w.data(), values.data(), pool);
    problem.data.add_rows(rows, &point.beta[begin], combination.data());
    for (std::size_t i = begin; i < begin + rows.size(); ++i) {
      const double beta = point.beta[i];
      const double u = beta / problem.costs[i];
      const double error = problem.targets[i] - values[i - begin] - sums.bias;
      const double loss = problem.loss(i, error);
      sums.primal += problem.costs[i] * loss;
      sums.outlying += problem.costs[i] * std::max(0.0, loss - largest_loss);
      // The error is known only to its rounding, which counts where a huge cost meets a tiny w.
      const double rounding = kEpsilon<double> * (std::abs(values[i - begin]) + offsets);
      const double worse =
          std::max(problem.loss(i, error + rounding), problem.loss(i, error - rounding));
      sums.uncertainty += problem.costs[i] * (worse - loss);
      sums.dual += problem.targets[i] * beta - problem.costs[i] * problem.conjugate(u);
      if (problem.squared) sums.quadratic += beta * u / 4;
      // The row's share of the gap, over its cost.
      sums.complementarity =
          std::max(sums.complementarity, loss + problem.conjugate(u) - u * error);
      sums.inequality_feasibility = std::max(
          {sums.inequality_feasibility, u - problem.highest_u(i), problem.lowest_u(i) - u});
      sums.sum += beta;
      sums.mass += std::abs(beta);
    }
  }
  return sums;
}

Certificate certify(const LinearProblem& problem, const LinearPoint& point, double tolerance,
                    Status otherwise, ThreadPool& pool) {
  Eigen::VectorXd combination = Eigen::VectorXd::Zero(problem.columns());
  const CertificateSums sums = sum_rows(problem, point, combination, pool);
  return certify(problem.summary(), point.w, sums, combination, tolerance, otherwise);
}

Certificate certify(const LinearSummary& problem, const Eigen::VectorXd& w,
                    const CertificateSums& sums, const Eigen::VectorXd& combination,
                    double tolerance, Status otherwise) {
  Certificate certificate;
  certificate.primal_objective = sums.primal;
  certificate.dual_objective = sums.dual;
  add_penalty(certificate, problem.l1, w, combination, sums.quadratic);
  certificate.duality_gap = certificate.primal_objective - certificate.dual_objective;
  KktResiduals& residuals = certificate.residuals;
  residuals.equality_feasibility = problem.has_bias ? std::abs(sums.sum) : 0;
  residuals.inequality_feasibility = sums.inequality_feasibility;
  residuals.complementarity = sums.complementarity;
  certificate.kkt_violation = worst_of(residuals);

  const double uncertainty = sums.uncertainty + kEpsilon<double> * sums.outlying +
                             std::abs(sums.bias) * residuals.equality_feasibility;
  const bool feasible = residuals.equality_feasibility <= 1e-9 * sums.mass &&
                        residuals.inequality_feasibility <= 1e-12 &&
                        std::isfinite(certificate.duality_gap);
  const double excess = std::abs(certificate.duality_gap) -
                        tolerance * (certificate.primal_objective - sums.outlying);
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
