#include "kernel/encoding/row_source.h"

#include <type_traits>
#include <utility>

#include "base/numbers.h"

namespace karush {
namespace {

/// Quantising a row takes several passes, and its 16-bit copy is small.
bool is_worth_storing_quantised(const Encoding& encoding, std::size_t rows) {
  constexpr std::size_t kMostValues = 50'000'000;
  return encoding.quantises && rows * encoding.columns.size() <= kMostValues;
}

}  // namespace

RowSource::RowSource(EncodedRows<double> stored)
    : encoding_(stored.encoding()), exact_(std::move(stored)) {}

RowSource::RowSource(std::shared_ptr<const Encoding> encoding, const MatrixView& matrix,
                     std::vector<Index> rows)
    : encoding_(std::move(encoding)), matrix_(matrix), rows_(std::move(rows)) {}

template <class Real>
RowSource::Selection<Real> RowSource::select(std::span<const Index> members,
                                             ThreadPool& pool) const {
  const auto encode = [&](std::span<const Index> rows) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a source without exact rows has a matrix
    return std::make_unique<EncodedRows<Real>>(encoding_, *matrix_, rows, pool);
  };
  if constexpr (std::is_same_v<Real, double>) {
    if (exact_) return {.rows = &*exact_, .members = members};
  } else if (exact_ || is_worth_storing_quantised(*encoding_, size())) {
    const auto round = [&] {
      return exact_ ? std::make_unique<EncodedRows<float>>(*exact_, pool) : encode(rows_);
    };
    return {.rows = &rounded_->get(round), .members = members};
  }
  auto own = encode(values_at(rows_, members));
  Selection<Real> selection{own.get(), {}, std::move(own), all_indices(members.size())};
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
    for (std::size_t i = begin; i < end; ++i) norms[i] = some[i - begin].squared_norm;
  });
  return norms;
}

}  // namespace karush
