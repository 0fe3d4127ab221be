#include "solvers/linear/linear_solver.h"

#include "certify/linear_certificate.h"
#include "solvers/linear/newton_system.h"

namespace karush {
namespace {

using Eigen::VectorXd;

constexpr std::size_t kPiece = 4096;
/// The steepness is one over the width of the band, in units of the targets' size.
constexpr double kSteepest = 1e7;

class AugmentedLagrangian {
 public:
  AugmentedLagrangian(const LinearProblem& problem, Team& team)
      : problem_(problem),
        team_(team),
        weights_(VectorXd::Zero(problem.columns() + 1)),
        errors_(problem.targets),
        anchors_(problem.size()),
        changes_(problem.size()) {
    const auto [lowest, highest] = std::ranges::minmax(problem.targets);
    const double spread =
        problem.has_bias && highest > lowest ? (highest - lowest) / 2 : std::max(highest, -lowest);
    unit_ = spread > 0 ? spread : 1;
    if (problem.has_bias) move_bias(lowest / 2 + highest / 2);
    const double mean_cost =
        std::accumulate(problem.costs.begin(), problem.costs.end(), 0.0) / problem.size();
    // A squared loss is smooth as it is. A high cost steepens the loss as a narrow band does.
    set_steepness(problem.squared ? 1e16 : std::min(1 / unit_, 0.5 / mean_cost));
  }

  void start_at(const LinearPoint& point) {
    const double bias = problem_.has_bias ? point.bias : 0;
    weights_ << point.w, bias;
    problem_.data.multiply(problem_.rows, point.w.data(), errors_.data(), team_);
    for (std::size_t i = 0; i < problem_.size(); ++i) {
      errors_[i] = problem_.targets[i] - errors_[i] - bias;
      anchors_[i] = point.beta[i] / problem_.costs[i];
    }
  }

  /// The gap's two parts: one that moving the pulls closes, and one that Newton steps close.
  struct Survey {
    double primal = 0;
    double outer_gap = 0;
    double inner_gap = 0;
  };

  /// Finds the gradient and the curved rows at the current point.
  Survey survey() {
    const Eigen::Index d = problem_.columns();
    Survey result{.primal = weights_.head(d).squaredNorm() / 2};
    descent_ = -weights_;
    descent_[d] = 0;
    curved_.rows.clear();
    curved_.curvatures.clear();
    std::vector<Index> rows(kPiece);
    std::vector<double> betas(kPiece);
    for (std::size_t begin = 0; begin < problem_.size(); begin += kPiece) {
      std::size_t pulling = 0;
      for (std::size_t i = begin; i < std::min(begin + kPiece, problem_.size()); ++i) {
        const auto [pull, curves] = respond(i, errors_[i]);
        const double cost = problem_.costs[i];
        const double loss = problem_.loss(i, errors_[i]);
        result.primal += cost * loss;
        result.outer_gap += cost * (loss + problem_.penalty(pull) - pull * errors_[i]);
        descent_[d] += cost * pull;
        rows[pulling] = problem_.rows[i];
        betas[pulling] = cost * pull;
        pulling += pull != 0;
        if (!curves) continue;
        curved_.rows.push_back(problem_.rows[i]);
        curved_.curvatures.push_back(cost * slope_);
      }
      problem_.data.add_rows({rows.data(), pulling}, betas.data(), descent_.data());
    }
    if (!problem_.has_bias) descent_[d] = 0;
    result.inner_gap = descent_.head(d).squaredNorm() / 2 + std::abs(descent_[d]) * unit_;
    return result;
  }

  /// Requires a survey. Returns the Newton decrement: about how far the smoothed objective was
  /// above its minimum.
  double newton_step() {
    const Eigen::Index d = problem_.columns();
    const VectorXd step = solve_newton_system(problem_, curved_, descent_, 0.1, team_);
    const double promise = descent_.dot(step);
    if (!(promise > 0 && std::isfinite(promise))) return 0;
    problem_.data.multiply(problem_.rows, step.data(), changes_.data(), team_);
    for (double& change : changes_) change += step[d];
    const double length = search_line(step, promise);
    weights_ += length * step;
    for (std::size_t i = 0; i < errors_.size(); ++i) errors_[i] -= length * changes_[i];
    return promise / 2;
  }

  void move_pulls() {
    for (std::size_t i = 0; i < anchors_.size(); ++i) anchors_[i] = respond(i, errors_[i]).pull;
    set_steepness(std::max(steepness_, std::min(3 * steepness_, kSteepest / unit_)));
  }

  /// The current point, with the heavier side's β scaled down to make their sum 0.
  [[nodiscard]] LinearPoint feasible_point() const {
    const Eigen::Index d = problem_.columns();
    LinearPoint point{
        .w = weights_.head(d), .bias = weights_[d], .beta = std::vector<double>(problem_.size())};
    double up = 0;
    double down = 0;
    for (std::size_t i = 0; i < problem_.size(); ++i) {
      point.beta[i] = problem_.costs[i] * respond(i, errors_[i]).pull;
      (point.beta[i] > 0 ? up : down) += std::abs(point.beta[i]);
    }
    if (!problem_.has_bias) return point;
    for (double& beta : point.beta) {
      if (beta != 0) beta *= std::min(1.0, beta > 0 ? down / up : up / down);
    }
    return point;
  }

