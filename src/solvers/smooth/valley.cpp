#include "solvers/smooth/valley.h"

#include <cmath>
#include <random>
#include <utility>

namespace karush {
namespace {

/// The first move, as a share of each variable's length. It is about a difference step.
constexpr double kFirstValleyMove = 1e-5;
/// An iteration has returned once it has undone all but this share of that move.
constexpr double kReturnedShare = 3e-3;
constexpr double kValleyGrowth = 16;
/// Beyond this share of the lengths, a valley is followed only while f changes, as the functions
/// may be undefined far off.
constexpr double kLevelValleyReach = 0.03;
constexpr int kMostValleySteps = 24;
/// A direction is given up after this many restarts that undo most of their step.
constexpr int kMostUndoneSteps = 2;
constexpr int kMostValleySearches = 6;

/// One search, in both directions, along the valley through a point.
class ValleySearch {
 public:
  ValleySearch(const Endpoint& from, double tol, const Restart& restart)
      : from_(from), origin_(from.x()), worthwhile_(tol * std::abs(from.f())), restart_(restart) {
    const std::optional<Endpoint> beside = visit(first_move());
    if (!beside) return;
    // Where all variables are as good as 0, what is left of f is no floor.
    nonzero_ = (origin_.array().abs() > from.least_moves.array()).any() &&
               std::abs(beside->f() - from.f()) + from.error < 0.01 * std::abs(from.f());
    follow(beside->x() - origin_);
    if (!lower_) follow(origin_ - beside->x());
  }

  /// The lowest point found, if it is lower by a worthwhile amount.
  [[nodiscard]] const std::optional<Endpoint>& lower() const { return lower_; }

  /// Whether there is a valley, and f on its floor is more than the noise about a minimum of 0.
  [[nodiscard]] bool has_nonzero_floor() const { return nonzero_; }

  /// Whether a descent may have been missed: within the error of f, or in a second direction of a
  /// floor that the iteration could not tell from level.
  [[nodiscard]] bool is_inconclusive() const {
    return nonzero_ && (from_.error > worthwhile_ || (rises_ && origin_.size() > 2));
  }

 private:
  /// Irregular, so that no symmetry of the problem puts it square across the valley.
  [[nodiscard]] Vector first_move() const {
    std::mt19937 random(origin_.size());
    Vector move = kFirstValleyMove * from_.lengths;
    for (double& entry : move) {
      const double share = std::ldexp(static_cast<double>(random()), -31) - 1;
      entry *= share + std::copysign(0.25, share);
    }
    return move;
  }

  /// The move's largest share of a variable's length.
  [[nodiscard]] double share_of(const Vector& move) const {
    const auto lengths = from_.lengths.array();
    return (lengths > 0).select(move.array().abs() / lengths, 0).maxCoeff();
  }

  [[nodiscard]] bool is_elsewhere(const Endpoint& point) const {
    return ((point.x() - origin_).array().abs() > from_.least_moves.array()).any();
  }

  /// The end of an iteration that starts after the move, unless it returns. Records a descent.
  std::optional<Endpoint> visit(const Vector& move) {
    std::optional<Endpoint> end = restart_(origin_ + move, [this](const Vector& x) {
      return share_of(x - origin_) <= kReturnedShare * kFirstValleyMove;
    });
    if (!end || !is_elsewhere(*end)) return end;
    const double rise = end->f() - from_.f();
    if (std::abs(rise) <= worthwhile_ + from_.error + end->error) return end;
    if (rise > 0) {
      // A rise of more than |f| is the wall around a minimum of 0, such as that of x⁴.
      rises_ = rises_ || rise < std::abs(from_.f());
    } else if (!lower_ || end->f() < lower_->f()) {
      lower_ = end;
    }
    return end;
  }

  /// Takes ever longer steps. The iteration after each returns to the floor, which corrects the
  /// direction. Heights are measured from f at the origin.
  void follow(Vector move) {
    double last_height = 0;
    for (int steps = 0, undone = 0; steps < kMostValleySteps && undone < kMostUndoneSteps;
         ++steps) {
      const std::optional<Endpoint> next = visit(kValleyGrowth * move);
      if (!next) return;
      const double last_share = share_of(move);
      move = next->x() - origin_;
      if (share_of(move) < 2 * last_share) ++undone;
      const double height = next->f() - from_.f();
      const double error = from_.error + next->error;
      if (height > last_height + worthwhile_ + error && is_elsewhere(*next)) {
        if (last_height < 0) visit(vertex_share(last_height, height) * move);
        return;
      }
      const bool changes =
          height < last_height - error || height > kValleyGrowth * std::abs(last_height) + error;
      if (share_of(move) > kLevelValleyReach && !changes) return;
      last_height = height;
    }
  }

  /// The vertex of the parabola of height 0 at 0, `near` at 1 / kValleyGrowth, and `far` at 1.
  static double vertex_share(double near, double far) {
    const double near_slope = kValleyGrowth * near;
    const double curvature = (far - near_slope) / (1 - 1 / kValleyGrowth);
    return (1 / kValleyGrowth - near_slope / curvature) / 2;
  }

  const Endpoint& from_;
  Vector origin_;
  double worthwhile_;
  const Restart& restart_;
  std::optional<Endpoint> lower_;
  bool nonzero_ = false;
  /// Whether an iteration ended elsewhere, and higher by a worthwhile amount.
  bool rises_ = false;
};

}  // namespace

Minimum search_valleys(Endpoint from, double tol, const Restart& restart) {
  bool confirmed = false;
  bool descended = false;
  for (int searches = 0; searches < kMostValleySearches; ++searches) {
    const ValleySearch search(from, tol, restart);
    const std::optional<Endpoint>& lower = search.lower();
    if (!lower) {
      confirmed =
          !search.is_inconclusive() && !(descended && from.error > tol * std::abs(from.f()));
      break;
    }
    descended = descended || search.has_nonzero_floor();
    from = *lower;
  }
  Status& status = from.minimum.report.certificate.status;
  if (!confirmed || status != Status::optimal) status = Status::precision_limit;
  return std::move(from.minimum);
}

}  // namespace karush
