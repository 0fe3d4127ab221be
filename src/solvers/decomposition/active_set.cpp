#include "solvers/decomposition/active_set.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "base/radix_sort.h"

namespace karush {
namespace {

/// The up set or the low set of one equality.
struct Side {
  std::uint8_t group;
  bool rising;

  [[nodiscard]] bool has(const Active& a) const {
    return (a.group == group) & (rising ? a.can_rise : a.can_fall);
  }
  /// Highest for the worst violator.
  [[nodiscard]] double score(double residual) const { return rising ? residual : -residual; }
};

/// Estimates from a sample a score that about 1.5 · `count` of the side's variables reach.
double guess_threshold(std::span<const Active> active, Side side, std::size_t count) {
  constexpr std::size_t kRank = 24;
  // An odd stride samples both of a regression's two variables for each row.
  const std::size_t stride = (3 * count / (2 * kRank)) | 1;
  std::vector<double> sample(active.size() / stride + 1);
  std::size_t size = 0;
  for (std::size_t i = 0; i < active.size(); i += stride) {
    sample[size] = side.score(active[i].residual);
    size += side.has(active[i]);
  }
  if (size <= kRank) return -kInfinity;
  std::partial_sort(sample.begin(), sample.begin() + kRank, sample.begin() + size, std::greater{});
  return sample[kRank - 1];
}

/// Ranks by the distance from the worst, to within 1%, and keeps `count`.
void keep_worst(std::vector<Candidate>& list, Side side, std::size_t count) {
  double worst = -kInfinity;
  double mildest = kInfinity;
  for (const Candidate& candidate : list) {
    worst = std::max(worst, side.score(candidate.residual));
    mildest = std::min(mildest, side.score(candidate.residual));
  }
  // The key is rounded up, so that only the worst has the key 0.
  const double scale = 1 / (worst - mildest + std::numeric_limits<double>::min());
  radix_sort(list, 0xFFFF, [&](const Candidate& candidate) {
    const auto distance = static_cast<float>((worst - side.score(candidate.residual)) * scale);
    return (std::bit_cast<std::uint32_t>(distance) + 0xFFFF) >> 16;
  });
  list.resize(std::min(list.size(), count));
}

std::vector<Candidate> worst_of(std::span<const Active> active, Side side, std::size_t count) {
  const double threshold = guess_threshold(active, side, count);
  std::vector<Candidate> list;
  std::array<Candidate, 256> found;
  for (std::size_t begin = 0; begin < active.size(); begin += found.size()) {
    std::size_t size = 0;
    for (const Active& a : active.subspan(begin, std::min(found.size(), active.size() - begin))) {
      found[size] = {.variable = a.variable, .residual = a.residual};
      const bool high = side.score(a.residual) >= threshold;
      size += side.has(a) & high;
    }
    list.insert(list.end(), found.begin(), found.begin() + size);
  }
  keep_worst(list, side, count);
  return list;
}

/// Whether a sample shows enough removable variables to be worth compacting the array.
bool worth_shrinking(std::span<const Active> active, const Cutoffs& cutoffs) {
  constexpr std::size_t kSample = 128;
  if (active.size() < 32 * kSample) return true;
  std::size_t leaving = 0;
  for (std::size_t i = 0; i < active.size(); i += (active.size() / kSample) | 1) {
    leaving += !active[i].survives(cutoffs);
  }
  return leaving > kSample / 32;
}

class HostActiveSet : public ActiveSet {
 public:
  HostActiveSet(const Gram& gram, ThreadPool& pool) : gram_(gram), pool_(pool) {}

  void reset(std::vector<Active> all) override {
    active_ = std::move(all);
    position_ = all_indices(active_.size());
    free_ = std::ranges::count_if(active_, &Active::is_free);
    groups_ = std::ranges::any_of(active_, &Active::group) ? 2 : 1;
  }

  Proposal scan(std::size_t count) override {
    Proposal proposal{.groups = {}, .active = active_.size(), .free = free_};
    const std::size_t sides = 2 * groups_;
    pool_.run(sides, [&](std::size_t s) {
      const Side side{.group = static_cast<std::uint8_t>(s / 2), .rising = s % 2 == 0};
      auto& [up, low] = proposal.groups[side.group];
      (side.rising ? up : low) = worst_of(active_, side, count);
    });
    return proposal;
  }

  std::size_t shrink(const Cutoffs& cutoffs) override {
    if (!worth_shrinking(active_, cutoffs)) return active_.size();
    Index kept = 0;
    for (const Active a : active_) {
      active_[kept] = a;
      position_[a.variable] = kept;
      kept += a.survives(cutoffs);
    }
    active_.resize(kept);
    return kept;
  }

  std::vector<Index> variables() override {
    std::vector<Index> variables(active_.size());
    std::ranges::transform(active_, variables.begin(), &Active::variable);
    return variables;
  }

  std::vector<double> residuals(std::span<const Index> variables) override {
    std::vector<double> residuals(variables.size());
    std::ranges::transform(variables, residuals.begin(),
                           [&](Index variable) { return active_[position_[variable]].residual; });
    return residuals;
  }

  void update(std::span<const Active> moved) override {
    for (const Active& now : moved) {
      Active& a = active_[position_[now.variable]];
      free_ = free_ + now.is_free() - a.is_free();
      a.residual += now.residual;
      a.can_rise = now.can_rise;
      a.can_fall = now.can_fall;
    }
  }

  void subtract(Pass pass, const Terms& terms, KnownSums known) override {
    const auto known_variable = [&](std::size_t k) -> Active& {
      return active_[position_[known.variables[k]]];
    };
    // `for_each_sum` skips the variables whose sums are known while their row is `kNoIndex`.
    std::vector<Index> rows(known.sums.size());
    for (std::size_t k = 0; k < rows.size(); ++k)
      rows[k] = std::exchange(known_variable(k).row, kNoIndex);
    for_each_sum(gram_, pass, terms, std::span(active_), pool_,
                 [&](std::size_t i, double sum) { active_[i].residual -= sum; });
    for (std::size_t k = 0; k < rows.size(); ++k) {
      known_variable(k).row = rows[k];
      known_variable(k).residual -= known.sums[k];
    }
  }

 private:
  const Gram& gram_;
  ThreadPool& pool_;
  std::vector<Active> active_;
  /// The position of each active variable in `active_`.
  std::vector<Index> position_;
  std::size_t free_ = 0;
  std::size_t groups_ = 1;
};

}  // namespace

std::shared_ptr<ActiveSet> make_active_set(const Gram& gram, ThreadPool& pool) {
  return std::make_shared<HostActiveSet>(gram, pool);
}

}  // namespace karush