 private:
  struct Response {
    double pull;
    bool curves;
  };

  /// The pull that maximises pull · error − penalty(pull) − (pull − anchor)² / (2 · steepness).
  [[nodiscard]] Response respond(std::size_t i, double error) const {
    const double wish = anchors_[i] * softness_ + error;
    const double free = slope_ * (wish - std::clamp(wish, -problem_.epsilon, problem_.epsilon));
    const double pull = std::min(std::max(free, problem_.lowest_pull(i)), problem_.highest_pull(i));
    return {.pull = pull,
            .curves = static_cast<bool>((pull == free) & (std::abs(wish) >= problem_.epsilon))};
  }

  void set_steepness(double steepness) {
    steepness_ = steepness;
    softness_ = 1 / steepness;
    slope_ = 1 / (softness_ + (problem_.squared ? 0.5 : 0));
  }

  void move_bias(double change) {
    weights_[problem_.columns()] += change;
    for (double& error : errors_) error -= change;
  }

  /// The loss's first and second derivatives along the step, at the given length.
  Eigen::Vector2d loss_derivatives(double length) {
    std::vector<Eigen::Vector2d> pieces(divide_up(problem_.size(), kPiece));
    team_.run_ranges(problem_.size(), kPiece, 3.0 * problem_.size(),
                     [&](std::size_t begin, std::size_t end) {
                       double first = 0;
                       double second = 0;
                       for (std::size_t i = begin; i < end; ++i) {
                         const auto [pull, curves] = respond(i, errors_[i] - length * changes_[i]);
                         const double rate = problem_.costs[i] * changes_[i];
                         first -= rate * pull;
                         second += rate * changes_[i] * curves;
                       }
                       pieces[begin / kPiece] = {first, second * slope_};
                     });
    return std::accumulate(pieces.begin(), pieces.end(), Eigen::Vector2d(0, 0));
  }

  /// The derivative along the step is piecewise linear and rising. Newton's method finds its zero,
  /// with bisection whenever it leaves the bracket.
  double search_line(const VectorXd& step, double promise) {
    const auto direction = step.head(problem_.columns());
    const double start = weights_.head(problem_.columns()).dot(direction);
    const double norm = direction.squaredNorm();
    double low = 0;
    double high = kInfinity;
    double length = 1;
    for (int attempt = 0; attempt < 60; ++attempt) {
      const Eigen::Vector2d loss = loss_derivatives(length);
      const double derivative = start + length * norm + loss[0];
      if (std::abs(derivative) <= 0.05 * promise) return length;
      (derivative < 0 ? low : high) = length;
      length -= derivative / (norm + loss[1]);
      if (length > low && length < high) continue;
      length = high == kInfinity ? 4 * low : (low == 0 ? high / 8 : std::sqrt(low * high));
    }
    return low;
  }

  const LinearProblem& problem_;
  Team& team_;
  /// w, then the bias.
  VectorXd weights_;
  std::vector<double> errors_;
  /// The pulls that the smoothing is centred on.
  std::vector<double> anchors_;
  /// How fast each row's value rises along the last step.
  std::vector<double> changes_;
  VectorXd descent_;
  CurvedRows curved_;
  double unit_ = 1;
  double steepness_ = 1;
  double softness_ = 1;
  /// A curved row's change of pull for a unit change of error.
  double slope_ = 1;
};

}  // namespace

LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            Team& team, const std::optional<LinearPoint>& start) {
  constexpr int kStepsToStall = 30;
  // A small problem's last digits cost nothing, and someone may be checking them by hand.
  const double aim = problem.data.non_zeros() < 10'000 ? std::min(tolerance, 1e-12) : tolerance;
  AugmentedLagrangian method(problem, team);
  if (start) method.start_at(*start);
  std::int64_t steps = 0;
  const auto conclude = [&](double goal, Status otherwise) {
    LinearSolution solution{.point = method.feasible_point(), .certificate = {}};
    solution.certificate = certify(problem, solution.point, goal, otherwise, team);
    solution.certificate.iterations = steps;
    return solution;
  };

  double decrement = kInfinity;
  double to_beat = kInfinity;
  for (int idle = 0; idle < kStepsToStall; ++idle, ++steps) {
    auto [primal, outer_gap, inner_gap] = method.survey();
    if (outer_gap + inner_gap <= aim * primal && steps > 0) {
      LinearSolution solution = conclude(aim, Status::not_optimal);
      if (solution.certificate.status == Status::optimal) return solution;
    }
    const double gap = (outer_gap + inner_gap) / primal;
    team.monitor().record(1, gap, aim);
    team.monitor().poll();
    if (team.monitor().stopped()) return conclude(tolerance, team.monitor().reason());
    if (steps == max_steps) return conclude(tolerance, Status::iteration_limit);
    if (gap < to_beat || decrement > 1e-12 * primal) idle = 0;
    to_beat = std::min(to_beat, gap / 2);

    if (outer_gap > aim * primal / 2 && std::min(decrement, inner_gap) <= 0.01 * outer_gap) {
      method.move_pulls();
      method.survey();
    }
    decrement = method.newton_step();
  }
  return conclude(tolerance, Status::precision_limit);
}

}  // namespace karush
