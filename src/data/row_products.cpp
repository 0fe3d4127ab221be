#include "data/row_products.h"

#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// Beyond the first 4 kB, the processor's own prefetcher keeps up.
template <class T>
void prefetch_array(const T* values, std::size_t size) {
  for (std::size_t k = 0; k < std::min(size, 4096 / sizeof(T)); k += 64 / sizeof(T)) {
    __builtin_prefetch(values + k);
    asm volatile("");  // GCC drops a loop that has no other effect.
  }
}

template <class Value>
struct DenseRowView {
  const Value* values;
  std::size_t size;

  double dot(const double* v) const {
    // Several running sums, as one sum's additions wait for each other.
    using Run = Eigen::Array<double, 8, 1>;
    Run sums = Run::Zero();
    std::size_t j = 0;
    for (; j + 8 <= size; j += 8) {
      sums += Eigen::Array<Value, 8, 1>::Map(values + j).template cast<double>() * Run::Map(v + j);
    }
    double sum = 0;
    for (; j < size; ++j) sum += values[j] * v[j];
    return sum + sums.sum();
  }
  void add(double factor, double* out) const {
    const auto width = static_cast<Eigen::Index>(size);
    Eigen::ArrayXd::Map(out, width) +=
        factor * Eigen::ArrayX<Value>::Map(values, width).template cast<double>();
  }
  void add_squares(double factor, double* out) const {
    for (std::size_t j = 0; j < size; ++j) out[j] += factor * values[j] * values[j];
  }
  void prefetch() const { prefetch_array(values, size); }
};

template <class Value, class Column>
struct SparseRowView {
  const Value* values;
  const Column* columns;
  std::size_t size;

  double dot(const double* v) const {
    double even = 0;
    double odd = size % 2 == 1 ? values[size - 1] * v[columns[size - 1]] : 0;
    for (std::size_t e = 0; e + 1 < size; e += 2) {
      even += values[e] * v[columns[e]];
      odd += values[e + 1] * v[columns[e + 1]];
    }
    return even + odd;
  }
  void add(double factor, double* out) const {
    for (std::size_t e = 0; e < size; ++e) out[columns[e]] += factor * values[e];
  }
  void add_squares(double factor, double* out) const {
    for (std::size_t e = 0; e < size; ++e) out[columns[e]] += factor * values[e] * values[e];
  }
  void prefetch() const {
    prefetch_array(values, size);
    prefetch_array(columns, size);
  }
};

/// Calls `use(k, view)` with a view of the row numbered rows[k], for each k.
void for_each_row_view(const MatrixView& matrix, std::span<const Index> rows, const auto& use) {
  const auto dense = [&](auto values) {
    const std::size_t width = matrix.columns();
    using View = DenseRowView<typename decltype(values)::value_type>;
    for (std::size_t k = 0; k < rows.size(); ++k) use(k, View{&values[rows[k] * width], width});
  };
  const auto sparse = [&](auto values, auto columns, auto offsets) {
    using View = SparseRowView<typename decltype(values)::value_type,
                               typename decltype(columns)::value_type>;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto begin = offsets[rows[k]];
      const auto size = static_cast<std::size_t>(offsets[rows[k] + 1] - begin);
      use(k, View{values.data() + begin, columns.data() + begin, size});
    }
  };
  matrix.is_dense() ? std::visit(dense, matrix.values())
                    : std::visit(sparse, matrix.values(), matrix.indices(), matrix.offsets());
}

/// Whether a CSR matrix's rows are as a reader would give them: in order, and with no zeros.
bool is_canonical(const MatrixView& matrix, std::size_t non_zeros) {
  const auto check = [&](auto columns, auto offsets) {
    for (std::size_t i = 0; i < matrix.rows(); ++i) {
      const auto row = columns.subspan(offsets[i], offsets[i + 1] - offsets[i]);
      if (std::ranges::adjacent_find(row, std::greater_equal{}) != row.end()) return false;
    }
    return std::cmp_equal(offsets.back() - offsets.front(), non_zeros);
  };
  return std::visit(check, matrix.indices(), matrix.offsets());
}

double blocked_product_work(double columns) { return 3 * columns + columns * columns / 40; }

/// Gathers dense rows, and adds their outer products as one product of matrices.
class OuterProductBatch {
 public:
  explicit OuterProductBatch(Eigen::MatrixXd& sum)
      : sum_(sum), columns_(sum.rows()), block_(columns_ * kWidth), lines_(columns_) {}

