// Interventional Shapley values: a player that is left out takes its features from a background
// row.
//
// For a linear model, player j has w·(x − mean b) on its features. The RBF and Laplacian kernels
// are products over the players. With uⱼ = k(xⱼ, zⱼ) and vⱼ = k(bⱼ, zⱼ), Owen's multilinear
// extension (1972) gives player j's value in K(·, z) as
//
//     (uⱼ − vⱼ) ∫₀¹ Π over l ≠ j of (t·uₗ + (1 − t)·vₗ) dt.

#include "svm/scores/shapley.h"

#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"
#include "data/column_table.h"
#include "data/row_reader.h"
#include "kernel/functions/kernel.h"
#include "simd/dispatch.h"
#include "svm/model/model_data.h"
#include "table/table_encoder.h"

namespace karush {
namespace {

constexpr std::size_t kShapleyPanel = simd::kPanelWidth<double>;
/// A line for each player, with its value in each machine.
using PlayerValues = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Gauss-Legendre rules of 1, 2, … nodes. n nodes are exact for 2n players.
class QuadratureRules {
 public:
  explicit QuadratureRules(std::size_t players) {
    for (std::size_t n = 1; rules_.empty() || std::isfinite(rules_.back().limit); ++n) {
      std::vector<double>& numbers = numbers_.emplace_back(2 * n);
      for (std::size_t i = 0; i < n; ++i) std::tie(numbers[i], numbers[n + i]) = node(i, n);
      const double limit = limit_of(n);
      const bool is_last = 2 * n >= players || limit >= static_cast<double>(players);
      rules_.push_back({numbers.data(), numbers.data() + n, n, is_last ? kInfinity : limit});
    }
  }

  [[nodiscard]] const simd::Quadrature* data() const { return rules_.data(); }

 private:
  /// A root of the Legendre polynomial Pₙ by Newton's method, and its weight, both for [0, 1].
  static std::pair<double, double> node(std::size_t i, double n) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5));
    double slope = 1;
    for (int step = 0; step < 6; ++step) {
      double p = 1;
      double before = 0;
      for (int k = 1; k <= n; ++k)
        p = ((2 * k - 1) * x * p - (k - 1) * std::exchange(before, p)) / k;
      slope = n * (x * p - before) / (x * x - 1);
      x -= p / slope;
    }
    return {(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)};
  }

  /// The largest Δ = Σ |uⱼ − vⱼ| at which n nodes give the integral to 10⁻¹⁵. On the Bernstein
  /// ellipse ρ = e^θ the integrand is at most M = exp(Δ·(cosh θ − 1)/2), and the error is then at
  /// most (32/15)·M·ρ^(2 − 2n) / (ρ² − 1) (Trefethen, 2008, theorem 4.5).
  static double limit_of(double n) {
    double limit = 0;
    for (int k = 0; k < 50; ++k) {
      const double theta = 16 * std::exp2(-k / 4.0);
      const double room = std::log(1e-15 * 15 / 32 * std::expm1(2 * theta)) + (2 * n - 2) * theta;
      limit = std::max(limit, 2 * room / (std::cosh(theta) - 1));
    }
    return limit;
  }

  std::vector<std::vector<double>> numbers_;
  std::vector<simd::Quadrature> rules_;
};

/// A row on the features that it or some background row uses. No others can have a value.
struct LiveRow {
  /// `firsts` is as from `feature_starts`.
  LiveRow(const SparseRow& row, std::span<const Index> background,
          std::span<const std::size_t> firsts) {
    std::ranges::set_union(row.columns, background, std::back_inserter(features));
    positions = ColumnTable(features);
    values.resize(features.size());
    scatter(row, values);
    for (Index k = 0; k < features.size(); ++k) {
      const Index player = firsts.size() == 1
                               ? features[k]
                               : std::ranges::upper_bound(firsts, features[k]) - firsts.begin() - 1;
      if (!players.empty() && players.back() == player) continue;
      players.push_back(player);
      starts.push_back(k);
    }
    starts.push_back(features.size());
  }

  /// Requires that the row's features are among these.
  void scatter(const SparseRow& row, std::vector<double>& dense) const {
    std::ranges::fill(dense, 0.0);
    for (std::size_t k = 0; k < row.size(); ++k)
      dense[positions.find(row.columns[k])] = row.values[k];
  }

  std::vector<Index> features;
  ColumnTable positions;
  std::vector<double> values;
  /// Each player's number, and where its features start.
  std::vector<Index> players;
  std::vector<Index> starts;
};

