#include <algorithm>
#include <functional>
#include <vector>

#include "base/text.h"
#include "html/sections.h"
#include "table/table_encoder.h"

namespace karush::cli::html {
namespace {

/// A rarer term could be someone's name, and says little.
constexpr double kFewestRowsOfTerm = 5;
constexpr std::size_t kTermsShown = 8;

/// The terms whose weights add most to the side: a class, or for a regression 0 to raise it and 1
/// to lower it. The column's features begin at `start`.
std::string telling_terms(const Model& model, const SparseMatrix& w, const TextTerms& terms,
                          std::size_t start, std::int32_t side) {
  std::vector<double> weights(terms.names.size());
  for (std::size_t m = 0; m < w.rows(); ++m) {
    const Machine& machine = model.machines()[m];
    const bool regression = model.classes().empty();
    const bool is_for = side == (regression ? 0 : machine.positive_class);
    if (!is_for && side != (regression ? 1 : machine.negative_class)) continue;
    for (auto k = w.offsets[m]; k < w.offsets[m + 1]; ++k) {
      const std::size_t term = static_cast<std::size_t>(w.indices[k]) - start;
      if (term < weights.size()) weights[term] += is_for ? w.values[k] : -w.values[k];
    }
  }
  std::vector<Index> order = all_indices(weights.size());
  std::erase_if(order,
                [&](Index t) { return weights[t] <= 0 || terms.rows_with[t] < kFewestRowsOfTerm; });
  std::ranges::stable_sort(order, std::greater{}, [&](Index t) { return weights[t]; });
  std::vector<std::string> names;
  for (const Index t : slice_of(std::span(order), 0, kTermsShown))
    names.push_back(shortened(terms.names[t]));
  return join_some(names);
}

}  // namespace

void add_telling_words(Page& page, const Model& model) {
  const TableLayout& layout = model.annotations().table;
  if (model.options().kernel.type != KernelType::linear || layout.alphabet.empty()) return;
  const SparseMatrix w = model.w();
  const std::vector<std::size_t> starts = feature_starts(layout);
  std::vector<std::string> sides;
  for (const double label : model.classes()) sides.push_back(label_name(model, label));
  if (sides.empty()) sides = {"A higher value", "A lower value"};
  for (std::size_t j = 0; j < layout.columns.size(); ++j) {
    const TableColumn& column = layout.columns[j];
    if (!column.is_text) continue;
    Section& section = page.sections.emplace_back(
        Section{.title = text("The most telling words in “{}”", shortened(column.name)),
                .table = {{words("Points to"), words("Words")}},
                .notes = {text("Only words that {} or more training rows have are shown.",
                               kFewestRowsOfTerm)}});
    for (std::int32_t side = 0; side < std::ssize(sides); ++side) {
      section.table.push_back(
          {words(sides[side]), words(telling_terms(model, w, column.terms, starts[j], side))});
    }
  }
}

}  // namespace karush::cli::html
