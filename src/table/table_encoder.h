#pragma once

// From new cells to a trained model's features, for C++, the command and Python alike.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "karush/matrix.h"
#include "karush/model.h"
#include "table/cell_reader.h"
#include "table/header.h"
#include "table/vocabulary.h"

namespace karush {

/// The model's table. A model that was fitted to a data frame has none, and gets one that takes
/// its named columns as they are. It has no columns if the model has no names.
TableLayout layout_of(const Model& model);

/// The index in the header of each of the layout's columns. Throws `InputError` if one is missing.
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

 private:
  struct ColumnState {
    Vocabulary categories;
    /// The category of an empty cell, or `kNoIndex`.
    Index empty_category;
    /// How many cells were filled in or of an unseen category, and the first of the latter.
    std::size_t replaced = 0;
    std::string example{};
  };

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