class LinearShapley {
 public:
  LinearShapley(const Model& model, const MatrixView& background, std::span<const Index> used)
      : background_(used), means_(used.size()) {
    RowReader reader(background);
    for (std::size_t b = 0; b < background.rows(); ++b) {
      const SparseRow row = reader.read(b);
      for (std::size_t k = 0; k < row.size(); ++k)
        means_[background_.find(row.columns[k])] += row.values[k];
    }
    for (double& mean : means_) mean /= static_cast<double>(background.rows());
    const SparseMatrix whole = model.w();
    const std::vector<Index> columns = used_columns(whole.view());
    const SparseMatrix w = narrowed(whole, columns);
    const std::vector<int> offsets(w.offsets.begin(), w.offsets.end());
    weighted_ = ColumnTable(columns);
    w_ = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>(
        w.rows(), columns.size(), w.values.size(), offsets.data(), w.indices.data(),
        w.values.data());
  }

  [[nodiscard]] PlayerValues values(const LiveRow& row, ThreadPool& pool) const {
    PlayerValues values = PlayerValues::Zero(std::ssize(row.players), w_.rows());
    for (Eigen::Index j = 0; j < values.rows(); ++j) {
      for (Index k = row.starts[j]; k < row.starts[j + 1]; ++k) {
        const Index column = weighted_.find(row.features[k]);
        const Index mean = background_.find(row.features[k]);
        if (column != kNoIndex)
          values.row(j) +=
              (row.values[k] - (mean == kNoIndex ? 0 : means_[mean])) * w_.col(column).transpose();
      }
    }
    pool.monitor().finish_problems(parts());
    return values;
  }

  static std::size_t parts() { return 1; }

 private:
  ColumnTable background_;
  std::vector<double> means_;
  /// The columns that some w uses, and a line for each machine's w on them.
  ColumnTable weighted_;
  Eigen::SparseMatrix<double> w_;
};

class KernelShapley {
 public:
  KernelShapley(const ModelData& model, const MatrixView& background, std::size_t players)
      : model_(model),
        background_(background),
        kernel_{model.options.kernel.type, argument_factor(model.options.kernel), 0, 0},
        rules_(players),
        coefficients_(std::ssize(model.machines), std::ssize(model.support_rows)) {
    std::vector<Eigen::Triplet<double>> entries;
    for (int m = 0; m < coefficients_.rows(); ++m) {
      const Machine& machine = model.machines[m];
      for (std::size_t s = 0; s < machine.support.size(); ++s)
        entries.emplace_back(m, machine.support[s],
                             machine.coefficients[s] / static_cast<double>(background.rows()));
    }
    coefficients_.setFromTriplets(entries.begin(), entries.end());
  }

  /// Threads share the parts of one row, whose values are added in their order.
  [[nodiscard]] PlayerValues values(const LiveRow& row, ThreadPool& pool) const {
    constexpr std::size_t kMostSums = 32;
    std::vector<PlayerValues> sums(
        std::clamp<std::size_t>(parts(), 1, kMostSums),
        PlayerValues::Zero(std::ssize(row.players), coefficients_.rows()));
    pool.run(sums.size(), [&](std::size_t i) {
      for (std::size_t part = i; part < parts(); part += sums.size()) {
        add_panel(row, part * kShapleyPanel, sums[i], pool.monitor());
        pool.monitor().finish_problems(1);
      }
    });
    for (const PlayerValues& sum : std::span(sums).subspan(1)) sums[0] += sum;
    return sums[0];
  }

  [[nodiscard]] std::size_t parts() const {
    return divide_up(model_.support_rows.size(), kShapleyPanel);
  }

