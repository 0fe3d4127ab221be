#include "kernel/gram/gram.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "data/row_reader.h"
#include "kernel/functions/kernel.h"
#include "kernel/gram/computed_gram.h"

namespace karush {
namespace {

constexpr std::size_t kBandRows = 64;

std::vector<double> expand(const MatrixView& matrix) {
  std::vector<double> values(matrix.rows() * matrix.columns());
  RowReader reader(matrix);
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    const SparseRow row = reader.read(i);
    for (std::size_t k = 0; k < row.size(); ++k) {
      values[i * matrix.columns() + row.columns[k]] = row.values[k];
    }
  }
  return values;
}

[[noreturn]] void refuse_asymmetry(Index row, Index column, double above, double below) {
  refuse(
      "a precomputed kernel matrix must be symmetric, and entry ({}, {}) is {} where its "
      "mirror image is {}",
      row, column, above, below);
}

/// A kernel matrix that the user computed. A dense one is read in place.
class StoredGram : public Gram {
 public:
  /// Throws `InputError` unless the matrix is square and symmetric.
  StoredGram(const MatrixView& matrix, std::span<const Index> rows, ThreadPool& pool)
      : rows_(rows.begin(), rows.end()), stride_(matrix.columns()), values_(matrix.values()) {
    require(matrix.rows() == matrix.columns(),
            "a precomputed kernel matrix must be square, and this one is {} × {}", matrix.rows(),
            matrix.columns());
    if (!matrix.is_dense()) {
      expanded_ = expand(matrix);
      values_ = std::span<const double>(expanded_);
    }
    for (Index i = 0; i < rows.size(); ++i) {
      visit_line(i, [&](auto line) {
        if (!std::isfinite(8.0 * line[rows[i]])) refuse_overflow();
        magnitudes_.push_back(std::sqrt(std::abs(double{line[rows[i]]})));
      });
    }
    require_symmetry(pool);
  }

  [[nodiscard]] double magnitude(Index row) const override { return magnitudes_[row]; }
  [[nodiscard]] bool has_float32() const override { return false; }
  [[nodiscard]] bool is_stored() const override { return true; }
  [[nodiscard]] double work_per_value() const override { return 100; }

  void fill(std::span<const Index> /*rows*/, simd::Block<float> /*tile*/,
            ThreadPool& /*pool*/) const override {
    throw std::logic_error("a precomputed kernel has no float32 tiles");
  }

  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& pool) const override {
    const std::vector<Index> columns = values_at(rows_, rows);
    pool.run_ranges(rows.size(), kBandRows / 2, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        double* out = tile.values + i * tile.stride;
        for_each_value(rows[i], rows[std::min(i + 1, end - 1)], columns,
                       [&](std::size_t j, double value) { out[j] = value; });
        std::fill(out + rows.size(), out + tile.width, 0.0);
      }
    });
  }

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    constexpr std::size_t kRangeTargets = 1024;
    const std::vector<Index> columns = values_at(rows_, targets);
    pool.run_ranges(targets.size(), kRangeTargets, [&](std::size_t begin, std::size_t end) {
      if (should_give_up(pass, pool.monitor())) return;
      for (std::size_t i = 0; i < terms.rows.size(); ++i) {
        const double coefficient = terms.coefficients[i];
        for_each_value(terms.rows[i], terms.rows[std::min(i + 1, terms.rows.size() - 1)],
                       std::span(columns).subspan(begin, end - begin),
                       [&, out = &sums[begin]](std::size_t t, double value) {
                         out[t] += coefficient * value;
                       });
      }
    });
  }

 private:
  /// Calls `use` with the row's line of the matrix, which has a value for every training row.
  void visit_line(Index row, const auto& use) const {
    std::visit([&](auto values) { use(&values[rows_[row] * stride_]); }, values_);
  }
  /// Calls `use(j, value)` with the row's value in each of the columns, and fetches the next row's.
  void for_each_value(Index row, Index next, std::span<const Index> columns,
                      const auto& use) const {
    const auto ahead =
        (std::ptrdiff_t{rows_[next]} - rows_[row]) * static_cast<std::ptrdiff_t>(stride_);
    visit_line(row, [&](auto line) {
      for (std::size_t j = 0; j < columns.size(); ++j) {
        __builtin_prefetch(line + ahead + columns[j], 0, 2);
        use(j, line[columns[j]]);
      }
    });
  }

  /// Without symmetry there is no objective for the steps to lower, and they could cycle for ever.
  void require_symmetry(ThreadPool& pool) const {
    constexpr double kRounding = 1e-4;
    constexpr std::size_t kSide = 16;  // A square's lines on both sides stay in the nearest cache.
    const std::size_t size = rows_.size();
    const auto check = [&](auto values, std::size_t begin, std::size_t end) {
      for (std::size_t left = begin; left < size; left += kSide) {
        const std::size_t right = std::min(left + kSide, size);
        for (std::size_t j = right; j < std::min(right + kSide, size); ++j) {
          for (std::size_t i = begin; i < end; i += 64 / sizeof values[0])
            __builtin_prefetch(&values[rows_[j] * stride_ + rows_[i]]);
        }
        for (std::size_t i = begin; i < end; ++i) {
          const auto* line = &values[rows_[i] * stride_];
          const auto* column = &values[rows_[i]];
          for (std::size_t j = right + kSide; j < std::min(right + 2 * kSide, size);
               j += 64 / sizeof values[0])
            __builtin_prefetch(line + rows_[j]);
          for (std::size_t j = left; j < right; ++j) {
            const double above = line[rows_[j]];
            const double below = column[rows_[j] * stride_];
            if (!(std::abs(above - below) <=
                  kRounding * (magnitudes_[i] * magnitudes_[j] + std::abs(above))))
              refuse_asymmetry(rows_[i], rows_[j], above, below);
          }
        }
      }
    };
    pool.run_ranges(size, kBandRows, [&](std::size_t begin, std::size_t end) {
      std::visit([&](auto values) { check(values, begin, end); }, values_);
    });
  }

  std::vector<Index> rows_;
  std::size_t stride_;
  std::vector<double> expanded_;
  MatrixView::Values values_;
  std::vector<double> magnitudes_;
};

