#include "svm/selection/calibration.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "karush/model.h"
#include "svm/scores/tallies.h"
#include "svm/selection/folds.h"
#include "svm/selection/held_out.h"
#include "svm/train/assembly.h"
#include "svm/train/starts.h"

namespace karush {
namespace {

/// A logistic regression's loss at one sigmoid, with its derivatives by (slope, offset).
struct Likelihood {
  double loss = 0;
  double by_slope = 0;
  double by_offset = 0;
  double by_slope_twice = 1e-12;
  double by_both = 0;
  double by_offset_twice = 1e-12;

  void add(const Sigmoid& sigmoid, double value, double target, double weight) {
    const double logit = sigmoid.slope * value + sigmoid.offset;
    const double small = std::exp(-std::abs(logit));
    const double p = (logit > 0 ? 1 : small) / (1 + small);
    const double curvature = weight * small / ((1 + small) * (1 + small));
    loss += weight * (std::max(logit, 0.0) + std::log1p(small) - target * logit);
    by_slope += weight * (p - target) * value;
    by_offset += weight * (p - target);
    by_slope_twice += curvature * value * value;
    by_both += curvature * value;
    by_offset_twice += curvature;
  }

  [[nodiscard]] Sigmoid newton_step() const {
    const double determinant = by_slope_twice * by_offset_twice - by_both * by_both;
    return {.slope = (by_both * by_offset - by_offset_twice * by_slope) / determinant,
            .offset = (by_both * by_slope - by_slope_twice * by_offset) / determinant};
  }
};

/// The rows of one class.
struct ClassTotal {
  double weight = 0;
  double rows = 0;
};

/// Requires weights in units of one row, and values of a size near 1.
Sigmoid maximise_likelihood(std::span<const Observation> observations, double positives,
                            double negatives) {
  const auto evaluate = [&](const Sigmoid& sigmoid) {
    Likelihood likelihood;
    for (const Observation& o : observations) {
      const double target = o.positive ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
      likelihood.add(sigmoid, o.value, target, o.weight);
    }
    return likelihood;
  };

  Sigmoid sigmoid{.slope = 0, .offset = std::log((positives + 1) / (negatives + 1))};
  Likelihood here = evaluate(sigmoid);
  double length = 1;
  for (int attempt = 0; attempt < 100; ++attempt) {
    const Sigmoid step = here.newton_step();
    const double decrease = -length * (here.by_slope * step.slope + here.by_offset * step.offset);
    if (!(decrease > 1e-9 * here.loss)) break;
    const Sigmoid next{.slope = sigmoid.slope + length * step.slope,
                       .offset = sigmoid.offset + length * step.offset};
    const Likelihood there = evaluate(next);
    const bool accepted = there.loss < here.loss - 1e-4 * decrease;
    length = accepted ? 1 : length / 2;
    if (accepted) {
      sigmoid = next;
      here = there;
    }
  }
  return sigmoid;
}

/// The logistic regression of the classes on the decision values, by Newton's method with
/// backtracking, as in Lin, Lin and Weng (2007). Platt's targets, just inside 0 and 1, keep the
/// slope finite when the classes are separated. The units of the weights and of the values do not
/// matter. Requires rows of both classes, with positive weights.
Sigmoid fit_sigmoid(std::span<const Observation> observations) {
  ClassTotal positives;
  ClassTotal negatives;
  for (const Observation& o : observations) {
    ClassTotal& total = o.positive ? positives : negatives;
    total.weight += o.weight;
    ++total.rows;
  }
  // Platt's targets move one row's weight from each class to the other, which keeps the mean
  // probability. That is a mean row of the lighter class, so that it is small relative to both
  // classes.
  const double row = std::min(positives.weight / positives.rows, negatives.weight / negatives.rows);
  const std::vector<double> values = mapped(observations, &Observation::value);
  const double centre = median(values);
  double spread = 0;
  for (const double value : values) spread += std::abs(value - centre);
  spread = spread > 0 ? spread / static_cast<double>(values.size()) : 1;

  std::vector<Observation> scaled(observations.begin(), observations.end());
  for (Observation& o : scaled) {
    o.value = (o.value - centre) / spread;
    o.weight /= row;
  }
  const Sigmoid fit = maximise_likelihood(scaled, positives.weight / row, negatives.weight / row);
  return {.slope = fit.slope / spread, .offset = fit.offset - fit.slope * centre / spread};
}

/// Keeps the slope positive. With very few rows, holding one out biases the model against it, and
/// the held-out values alone would reverse the probabilities.
Sigmoid fit_rising_sigmoid(std::span<const Observation> held_out,
                           std::span<const Observation> in_sample) {
  const Sigmoid sigmoid = fit_sigmoid(held_out);
  return sigmoid.slope > 0 ? sigmoid : fit_sigmoid(in_sample);
}

/// One of a linear formulation's many targets, as a model of its own.
ModelData linear_target_model(const ModelData& model, std::size_t t, const TrainingSet& target) {
  ModelData own = blank_model(target, model.options);
  own.machines = {model.machines[t]};
  for (Index& support : own.machines[0].support) support = model.training_row(support);
  own.w.assign(&model.w[t * model.w_width()], &model.w[t * model.w_width()] + model.w_width());
  own.w_columns = model.w_columns;
  return own;
}

}  // namespace

Sigmoid calibrate(const Task& task, const Solution& solution, std::span<const Index> fold_of,
                  const TrainingSet& set, const FoldSolver& solver, const SvmOptions& options) {
  if (!solution.point.complete) return {.slope = 1, .offset = 0};
  std::vector<Observation> in_sample;
  in_sample.reserve(task.rows.size());
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    in_sample.push_back({.value = decision_value(solution, solution.point.outputs[i], options),
                         .positive = task.dual.variables[i].upper > 0,
                         .weight = set.sample_weights[task.rows[i]]});
  }

