#pragma once

#include <thrust/count.h>
#include <thrust/sort.h>

#include "backends/cuda/store.h"
#include "solvers/decomposition/active_set.h"

namespace karush::cuda {

/// The terms' value at each of the targets, which are the store's rows and lie on the device.
inline const double* sum_terms(Store& store, Pass pass, bool in_float32, const Terms& terms,
                               const Index* targets, std::size_t count, Monitor& monitor) {
  const auto sums =
      pass == Pass::float32 && in_float32 ? &Store::sums<float> : &Store::sums<double>;
  return (store.*sums)(store.rows(), targets, count, terms.rows, terms.coefficients, 1,
                       [&] { return should_give_up(pass, monitor); });
}

// The loops of `DeviceActiveSet`. Their pointers are into the device's memory.

inline std::size_t count_free(const Active* active, std::size_t size) {
  return thrust::count_if(with_allocator(), active, active + size,
                          [] KARUSH_ON_DEVICE(const Active& a) { return a.is_free(); });
}

/// Copies the group's up or low set to `movers`, worst first, and returns its size.
inline std::size_t rank_movers(const Active* active, std::size_t size, std::size_t group,
                               bool rising, Active* movers, double* keys) {
  const auto can_move = [=] KARUSH_ON_DEVICE(const Active& a) {
    return a.group == group && (rising ? a.can_rise : a.can_fall);
  };
  const std::size_t count =
      thrust::copy_if(with_allocator(), active, active + size, movers, can_move) - movers;
  for_each_index(count, [=] KARUSH_ON_DEVICE(std::size_t i) {
    keys[i] = rising ? -movers[i].residual : movers[i].residual;
  });
  thrust::stable_sort_by_key(with_allocator(), keys, keys + count, movers);
  return count;
}

/// Copies, as the in-place `remove_if` has a data race before CCCL 2.6 (NVIDIA/cccl PR 1782).
inline std::size_t copy_survivors(const Active* active, std::size_t size, Cutoffs cutoffs,
                                  Active* survivors) {
  const auto survives = [=] KARUSH_ON_DEVICE(const Active& a) { return a.survives(cutoffs); };
  return thrust::copy_if(with_allocator(), active, active + size, survivors, survives) - survivors;
}

inline void index_active(const Active* active, std::size_t size, Index* positions, Index* rows) {
  for_each_index(size, [=] KARUSH_ON_DEVICE(std::size_t i) {
    positions[active[i].variable] = static_cast<Index>(i);
    rows[i] = active[i].row;
  });
}

inline void gather_residuals(const Active* active, const Index* positions, const Index* variables,
                             std::size_t count, double* residuals) {
  for_each_index(count, [=] KARUSH_ON_DEVICE(std::size_t i) {
    residuals[i] = active[positions[variables[i]]].residual;
  });
}

inline void update_active(const Active* moved, std::size_t count, const Index* positions,
                          Active* active) {
  for_each_index(count, [=] KARUSH_ON_DEVICE(std::size_t i) {
    Active& a = active[positions[moved[i].variable]];
    a.residual += moved[i].residual;
    a.can_rise = moved[i].can_rise;
    a.can_fall = moved[i].can_fall;
  });
}

inline void subtract_sums(const double* sums, std::size_t size, Active* active) {
  for_each_index(size, [=] KARUSH_ON_DEVICE(std::size_t i) { active[i].residual -= sums[i]; });
}

/// Between two reconstructions, only candidates and the working set cross to the host.
class DeviceActiveSet : public ActiveSet {
 public:
  DeviceActiveSet(Store& store, bool has_float32, Monitor& monitor)
      : store_(store), has_float32_(has_float32), monitor_(monitor) {}

  void reset(std::vector<Active> all) override {
    store_.use([&] {
      size_ = all.size();
      upload(all.data(), size_, active_);
      index_active(raw(active_), size_, room_for(positions_, size_), room_for(rows_, size_));
    });
  }

  Proposal scan(std::size_t count) override {
    return store_.use([&] {
      Proposal proposal;
      proposal.active = size_;
      proposal.free = count_free(raw(active_), size_);
      for (std::size_t g = 0; g < kMaxGroups; ++g) {
        proposal.groups[g] = {worst(g, true, count), worst(g, false, count)};
      }
      return proposal;
    });
  }

  std::size_t shrink(const Cutoffs& cutoffs) override {
    return store_.use([&] {
      size_ = copy_survivors(raw(active_), size_, cutoffs, room_for(movers_, size_));
      active_.swap(movers_);
      index_active(raw(active_), size_, raw(positions_), raw(rows_));
      return size_;
    });
  }

  std::vector<Index> variables() override {
    std::vector<Index> variables;
    for (const Active& a : store_.use([&] { return download(raw(active_), size_); })) {
      variables.push_back(a.variable);
    }
    return variables;
  }

  std::vector<double> residuals(std::span<const Index> variables) override {
    const std::size_t count = variables.size();
    return store_.use([&] {
      gather_residuals(raw(active_), raw(positions_), upload(variables.data(), count, chosen_),
                       count, room_for(numbers_, count));
      return download(raw(numbers_), count);
    });
  }

  void update(std::span<const Active> moved) override {
    store_.use([&] {
      update_active(upload(moved.data(), moved.size(), movers_), moved.size(), raw(positions_),
                    raw(active_));
    });
  }

  void subtract(Pass pass, const Terms& terms, KnownSums /*known*/) override {
    store_.use([&] {
      subtract_sums(sum_terms(store_, pass, has_float32_, terms, raw(rows_), size_, monitor_),
                    size_, raw(active_));
    });
  }

 private:
  std::vector<Candidate> worst(std::size_t group, bool rising, std::size_t count) {
    Active* movers = room_for(movers_, size_);
    const std::size_t found =
        rank_movers(raw(active_), size_, group, rising, movers, room_for(numbers_, size_));
    std::vector<Candidate> candidates;
    for (const Active& a : download(movers, std::min(found, count))) {
      candidates.push_back({a.variable, a.residual});
    }
    return candidates;
  }

  Store& store_;
  bool has_float32_;
  Monitor& monitor_;
  std::size_t size_ = 0;
  Array<Active> active_;
  /// The position of each active variable in `active_`, and the row at each position.
  Array<Index> positions_;
  Array<Index> rows_;
  // Scratch.
  Array<Active> movers_;
  Array<Index> chosen_;
  Array<double> numbers_;
};

}  // namespace karush::cuda
