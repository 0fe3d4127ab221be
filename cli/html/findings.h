#pragma once

// Everything that a report says, before it is put into words.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "commands.h"
#include "html/page.h"

namespace karush::cli::html {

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

/// Whether some rows are those that a model was trained on, whose scores would flatter it.
enum class TrainingOverlap : std::uint8_t {
  none_found,
  /// Every support vector is among the rows, though not at its own index. Rows with few distinct
  /// values can do that by chance.
  likely,
  /// Every support vector is at its own index or, if the model keeps no rows, the data gives the
  /// primal objective of its certificate.
  certain,
};

/// Importance takes one prediction of the sample for each column, so wider data goes without.
inline constexpr std::size_t kMostColumnsShuffled = 1'000;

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
  Evaluation evaluation;
  std::string data_name{};
  bool is_table = false;
  bool weighted = false;
  /// The rows that have no target, or a weight of 0.
  std::size_t rows_skipped = 0;
  TrainingOverlap overlap = TrainingOverlap::none_found;
  /// A sample of a regression's truths (x) and predictions (y), in the user's units.
  std::vector<Point> sample{};
  /// The original columns. Empty, as are the losses, if their importance was not measured.
  std::vector<std::string> column_names{};
  Importance importance{};
  /// Indices of `column_names`, the most important first.
  std::vector<Index> ranking{};
  std::string id_column{};
  /// The worst first, in the model's units.
  std::vector<WrongRow> wrong_rows{};
};

/// Reads and scores the data, and shows its progress on a terminal.
Findings examine(const Model& model, const DataArguments& arguments, const CommonArguments& common);

}  // namespace karush::cli::html