  // A fold that holds all of a class, or that a stop cuts short, keeps the whole model's values.
  std::vector<Observation> held_out = in_sample;
  SvmOptions rough = options;
  rough.tol = rough_tolerance(kRoughForSigmoid, solution, options);
  // Rows far from the margin would hardly enter a fold's solution, and leaving them out makes it
  // several times cheaper.
  constexpr std::size_t kSpareRows = 50;
  const auto support = std::ranges::count_if(solution.point.beta, [](double b) { return b != 0; });
  const std::vector<Index> near =
      nearest_to_margin(task.dual, solution, 3 * support / 2 + kSpareRows);
  const Task near_task = part_of(task, near);
  solver.for_each(kCalibrationFolds, [&](std::size_t fold) {
    std::vector<Index> kept =
        indices_where(near.size(), [&](Index k) { return fold_of[near_task.rows[k]] != fold; });
    const Task rest = sample_of(near_task, kept);
    const auto positives =
        std::ranges::count_if(rest.dual.variables, [](const Variable& v) { return v.upper > 0; });
    if (positives == 0 || positives == std::ssize(kept)) return;
    for (Index& k : kept) k = near[k];
    const Solution without = solver.solve(
        rest, rough, solver.without_others(task, solution.point, kept), Guess::near_optimum);
    if (!without.witness.empty()) return;
    const std::vector<Index> variables =
        indices_where(task.rows.size(), [&](Index i) { return fold_of[task.rows[i]] == fold; });
    const auto points = mapped(variables, [&](Index i) { return task.dual.variables[i].row; });
    const std::vector<double> values = solver.decision_values(rest, without, rough, points);
    if (solver.stopped()) return;
    for (std::size_t k = 0; k < values.size(); ++k) held_out[variables[k]].value = values[k];
  });
  return fit_rising_sigmoid(held_out, in_sample);
}

void calibrate_linear(ModelData& model, const TrainingSet& set, ThreadPool& pool) {
  for (Machine& machine : model.machines)
    machine.sigmoid.slope = std::max(machine.sigmoid.slope, 1.0);
  if (pool.monitor().abandoned()) return;
  if (model.targets > 1) {
    for (std::size_t t = 0; t < model.targets; ++t) {
      ModelData own = linear_target_model(model, t, set.of(t));
      if (!is_one_sided(own.machines[0], set.of(t))) calibrate_linear(own, set.of(t), pool);
      model.machines[t].sigmoid = own.machines[0].sigmoid;
    }
    return;
  }
  const Model whole(model);
  const std::size_t machines = model.machines.size();
  const std::vector<double> in_sample =
      whole.decision_values(set.data.rows, {.threads = static_cast<int>(pool.size())});

  SvmOptions rough = model.options;
  rough.probability = false;
  rough.tol = std::max(rough.tol, kRoughGapForSigmoid);
  const std::vector<Index> fold_of = assign_folds(set, kCalibrationFolds, rough.seed);
  const std::vector<Split> splits = splits_of(fold_of, kCalibrationFolds);
  std::vector<double> held_out = in_sample;
  const auto record = [&](std::size_t s, std::size_t /*step*/, const Predictions& predictions) {
    for (std::size_t i = 0; i < splits[s].test.size(); ++i) {
      for (std::size_t m = 0; m < machines; ++m) {
        held_out[splits[s].test[i] * machines + m] =
            predictions.class_scores[i * set.classes.size() + model.machines[m].positive_class];
      }
    }
  };
  predict_held_out(set, {.path = {&rough, 1}, .splits = splits, .start = &data_of(whole)}, pool,
                   record);

  const auto rows = indices_where(fold_of.size(), [&](Index i) { return fold_of[i] != kNoIndex; });
  for (std::size_t m = 0; m < machines; ++m) {
    Machine& machine = model.machines[m];
    if (is_one_sided(machine, set)) continue;
    const auto observe = [&](const std::vector<double>& values) {
      return mapped(rows, [&](Index row) {
        return Observation{.value = values[row * machines + m],
                           .positive = sign_of(row, machine, set) > 0,
                           .weight = set.sample_weights[row]};
      });
    };
    // A class's only row cannot be held out.
    const bool lone = set.members[machine.positive_class].size() == 1;
    machine.sigmoid = fit_rising_sigmoid(observe(lone ? in_sample : held_out), observe(in_sample));
  }
}

}  // namespace karush
