#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/options.h"
#include "karush/table.h"

namespace karush::cli {

/// A column of free text, as the terms of each cell.
struct TermLists {
  /// In rising order.
  std::vector<std::string> names{};
  /// Row i has the indices of `names` from `offsets[i]` up to `offsets[i + 1]`.
  std::vector<Index> terms{};
  std::vector<std::size_t> offsets{0};

  [[nodiscard]] std::span<const Index> of_row(std::size_t i) const {
    return std::span(terms).subspan(offsets[i], offsets[i + 1] - offsets[i]);
  }
};

/// A training table whose cells are read, but neither filled in nor scaled. Those two steps can
/// then be learnt from any of its rows, such as a fold's.
struct TypedTable {
  /// All but what `learn_layout` adds.
  TableLayout layout{};
  /// For each of the layout's columns, each row's number (NaN if it has none) or category index.
  std::vector<std::vector<double>> columns{};
  /// For each of them too. Empty unless it is text, whose numbers above are all 0.
  std::vector<TermLists> texts{};
  /// Each row's line in the file.
  std::vector<std::size_t> lines{};
  /// Each row's class label, or its target in the user's units.
  std::vector<double> targets{};
  /// Empty, or the name of each class, whose label is then its index.
  std::vector<std::string> class_names{};
  /// Empty, or one for each row. Groups count from 0.
  std::vector<double> weights{};
  std::vector<Index> groups{};
  /// The name of the groups' column, if there is one.
  std::string group{};
  bool is_regression = false;
  bool standardise = true;

  /// The Tanimoto kernel compares what two rows have, so 0 must stay 0.
  [[nodiscard]] bool scales_features(const SvmOptions& options) const {
    return standardise && options.kernel.type != KernelType::tanimoto;
  }

  [[nodiscard]] std::size_t rows() const { return targets.size(); }
};

/// A `Dataset` that owns its parts.
struct LabelledRows {
  SparseMatrix rows{};
  std::vector<double> labels{};
  std::vector<double> weights{};

  [[nodiscard]] Dataset dataset() const {
    return {.rows = rows.view(), .labels = labels, .weights = weights};
  }
};

/// The table's layout, with what `rows` show for a model with these options: each text's terms, and
/// each numeric column's fill, range and scaling. So too for a regression's target. Weight k counts
/// a row k times. The options change only the features of numbers beyond the rows' range.
TableLayout learn_layout(const TypedTable& table, std::span<const Index> rows,
                         const SvmOptions& options, int threads = 1);

/// Requires a layout that was learnt from this table.
LabelledRows encode_rows(const TypedTable& table, const TableLayout& layout);

}  // namespace karush::cli
