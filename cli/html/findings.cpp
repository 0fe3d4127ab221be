#include "html/findings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <numeric>

#include "base/system.h"
#include "base/text.h"
#include "data/row_reader.h"
#include "html/wording.h"
#include "rows.h"
#include "table/features.h"
#include "table/table_encoder.h"

namespace karush::cli::html {
namespace {

constexpr std::size_t kWrongRowsShown = 15;
constexpr std::size_t kPointsPlotted = 2'000;
/// For AUC and the curves: a million rows of two classes, as in `predict`.
constexpr std::size_t kMostScoresKept = std::size_t{1} << 22;

/// One line on a terminal, which each message replaces.
class StatusLine {
 public:
  explicit StatusLine(bool quiet) : visible_(!quiet && standard_error_is_terminal()) {}
  ~StatusLine() { show(""); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(std::string_view message) const {
    if (visible_) std::cerr << "\033[K" << message << '\r';
  }

 private:
  bool visible_;
};

/// As `WrongRow::error`. Negative if row i is predicted rightly.
double error_of_row(const Model& model, const Predictions& predictions, std::size_t i,
                    double truth) {
  const double label = predictions.labels[i];
  if (label == truth) return -1;
  const std::vector<double>& classes = model.classes();
  if (classes.empty()) return std::abs(label - truth);
  if (!std::ranges::binary_search(classes, truth)) return 0;
  const std::vector<double>& values =
      predictions.probabilities.empty() ? predictions.class_scores : predictions.probabilities;
  const auto value_of = [&](double c) {
    return values[i * classes.size() + (std::ranges::lower_bound(classes, c) - classes.begin())];
  };
  return std::max(0.0, value_of(label) - value_of(truth));
}

void keep_if_among_worst(std::vector<WrongRow>& worst, const Model& model, const Batch& batch,
                         const Predictions& predictions, std::size_t i) {
  const double error = error_of_row(model, predictions, i, batch.labels[i]);
  if (error < 0 || (worst.size() == kWrongRowsShown && error <= worst.back().error)) return;
  WrongRow row{.error = error,
               .truth = batch.labels[i],
               .prediction = predictions.labels[i],
               .probability = kNaN,
               .line = batch.row_numbers[i]};
  if (const std::vector<double>& classes = model.classes(); !predictions.probabilities.empty()) {
    const auto predicted = std::ranges::lower_bound(classes, row.prediction) - classes.begin();
    row.probability = predictions.probabilities[i * classes.size() + predicted];
  }
  if (!batch.ids.empty()) row.id = batch.ids[i];
  if (!batch.cells.empty()) row.cells = batch.cells[i];
  worst.insert(std::ranges::upper_bound(worst, error, std::greater{}, &WrongRow::error),
               std::move(row));
  if (worst.size() > kWrongRowsShown) worst.pop_back();
}

/// The rows that have a target.
struct ScoredRows {
  SparseMatrix rows;
  std::vector<double> truths;
  std::vector<double> predictions;
  std::vector<double> weights;

  void add(const Batch& batch, std::span<const double> labels) {
    RowReader reader(batch.rows.view());
    rows.columns = std::max(rows.columns, batch.rows.columns);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (std::isnan(batch.labels[i])) continue;
      append_row(rows, reader.read(i));
      truths.push_back(batch.labels[i]);
      predictions.push_back(labels[i]);
      if (!batch.weights.empty()) weights.push_back(batch.weights[i]);
    }
  }

  [[nodiscard]] Dataset dataset() const {
    return {.rows = rows.view(), .labels = truths, .weights = weights};
  }
};

void rank_columns(Findings& findings, const Model& model, const Dataset& data,
                  const Control& control, const StatusLine& status) {
  TableLayout layout = layout_of(model);
  const std::size_t columns = layout.columns.empty() ? model.columns() : layout.columns.size();
  if (columns > kMostColumnsShuffled || model.options().kernel.type == KernelType::precomputed) {
    return;
  }
  for (std::size_t j = layout.columns.size(); j < columns; ++j) {
    layout.columns.push_back({.name = text("feature {}", j + model.annotations().first_index)});
  }
  for (const TableColumn& column : layout.columns) findings.column_names.push_back(column.name);
  findings.importance = permutation_importance(
      model, data, feature_starts(layout), control,
      [&](std::size_t j) { status.show(text("shuffling column {} of {}", j + 1, columns)); });
  findings.ranking = all_indices(columns);
  std::ranges::stable_sort(findings.ranking, std::greater{},
                           [&](Index j) { return findings.importance.losses[j]; });
}

}  // namespace

Findings examine(const Model& model, const DataArguments& arguments,
                 const CommonArguments& common) {
  const StatusLine status(common.quiet);
  const Control control = common.control();
  const auto source = RowSource::open(arguments.data, model, arguments.table);
  source->keep_cells();
  Findings findings{.evaluation = Evaluation(model.classes(), model.class_weights(),
                                             kMostScoresKept / (model.classes().size() + 2)),
                    .data_name = source->name(),
                    .is_table = source->is_table(),
                    .id_column = source->id_column()};
  ScoredRows scored;
  std::size_t rows = 0;
  source->for_each_batch(model, [&](const Batch& batch) {
    status.show(text("scoring rows {} to {}", rows + 1, rows + batch.labels.size()));
    const DecisionValues values(model, batch, source->name(), control);
    const Predictions predictions = predictions_from(model, values.all());
    findings.evaluation.add(batch.labels, predictions, batch.weights);
    scored.add(batch, predictions.labels);
    for (std::size_t i = 0; i < batch.labels.size(); ++i) {
      if (std::isnan(batch.labels[i]) || (!batch.weights.empty() && batch.weights[i] == 0))
        continue;
      keep_if_among_worst(findings.wrong_rows, model, batch, predictions, i);
    }
    rows += batch.labels.size();
    status.show("");
  });
  const std::string& target = model.annotations().table.target.name;
  require(findings.evaluation.rows() > 0,
          "{}: a report compares predictions with the right answers, and no row has one{}; name "
          "their column with --target",
          source->name(), target.empty() ? "" : " in a column " + in_quotes(target));
  const auto is_class = [&](double c) { return std::ranges::binary_search(model.classes(), c); };
  require(model.classes().empty() || std::ranges::any_of(scored.truths, is_class),
          "{}: no row is of a class that the model knows, such as {}", source->name(),
          model.classes().empty() ? "" : class_name(model, 0));
  findings.rows_skipped = rows - findings.evaluation.rows();
  findings.weighted = !scored.weights.empty();

  if (model.classes().empty()) {
    for (const Index i : sample_indices(scored.truths.size(), kPointsPlotted)) {
      findings.sample.push_back(
          {in_units(model, scored.truths[i]), in_units(model, scored.predictions[i])});
    }
  }
  findings.overlap = training_overlap(model, scored.dataset(), control);
  rank_columns(findings, model, scored.dataset(), control, status);
  return findings;
}

}  // namespace karush::cli::html
