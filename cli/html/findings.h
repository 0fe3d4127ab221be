#pragma once

// Everything that a report says, before it is put into words.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "commands.h"
#include "html/page.h"
#include "rows.h"

namespace karush::cli::html {

/// Whether some rows are those that a model was trained on, whose scores would flatter it.
enum class TrainingOverlap : std::uint8_t {
  none_found,
  /// Many more of the model's `TrainingSample` are among the rows than chance would give.
  partial,
  /// Every support vector is at its own index or, if the model keeps no rows, the data gives the
  /// objectives of its certificate.
  certain,
};

/// Importance scores a sample again for each column, so wider data goes without.
inline constexpr std::size_t kMostColumnsShuffled = 1'000;

/// Permutation importance (Breiman, 2001): how much worse a model scores when one column's values
/// are shuffled among the rows.
struct Importance {
  Metric metric = Metric::accuracy;
  /// The size of the sample that was scored, and how often each column was shuffled.
  std::size_t rows = 0;
  std::size_t repeats = 0;
  /// For each column, the mean amount by which shuffling it makes the score worse.
  std::vector<double> losses{};
};

/// A uniform sample of at most `most` of the indices below `count`, in rising order. Every run
/// gives the same one.
std::vector<Index> sample_indices(std::size_t count, std::size_t most);

/// Column j has the features from `starts[j]` up to `starts[j + 1]`. The score is MAE in the user's
/// units for a regression, AUC if the sample has both of two classes, and otherwise balanced
/// accuracy. `on_column(j)` is called before the work on column j.
Importance permutation_importance(const Model& model, const Dataset& data,
                                  const std::vector<std::size_t>& starts, const Control& control,
                                  const std::function<void(std::size_t)>& on_column);

struct WrongRow {
  /// A regression's absolute error, or the lead of the predicted class's probability or score over
  /// the true one's.
  double error = 0;
  double truth = 0;
  double prediction = 0;
  /// Of the predicted class. NaN if the model has none.
  double probability = 0;
  /// As in `Batch`.
  std::size_t line = 0;
  std::string id{};
  std::vector<std::string> cells{};
};

struct Findings {
  /// In the user's units.
  Evaluation evaluation;
  std::string data_name{};
  bool is_table = false;
  bool weighted = false;
  /// The rows that have no target, or a weight of 0.
  std::size_t rows_skipped = 0;
  TrainingOverlap overlap = TrainingOverlap::none_found;
  /// As from `RowSource`.
  std::vector<std::string> differences{};
  /// 0 unless the rows are the training rows, and each was predicted by its fold's model.
  std::size_t folds = 0;
  /// A sample of a regression's truths (x) and predictions (y), in the user's units.
  std::vector<Point> sample{};
  /// The original columns. Empty, as are the losses, if their importance was not measured.
  std::vector<std::string> column_names{};
  Importance importance{};
  /// Indices of `column_names`, the most important first.
  std::vector<Index> ranking{};
  std::string id_column{};
  /// The worst first, in the user's units.
  std::vector<WrongRow> wrong_rows{};
};

/// Reads and scores the data, and shows its progress on a terminal.
Findings examine(const Model& model, const DataArguments& arguments, const CommonArguments& common);

/// The same for `tune`'s rows. It trains a model with this one's options for each fold.
Findings examine_folds(const Model& model, const TrainingRows& data,
                       const TrainArguments& arguments, const CommonArguments& common);

/// Puts the findings into words at `path`, and adds their verdict to the summary.
void write_page(const std::string& path, const Model& model, const std::string& model_path,
                const Findings& findings, Report& report, bool show_rows = false);

}  // namespace karush::cli::html
