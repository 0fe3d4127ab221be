#pragma once

// Data files of either kind, as the library's rows.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input.h"
#include "report.h"
#include "table/typed_table.h"

namespace karush::cli {

/// Rows to train on, with the options and the annotations that reading them has decided.
struct TrainingRows : LabelledRows {
  SvmOptions options;
  Annotations annotations{};
  /// The rows before they were filled in and scaled, if they were read afresh from a table.
  std::optional<TypedTable> table{};

  /// The weight of each class's rows, and the classes. Empty unless the options classify.
  [[nodiscard]] std::map<double, double> class_totals() const;
  [[nodiscard]] std::vector<double> classes() const;
  /// Each of a table's folds scales the target itself, and is scored in the user's units.
  [[nodiscard]] Dataset dataset_for_folds() const {
    return {.rows = rows.view(), .labels = table ? table->targets : labels, .weights = weights};
  }
};

/// Its labels are as `LabelCoder` gives them. It has weights and IDs only if the table has the
/// model's column of them.
struct Batch : LabelledRows {
  /// The line of each of a table's rows, and the number of each of a LIBSVM file's, from 1.
  std::vector<std::size_t> row_numbers{};
  std::vector<std::string> ids{};
  /// After `RowSource::keep_cells`, each row's text in each of the model's columns.
  std::vector<std::vector<std::string>> cells{};
};

/// A file's rows, read the way that a model's training data was. The model must outlive it.
class RowSource {
 public:
  static std::unique_ptr<RowSource> open(const std::string& path, const Model& model,
                                         const TableOptions& options);
  virtual ~RowSource() = default;

  /// Rows that hold about `most_numbers`, and at most `most_rows`. None at the end.
  virtual Batch read(std::size_t most_numbers, std::size_t most_rows) = 0;
  [[nodiscard]] const std::string& name() const { return input_.name(); }
  [[nodiscard]] virtual bool is_table() const = 0;
  /// The name of the column that `Batch::ids` come from. Empty if there is none.
  [[nodiscard]] virtual std::string id_column() const { return ""; }
  /// Once all rows are read: how they are unlike training's, in sentences that quote no feature.
  [[nodiscard]] virtual std::vector<std::string> differences() const { return {}; }
  /// Has a table fill in `Batch::cells`.
  virtual void keep_cells() {}

  /// Takes some rows, and each machine's decision value for each of them in turn.
  using UseBatch = std::function<void(const Batch&, std::span<const double>)>;
  /// Scores all the rows, in batches whose predictions take bounded memory.
  void for_each_batch(const Control& control, const UseBatch& use);

 protected:
  RowSource(const std::string& path, const Model& model) : input_(path), model_(model) {}

  Input input_;
  const Model& model_;
};

LabelledRows select_rows(const Dataset& data, std::span<const Index> rows);

/// Reads a whole table, decides what its columns and its task are, and encodes it. The decisions
/// go into the report, and those that lose something are warnings too.
TrainingRows read_training_table(const TrainArguments& arguments, int threads, Report& report);

/// Makes the class that `--positive` names the positive one, unless that is empty.
void name_positive_class(Annotations& annotations, const std::vector<double>& classes,
                         const std::string& name);

/// A regression's labels or predictions in the user's units. Classes stay as they are.
std::vector<double> in_users_units(const Model& model, std::span<const double> values);

/// All the rows that have a label, as they were trained on.
TrainingRows read_as_trained(const std::string& path, const Model& model,
                             const TableOptions& options);

}  // namespace karush::cli
