#pragma once

// Predictions from named, raw cells, for a model that the command trained on a table or that
// Python fitted to a data frame. Any number of threads may call these functions at once.

#include <string>
#include <vector>

#include "karush/control.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/table.h"

namespace karush {

/// Cells in UTF-8, as they would stand in a CSV file, but without its quotes.
struct TableCells {
  /// The columns' names, in any order. Columns that the model does not use are ignored.
  std::vector<std::string> header{};
  /// Each has a cell for each name.
  std::vector<std::vector<std::string>> rows{};
  /// A decimal mark or a date order given here replaces the model's.
  TableFormat format{};
};

struct EncodedTable {
  /// For any of the model's methods.
  SparseMatrix rows{};
  /// A sentence for each column in which a number was filled in, a category is new, or the numbers
  /// are unlike training's.
  std::vector<std::string> warnings{};
};

struct TablePredictions {
  /// Each row's class as the training table wrote it, or else its value as text.
  std::vector<std::string> labels{};
  /// What `Model::predict` gives, but a regression's values are in the target's units.
  std::vector<double> values{};
  std::vector<std::string> warnings{};
};

/// The features that the command and Python make of the same cells. Throws `InputError` if a column
/// is missing or a cell cannot be read, and names it. Rows count from 0.
EncodedTable encode(const Model& model, const TableCells& table);

/// Encodes the table, and predicts each of its rows.
TablePredictions predict(const Model& model, const TableCells& table, const Control& control = {});

/// One of `Model::classes()` or of `Model::predict`'s values, in the user's labels or units.
std::string label_text(const Model& model, double value);

}  // namespace karush
