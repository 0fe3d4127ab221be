#include "svm/selection/halving.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <random>

#include "base/numbers.h"
#include "svm/formulations/formulation.h"
#include "svm/selection/folds.h"
#include "svm/selection/trials.h"

namespace karush {
namespace {

constexpr std::size_t kRoundGrowth = 4;
/// Fewer rows than this would rank the points by chance.
constexpr std::size_t kFewestRoundRows = 500;
/// A sample has at least so many rows of each class, or else all of them.
constexpr std::size_t kFewestOfClass = 25;
/// So many test rows, with a tenth as many of the rarer of two classes, rank the points well
/// enough.
constexpr std::size_t kEnoughTestRows = 4000;
constexpr std::size_t kStepsBeyondGrid = 2;
/// A neighbour must lower the error by this share, so that the climb crosses no plateau.
constexpr double kLeastClimb = 0.002;
/// A linear model is as good if its error is larger by no more than this share.
constexpr double kLinearAllowance = 0.01;

/// A sample of the rows, and the splits that points are scored on there.
struct SearchRound {
  std::vector<double> weights;
  std::vector<Split> splits{};
  std::size_t rows = 0;
};

/// About one in `every` of each class's rows.
SearchRound sample_round(const TrainingSet& set, std::span<const Split> splits, std::size_t every,
                         std::uint64_t seed) {
  SearchRound round{.weights = std::vector<double>(set.sample_weights.size())};
  std::mt19937_64 random(seed);
  std::size_t rarest = SIZE_MAX;
  for (std::vector<Index> members : set.members) {
    portable_shuffle(members, random);
    members.resize(std::min(members.size(), std::max(members.size() / every, kFewestOfClass)));
    for (const Index row : members) round.weights[row] = set.sample_weights[row];
    round.rows += members.size();
    rarest = std::min(rarest, members.size());
  }
  const double worth =
      set.members.size() == 2 ? std::min(1.0, 10.0 * static_cast<double>(rarest) / round.rows) : 1;
  double tested = 0;
  for (Split split : splits) {
    if (worth * tested >= kEnoughTestRows) break;
    for (auto* part : {&split.train, &split.test})
      std::erase_if(*part, [&](Index row) { return round.weights[row] == 0; });
    tested += static_cast<double>(split.test.size());
    if (!split.train.empty() && !split.test.empty()) round.splits.push_back(std::move(split));
  }
  return round;
}

/// The indices of C, ε and γ. In their order, the smoother model comes first.
using GridPoint = std::array<std::size_t, 3>;

/// One family of models, and how it stands.
struct Contender {
  ModelFamily family;
  std::array<Axis, 3> axes;
  /// Each point's latest scores.
  std::map<GridPoint, Trial> trials{};
  /// The points that the next round starts with, and the best so far.
  std::vector<GridPoint> alive{};
  GridPoint best{};
  /// The fits of the current round, and the time and the work of all rounds.
  double fits = 0;
  double seconds = 0;
  double work = 0;

  /// Starts with the whole grid, and then extends the default axes.
  Contender(ModelFamily models, std::array<Axis, 3> grid)
      : family(std::move(models)), axes(std::move(grid)), alive(1) {
    for (std::size_t a = 0; a < axes.size(); ++a) {
      auto& [values, step] = axes.at(a);
      const std::size_t beyond = step > 0 ? kStepsBeyondGrid : 0;
      for (GridPoint point : std::exchange(alive, {})) {
        for (point.at(a) = beyond; point.at(a) < beyond + values.size(); ++point.at(a))
          alive.push_back(point);
      }
      for (std::size_t k = 0; k < beyond; ++k) {
        values.insert(values.begin(), values.front() / step);
        values.push_back(values.back() * step);
      }
    }
  }

  [[nodiscard]] Trial blank_trial(const GridPoint& point) const {
    return {.C = axes[0].values[point[0]],
            .gamma = axes[2].values[point[2]],
            .scores = {},
            .epsilon = axes[1].values[point[1]]};
  }

  [[nodiscard]] double error() const {
    return trials.empty() ? kInfinity : error_of(trials.at(best));
  }

