#include "html/findings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>

#include "base/system.h"
#include "base/text.h"
#include "data/row_reader.h"
#include "html/page.h"
#include "karush/karush.h"
#include "rows.h"
#include "scoreboard.h"
#include "selection.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "table/table_encoder.h"
#include "table/training_sample.h"

namespace karush::cli::html {
namespace {

bool is_training_data(const Model& model, const Dataset& data, const Control& control) {
  try {
    if (keeps_rows(model.options())) {
      require_trained_on(data_of(model), data);
      return !model.support_rows().empty();
    }
    // Fresh rows beyond the margin give the same primal objective, but α fits only its own rows.
    const Certificate stored = model.certificate();
    const Certificate found = verify(model, data, control);
    const double rounding = 1e-7 * std::abs(stored.primal_objective);
    return std::abs(found.primal_objective - stored.primal_objective) <= rounding &&
           std::abs(found.dual_objective - stored.dual_objective) <= rounding;
  } catch (const InputError&) {
    return false;
  }
}

constexpr std::size_t kWrongRowsShown = 15;
constexpr std::size_t kPointsPlotted = 2'000;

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
                         const Predictions& predictions, std::size_t i, double truth) {
  const double error = error_of_row(model, predictions, i, truth);
  if (error < 0 || (worst.size() == kWrongRowsShown && error <= worst.back().error)) return;
  WrongRow row{.error = error,
               .truth = truth,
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

TrainingOverlap training_overlap(const Model& model, const Dataset& data, const Control& control) {
  if (is_training_data(model, data, control)) return TrainingOverlap::certain;
  return has_training_rows(data, model.annotations().table.sample) ? TrainingOverlap::partial
                                                                   : TrainingOverlap::none_found;
}

/// Gathers the findings on a model, from its own predictions or from those of its folds' models.
class Examiner {
 public:
  Examiner(const Model& model, const CommonArguments& common)
      : findings_{.evaluation = evaluation_for(model)},
        control_{.threads = common.threads},
        status_(common.quiet) {}

  [[nodiscard]] Findings& findings() { return findings_; }
  [[nodiscard]] const StatusLine& status() const { return status_; }

  /// Appends the rows that have a target to `scored`.
  void add(const Model& model, const Batch& batch, std::span<const double> values,
           LabelledRows& scored) {
    Predictions predictions = predictions_from(model, values);
    predictions.labels = in_users_units(model, predictions.labels);
    const std::vector<double>& labels = batch.labels;
    const std::vector<double> truths = in_users_units(model, labels);
    findings_.evaluation.add(truths, predictions, batch.weights);
    RowReader reader(batch.rows.view());
    scored.rows.columns = std::max(scored.rows.columns, batch.rows.columns);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (std::isnan(labels[i])) continue;
      append_row(scored.rows, reader.read(i));
      scored.labels.push_back(labels[i]);
      if (!batch.weights.empty()) scored.weights.push_back(batch.weights[i]);
      if (!batch.weights.empty() && batch.weights[i] == 0) continue;
      keep_if_among_worst(findings_.wrong_rows, model, batch, predictions, i, truths[i]);
      if (model.classes().empty()) points_.push_back({truths[i], predictions.labels[i]});
    }
    rows_ += labels.size();
    findings_.weighted = !batch.weights.empty();
    status_.show(text("scored {} rows", rows_));
  }

  /// Averages the importance of the columns on these rows with that on any earlier ones.
  void shuffle_columns(const Model& model, const LabelledRows& scored) {
    TableLayout layout = layout_of(model);
    const std::size_t columns = layout.columns.empty() ? model.columns() : layout.columns.size();
    if (columns > kMostColumnsShuffled || model.options().kernel.type == KernelType::precomputed)
      return;
    for (std::size_t j = layout.columns.size(); j < columns; ++j)
      layout.columns.push_back({.name = text("feature {}", j + model.annotations().first_index)});
    findings_.column_names.resize(columns);
    std::ranges::transform(layout.columns, findings_.column_names.begin(), &TableColumn::name);
    const Importance more = permutation_importance(
        model, scored.dataset(), feature_starts(layout), control_,
        [&](std::size_t j) { status_.show(text("shuffling column {} of {}", j + 1, columns)); });
    Importance& all = findings_.importance;
    if (all.rows == 0) {
      all = more;
    } else if (all.metric == more.metric) {
      all.rows += more.rows;
      const double share = static_cast<double>(more.rows) / static_cast<double>(all.rows);
      for (std::size_t j = 0; j < columns; ++j)
        all.losses[j] += share * (more.losses[j] - all.losses[j]);
    }
  }

  Findings finish() && {
    findings_.rows_skipped = rows_ - findings_.evaluation.rows();
    for (const Index i : sample_indices(points_.size(), kPointsPlotted))
      findings_.sample.push_back(points_[i]);
    findings_.ranking = all_indices(findings_.column_names.size());
    std::ranges::stable_sort(findings_.ranking, std::greater{},
                             [&](Index j) { return findings_.importance.losses[j]; });
    return std::move(findings_);
  }

 private:
  Findings findings_;
  Control control_;
  StatusLine status_;
  std::size_t rows_ = 0;
  /// A regression's truths and predictions.
  std::vector<Point> points_;
};

/// The model of a split's training rows, and its test rows.
std::pair<Model, Batch> train_fold(const TrainingRows& data, const Split& split,
                                   const Control& control) {
  Annotations annotations = data.annotations;
  LabelledRows encoded;
  if (data.table) {
    annotations.table = learn_layout(*data.table, split.train, data.options, control.threads);
    encoded = encode_rows(*data.table, annotations.table);
  }
  Dataset all = data.table ? encoded.dataset() : data.dataset();
  Batch test{select_rows(all, split.test)};
  for (const Index i : split.test)
    test.row_numbers.push_back(data.table ? data.table->lines[i] : i + 1);
  // The other rows stay, with no weight, so that the model has every class.
  std::vector<double> weights(all.labels.size());
  for (const Index i : split.train) weights[i] = all.weights.empty() ? 1 : all.weights[i];
  all.weights = weights;
  Model model = train(all, data.options, control);
  if (was_interrupted() || model.certificate().status == Status::time_limit)
    throw Error("the model is saved, but its report was stopped");
  model.annotations() = std::move(annotations);
  return {std::move(model), std::move(test)};
}

}  // namespace

Findings examine(const Model& model, const DataArguments& arguments,
                 const CommonArguments& common) {
  const Control control = common.control();
  const auto source = RowSource::open(arguments.data, model, arguments.table);
  source->keep_cells();
  Examiner examiner(model, common);
  LabelledRows scored;
  source->for_each_batch(control, [&](const Batch& batch, std::span<const double> values) {
    examiner.add(model, batch, values, scored);
  });
  Findings& findings = examiner.findings();
  const std::string& target = model.annotations().table.target.name;
  require(findings.evaluation.rows() > 0,
          "{}: a report compares predictions with the right answers, and no row has one{}; name "
          "their column with --target",
          source->name(), target.empty() ? "" : " in a column " + in_quotes(target));
  const auto is_class = [&](double c) { return std::ranges::binary_search(model.classes(), c); };
  require(model.classes().empty() || std::ranges::any_of(scored.labels, is_class),
          "{}: no row is of a class that the model knows, such as {}", source->name(),
          model.classes().empty() ? "" : class_name(model, 0));
  findings.data_name = source->name();
  findings.is_table = source->is_table();
  findings.id_column = source->id_column();
  findings.differences = source->differences();
  findings.overlap = training_overlap(model, scored.dataset(), control);
  examiner.shuffle_columns(model, scored);
  return std::move(examiner).finish();
}

Findings examine_folds(const Model& model, const TrainingRows& data,
                       const TrainArguments& arguments, const CommonArguments& common) {
  constexpr std::size_t kEnoughRowsShuffled = 1000;
  Examiner examiner(model, common);
  Findings& findings = examiner.findings();
  findings.data_name = arguments.data == "-" ? "standard input" : arguments.data;
  findings.is_table = data.table.has_value();
  for (const Split& split : splits_for(data, arguments.grid.value_or(Grid{}).folds)) {
    examiner.status().show(text("training fold {} for the report", ++findings.folds));
    const auto [own, test] = train_fold(data, split, ProgressBar(common).control());
    LabelledRows scored;
    examiner.add(own, test, own.decision_values(test.rows.view(), common.control()), scored);
    if (findings.importance.rows < kEnoughRowsShuffled) examiner.shuffle_columns(own, scored);
  }
  return std::move(examiner).finish();
}

}  // namespace karush::cli::html
