#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/table.h"

namespace karush::cli {

/// A training table whose cells are read, but neither filled in nor scaled. Those two steps can
/// then be learnt from any of its rows, such as a fold's.
struct TypedTable {
  /// All but the centres, scales and fills.
  TableLayout layout{};
  /// For each of the layout's columns, each row's number (NaN if it has none) or category index.
  std::vector<std::vector<double>> columns{};
  /// Each row's class label, or its target in the user's units.
  std::vector<double> targets{};
  /// Empty, or the name of each class, whose label is then its index.
  std::vector<std::string> class_names{};
  /// Empty, or one for each row. Groups count from 0.
  std::vector<double> weights{};
  std::vector<Index> groups{};
  bool is_regression = false;
  bool standardise = true;

  [[nodiscard]] std::size_t rows() const { return targets.size(); }
};

/// Some of a table's rows, as the solvers take them.
struct TableRows {
  SparseMatrix rows{};
  std::vector<double> labels{};
  std::vector<double> weights{};

  [[nodiscard]] Dataset dataset() const {
    return {.rows = rows.view(), .labels = labels, .weights = weights};
  }
};

/// The table's layout, with each numeric column's median over `rows` as its fill and, if the table
/// is to be standardised, the filled column's mean and standard deviation. So too for a
/// regression's target. Weight k counts a row k times.
TableLayout learn_layout(const TypedTable& table, std::span<const Index> rows, int threads = 1);

/// Requires a layout that was learnt from this table.
TableRows encode_rows(const TypedTable& table, const TableLayout& layout,
                      std::span<const Index> rows);

}  // namespace karush::cli
