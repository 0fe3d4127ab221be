#include "kernel/encoding/encoded_rows.h"

#include <cmath>
#include <cstring>
#include <utility>

#include "kernel/functions/kernel.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// One thread's share of the rows.
std::size_t piece_rows_of(const Encoding& encoding) {
  constexpr std::size_t kValues = 1 << 15;
  constexpr std::size_t kMostRows = 256;
  return encoding.has_slots()
             ? kMostRows
             : std::clamp<std::size_t>(kValues / (encoding.columns.size() + 1), 1, kMostRows);
}

/// Appends a row's common columns, given by slot, in each layout.
struct Appender {
  Buffer<double>& values;
  Buffer<Index>& slots;

  void dense(std::span<const double> common) const {
    std::ranges::copy(common, extend(common.size()));
  }

  void sparse(std::span<const double> common) const {
    std::size_t size = values.size();
    values.resize(size + common.size());
    slots.resize(size + common.size());
    for (Index slot = 0; slot < common.size(); ++slot) {
      values[size] = common[slot];
      slots[size] = slot;
      size += common[slot] != 0;
    }
    values.resize(size);
    slots.resize(size);
  }

  /// These two return whether the values fit, and may round them.
  [[nodiscard]] bool shorts(std::span<double> common, std::size_t words) const {
    auto* bytes = reinterpret_cast<char*>(extend(words));
    bool fits = true;
    for (double& value : common) {
      fits &= is_short(value);
      value = fits ? nearest_integer(value) : 0;
      const auto integer = static_cast<std::int16_t>(value);
      std::memcpy(std::exchange(bytes, bytes + sizeof integer), &integer, sizeof integer);
    }
    return fits && sum_of_squares(common) < 0x1p31;
  }

  [[nodiscard]] bool flags(std::span<double> common, std::span<const Index> non_zero) const {
    bool fits = true;
    for (const Index slot : non_zero) {
      fits &= std::abs(std::exchange(common[slot], 1.0) - 1) <= kEpsilon<double>;
      values.push_back(1);
      slots.push_back(slot);
    }
    return fits;
  }

  [[nodiscard]] double* extend(std::size_t words) const {
    values.resize(values.size() + words);
    double* added = values.data() + values.size() - words;
    std::fill_n(added, words, 0.0);
    return added;
  }
};

/// The order of the sum is fixed, so it is the same wherever the values lie in memory.
double squared_norm_of(std::span<const double> values) {
  return simd::chosen_set().rows.squared_norm(values.data(), values.size());
}

double l1_norm_of(std::span<const double> values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{},
                               [](double value) { return std::abs(value); });
}

/// A value that is much nearer to 0 than to its column's centre would lose its last digits.
void drop_inexact_centres(Encoding& encoding, const MatrixView& matrix,
                          std::span<const Index> rows) {
  RowReader reader(matrix);
  for (const Index i : rows) {
    const SparseRow row = reader.read(i);
    for (std::size_t k = 0; k < row.size(); ++k) {
      const Index slot = encoding.slots.find(row.columns[k]);
      if (slot != kNoIndex && 4 * std::abs(row.values[k]) < std::abs(encoding.centres[slot]))
        encoding.centres[slot] = 0;
    }
  }
}

/// Writes the row's integers to `words`.
void quantise(const EncodedRow<double>& exact, float* words, EncodedRow<float>& row) {
  constexpr double kLargestSquaredNorm = 1e15;
  constexpr double kLeastStep = 1e-18;
  const simd::RowRoutines& routines = simd::chosen_set().rows;
  const auto [x, slots, size] = exact.common;
  if (exact.rare.size > 0 || exact.squared_norm > kLargestSquaredNorm) {
    std::fill_n(words, row.common.size, 0.0F);
    row.squared_norm = row.step = row.error = row.norm_error =
        std::numeric_limits<float>::infinity();
    return;
  }
  row.step = static_cast<float>(std::max(routines.least_step(x, size), kLeastStep));
  std::fill(words + size / 2, words + row.common.size, 0.0F);
  const simd::QuantisedSums sums = routines.quantise(x, size, row.step, words);
  row.error = static_cast<float>(std::sqrt(sums.squared_error));
  row.squared_norm = sums.squared_norm;
  row.norm_error = static_cast<float>(sums.squared_norm - exact.squared_norm);
}

}  // namespace

