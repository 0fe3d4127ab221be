#include <algorithm>
#include <cmath>
#include <random>

#include "html/findings.h"
#include "rows.h"
#include "svm/scores/shuffling.h"

namespace karush::cli::html {

std::vector<Index> sample_indices(std::size_t count, std::size_t most) {
  std::vector<Index> indices = all_indices(count);
  if (count <= most) return indices;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): every run samples alike
  portable_shuffle(indices, random);
  indices.resize(most);
  std::ranges::sort(indices);
  return indices;
}

/// About 100,000 rows are predicted in all, with 250 to 5,000 in the sample, as far as memory
/// allows.
Importance permutation_importance(const Model& model, const Dataset& data,
                                  const std::vector<std::size_t>& starts, const Control& control,
                                  const std::function<void(std::size_t)>& on_column) {
  constexpr std::size_t kPredictions = 100'000;
  constexpr std::size_t kMostNumbersHeld = std::size_t{1} << 25;
  const std::size_t columns = starts.size() - 1;
  const std::size_t per_column = kPredictions / std::max<std::size_t>(columns, 1);
  const std::size_t per_row =
      ShuffledDecisions::numbers_per_row(model) + 4 * model.machines().size();
  const std::vector<Index> sample =
      sample_indices(data.rows.rows(), std::min(std::clamp<std::size_t>(per_column, 250, 5'000),
                                                divide_up(kMostNumbersHeld, per_row)));
  LabelledRows held = select_rows(data, sample);
  held.rows.columns = std::max(held.rows.columns, model.columns());
  const std::vector<double> truth = in_users_units(model, held.labels);
  ThreadPool pool(control);
  const ShuffledDecisions decisions(model, held.rows, pool);
  std::vector<Index> order = all_indices(sample.size());
  const auto evaluate = [&](std::size_t first, std::size_t last) {
    Predictions predictions = predictions_from(model, decisions.values(first, last, order));
    predictions.labels = in_users_units(model, predictions.labels);
    Evaluation evaluation(model.classes());
    evaluation.add(truth, predictions, held.weights);
    return evaluation;
  };

  const Evaluation intact = evaluate(0, 0);
  Metric metric = model.classes().empty() ? Metric::mae : Metric::balanced_accuracy;
  if (model.classes().size() == 2 && !std::isnan(intact.score(Metric::auc).value)) {
    metric = Metric::auc;
  }
  Importance result{.metric = metric,
                    .rows = sample.size(),
                    .repeats = std::clamp<std::size_t>(per_column / sample.size(), 1, 5)};
  const double before = intact.score(metric).value;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): every run shuffles alike
  for (std::size_t j = 0; j < columns; ++j) {
    on_column(j);
    double change = 0;
    for (std::size_t repeat = 0; repeat < result.repeats; ++repeat) {
      portable_shuffle(order, random);
      change += evaluate(starts[j], starts[j + 1]).score(metric).value - before;
    }
    result.losses.push_back((is_loss(metric) ? change : -change) /
                            static_cast<double>(result.repeats));
  }
  return result;
}

}  // namespace karush::cli::html
