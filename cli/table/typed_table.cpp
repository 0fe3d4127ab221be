#include "table/typed_table.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "base/thread_pool.h"
#include "table/scaling.h"
#include "table/table_encoder.h"
#include "table/words.h"

namespace karush::cli {
namespace {

/// The terms that the rows have, or the commonest of them if they are very many.
TextTerms learn_terms(const TermLists& lists, std::span<const Index> rows,
                      std::span<const double> weights) {
  constexpr std::size_t kMostTerms = std::size_t{1} << 18;
  TextTerms terms;
  std::vector<double> rows_with(lists.names.size());
  std::vector<Index> last_row(lists.names.size(), kNoIndex);
  for (Index i = 0; i < rows.size(); ++i) {
    terms.rows += weights[i];
    for (const Index term : lists.of_row(rows[i])) {
      if (std::exchange(last_row[term], i) != i) rows_with[term] += weights[i];
    }
  }
  // Among equals, a word goes before a pair.
  const auto rank = [&](Index term) {
    return std::pair(rows_with[term], lists.names[term].find(' ') == std::string::npos);
  };
  std::vector<Index> kept = all_indices(rows_with.size());
  std::erase_if(kept, [&](Index term) { return rows_with[term] == 0; });
  if (kept.size() > kMostTerms) {
    std::ranges::stable_sort(kept, std::greater{}, rank);
    kept.resize(kMostTerms);
    std::ranges::sort(kept);
  }
  for (const Index term : kept) {
    terms.names.push_back(lists.names[term]);
    terms.rows_with.push_back(rows_with[term]);
  }
  return terms;
}

/// Where each of the lists' terms stands among those that were learnt from them, or `kNoIndex`.
std::vector<Index> positions_among(const TextTerms& terms, const TermLists& lists) {
  std::vector<Index> positions(lists.names.size(), kNoIndex);
  for (Index t = 0, next = 0; next < terms.names.size(); ++t) {
    if (lists.names[t] == terms.names[next]) positions[t] = next++;
  }
  return positions;
}

/// A kernel knows nothing beyond the rows that it saw. A novelty lies there, though, and a linear
/// model goes on in a straight line.
bool holds_to_range(const SvmOptions& options) {
  return options.kernel.type != KernelType::linear && options.formulation != Formulation::one_class;
}

}  // namespace

TableLayout learn_layout(const TypedTable& table, std::span<const Index> rows,
                         const SvmOptions& options, int threads) {
  std::vector<Index> counted_rows;
  std::vector<double> weights;
  for (const Index i : rows) {
    const double weight = table.weights.empty() ? 1 : table.weights[i];
    if (weight == 0) continue;
    counted_rows.push_back(i);
    weights.push_back(weight);
  }
  require(!weights.empty(), "no row has a weight above 0");

  const auto of_rows = [&](const std::vector<double>& cells) {
    std::vector<double> numbers(weights.size());
    std::ranges::transform(counted_rows, numbers.begin(), [&](Index i) { return cells[i]; });
    return numbers;
  };
  TableLayout layout = table.layout;
  std::vector<double> targets;
  if (table.is_regression && table.standardise)
    targets = scale_target(layout.target, of_rows(table.targets), weights);
  const Control control{.threads = threads};
  ThreadPool(control).run(layout.columns.size(), [&](std::size_t j) {
    TableColumn& column = layout.columns[j];
    if (column.is_text) column.terms = learn_terms(table.texts[j], counted_rows, weights);
    if (!column.is_numeric()) return;
    if (!table.scales_features(options))
      return learn_range(column, of_rows(table.columns[j]), weights);
    scale_feature(column, of_rows(table.columns[j]), weights, targets);
    if (!holds_to_range(options)) return;
    if (std::isinf(column.limits.least)) column.limits.least = column.seen.least;
    if (std::isinf(column.limits.most)) column.limits.most = column.seen.most;
  });
  return layout;
}

LabelledRows encode_rows(const TypedTable& table, const TableLayout& layout) {
  const std::vector<std::size_t> starts = feature_starts(layout);
  const std::size_t width = layout.columns.size();
  std::vector<std::vector<Index>> positions(width);
  for (std::size_t j = 0; j < width; ++j)
    positions[j] = positions_among(layout.columns[j].terms, table.texts[j]);
  LabelledRows encoded{.weights = table.weights};
  encoded.rows.columns = starts.back();
  encoded.rows.indices.reserve(table.rows() * width);
  encoded.rows.values.reserve(table.rows() * width);
  for (std::size_t i = 0; i < table.rows(); ++i) {
    for (std::size_t j = 0; j < width; ++j) {
      const TableColumn& column = layout.columns[j];
      if (column.is_text) {
        std::vector<Index> found;
        for (const Index term : table.texts[j].of_row(i)) found.push_back(positions[j][term]);
        append_terms(encoded.rows, column.terms, starts[j], std::move(found));
        continue;
      }
      const double value = table.columns[j][i];
      // The processor's own prefetching follows only a few columns at once.
      if (i + 16 < table.rows()) __builtin_prefetch(&table.columns[j][i + 16]);
      append_features(encoded.rows, column, starts[j], std::isnan(value) ? column.fill : value);
    }
    encoded.rows.offsets.push_back(std::ssize(encoded.rows.values));
    encoded.labels.push_back(layout.target.encode(table.targets[i]));
  }
  return encoded;
}

}  // namespace karush::cli