template <class Real>
void EncodedRows<Real>::encode_piece(const MatrixView& matrix, std::span<const Index> rows,
                                     std::size_t begin) {
  const Encoding& encoding = *encoding_;
  const std::size_t depth = encoding.depth<double>();
  Piece& piece = pieces_[begin / piece_rows_];
  if (!encoding.has_slots()) piece.values.reserve(rows.size() * depth);
  const Appender append{.values = piece.values, .slots = piece.slots};

  std::vector<double> origin = encoding.centres;
  for (double& value : origin) value *= -encoding.scale;
  const auto norm_of = takes_overlaps(encoding.kernel) ? l1_norm_of : squared_norm_of;
  RowReader reader(matrix);
  std::vector<double> common;
  std::vector<Index> non_zero;
  std::vector<std::size_t> rare;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const SparseRow row = reader.read(rows[i]);
    common = origin;
    non_zero.clear();
    rare.clear();
    for (std::size_t k = 0; k < row.size(); ++k) {
      const Index slot = encoding.slots.find(row.columns[k]);
      if (slot == kNoIndex) {
        rare.push_back(k);
      } else {
        common[slot] += row.values[k] * encoding.scale;
        non_zero.push_back(slot);
      }
    }

    const std::size_t start = piece.values.size();
    if (encoding.layout == Layout::sparse) {
      append.sparse(common);
    } else if (encoding.layout == Layout::shorts) {
      piece.fits &= append.shorts(common, depth);
    } else if (encoding.layout == Layout::flags) {
      piece.fits &= append.flags(common, non_zero);
    } else {
      append.dense(common);
    }
    EncodedRow<Real>& encoded = rows_[begin + i];
    encoded.common.size = piece.values.size() - start;
    encoded.rare.size = rare.size();
    for (const std::size_t k : rare) {
      piece.values.push_back(row.values[k] * encoding.scale);
      piece.slots.push_back(row.columns[k]);
    }
    const double of_rare = norm_of(std::span(piece.values).last(rare.size()));
    const double whole = norm_of(common) + of_rare;
    encoded.squared_norm = encoding.layout == Layout::differences ? of_rare : whole;
    piece.note_norm(whole);
  }
}

/// Gives the same numbers as `encode_piece`, several times faster.
template <class Real>
template <class Value>
void EncodedRows<Real>::encode_plain_piece(std::span<const Value> values, const MatrixView& matrix,
                                           std::span<const Index> rows, std::size_t begin) {
  const std::size_t depth = matrix.columns();
  double* encoded = &plain_values_[begin * depth];
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Value* ahead = &values[rows[std::min(i + 4, rows.size() - 1)] * depth];
    for (std::size_t k = 0; k < std::min<std::size_t>(depth, 64); k += 64 / sizeof(Value))
      __builtin_prefetch(ahead + k);
    simd::routines<Value>().shift_and_scale(&values[rows[i] * depth], encoding_->centres.data(),
                                            encoding_->scale, depth, &encoded[i * depth]);
    EncodedRow<Real>& row = rows_[begin + i];
    row.common = {&encoded[i * depth], nullptr, depth};
    row.rare = {};
    row.squared_norm = squared_norm_of({&encoded[i * depth], depth});
    if (!std::isfinite(row.squared_norm)) RowReader(matrix).read(rows[i]);  // Names a bad value.
    pieces_[begin / piece_rows_].note_norm(row.squared_norm);
  }
}

template <class Real>
void EncodedRows<Real>::round_piece(const EncodedRows<double>& exact, std::size_t first,
                                    std::size_t begin, std::size_t end) {
  Piece& piece = pieces_[begin / piece_rows_];
  piece.slots = exact.pieces_[first / piece_rows_].slots;
  piece.fits = exact.pieces_[first / piece_rows_].fits;
  const auto sources = std::span(exact.rows_).subspan(first, end - begin);
  const bool has_words = encoding_->layout == Layout::shorts || encoding_->quantises;
  std::size_t total = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    EncodedRow<Real>& row = rows_[begin + i];
    row.common.size = has_words ? encoding_->depth<Real>() : sources[i].common.size;
    row.rare.size = sources[i].rare.size;
    row.squared_norm = sources[i].squared_norm;
    total += row.common.size + row.rare.size;
  }
  piece.values.resize(total);
  Real* next = piece.values.data();
  for (const EncodedRow<double>& source : sources) {
    EncodedRow<Real>& row = rows_[begin++];
    const auto [values, slots, size] = source.common;
    if (encoding_->quantises) {
      quantise(source, next, row);
    } else if (has_words) {
      std::memcpy(next, values, size * sizeof(double));
    } else {
      std::copy_n(values, size, next);
    }
    next = std::copy_n(source.rare.values, source.rare.size, next + row.common.size);
  }
}