  void add(const SparseRow& row, double weight) {
    if (size_ == 0) {
      assign_zeros(panels_, round_up(columns_, kWidth) * kRows);
      assign_zeros(transposed_, columns_ * kStride);
    }
    for (std::size_t k = 0; k < row.size(); ++k) {
      const std::size_t j = row.columns[k];
      panels_[(j / kWidth * kRows + size_) * kWidth + j % kWidth] = row.values[k];
      transposed_[j * kStride + size_] = weight * row.values[k];
    }
    if (++size_ == kRows) flush();
  }

  void flush() {
    for (std::size_t j = 0; j < columns_; ++j) {
      lines_[j] = {.values = transposed_.data() + j * kStride, .slots = nullptr, .size = size_};
    }
    for (std::size_t first = 0; first < columns_ && size_ > 0; first += kWidth) {
      const auto count = static_cast<Eigen::Index>(columns_ - first);
      const auto width = std::min<Eigen::Index>(kWidth, count);
      simd::routines<double>().dense_products(
          &lines_[first], &panels_[first * kRows],
          {.values = block_.data(), .rows = columns_ - first, .width = kWidth, .stride = kWidth});
      sum_.rightCols(count).middleRows(sum_.rows() - count, width) +=
          Eigen::MatrixXd::Map(block_.data(), kWidth, count).topRows(width);
    }
    size_ = 0;
  }

 private:
  static constexpr std::size_t kWidth = simd::kPanelWidth<double>;
  static constexpr std::size_t kRows = 128;
  /// Not a power of two, so that the lines do not compete for the same cache sets.
  static constexpr std::size_t kStride = kRows + 8;

  Eigen::MatrixXd& sum_;
  std::size_t columns_;
  std::size_t size_ = 0;
  Buffer<double> panels_;
  Buffer<double> transposed_;
  Buffer<double> block_;
  std::vector<simd::Entries<double>> lines_;
};

void add_outer_products(const MatrixView& matrix, std::span<const Index> rows,
                        std::span<const double> weights, Eigen::MatrixXd& sum) {
  const double blocked_work = blocked_product_work(static_cast<double>(matrix.columns()));
  OuterProductBatch batch(sum);
  RowReader reader(matrix);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (weights[k] == 0) continue;
    const SparseRow row = reader.read(rows[k]);
    if (static_cast<double>(row.size() * row.size()) / 2 > blocked_work) {
      batch.add(row, weights[k]);
      continue;
    }
    for (std::size_t a = 0; a < row.size(); ++a) {
      double* column = &sum(0, row.columns[a]);
      const double factor = weights[k] * row.values[a];
      for (std::size_t b = 0; b <= a; ++b) column[row.columns[b]] += factor * row.values[b];
    }
  }
  batch.flush();
}

}  // namespace

Centres find_centres(const MatrixView& matrix) {
  constexpr std::size_t kSampleRows = 31;
  const std::size_t count = std::min(matrix.rows(), kSampleRows);
  std::vector<std::pair<Index, double>> entries;
  RowReader reader(matrix);
  for (std::size_t i = 0; i < count; ++i) {
    const SparseRow row = reader.read(i * matrix.rows() / count);
    for (std::size_t k = 0; k < row.size(); ++k)
      entries.emplace_back(row.columns[k], row.values[k]);
  }
  std::ranges::sort(entries);
  Centres centres;
  for (auto rest = std::span(entries); !rest.empty();) {
    const auto end =
        std::ranges::upper_bound(rest, rest[0].first, {}, &std::pair<Index, double>::first);
    const auto column = std::span(rest.begin(), end);
    rest = rest.subspan(column.size());
    // The spread leaves out a quarter at each end, so that outliers and gaps cannot hide an offset.
    const double middle = column[column.size() / 2].second;
    const double spread = column[3 * column.size() / 4].second - column[column.size() / 4].second;
    // A column of zeros and ones has no spread in that sense, and is no trouble.
    if (4 * column.size() > 3 * count && std::abs(middle) > 100 * spread && middle != 1) {
      centres.columns.push_back(column[0].first);
      centres.values.push_back(middle);
    }
  }
  return centres;
}

RowProducts::RowProducts(const MatrixView& matrix, ThreadPool& pool, Centres centres)
    : matrix_(matrix), centres_(std::move(centres)), squared_norms_(matrix.rows()) {
  measure_rows(pool);
  const bool dense = 3 * non_zeros_ >= matrix_.rows() * matrix_.columns();
  if (centres_.values.empty() && dense == matrix_.is_dense() &&
      (dense || is_canonical(matrix_, non_zeros_))) {
    return;
  }
  dense ? copy_dense(pool) : copy_sparse(pool);
  if (!centres_.values.empty()) measure_rows(pool);
}

