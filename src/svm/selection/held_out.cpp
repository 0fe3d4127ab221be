#include "svm/selection/held_out.h"

#include <algorithm>
#include <optional>

#include "data/row_reader.h"
#include "karush/svm.h"
#include "svm/formulations/options.h"
#include "svm/formulations/task.h"
#include "svm/model/voting.h"
#include "svm/selection/folds.h"
#include "svm/selection/kernel_path.h"
#include "svm/train/assembly.h"

namespace karush {
namespace {

/// A linear kernel has no kernel values to share, and `train` has faster methods for it.
bool follows_kernel_path(const HeldOutPlan& plan) {
  return plan.rough && plan.path[0].kernel.type != KernelType::linear;
}

/// For a fit inside the pool's call: it reports to that call, and ends when that is stopped.
Control nested_control(ThreadPool& pool, std::size_t threads) {
  return {.threads = static_cast<int>(threads),
          .progress =
              [&monitor = pool.monitor()](const Progress&) {
                monitor.poll();
                return monitor.stopped() ? Action::abandon : Action::proceed;
              },
          .device = pool.device()};
}

Predictions predict_only_class(const TrainingSet& set, const SvmOptions& options,
                               std::size_t rows) {
  ModelData model = blank_model(set, options);
  record_one_sided_machines(model, set);
  std::vector<double> values(rows * model.machines.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = model.machines[i % model.machines.size()].bias;
  }
  return predictions_from(model, values);
}

/// For each step of the path, the predictions of a model from `train` or `retrain`.
std::vector<Predictions> train_and_predict(const TrainingSet& set, const Split& split,
                                           const HeldOutPlan& plan, const Control& control,
                                           Monitor& monitor) {
  const TrainingPart part(set, split, plan.path[0]);
  if (part.has_one_class()) {
    return {plan.path.size(), predict_only_class(part.set(), plan.path[0], split.test.size())};
  }
  const SparseMatrix test_rows = copy_rows(set.data.rows, split.test);
  std::vector<Predictions> predictions;
  std::optional<Model> model;
  if (plan.start != nullptr) model = *plan.start;
  for (const SvmOptions& options : plan.path) {
    model = model && model->options().C <= options.C
                ? retrain(*model, part.set().data, options, control)
                : train(part.set().data, options, control);
    if (monitor.stopped()) break;
    const Control quiet{.threads = control.threads, .device = control.device};
    predictions.push_back(
        predictions_from(*model, model->decision_values(test_rows.view(), quiet)));
    monitor.finish_problem();
  }
  return predictions;
}

/// [split][step]
std::vector<std::vector<Predictions>> predict_splits(const TrainingSet& set,
                                                     std::span<const Split> splits,
                                                     const HeldOutPlan& plan, ThreadPool& pool) {
  if (follows_kernel_path(plan)) return follow_kernel_path(set, splits, plan.path, pool);
  std::vector<std::vector<Predictions>> predictions(splits.size());
  for_each_fold(splits.size(), set.data.rows.rows(), pool, [&](std::size_t s, std::size_t threads) {
    predictions[s] =
        train_and_predict(set, splits[s], plan, nested_control(pool, threads), pool.monitor());
  });
  return predictions;
}

std::vector<std::vector<Predictions>> predict_preprocessed(const TrainingSet& set,
                                                           const Split& split,
                                                           const HeldOutPlan& plan,
                                                           ThreadPool& pool) {
  const auto [rows, centre, scale] = plan.preprocess(split);
  const bool regression = is_regressor(plan.path[0]);
  std::vector<double> labels(set.data.labels.begin(), set.data.labels.end());
  for (double& label : labels) label = regression ? (label - centre) / scale : label;
  const TrainingSet prepared({.rows = rows.view(), .labels = labels, .weights = set.sample_weights},
                             plan.path[0]);
  std::vector<std::vector<Predictions>> result = predict_splits(prepared, {&split, 1}, plan, pool);
  for (Predictions& predictions : result[0]) {
    for (double& label : predictions.labels) label = regression ? centre + scale * label : label;
  }
  return result;
}

/// Splits that are solved together share their kernel values, and hold their solutions together.
std::size_t splits_at_once(const TrainingSet& set, const HeldOutPlan& plan) {
  constexpr std::size_t kMostNumbers = std::size_t{1} << 26;
  const std::size_t numbers = set.data.rows.rows() * set.members.size() * plan.path.size();
  return plan.preprocess ? 1 : std::clamp<std::size_t>(kMostNumbers / numbers, 1, 64);
}

}  // namespace

void predict_held_out(const TrainingSet& set, const HeldOutPlan& plan, ThreadPool& pool,
                      const UsePredictions& use) {
  const std::size_t batch = splits_at_once(set, plan);
  for (std::size_t first = 0; first < plan.splits.size(); first += batch) {
    const auto splits = plan.splits.subspan(first, std::min(batch, plan.splits.size() - first));
    const auto predictions = plan.preprocess ? predict_preprocessed(set, splits[0], plan, pool)
                                             : predict_splits(set, splits, plan, pool);
    if (pool.monitor().stopped()) return;
    for (std::size_t s = 0; s < splits.size(); ++s) {
      for (std::size_t step = 0; step < plan.path.size(); ++step) {
        use(first + s, step, predictions[s][step]);
      }
    }
  }
}

std::size_t count_problems(const TrainingSet& set, const HeldOutPlan& plan) {
  const std::size_t machines = blank_machines(set.classes.size(), plan.path[0]).size();
  return plan.splits.size() * plan.path.size() * (follows_kernel_path(plan) ? machines : 1);
}

}  // namespace karush