  /// What a difference in error is relative to: the best error, or its lead over guessing if that
  /// is less, since a wild target adds the same to every error.
  [[nodiscard]] double error_scale() const {
    if (!std::isfinite(error())) return 0;
    const std::vector<Score>& means = trials.at(best).means;
    return std::fmin(std::abs(error()),
                     means.empty() ? kNaN : std::abs(means[0].value - means[0].baseline));
  }

  [[nodiscard]] std::vector<GridPoint> neighbours() const {
    std::vector<GridPoint> points;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      for (const std::size_t index : {best.at(a) - 1, best.at(a) + 1}) {
        if (index < axes.at(a).values.size()) points.emplace_back(best).at(a) = index;
      }
    }
    return points;
  }

  /// About how a fit's time grows with the rows.
  [[nodiscard]] double work_of_fit(std::size_t rows) const {
    return std::pow(static_cast<double>(rows), is_linear_formulation(family.options) ? 1 : 1.5);
  }
};

class HalvingSearch {
 public:
  HalvingSearch(const Dataset& data, const SvmOptions& options, const Grid& grid,
                const Control& control)
      : data_(data), grid_(grid), control_(with_estimates(control)), pool_(control_) {
    contenders_.emplace_back(ModelFamily{options, grid.preprocess},
                             axes_of(grid, options, data, pool_));
    if (grid.linear) {
      contenders_.emplace_back(*grid.linear, axes_of({.Cs = grid.Cs, .epsilons = grid.epsilons},
                                                     grid.linear->options, data, pool_));
    }
    const TrainingSet set(data, options);
    splits_ = checked_splits(
        grid.splits.empty() ? make_splits(data, options, grid.folds) : grid.splits, set);
    for (std::size_t every = 1;; every *= kRoundGrowth) {
      SearchRound round = sample_round(set, splits_, every, options.seed);
      const bool helps =
          rounds_.empty() || (round.rows >= kFewestRoundRows && !round.splits.empty() &&
                              2 * round.rows <= rounds_.front().rows);
      if (!helps) break;
      rounds_.insert(rounds_.begin(), std::move(round));
    }
  }

