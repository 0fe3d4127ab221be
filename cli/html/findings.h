#pragma once

// Everything that a report says, before it is put into words.

#include <cstddef>
#include <string>
#include <vector>

#include "commands.h"
#include "html/chart.h"
#include "karush/scores.h"
#include "svm/scores/training_overlap.h"
#include "table/importance.h"

namespace karush::cli::html {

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
