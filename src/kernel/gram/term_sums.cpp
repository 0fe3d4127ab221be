#include "kernel/gram/term_sums.h"

#include <algorithm>

#include "data/column_table.h"
#include "kernel/gram/bounded_expansion.h"
#include "kernel/gram/expansion.h"

namespace karush {
namespace {

/// One thread takes this many targets at a time.
constexpr std::size_t kRangeRows = 4 * Pack<double>::kBatchRows;
/// The terms are taken in bands of this many. The square of a band with itself is computed whole.
constexpr std::size_t kBandTerms = 4 * kRangeRows;

/// The terms' value at each of their own rows.
std::vector<double> mutual_sums(const RowSource& source, Pass pass, const Terms& terms,
                                ThreadPool& pool) {
  std::vector<double> all_sums(terms.rows.size());
  Buffer<double> transposed;
  for (std::size_t first = 0; first < terms.rows.size(); first += kBandTerms) {
    const auto rows = std::span(terms.rows).subspan(first);
    const auto coefficients = std::span(terms.coefficients).subspan(first);
    const auto sums = std::span(all_sums).subspan(first);
    const std::size_t count = std::min(kBandTerms, rows.size());
    const auto own = source.select<double>(rows.first(count), pool);
    const Expansion<double> band(*own.rows, own.members, coefficients.first(count), 1, pool);
    // Each range has its own transposed sums, so threads cannot change the order of a sum.
    assign_zeros(transposed, divide_up(rows.size(), kRangeRows) * kBandTerms);
    pool.run_ranges(rows.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      const auto some = source.select<double>(rows.subspan(begin, end - begin), pool);
      band.add_to(*some.rows, some.members, sums.subspan(begin, end - begin),
                  [&] { return should_give_up(pass, pool.monitor()); },
                  {.weights = coefficients.subspan(begin),
                   .sums = begin < count ? nullptr : &transposed[begin / kRangeRows * kBandTerms]});
    });
    for (std::size_t start = 0; start < transposed.size(); start += kBandTerms) {
      for (std::size_t i = 0; i < count; ++i) sums[i] += transposed[start + i];
    }
  }
  return all_sums;
}

/// Calls `use(selection, coefficients)` for slices of the terms, which bound the memory and reuse
/// its pages.
template <class Real, class Use>
void for_each_slice(const RowSource& rows, const Terms& terms, ThreadPool& pool, const Use& use) {
  std::optional<RowSource> other;
  if (terms.source != nullptr)
    other.emplace(rows.encoding(), *terms.source, all_indices(terms.source->rows()));
  const std::size_t slice = round_up(1'000'000 / (rows.encoding()->depth<Real>() + 1) + 1, 1024);
  for (std::size_t first = 0; first < terms.rows.size(); first += slice) {
    const std::size_t count = std::min(slice, terms.rows.size() - first);
    use((other ? *other : rows).select<Real>(std::span(terms.rows).subspan(first, count), pool),
        std::span(terms.coefficients).subspan(first, count));
  }
}

}  // namespace

template <class Real>
void add_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                   std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  const auto give_up = [&] { return should_give_up(pass, pool.monitor()); };
  if (targets.empty()) return;
  for_each_slice<Real>(rows, terms, pool, [&](const auto& slice, auto coefficients) {
    const Expansion<Real> expansion(*slice.rows, slice.members, coefficients, 1, pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      if (give_up()) return;
      const auto some = rows.select<Real>(targets.subspan(begin, end - begin), pool);
      expansion.add_to(*some.rows, some.members, sums.subspan(begin, end - begin), give_up);
    });
  });
}

template void add_term_sums<float>(const RowSource&, Pass, const Terms&, std::span<const Index>,
                                   std::span<double>, ThreadPool&);
template void add_term_sums<double>(const RowSource&, Pass, const Terms&, std::span<const Index>,
                                    std::span<double>, ThreadPool&);

void add_own_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                       std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  // With few terms, or few beside the targets, symmetry saves less than its bookkeeping costs.
  if (terms.rows.size() <= std::max(kBandTerms, targets.size() / 4)) {
    return add_term_sums<double>(rows, pass, terms, targets, sums, pool);
  }
  // Each distinct row gets a number and a value: the terms' own, and then the other targets.
  ColumnTable numbers(terms.rows.size() + targets.size());
  for (const Index row : terms.rows) numbers.add(row);
  const std::size_t own = numbers.size();
  std::vector<Index> others;
  for (const Index target : targets) {
    if (numbers.add(target) == own + others.size()) others.push_back(target);
  }
  if (2 * (targets.size() - others.size()) < terms.rows.size()) {
    return add_term_sums<double>(rows, pass, terms, targets, sums, pool);
  }
  std::vector<double> values(numbers.size());
  const std::vector<double> mutual = mutual_sums(rows, pass, terms, pool);
  for (std::size_t i = 0; i < mutual.size(); ++i) values[numbers.find(terms.rows[i])] = mutual[i];
  add_term_sums<double>(rows, pass, terms, others, std::span(values).last(others.size()), pool);
  for (std::size_t t = 0; t < targets.size(); ++t) sums[t] += values[numbers.find(targets[t])];
}

void add_bounded_term_sums(const RowSource& rows, const Terms& terms,
                           std::span<const Index> targets, std::span<double> sums,
                           std::span<double> errors, ThreadPool& pool) {
  const auto give_up = [&] { return should_give_up(Pass::reconstruction, pool.monitor()); };
  for_each_slice<float>(rows, terms, pool, [&](const auto& slice, auto coefficients) {
    const BoundedExpansion expansion(*slice.rows, slice.members, coefficients, pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      if (give_up()) return;
      const auto some = rows.select<float>(targets.subspan(begin, end - begin), pool);
      expansion.add_to(*some.rows, some.members, sums.subspan(begin, end - begin),
                       errors.subspan(begin, end - begin), give_up);
    });
  });
}

}  // namespace karush