  SearchResult run() && {
    for (; round_ < rounds_.size() && !stopped(); ++round_) {
      for (Contender& contender : contenders_) contender.fits = 0;
      for (Contender& contender : contenders_) play(contender);
      if (round_ > 0 && (stopped() || contenders_[0].alive.empty())) continue;
      const Contender& linear = contenders_.back();
      const double error = contenders_[0].error();
      leader_ = linear.error() <= error + kLinearAllowance * contenders_[0].error_scale() &&
                        !linear.trials.empty()
                    ? contenders_.size() - 1
                    : 0;
      // A kernel costs far more, and has by now had the rows to show what it can do.
      if (leader_ > 0 && rounds_[round_].rows >= kEnoughTestRows) contenders_[0].alive.clear();
    }
    return conclude();
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool stopped() { return pool_.monitor().stopped(); }

  Control with_estimates(Control control) {
    if (!control.progress) return control;
    control.progress = [this, report = control.progress](Progress progress) {
      progress.seconds_left = seconds_left();
      share_done_ =
          std::fmax(share_done_, progress.seconds / (progress.seconds + progress.seconds_left));
      progress.share_done = share_done_;
      return report(progress);
    };
    return control;
  }

  /// From each family's pace so far. NaN until one has a pace.
  [[nodiscard]] double seconds_left() const {
    double seconds = kNaN;
    for (const Contender& contender : contenders_) {
      if (contender.work == 0 || contender.alive.empty()) continue;
      const auto climb = static_cast<double>(contender.neighbours().size());
      auto points = static_cast<double>(contender.alive.size());
      // The best is scored once more at the end.
      double work =
          static_cast<double>(splits_.size()) * contender.work_of_fit(rounds_.back().rows);
      for (std::size_t r = round_; r < rounds_.size(); ++r) {
        const double fits = (points + climb) * static_cast<double>(rounds_[r].splits.size());
        work += std::max(0.0, fits - (r == round_ ? contender.fits : 0)) *
                contender.work_of_fit(rounds_[r].rows);
        points = (points + climb) / kRoundGrowth;
      }
      seconds = std::fmax(seconds, 0) + work * contender.seconds / contender.work;
    }
    return seconds;
  }

  std::vector<Trial> score(Contender& contender, std::span<const GridPoint> points,
                           const SearchRound& round, std::span<const Split> splits) {
    std::vector<Trial> trials =
        mapped(points, [&](const GridPoint& point) { return contender.blank_trial(point); });
    const TrainingSet set({data_.rows, data_.labels, round.weights, data_.targets},
                          contender.family.options);
    Clock::time_point last = Clock::now();
    score_trials(trials, contender.family, set, splits, grid_, pool_, [&](std::size_t fits) {
      const Clock::time_point before = std::exchange(last, Clock::now());
      contender.seconds += std::chrono::duration<double>(last - before).count();
      contender.fits += static_cast<double>(fits);
      contender.work += static_cast<double>(fits) * contender.work_of_fit(round.rows);
    });
    return trials;
  }

  /// Scores the points that are alive, climbs, and keeps the best quarter.
  void play(Contender& contender) {
    const SearchRound& round = rounds_[round_];
    const auto error_at = [&](const GridPoint& point) {
      return error_of(contender.trials.at(point));
    };
    std::vector<GridPoint> scored;
    for (std::vector<GridPoint> batch = contender.alive; !batch.empty() && !stopped();) {
      std::ranges::sort(batch);
      const std::vector<Trial> trials = score(contender, batch, round, round.splits);
      if (stopped() && !contender.trials.empty()) return;
      for (std::size_t i = 0; i < batch.size(); ++i) contender.trials[batch[i]] = trials[i];
      const double to_beat =
          scored.empty() ? kInfinity : contender.error() - kLeastClimb * contender.error_scale();
      const GridPoint challenger = std::ranges::min(batch, {}, error_at);
      if (scored.empty() || error_at(challenger) < to_beat) contender.best = challenger;
      scored.insert(scored.end(), batch.begin(), batch.end());
      batch = contender.neighbours();
      std::erase_if(batch,
                    [&](const auto& point) { return std::ranges::count(scored, point) > 0; });
    }
    std::ranges::stable_sort(scored, {}, [&](const GridPoint& point) {
      return std::pair(point != contender.best, error_at(point));
    });
    scored.resize(std::min(scored.size(), std::max<std::size_t>(scored.size() / kRoundGrowth, 1)));
    contender.alive = std::move(scored);
  }

  SearchResult conclude() {
    SearchResult result;
    for (std::size_t c = 0; c < contenders_.size(); ++c) {
      for (const auto& [point, trial] : contenders_[c].trials) {
        if (c == leader_ && point == contenders_[c].best) result.best = result.trials.size();
        result.trials.emplace_back(trial).is_linear = c > 0;
      }
    }
    Contender& winner = contenders_[leader_];
    if (!winner.trials.empty()) {
      result.options = options_at(result.trials[result.best], winner.family.options);
      if (!stopped()) {
        result.scores = rounds_.back().splits.size() == splits_.size()
                            ? result.trials[result.best].means
                            : score(winner, {&winner.best, 1}, rounds_.back(), splits_)[0].means;
      }
    }
    if (stopped()) result.scores.clear();
    result.status = pool_.monitor().reason();
    return result;
  }

  const Dataset& data_;
  const Grid& grid_;
  double share_done_ = 0;
  std::vector<Contender> contenders_;
  std::size_t leader_ = 0;
  std::vector<Split> splits_;
  /// By rising size. The last has all the rows.
  std::vector<SearchRound> rounds_;
  std::size_t round_ = 0;
  Control control_;
  ThreadPool pool_;
};

}  // namespace

SearchResult search_by_halving(const Dataset& data, const SvmOptions& options, const Grid& grid,
                               const Control& control) {
  return HalvingSearch(data, options, grid, control).run();
}

}  // namespace karush
