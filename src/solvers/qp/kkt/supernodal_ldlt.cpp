#include "solvers/qp/kkt/supernodal_ldlt.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "simd/dispatch.h"

namespace karush {

void update_supernode(const simd::Supernode& target, std::span<const simd::Descendant> descendants,
                      const int* position, ThreadPool& pool) {
  constexpr int kRowsInTask = 192;
  const auto update = [&](int top, int bottom) {
    simd::chosen_set().ldlt->update(target, descendants.data(), descendants.size(), position, top,
                                    bottom);
  };
  if (descendants.empty()) return;
  if (target.height <= kRowsInTask || target.width < 8) {
    return update(0, std::numeric_limits<int>::max());
  }
  pool.run_ranges(target.height, kRowsInTask, [&](std::size_t begin, std::size_t end) {
    update(target.rows[begin], target.rows[end - 1] + 1);
  });
}

void SupernodalLdlt::set_pattern(const SupernodalPattern& pattern) {
  const std::size_t size = pattern.columns.back();
  rows_ = pattern.rows;
  pivots_.resize(size);
  position_.resize(size);
  work_.resize(size);
  nodes_.resize(pattern.columns.size() - 1);
  std::size_t entries = 0;
  double work = 0;
  for (std::size_t s = 0; s < nodes_.size(); ++s) {
    const int width = pattern.columns[s + 1] - pattern.columns[s];
    const auto height = static_cast<int>(pattern.starts[s + 1] - pattern.starts[s]);
    nodes_[s] = {.values = nullptr,
                 .rows = &rows_[pattern.starts[s]],
                 .pivots = &pivots_[pattern.columns[s]],
                 .width = width,
                 .height = height};
    entries += static_cast<std::size_t>(width) * height;
    // The products of wide supernodes run on whole vectors, several times faster.
    work += std::pow(height - width / 2.0, 2) * width / std::min(width, 12);
  }
  factorisation_cost_ = 1 + work / (4 * static_cast<double>(entries + size + 1));
  values_.resize(entries);
  double* next = values_.data();
  for (simd::Supernode& node : nodes_) {
    node.values = next;
    next += static_cast<std::size_t>(node.width) * node.height;
  }
  find_descendants();
}

void SupernodalLdlt::find_descendants() {
  std::vector<int>& owner = position_;
  for (std::size_t s = 0; s < nodes_.size(); ++s) {
    std::fill_n(&owner[nodes_[s].rows[0]], nodes_[s].width, static_cast<int>(s));
  }
  const auto for_each_update = [&](const auto& visit) {
    for (const simd::Supernode& node : nodes_) {
      for (int begin = node.width, end = begin; begin < node.height; begin = end) {
        const int target = owner[node.rows[begin]];
        while (end < node.height && owner[node.rows[end]] == target) ++end;
        visit(target, simd::Descendant{.node = &node, .begin = begin, .end = end});
      }
    }
  };
  // A counting sort by target.
  descendant_starts_.assign(nodes_.size() + 2, 0);
  for_each_update([&](int target, simd::Descendant) { ++descendant_starts_[target + 2]; });
  std::partial_sum(descendant_starts_.begin(), descendant_starts_.end(),
                   descendant_starts_.begin());
  descendants_.resize(descendant_starts_.back());
  for_each_update([&](int target, simd::Descendant descendant) {
    descendants_[descendant_starts_[target + 1]++] = descendant;
  });
}

bool SupernodalLdlt::factorise(const Assemble& assemble, ThreadPool& pool) {
  const auto factorise_node = simd::chosen_set().ldlt->factorise;
  for (std::size_t s = 0; s < nodes_.size(); ++s) {
    const simd::Supernode& node = nodes_[s];
    for (int i = 0; i < node.height; ++i) position_[node.rows[i]] = i;
    std::fill_n(node.values, static_cast<std::size_t>(node.width) * node.height, 0);
    assemble(node, position_.data());
    update_supernode(node,
                     {descendants_.data() + descendant_starts_[s],
                      descendants_.data() + descendant_starts_[s + 1]},
                     position_.data(), pool);
    if (pool.monitor().stopped()) return false;
    factorise_node(node, position_.data());
  }
  return std::ranges::all_of(pivots_, [](double pivot) { return std::abs(pivot) > 0; });
}

void SupernodalLdlt::solve(Vector& values) {
  simd::chosen_set().ldlt->solve(nodes_.data(), nodes_.size(), values.data(), work_.data());
}

bool SupernodalLdlt::has_negative_pivot() const {
  return std::ranges::any_of(pivots_, [](double pivot) { return pivot < 0; });
}

}  // namespace karush