 private:
  /// Adds the terms of a panel of support vectors, from `first` on.
  void add_panel(const LiveRow& row, std::size_t first, PlayerValues& values,
                 Monitor& monitor) const {
    const std::size_t count = std::min(kShapleyPanel, model_.support_rows.size() - first);
    Buffer<double> panel;
    assign_zeros(panel, row.features.size() * kShapleyPanel);
    // Each support vector's distance from 0 on the features that are not live.
    std::array<double, kShapleyPanel> outside{};
    const bool squares = !takes_overlaps(model_.options.kernel);
    RowReader support(model_.support_vectors.view());
    for (std::size_t s = 0; s < count; ++s) {
      const SparseRow z = support.read(first + s);
      for (std::size_t k = 0; k < z.size(); ++k) {
        const Index position = row.positions.find(z.columns[k]);
        if (position != kNoIndex) {
          panel[position * kShapleyPanel + s] = z.values[k];
        } else {
          outside.at(s) += squares ? z.values[k] * z.values[k] : std::abs(z.values[k]);
        }
      }
    }

    const std::size_t players = row.players.size();
    Buffer<double> shares;
    assign_zeros(shares, players * kShapleyPanel);
    Buffer<double> work(players * (4 * kShapleyPanel + 1));
    std::vector<double> other(row.features.size());
    RowReader reader(background_);
    for (std::size_t b = 0; b < background_.rows(); ++b) {
      if (b % 16 == 0) monitor.poll();
      if (monitor.stopped()) return;
      row.scatter(reader.read(b), other);
      simd::chosen_set().add_shapley_terms({kernel_, row.values.data(), other.data(), panel.data(),
                                            row.starts.data(), players, rules_.data(), work.data()},
                                           shares.data());
    }
    const auto lines = PlayerValues::Map(shares.data(), values.rows(), kShapleyPanel);
    for (Eigen::Index s = 0; std::cmp_less(s, count); ++s) {
      const double factor = kernel_value(kernel_, kernel_.factor * outside.at(s));
      for (Eigen::SparseMatrix<double>::InnerIterator c(coefficients_, first + s); c; ++c)
        values.col(c.row()) += factor * c.value() * lines.col(s);
    }
  }

  const ModelData& model_;
  const MatrixView& background_;
  KernelParameters<double> kernel_;
  QuadratureRules rules_;
  /// A line for each machine, over the number of background rows.
  Eigen::SparseMatrix<double> coefficients_;
};

/// The most non-zeros in a row. Reading the rows checks them.
std::size_t longest_row(const ModelData& model, const MatrixView& matrix, const char* name) {
  return with_context(name, [&] {
    check_columns(model, matrix);
    std::size_t longest = 0;
    RowReader reader(matrix);
    for (std::size_t i = 0; i < matrix.rows(); ++i)
      longest = std::max(longest, reader.read(i).size());
    return longest;
  });
}

}  // namespace

void for_each_shapley_row(const Model& model, const MatrixView& rows, const MatrixView& background,
                          ThreadPool& pool, const UseShapleyValues& use) {
  const Kernel& kernel = model.options().kernel;
  require(kernel.type == KernelType::linear || takes_distances(kernel),
          "exact Shapley values need the linear, rbf or laplacian kernel, not {}",
          to_string(kernel.type));
  require(background.rows() > 0, "the background has no rows");
  const std::size_t most_differing = longest_row(data_of(model), rows, "the rows to explain") +
                                     longest_row(data_of(model), background, "the background");
  const TableLayout& table = model.annotations().table;
  const std::vector<std::size_t> firsts = feature_starts(table);
  const std::size_t columns = std::max(rows.columns(), background.columns());
  require(table.columns.empty() || columns <= firsts.back(),
          "the rows have {} columns, and the model's table has {} features", columns,
          firsts.back());
  const std::vector<Index> used = used_columns(background);

  const auto explain = [&](const auto& method) {
    pool.monitor().expect_problems(rows.rows() * method.parts());
    pool.run(rows.rows(), [&](std::size_t i) {
      pool.monitor().poll();
      const LiveRow row(RowReader(rows).read(i), used, firsts);
      const PlayerValues values = table.target.scale * method.values(row, pool);
      if (pool.monitor().stopped()) throw Error("the explanation was stopped");
      require(values.allFinite(), "row {} has a Shapley value too large for float64", i);
      use(i, row.players, {values.data(), static_cast<std::size_t>(values.size())});
    });
  };
  if (kernel.type == KernelType::linear) return explain(LinearShapley(model, background, used));
  explain(KernelShapley(data_of(model), background, most_differing));
}

std::vector<double> Model::shapley_values(const MatrixView& rows, const MatrixView& background,
                                          const Control& control) const {
  constexpr double kMostValues = 1 << 30;
  const std::size_t players = annotations_.table.columns.empty()
                                  ? std::max({columns(), rows.columns(), background.columns()})
                                  : annotations_.table.columns.size();
  const std::size_t width = machines().size();
  require(
      static_cast<double>(rows.rows()) * static_cast<double>(players * width) <= kMostValues,
      "{} rows of {} Shapley values each are more than the limit of {}; take fewer rows at a time",
      rows.rows(), players * width, kMostValues);
  std::vector<double> all(rows.rows() * players * width);
  ThreadPool pool(control);
  for_each_shapley_row(*this, rows, background, pool, [&](std::size_t row, auto some, auto values) {
    for (std::size_t j = 0; j < some.size(); ++j)
      std::copy_n(&values[j * width], width, &all[(row * players + some[j]) * width]);
  });
  return all;
}

}  // namespace karush
