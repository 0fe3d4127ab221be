#pragma once

// Scores, as the commands print them.

#include <cstddef>
#include <span>

#include "karush/scores.h"
#include "report.h"

namespace karush::cli {

/// A metric's name for people.
std::string_view title_of(Metric metric);

/// MAE and RMSE go from the model's units to the user's. Other scores have none.
double in_units(const Model& model, Metric metric, double score);

/// Adds a line for each score and its baseline, with `indent` before its name. Returns them as
/// JSON.
Json describe_scores(Report& report, const Model& model, std::span<const Score> scores,
                     std::string_view indent);

/// Scores a model's predictions batch by batch, in bounded memory. The model must outlive it.
class Scoreboard {
 public:
  explicit Scoreboard(const Model& model);

  /// As `Evaluation::add`, in the model's units.
  void add(std::span<const double> truth, const Predictions& predictions,
           std::span<const double> weights = {});
  void write(Report& report) const;
  [[nodiscard]] const Evaluation& evaluation() const { return evaluation_; }

 private:
  void write_classes(Report& report) const;

  const Model& model_;
  Evaluation evaluation_;
  std::size_t outliers_ = 0;
};

}  // namespace karush::cli
