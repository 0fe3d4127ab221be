#pragma once

// Scores, as the commands print them.

#include <cstddef>
#include <span>

#include "karush/scores.h"
#include "report.h"

namespace karush::cli {

/// A metric's name for people.
std::string_view title_of(Metric metric);

/// MAE and RMSE do.
bool has_units(Metric metric);

/// Adds a line for each score and its baseline, with `indent` before its name, and returns them as
/// JSON. If `rows` is not 0, accuracy is also shown as a count of them.
Json describe_scores(Report& report, const Annotations& annotations,
                     std::span<const double> classes, std::span<const Score> scores,
                     std::string_view indent, std::size_t rows = 0);

/// An empty evaluation of the model's predictions, which takes bounded memory.
Evaluation evaluation_for(const Model& model);

/// Scores a model's predictions batch by batch, in bounded memory. The model must outlive it.
class Scoreboard {
 public:
  explicit Scoreboard(const Model& model) : model_(model), evaluation_(evaluation_for(model)) {}

  /// As `Evaluation::add`. Takes the model's units, and scores in the user's.
  void add(std::span<const double> truth, const Predictions& predictions,
           std::span<const double> weights = {});
  void write(Report& report) const;

 private:
  void write_classes(Report& report) const;

  const Model& model_;
  Evaluation evaluation_;
  std::size_t outliers_ = 0;
  bool weighted_ = false;
};

}  // namespace karush::cli