void RowProducts::measure_rows(ThreadPool& pool) {
  std::atomic<std::size_t> non_zeros = 0;
  pool.run_ranges(matrix_.rows(), 1024, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix_);
    std::size_t count = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const SparseRow row = reader.read(i);
      count += row.size();
      squared_norms_[i] = sum_of_squares(row.values);
    }
    non_zeros += count;
  });
  non_zeros_ = non_zeros;
}

void RowProducts::copy_dense(ThreadPool& pool) {
  const std::size_t width = matrix_.columns();
  dense_copy_.resize(matrix_.rows() * width);
  pool.run_ranges(matrix_.rows(), 1024, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix_);
    for (std::size_t i = begin; i < end; ++i) {
      double* copy = &dense_copy_[i * width];
      std::fill_n(copy, width, 0.0);
      const SparseRow row = reader.read(i);
      for (std::size_t k = 0; k < row.size(); ++k) copy[row.columns[k]] = row.values[k];
      for (std::size_t k = 0; k < centres_.values.size(); ++k)
        copy[centres_.columns[k]] -= centres_.values[k];
    }
  });
  matrix_ = MatrixView::dense(std::span<const double>(dense_copy_), matrix_.rows(), width);
}

void RowProducts::copy_sparse(ThreadPool& pool) {
  const std::vector<Index> all = all_indices(matrix_.rows());
  SparseMatrix with_centres = empty_rows(0, matrix_.columns());
  if (!centres_.values.empty()) {  // A reader adds up the repeated entries of a row.
    RowReader reader(matrix_);
    for (const Index i : all) {
      for (std::size_t k = 0; k < centres_.values.size(); ++k) {
        with_centres.indices.push_back(static_cast<std::int32_t>(centres_.columns[k]));
        with_centres.values.push_back(-centres_.values[k]);
      }
      append_row(with_centres, reader.read(i));
    }
  }
  sparse_copy_ = copy_rows(centres_.values.empty() ? matrix_ : with_centres.view(), all, pool);
  matrix_ = sparse_copy_.view();
}

double RowProducts::dot(Index row, const double* v) const {
  double sum = 0;
  for_each_row_view(matrix_, {&row, 1}, [&](std::size_t, auto view) { sum = view.dot(v); });
  return sum;
}

void RowProducts::prefetch(Index row) const {
  for_each_row_view(matrix_, {&row, 1}, [](std::size_t, auto view) { view.prefetch(); });
}

void RowProducts::add_row(Index row, double factor, double* out) const {
  add_rows({&row, 1}, &factor, out);
}

void RowProducts::multiply(std::span<const Index> rows, const double* v, double* out,
                           ThreadPool& pool) const {
  const auto piece = static_cast<std::size_t>(1 + 5e4 / (10 + row_entries()));
  pool.run_ranges(rows.size(), piece, [&](std::size_t begin, std::size_t end) {
    for_each_row_view(matrix_, rows.subspan(begin, end - begin),
                      [&](std::size_t k, auto view) { out[begin + k] = view.dot(v); });
  });
}

void RowProducts::add_rows(std::span<const Index> rows, const double* factors, double* out) const {
  for_each_row_view(matrix_, rows, [&](std::size_t k, auto view) {
    if (factors[k] != 0) view.add(factors[k], out);
  });
}

void RowProducts::add_squares(std::span<const Index> rows, const double* factors,
                              double* out) const {
  for_each_row_view(matrix_, rows,
                    [&](std::size_t k, auto view) { view.add_squares(factors[k], out); });
}

double outer_product_work(double entries, double columns) {
  return 2 * entries + std::min(entries * entries / 2, blocked_product_work(columns));
}

Eigen::MatrixXd sum_outer_products(const RowProducts& data, std::span<const Index> rows,
                                   std::span<const double> weights, ThreadPool& pool) {
  const auto d = static_cast<Eigen::Index>(data.matrix().columns());
  const double work = static_cast<double>(rows.size()) * outer_product_work(data.row_entries(), d);
  // The pieces are fixed by the data alone, so that the threads cannot change the sum.
  const auto pieces = static_cast<std::size_t>(std::clamp(work / (2e5 + 20.0 * d * d), 1.0, 16.0));
  std::vector<Eigen::MatrixXd> sums(pieces);
  pool.run(pieces, [&](std::size_t p) {
    const std::size_t begin = rows.size() * p / pieces;
    const std::size_t count = rows.size() * (p + 1) / pieces - begin;
    sums[p].setZero(d, d);
    add_outer_products(data.matrix(), rows.subspan(begin, count), weights.subspan(begin), sums[p]);
  });
  for (std::size_t p = 1; p < pieces; ++p) sums[0] += sums[p];
  return std::move(sums[0]);
}

}  // namespace karush
