#include "solvers/qp/ordering.h"

#include <Eigen/OrderingMethods>
#include <algorithm>
#include <vector>

#include "base/numbers.h"
#include "base/require.h"

namespace karush {
namespace {

/// How much faster a dense multiply-add is than a sparse one.
constexpr double kDenseSpeed = 20;
constexpr double kMostEntries = 1e9;

struct Fill {
  /// The entries below the diagonal in each column of L.
  std::vector<double> counts;
  /// The largest count among the columns that must come before each one, and its own.
  std::vector<double> peaks;
};

/// Row k of L is the union of the paths from row k's own entries up the elimination tree
/// (Liu, 1990).
Fill count_fill(const Sparse& upper) {
  std::vector<double> counts(upper.cols());
  std::vector<Eigen::Index> parent(upper.cols(), -1);
  std::vector<Eigen::Index> reached_by(upper.cols());
  double total = 0;
  for (Eigen::Index k = 0; k < upper.cols(); ++k) {
    reached_by[k] = k;
    for (Sparse::InnerIterator entry(upper, k); entry; ++entry) {
      for (Eigen::Index j = entry.row(); reached_by[j] != k; j = parent[j]) {
        if (parent[j] < 0) parent[j] = k;
        reached_by[j] = k;
        ++counts[j];
        ++total;
      }
    }
    require(total <= kMostEntries,
            "the problem is too large: its factorisation would hold more than {:g} numbers",
            kMostEntries);
  }
  std::vector<double> peaks = counts;
  for (Eigen::Index j = 0; j < upper.cols(); ++j) {
    if (parent[j] >= 0) peaks[parent[j]] = std::max(peaks[parent[j]], peaks[j]);
  }
  return {.counts = std::move(counts), .peaks = std::move(peaks)};
}

}  // namespace

Sparse Ordering::apply(const Sparse& upper) const {
  // Going through the other triangle does the sorting.
  Sparse lower(upper.rows(), upper.cols());
  lower.selfadjointView<Eigen::Lower>() =
      upper.selfadjointView<Eigen::Upper>().twistedBy(permutation);
  return lower.transpose();
}

Ordering choose_ordering(const Sparse& upper) {
  Eigen::PermutationMatrix<Eigen::Dynamic> by_degree;
  Eigen::AMDOrdering<int>()(upper.selfadjointView<Eigen::Upper>(), by_degree);
  Ordering ordering{.permutation = by_degree.inverse(), .split = upper.cols()};
  const Fill fill = count_fill(ordering.apply(upper));
  double sparse_work = 0;
  double entries = 0;
  for (const double count : fill.counts) {
    sparse_work += count * count;
    entries += count + 2;
  }
  // A split has overheads of its own, and must at least halve the work.
  double least_work = sparse_work;
  const double worthwhile = sparse_work / 2 - 8 * entries;

  // Any order with children before parents has the same fill, and the order by peak is one.
  std::vector<Index> columns = all_indices(upper.cols());
  if (worthwhile > 0) std::ranges::stable_sort(columns, {}, [&](Index j) { return fill.peaks[j]; });
  for (Eigen::Index split = upper.cols() - 1; split >= 0 && worthwhile > 0; --split) {
    sparse_work -= fill.counts[columns[split]] * fill.counts[columns[split]];
    const auto size = static_cast<double>(upper.cols() - split);
    const double work = sparse_work + size * size * (size / 3 / kDenseSpeed + 10);
    if (work >= std::min(least_work, worthwhile) || size * size > kMostEntries) continue;
    least_work = work;
    ordering.split = split;
  }
  std::sort(columns.begin(), columns.begin() + ordering.split);
  for (int k = 0; k < upper.cols(); ++k) {
    ordering.permutation.indices()[by_degree.indices()[columns[k]]] = k;
  }
  ordering.relative_cost = 1 + least_work / (4 * entries);
  return ordering;
}

}  // namespace karush
