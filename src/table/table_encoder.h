#pragma once

// From new cells to a trained model's features, for C++, the command and Python alike.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/table.h"
#include "table/cell_reader.h"
#include "table/vocabulary.h"

namespace karush {

/// Finds a table's columns by name. `folding` must outlive it.
class Header {
 public:
  /// `source` is what messages call the header, such as "line 1". `if_single` ends them
  /// where the header has one column.
  Header(std::vector<std::string> names, const CharacterMap& folding, std::string source,
         const char* if_single = "");

  /// Trimmed. Empty for a column that has no name.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// The first column of that name or, failing that, the first whose name folds alike.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

  /// For a message: where the header is, and its columns.
  [[nodiscard]] std::string description() const;

  /// As `find`, but throws an `InputError` that lists the columns. `reason` says why the column is
  /// needed, as in "for the target".
  [[nodiscard]] std::size_t at(const std::string& name, std::string_view reason) const;

 private:
  std::vector<std::string> names_;
  const CharacterMap* folding_;
  std::string source_;
  const char* if_single_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, std::size_t> by_folded_name_;
};

// Where each of a table's columns stands among the features.

/// Each column's first feature, and then the number of features.
std::vector<std::size_t> feature_starts(const TableLayout& layout);

/// The name of each feature: a numeric column's own, "column=category" or "column: term".
std::vector<std::string> feature_names(const TableLayout& layout);

/// Appends the features of one cell to the row being built. `value` is the cell's number, or the
/// index of its category. `start` is the column's first feature.
inline void append_features(SparseMatrix& rows, const TableColumn& column, std::size_t start,
                            double value) {
  const auto append = [&](std::size_t feature, double entry) {
    if (entry == 0) return;
    rows.indices.push_back(static_cast<std::int32_t>(start + feature));
    rows.values.push_back(entry);
  };
  if (column.categories.empty()) return append(0, column.encode(value));
  const auto category = static_cast<std::size_t>(value);
  if (column.contrasts.empty()) return append(category, 1);
  const std::size_t width = column.features();
  for (std::size_t k = 0; k < width; ++k) append(k, column.contrasts[category * width + k]);
}

/// The model's table. A model that was fitted to a data frame has none, and gets one that takes
/// its named columns as they are. It has no columns if the model has no names.
TableLayout layout_of(const Model& model);

/// The index in the header of each of the layout's columns. Throws `InputError` that names all
/// missing ones.
std::vector<std::size_t> find_columns(const TableLayout& layout, const Header& header);

/// Turns a table's cells into rows of features. The layout must outlive it.
class TableEncoder {
 public:
  explicit TableEncoder(const TableLayout& layout);

  /// Takes a row's cells in the order of the layout's columns, and then the next row's. Throws
  /// `InputError` for a cell that its column cannot hold.
  void add(std::string_view content, CellReader& reader);
  /// For a cell that is already a number, or NaN if it is empty.
  void add(double number);

  /// The rows since the last call.
  SparseMatrix take_rows();
  [[nodiscard]] std::size_t entries() const { return rows_.values.size(); }

  /// A sentence for each column whose cells could not all be used as they are.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Those of them that say that a column's numbers are unlike training's. They quote no cell.
  [[nodiscard]] std::vector<std::string> warnings_of_drift() const;

 private:
  struct ColumnState {
    Vocabulary categories;
    /// The category of an empty cell, or `kNoIndex`.
    Index empty_category;
    /// How many cells were filled in or of an unseen category, and the first of the latter.
    std::size_t replaced = 0;
    std::string example{};
    /// How many cells were numbers, and how many of those outside the range that training saw.
    std::size_t numbers = 0;
    std::size_t outside = 0;
    /// The sign of a number whose unit is not training's.
    std::optional<std::string_view> other_unit{};
  };

  void add_text(std::string_view content);
  void add_number(double number);
  void add_category(Index category, std::string_view content);
  void next_cell();
  [[noreturn]] void refuse_cell(std::string_view content) const;

  const TableLayout& layout_;
  std::vector<std::size_t> starts_;
  std::vector<ColumnState> states_;
  std::size_t next_ = 0;
  SparseMatrix rows_;
};

}  // namespace karush
