#include "kernel/encoding/row_source.h"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace karush {
namespace {

/// Encoding a row costs about as much as 40 kernel values. Among many rows, each encoding serves
/// several hundred. Fewer rows are copied, unless that would take hundreds of megabytes.
bool is_too_large_to_copy(std::size_t rows, std::size_t columns) {
  return rows * columns >= (rows >= 50'000 ? 4'000'000 : 24'000'000);
}

}  // namespace

RowSource::RowSource(EncodedRows<double> stored)
    : encoding_(stored.encoding()), exact_(std::move(stored)) {}

RowSource::RowSource(std::shared_ptr<const Encoding> encoding, const MatrixView& matrix,
                     std::vector<Index> rows)
    : encoding_(std::move(encoding)), matrix_(matrix), rows_(std::move(rows)) {}

void RowSource::prepare_float32(ThreadPool& pool) {
  if (exact_) rounded_.emplace(*exact_, pool);
}

template <class Real>
RowSource::Selection<Real> RowSource::select(std::span<const Index> members,
                                             ThreadPool& pool) const {
  constexpr bool kExact = std::is_same_v<Real, double>;
  if (!matrix_) {
    const auto& stored = std::get<kExact>(std::tie(rounded_, exact_));
    return {.rows = stored ? &*stored : nullptr, .members = members};
  }
  std::vector<Index> rows(members.size());
  std::ranges::transform(members, rows.begin(), [&](Index member) { return rows_[member]; });
  EncodedRows<double> exact(encoding_, *matrix_, rows, pool);
  Selection<Real> selection{
      .rows = nullptr, .members = {}, .own_members = all_indices(rows.size())};
  if constexpr (kExact) {
    selection.own_rows = std::make_unique<EncodedRows<Real>>(std::move(exact));
  } else {
    selection.own_rows = std::make_unique<EncodedRows<Real>>(exact, pool);
  }
  selection.rows = selection.own_rows.get();
  selection.members = selection.own_members;
  return selection;
}

template RowSource::Selection<float> RowSource::select(std::span<const Index>, ThreadPool&) const;
template RowSource::Selection<double> RowSource::select(std::span<const Index>, ThreadPool&) const;

std::vector<double> RowSource::squared_norms(ThreadPool& pool) const {
  const std::vector<Index> all = all_indices(size());
  std::vector<double> norms(size());
  pool.run_ranges(size(), 192, [&](std::size_t begin, std::size_t end) {
    const auto some = select<double>(std::span(all).subspan(begin, end - begin), pool);
    for (const Index member : some.members) norms[begin++] = (*some.rows)[member].squared_norm;
  });
  return norms;
}

RowSource make_row_source(const MatrixView& matrix, std::span<const Index> rows,
                          const Kernel& kernel, EncodingOptions options, ThreadPool& pool) {
  const Encoding encoding = choose_encoding(matrix, rows, kernel, options);
  if (is_plain(encoding, matrix) && is_too_large_to_copy(rows.size(), matrix.columns())) {
    RowSource source(std::make_shared<Encoding>(encoding), matrix, {rows.begin(), rows.end()});
    if (!products_cancel(encoding, std::ranges::max(source.squared_norms(pool)))) return source;
  }
  return RowSource(encode_rows(matrix, rows, encoding, options, pool));
}

}  // namespace karush