/// Encoding a row costs about as much as 40 kernel values. Among many rows, each encoding serves
/// several hundred. Fewer rows are copied, unless that would take hundreds of megabytes. Rows that
/// are quantised are needed in float64 for one pass alone.
bool is_too_large_to_copy(const Encoding& encoding, std::size_t rows) {
  return rows * encoding.columns.size() >=
         (rows >= 50'000 || encoding.quantises ? 4'000'000 : 24'000'000);
}

}  // namespace

Terms terms_of(const Dual& dual, std::span<const double> beta) {
  Terms terms;
  const auto count = static_cast<std::size_t>(std::ssize(beta) - std::ranges::count(beta, 0.0));
  terms.rows.reserve(count);
  terms.coefficients.reserve(count);
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] != 0) terms.add(dual.variables[i].row, beta[i]);
  }
  return terms;
}

bool should_give_up(Pass pass, Monitor& monitor) {
  monitor.poll();
  return pass == Pass::reconstruction ? monitor.abandoned() : monitor.stopped();
}

EncodingOptions encoding_options_for(const Kernel& kernel, GramUse use) {
  // Moving the origin adds a constant to a balanced linear sum, which the bias absorbs.
  if (kernel.type == KernelType::linear) return {.centre = use.balanced && !use.portable};
  return {.centre = takes_distances(kernel), .integers = !use.portable};
}

std::unique_ptr<ComputedGram> make_computed_gram(const MatrixView& matrix,
                                                 std::span<const Index> rows, const Kernel& kernel,
                                                 EncodingOptions options, ThreadPool& pool) {
  if (kernel.type == KernelType::linear) {
    return std::make_unique<LinearGram>(
        matrix, RowSource(encode_rows(matrix, rows, kernel, options, pool)), pool);
  }
  const Encoding encoding = choose_encoding(matrix, rows, kernel, options);
  if (is_plain(encoding, matrix) && is_too_large_to_copy(encoding, rows.size())) {
    auto in_place = std::make_unique<ComputedGram>(
        RowSource(std::make_shared<Encoding>(encoding), matrix, {rows.begin(), rows.end()}), pool);
    if (!products_cancel(encoding, in_place->largest_squared_norm())) return in_place;
  }
  return std::make_unique<ComputedGram>(
      RowSource(encode_rows(matrix, rows, encoding, options, pool)), pool);
}

std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool) {
  if (kernel.type == KernelType::precomputed)
    return std::make_unique<StoredGram>(matrix, rows, pool);
  return make_computed_gram(matrix, rows, kernel, encoding_options_for(kernel, use), pool);
}

}  // namespace karush
