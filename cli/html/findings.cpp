#include "html/findings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <random>
#include <unordered_set>

#include "base/system.h"
#include "base/text.h"
#include "data/row_reader.h"
#include "html/page.h"
#include "karush/karush.h"
#include "rows.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "table/table_encoder.h"

namespace karush::cli::html {
namespace {

/// The rows, except that row i has the features from `first` up to `last` of row `order[i]`. With a
/// column's features, that is the table with that column permuted. Requires each row's indices in
/// rising order.
SparseMatrix permute_features(const SparseMatrix& rows, std::size_t first, std::size_t last,
                              std::span<const Index> order) {
  SparseMatrix permuted;
  permuted.columns = rows.columns;
  permuted.indices.reserve(rows.indices.size());
  permuted.values.reserve(rows.values.size());
  const auto copy = [&](std::size_t row, std::size_t from, std::size_t to) {
    const auto entries = rows.indices.begin();
    const auto below = [](std::int32_t j, std::size_t limit) { return std::size_t(j) < limit; };
    const auto begin =
        std::lower_bound(entries + rows.offsets[row], entries + rows.offsets[row + 1], from, below);
    const auto end = std::lower_bound(begin, entries + rows.offsets[row + 1], to, below);
    permuted.indices.insert(permuted.indices.end(), begin, end);
    permuted.values.insert(permuted.values.end(), rows.values.begin() + (begin - entries),
                           rows.values.begin() + (end - entries));
  };
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    copy(i, 0, first);
    copy(order[i], first, last);
    copy(i, last, rows.columns);
    permuted.offsets.push_back(std::ssize(permuted.values));
  }
  return permuted;
}

std::size_t hash_of_entries(const SparseRow& row) {
  std::size_t hash = 0;
  for (std::size_t k = 0; k < row.size(); ++k) {
    hash = (hash * 1'000'003 + row.columns[k]) * 1'000'003 + std::hash<double>{}(row.values[k]);
  }
  return hash;
}

bool holds_every_row_of(const MatrixView& rows, const MatrixView& wanted) {
  std::unordered_set<std::size_t> missing;
  RowReader wanted_reader(wanted);
  for (std::size_t i = 0; i < wanted.rows(); ++i) {
    missing.insert(hash_of_entries(wanted_reader.read(i)));
  }
  RowReader reader(rows);
  for (std::size_t i = 0; i < rows.rows(); ++i) missing.erase(hash_of_entries(reader.read(i)));
  return missing.empty();
}

bool gives_stored_objective(const Model& model, const Dataset& data, const Control& control) {
  const double stored = model.certificate().primal_objective;
  try {
    return std::abs(verify(model, data, control).primal_objective - stored) <=
           1e-7 * std::abs(stored);
  } catch (const InputError&) {
    return false;
  }
}

/// A uniform sample of at most `most` of the indices below `count`, in rising order. Every run
/// gives the same one.
std::vector<Index> sample_indices(std::size_t count, std::size_t most) {
  std::vector<Index> indices = all_indices(count);
  if (count <= most) return indices;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): every run samples alike
  portable_shuffle(indices, random);
  indices.resize(most);
  std::ranges::sort(indices);
  return indices;
}

/// Column j has the features from `starts[j]` up to `starts[j + 1]`. The score is MAE for a
/// regression, AUC if the sample has both of two classes, and otherwise balanced accuracy.
///
/// The sample and the repeats are chosen so that about 100,000 rows are predicted in all, with 250
/// to 5,000 rows in the sample. `on_column(j)` is called before the work on column j.
Importance permutation_importance(const Model& model, const Dataset& data,
                                  const std::vector<std::size_t>& starts, const Control& control,
                                  const std::function<void(std::size_t)>& on_column) {
  constexpr std::size_t kPredictions = 100'000;
  constexpr std::size_t kMostDecisionValues = std::size_t{1} << 23;
  const std::size_t columns = starts.size() - 1;
  const std::size_t per_column = kPredictions / std::max<std::size_t>(columns, 1);
  const std::vector<Index> sample =
      sample_indices(data.rows.rows(), std::min(std::clamp<std::size_t>(per_column, 250, 5'000),
                                                kMostDecisionValues / model.machines().size()));
  SparseMatrix rows = copy_rows(data.rows, sample);
  rows.columns = std::max(rows.columns, model.columns());
  std::vector<double> truth;
  std::vector<double> weights;
  for (const Index row : sample) {
    truth.push_back(data.labels[row]);
    if (!data.weights.empty()) weights.push_back(data.weights[row]);
  }
  const auto evaluate = [&](const SparseMatrix& matrix) {
    Evaluation evaluation(model.classes());
    evaluation.add(truth, predictions_from(model, model.decision_values(matrix.view(), control)),
                   weights);
    return evaluation;
  };

  const Evaluation intact = evaluate(rows);
  Metric metric = model.classes().empty() ? Metric::mae : Metric::balanced_accuracy;
  if (model.classes().size() == 2 && !std::isnan(intact.score(Metric::auc).value)) {
    metric = Metric::auc;
  }
  Importance result{.metric = metric,
                    .rows = sample.size(),
                    .repeats = std::clamp<std::size_t>(per_column / sample.size(), 1, 5)};
  const double before = intact.score(metric).value;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): every run shuffles alike
  std::vector<Index> order = all_indices(sample.size());
  for (std::size_t j = 0; j < columns; ++j) {
    on_column(j);
    double change = 0;
    for (std::size_t repeat = 0; repeat < result.repeats; ++repeat) {
      portable_shuffle(order, random);
      const SparseMatrix permuted = permute_features(rows, starts[j], starts[j + 1], order);
      change += evaluate(permuted).score(metric).value - before;
    }
    result.losses.push_back((is_loss(metric) ? change : -change) /
                            static_cast<double>(result.repeats));
  }
  return result;
}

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

TrainingOverlap training_overlap(const Model& model, const Dataset& data, const Control& control) {
  const ModelData& stored = data_of(model);
  if (!keeps_rows(stored.options)) {
    return gives_stored_objective(model, data, control) ? TrainingOverlap::certain
                                                        : TrainingOverlap::none_found;
  }
  if (stored.support_rows.empty() ||
      !holds_every_row_of(data.rows, stored.support_vectors.view())) {
    return TrainingOverlap::none_found;
  }
  try {
    require_trained_on(stored, data.rows);
    return TrainingOverlap::certain;
  } catch (const InputError&) {
    return TrainingOverlap::likely;
  }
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
  source->for_each_batch(model, control, [&](const Batch& batch, std::span<const double> values) {
    const Predictions predictions = predictions_from(model, values);
    findings.evaluation.add(batch.labels, predictions, batch.weights);
    scored.add(batch, predictions.labels);
    for (std::size_t i = 0; i < batch.labels.size(); ++i) {
      if (std::isnan(batch.labels[i]) || (!batch.weights.empty() && batch.weights[i] == 0))
        continue;
      keep_if_among_worst(findings.wrong_rows, model, batch, predictions, i);
    }
    rows += batch.labels.size();
    status.show(text("scored {} rows", rows));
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