/// Points the rows, whose sizes are known, at their entries.
template <class Real>
void EncodedRows<Real>::link_piece(std::size_t begin, std::size_t end) {
  const Real* values = pieces_[begin / piece_rows_].values.data();
  const Index* slots = pieces_[begin / piece_rows_].slots.data();
  const auto take = [&](simd::Entries<Real>& entries, bool has_slots) {
    entries.values = std::exchange(values, values + entries.size);
    entries.slots = has_slots ? std::exchange(slots, slots + entries.size) : nullptr;
  };
  for (std::size_t i = begin; i < end; ++i) {
    take(rows_[i].common, encoding_->has_slots());
    take(rows_[i].rare, true);
  }
}

template <class Real>
EncodedRows<Real>::EncodedRows(std::shared_ptr<const Encoding> encoding, const MatrixView& matrix,
                               std::span<const Index> rows, ThreadPool& pool)
    : encoding_(std::move(encoding)),
      piece_rows_(piece_rows_of(*encoding_)),
      pieces_(divide_up(rows.size(), piece_rows_)),
      rows_(rows.size()) {
  if (std::is_same_v<Real, double> && is_plain(*encoding_, matrix))
    plain_values_.resize(rows.size() * matrix.columns());
  pool.run_ranges(rows.size(), piece_rows_, [&](std::size_t begin, std::size_t end) {
    const auto some = rows.subspan(begin, end - begin);
    if constexpr (std::is_same_v<Real, float>) {
      round_piece({encoding_, matrix, some, pool}, 0, begin, end);
    } else if (is_plain(*encoding_, matrix)) {
      return std::visit([&](auto values) { encode_plain_piece(values, matrix, some, begin); },
                        matrix.values());
    } else {
      encode_piece(matrix, some, begin);
    }
    link_piece(begin, end);
  });
}

template <class Real>
EncodedRows<Real>::EncodedRows(const EncodedRows<double>& exact, ThreadPool& pool)
    : encoding_(exact.encoding_),
      piece_rows_(exact.piece_rows_),
      pieces_(exact.pieces_.size()),
      rows_(exact.size()) {
  pool.run_ranges(size(), piece_rows_, [&](std::size_t begin, std::size_t end) {
    round_piece(exact, begin, begin, end);
    link_piece(begin, end);
  });
}

template EncodedRows<float>::EncodedRows(std::shared_ptr<const Encoding>, const MatrixView&,
                                         std::span<const Index>, ThreadPool&);
template EncodedRows<double>::EncodedRows(std::shared_ptr<const Encoding>, const MatrixView&,
                                          std::span<const Index>, ThreadPool&);
template EncodedRows<float>::EncodedRows(const EncodedRows<double>&, ThreadPool&);

bool is_plain(const Encoding& encoding, const MatrixView& matrix) {
  const std::size_t columns = matrix.columns();
  return matrix.is_dense() && encoding.layout == Layout::dense && columns > 0 &&
         encoding.columns.size() == columns && encoding.columns.back() == columns - 1;
}

bool products_cancel(const Encoding& encoding, double largest_squared_norm) {
  if (!std::isfinite(8 * largest_squared_norm)) refuse_overflow();
  return takes_distances(encoding.kernel) && std::abs(encoding.factor) * largest_squared_norm >
                                                 traits_of(encoding.kernel.type).cancellation_limit;
}

EncodedRows<double> encode_rows(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, EncodingOptions options, ThreadPool& pool) {
  return encode_rows(matrix, rows, choose_encoding(matrix, rows, kernel, options), options, pool);
}

EncodedRows<double> encode_rows(const MatrixView& matrix, std::span<const Index> rows,
                                Encoding encoding, EncodingOptions options, ThreadPool& pool) {
  {
    EncodedRows<double> encoded(std::make_shared<Encoding>(encoding), matrix, rows, pool);
    if (!products_cancel(encoding, encoded.largest_squared_norm()) && encoded.fit()) return encoded;
  }
  if (encoding.has_integers()) {
    options.integers = false;
    return encode_rows(matrix, rows, encoding.kernel, options, pool);
  }
  drop_inexact_centres(encoding, matrix, rows);
  encoding.layout = Layout::differences;
  encoding.quantises = false;
  encoding.work = std::max(encoding.work, static_cast<double>(encoding.columns.size()));
  return {std::make_shared<Encoding>(std::move(encoding)), matrix, rows, pool};
}

}  // namespace karush
