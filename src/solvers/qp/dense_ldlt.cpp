#include "solvers/qp/dense_ldlt.h"

#include <algorithm>
#include <vector>

#include "base/buffer.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

using Eigen::MatrixXd;

constexpr Eigen::Index kPanel = simd::kPanelWidth<double>;
constexpr Eigen::Index kStrip = 48;

/// Takes the finished columns [first, middle) out of the columns [middle, last). Nearly all the
/// work is here, so it uses the run-time instruction set, where Eigen's is fixed when compiling.
void eliminate(MatrixXd& a, Eigen::Index first, Eigen::Index middle, Eigen::Index last,
               ThreadPool& pool) {
  const Eigen::Index depth = middle - first;
  const Eigen::Index height = a.rows() - middle;
  const auto finished = a.block(middle, first, height, depth);
  Buffer<double> panels;
  assign_zeros(panels, round_up(height, kPanel) * depth);
  for (Eigen::Index top = 0; top < height; top += kPanel) {
    const Eigen::Index count = std::min(kPanel, height - top);
    MatrixXd::Map(&panels[top * depth], kPanel, depth).topRows(count) =
        finished.middleRows(top, count);
  }

  const auto products = simd::routines<double>().dense_products;
  const auto update = [&](Eigen::Index begin, Eigen::Index end) {
    const MatrixXd weighted = a.diagonal().segment(first, depth).asDiagonal() *
                              finished.middleRows(begin, end - begin).transpose();
    std::vector<simd::Entries<double>> rows;
    for (const auto column : weighted.colwise()) {
      rows.push_back({.values = column.data(), .slots = nullptr, .size = std::size_t(depth)});
    }
    Buffer<double> block(rows.size() * kPanel);
    for (Eigen::Index top = begin / kPanel * kPanel; top < height; top += kPanel) {
      products(rows.data(), &panels[top * depth],
               {.values = block.data(), .rows = rows.size(), .width = kPanel, .stride = kPanel});
      const Eigen::Index count = std::min(kPanel, height - top);
      a.block(middle + top, middle + begin, count, end - begin) -=
          MatrixXd::Map(block.data(), kPanel, end - begin).topRows(count);
    }
  };
  pool.run_ranges(last - middle, kStrip, update);
}

/// Factorises the columns [first, last), from which all earlier ones have been taken out.
void factorise_columns(MatrixXd& a, Eigen::Index first, Eigen::Index last, ThreadPool& pool) {
  constexpr Eigen::Index kNarrow = 12;
  constexpr Eigen::Index kWidest = 192;
  while (last - first > kNarrow && !pool.monitor().stopped()) {
    const Eigen::Index middle = first + std::min((last - first) / 2, kWidest);
    factorise_columns(a, first, middle, pool);
    eliminate(a, first, middle, last, pool);
    first = middle;
  }
  for (Eigen::Index j = first; j < std::min(last, first + kNarrow); ++j) {
    const Eigen::Index below = a.rows() - j;
    for (Eigen::Index k = first; k < j; ++k)
      a.col(j).tail(below) -= a(j, k) * a(k, k) * a.col(k).tail(below);
    a.col(j).tail(below - 1) /= a(j, j);
  }
}

}  // namespace

void factorise_ldlt(MatrixXd& matrix, ThreadPool& pool) {
  factorise_columns(matrix, 0, matrix.cols(), pool);
}

void solve_ldlt(const MatrixXd& factor, Eigen::Ref<Eigen::VectorXd> values) {
  factor.triangularView<Eigen::UnitLower>().solveInPlace(values);
  values.array() /= factor.diagonal().array();
  factor.transpose().triangularView<Eigen::UnitUpper>().solveInPlace(values);
}

}  // namespace karush
