#include "kernel/gram/term_sums.h"

#include <algorithm>

#include "data/column_table.h"
#include "kernel/gram/expansion.h"

namespace karush {
namespace {

/// One thread takes this many targets at a time.
constexpr std::size_t kRangeRows = 4 * Pack<double>::kBatchRows;
/// The terms are taken in bands of this many. The square of a band with itself is computed whole.
constexpr std::size_t kBandTerms = 4 * kRangeRows;

/// The terms' value at each of their own rows.
std::vector<double> mutual_sums(const EncodedRows<double>& encoded, Pass pass, const Terms& terms,
                                ThreadPool& pool) {
  std::vector<double> all_sums(terms.rows.size());
  Buffer<double> transposed;
  for (std::size_t first = 0; first < terms.rows.size(); first += kBandTerms) {
    const auto rows = std::span(terms.rows).subspan(first);
    const auto coefficients = std::span(terms.coefficients).subspan(first);
    const auto sums = std::span(all_sums).subspan(first);
    const std::size_t count = std::min(kBandTerms, rows.size());
    const Expansion<double> band(encoded, rows.first(count), coefficients.first(count), 1, pool);
    // Each range has its own transposed sums, so threads cannot change the order of a sum.
    assign_zeros(transposed, divide_up(rows.size(), kRangeRows) * kBandTerms);
    pool.run_ranges(rows.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      band.add_to(encoded, rows.subspan(begin, end - begin), sums.subspan(begin, end - begin),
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

}  // namespace

template <class Real>
void add_term_sums(const EncodedRows<Real>& source, const EncodedRows<Real>& rows, Pass pass,
                   const Terms& terms, std::span<const Index> targets, std::span<double> sums,
                   ThreadPool& pool) {
  // Slices of the terms bound the memory, and reuse its pages.
  const Encoding& encoding = *rows.encoding();
  const std::size_t slice = round_up(2'000'000 / (encoding.depth<Real>() + 1) + 1, 1024);
  for (std::size_t first = 0; first < terms.rows.size(); first += slice) {
    const std::size_t count = std::min(slice, terms.rows.size() - first);
    const Expansion<Real> expansion(source, std::span(terms.rows).subspan(first, count),
                                    std::span(terms.coefficients).subspan(first, count), 1, pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      expansion.add_to(rows, targets.subspan(begin, end - begin), sums.subspan(begin, end - begin),
                       [&] { return should_give_up(pass, pool.monitor()); });
    });
  }
}

template void add_term_sums(const EncodedRows<float>&, const EncodedRows<float>&, Pass,
                            const Terms&, std::span<const Index>, std::span<double>, ThreadPool&);
template void add_term_sums(const EncodedRows<double>&, const EncodedRows<double>&, Pass,
                            const Terms&, std::span<const Index>, std::span<double>, ThreadPool&);

void add_own_term_sums(const EncodedRows<double>& rows, Pass pass, const Terms& terms,
                       std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  // With few terms, or few beside the targets, symmetry saves less than its bookkeeping costs.
  if (terms.rows.size() <= std::max(kBandTerms, targets.size() / 4)) {
    return add_term_sums(rows, rows, pass, terms, targets, sums, pool);
  }
  // Each distinct row gets a number and a value: the terms' own, and then the other targets.
  ColumnTable numbers(terms.rows.size() + targets.size());
  std::vector<double> values;
  const std::vector<double> mutual = mutual_sums(rows, pass, terms, pool);
  for (std::size_t i = 0; i < mutual.size(); ++i) {
    if (numbers.add(terms.rows[i]) == values.size()) values.push_back(mutual[i]);
  }
  std::vector<Index> others;
  for (const Index target : targets) {
    if (numbers.add(target) == values.size() + others.size()) others.push_back(target);
  }
  values.resize(numbers.size());
  add_term_sums(rows, rows, pass, terms, others, std::span(values).last(others.size()), pool);
  for (std::size_t t = 0; t < targets.size(); ++t) sums[t] += values[numbers.find(targets[t])];
}

}  // namespace karush
