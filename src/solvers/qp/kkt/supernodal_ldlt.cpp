#include "solvers/qp/kkt/supernodal_ldlt.h"

#include <Eigen/OrderingMethods>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "simd/dispatch.h"
#include "simd/routines.h"

namespace karush {
namespace {

constexpr double kMostFactorEntries = 1e9;

/// The elimination tree, in which a column's parent is its first row below the diagonal in L.
struct EliminationTree {
  /// −1 for a root.
  std::vector<int> parent;
  /// The entries below the diagonal in each column of L.
  std::vector<int> counts;
  /// The child with the largest count, or −1.
  std::vector<int> main_child;
};

/// By Liu's method with path compression (1990).
std::vector<int> find_parents(const Sparse& upper) {
  const auto n = static_cast<int>(upper.cols());
  std::vector<int> parent(n, -1);
  std::vector<int> ancestor(n, -1);
  for (int k = 0; k < n; ++k) {
    for (Sparse::InnerIterator entry(upper, k); entry; ++entry) {
      for (int j = entry.index(); j >= 0 && j != k; j = std::exchange(ancestor[j], k)) {
        if (ancestor[j] < 0) parent[j] = k;
      }
    }
  }
  return parent;
}

/// The columns with each subtree together, and each main child just before its parent.
std::vector<int> postorder(const EliminationTree& tree) {
  const auto n = static_cast<int>(tree.parent.size());
  std::vector<int> sizes(n, 1);
  for (int j = 0; j < n; ++j) {
    if (tree.parent[j] >= 0) sizes[tree.parent[j]] += sizes[j];
  }
  std::vector<int> order(n);
  std::vector<int> index(n);
  // Where the next child's subtree ends, with the roots as children of column n.
  std::vector<int> next_end(n + 1, n);
  for (int j = n - 1; j >= 0; --j) {
    const int parent = tree.parent[j];
    if (parent >= 0 && tree.main_child[parent] == j) {
      index[j] = index[parent] - 1;
    } else {
      int& end = next_end[parent < 0 ? n : parent];
      index[j] = end - 1;
      end -= sizes[j];
    }
    next_end[j] = index[j] - (tree.main_child[j] < 0 ? 0 : sizes[tree.main_child[j]]);
    order[index[j]] = j;
  }
  return order;
}

/// Row i of L is the union of the paths from the row's own entries up the tree to i. Each entry
/// adds 1 at its column, and 1 is taken off where its path joins that of the entry before it, and
/// at i. A column's count is then the sum over its subtree (Gilbert, Ng and Peyton, 1994). The time
/// follows the matrix's entries, however many L has.
std::vector<int> count_columns(const Sparse& upper, const std::vector<int>& parent) {
  const auto n = static_cast<int>(parent.size());
  const SparseRows later = upper;
  std::vector<int> counts(n);
  std::vector<int> last_entry(n, -1);
  // Leads from each finished column to its lowest unfinished ancestor.
  std::vector<int> ancestor(n);
  std::iota(ancestor.begin(), ancestor.end(), 0);
  for (const int j : postorder({parent, {}, std::vector<int>(n, -1)})) {
    for (SparseRows::InnerIterator entry(later, j); entry; ++entry) {
      ++counts[j];
      int joint = std::exchange(last_entry[entry.index()], j);
      if (joint < 0) continue;
      while (ancestor[joint] != joint) {
        ancestor[joint] = ancestor[ancestor[joint]];
        joint = ancestor[joint];
      }
      --counts[joint];
    }
    --counts[j];  // Row j ends here, and its diagonal entry does not count.
    if (parent[j] < 0) continue;
    counts[parent[j]] += counts[j];
    ancestor[j] = parent[j];
  }
  return counts;
}

EliminationTree find_tree(const Sparse& upper) {
  const auto n = static_cast<int>(upper.cols());
  std::vector<int> parent = find_parents(upper);
  std::vector<int> counts = count_columns(upper, parent);
  require(std::accumulate(counts.begin(), counts.end(), 0.0) <= kMostFactorEntries,
          "the problem is too large: its factorisation would hold more than {:g} numbers",
          kMostFactorEntries);
  std::vector<int> main_child(n, -1);
  for (int j = 0; j < n; ++j) {
    if (parent[j] < 0) continue;
    int& child = main_child[parent[j]];
    if (child < 0 || counts[j] >= counts[child]) child = j;
  }
  return {std::move(parent), std::move(counts), std::move(main_child)};
}

/// For each column, the one before it in its supernode, or −1. A few stored zeros are a fair price
/// for wider supernodes (Ashcraft and Grimes, 1989).
std::vector<int> link_supernodes(const EliminationTree& tree, const std::vector<int>& order) {
  const auto& [parent, counts, main_child] = tree;
  std::vector<int> previous(order.size(), -1);
  Eigen::VectorXi widths = Eigen::VectorXi::Ones(std::ssize(order));
  Vector zeros = Vector::Zero(std::ssize(order));
  Eigen::VectorXi last_sibling = Eigen::VectorXi::Constant(std::ssize(order), -1);
  for (const int j : order) {
    if (const int child = main_child[j]; child >= 0 && widths[child] < simd::kMaxSupernodeWidth) {
      const double width = widths[child];
      const double padding = zeros[child] + width * (counts[j] + 1 - counts[child]);
      if (padding == zeros[child] || padding <= 4 + 0.15 * width * (counts[j] + width / 2)) {
        previous[j] = child;
        widths[j] += widths[child];
        zeros[j] = padding;
        continue;
      }
    }
    // Siblings that have most of their parent's rows do not depend on each other, and have nearly
    // the same rows. The dense columns of an LP are such.
    const int p = parent[j];
    if (p < 0 || main_child[p] == j || counts[j] < 16 || 3 * counts[j] < 2 * counts[p]) continue;
    const int sibling = std::exchange(last_sibling[p], j);
    if (sibling >= 0 && widths[sibling] < std::min(counts[j] / 4, simd::kMaxSupernodeWidth)) {
      previous[j] = sibling;
      widths[j] += widths[sibling];
    }
  }
  return previous;
}

/// From each index in the order to its column.
Permutation minimum_degree(const Sparse& upper) {
  Permutation order;
  Eigen::AMDOrdering<int>()(upper.selfadjointView<Eigen::Upper>(), order);
  return order;
}

/// With a diagonal P, few rows and no dense columns, the variables come first, which leaves the
/// normal equations CCᵀ. Minimum degree would find the same, but is slow on such long rows.
Permutation order_by_degree(const Sparse& upper, Eigen::Index n) {
  const Eigen::Index m = upper.cols() - n;
  if (m == 0 || n < 10 * m || upper.outerIndexPtr()[n] > n) return minimum_degree(upper);
  Sparse normals = upper.topRightCorner(n, m);
  normals.coeffs() = 1;
  const Vector counts = normals * Vector::Ones(m);
  Permutation order(n + m);
  order.setIdentity();
  if (m <= 100) return order;
  if (counts.maxCoeff() > 30) return minimum_degree(upper);
  const Sparse products = Sparse(normals.transpose()) * normals;
  order.indices().tail(m) = minimum_degree(products).indices().array() + static_cast<int>(n);
  return order;
}

}  // namespace

Ordering choose_ordering(const Sparse& upper, Eigen::Index variables) {
  const Permutation by_degree = order_by_degree(upper, variables);
  Sparse permuted(upper.rows(), upper.cols());
  permuted.selfadjointView<Eigen::Upper>() =
      upper.selfadjointView<Eigen::Upper>().twistedBy(Permutation(by_degree.inverse()));
  const EliminationTree tree = find_tree(permuted);
  const std::vector<int> order = postorder(tree);
  const std::vector<int> previous = link_supernodes(tree, order);

  // Any order with children before parents has the same fill. A supernode goes where its last
  // column is in the postorder.
  auto index = static_cast<int>(order.size());
  Ordering ordering{.permutation = Permutation(index), .supernodes = {index}};
  std::vector<bool> done(order.size());
  for (auto last = order.rbegin(); last != order.rend(); ++last) {
    if (done[*last]) continue;
    for (int j = *last; j >= 0; j = previous[j]) {
      ordering.permutation.indices()[by_degree.indices()[j]] = --index;
      done[j] = true;
    }
    ordering.supernodes.push_back(index);
  }
  std::ranges::reverse(ordering.supernodes);
  return ordering;
}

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
