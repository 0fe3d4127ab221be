#include "karush/tuning.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "karush/svm.h"
#include "kernel/functions/kernel.h"
#include "svm/model/device.h"
#include "svm/selection/cross_validation.h"
#include "svm/selection/folds.h"
#include "svm/train/kernel_space.h"

namespace karush {
namespace {

std::vector<double> sorted_axis(std::vector<double> values, std::string_view name) {
  for (const double value : values) {
    require(value > 0 && std::isfinite(value), "each {} must be finite and more than 0, not {}",
            name, value);
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<double> gammas_to_try(const Grid& grid, const SvmOptions& options,
                                  const TrainingSet& set, ThreadPool& pool) {
  if (!has_gamma(options.kernel)) {
    require(grid.gammas.empty(), "the {} kernel has no gamma to search",
            to_string(options.kernel.type));
    return {kNaN};
  }
  if (!grid.gammas.empty()) return sorted_axis(grid.gammas, "gamma");
  const double gamma = with_gamma(options, set, pool).kernel.gamma.value_or(1);
  return sorted_axis({gamma / 16, gamma / 4, gamma, gamma * 4, gamma * 16}, "gamma");
}

std::vector<Split> splits_to_use(const Grid& grid, const SvmOptions& options,
                                 const TrainingSet& set) {
  const std::size_t rows = set.data.rows.rows();
  std::vector<Split> splits = grid.splits;
  if (splits.empty()) {
    require(grid.folds >= 2 && grid.folds <= rows, "folds must be from 2 to the {} rows, not {}",
            rows, grid.folds);
    const std::vector<Index> fold_of = deal_folds(set, grid.folds, options.seed);
    splits.resize(grid.folds);
    for (Index fold = 0; fold < grid.folds; ++fold) {
      for (Index row = 0; row < rows; ++row) {
        (fold_of[row] == fold ? splits[fold].test : splits[fold].train).push_back(row);
      }
    }
  }
  for (std::size_t s = 0; s < splits.size(); ++s) {
    for (const std::vector<Index>* part : {&splits[s].train, &splits[s].test}) {
      require(std::ranges::all_of(*part, [&](Index row) { return row < rows; }),
              "split {} names a row beyond the {} there are", s, rows);
      require(std::ranges::any_of(*part, [&](Index row) { return set.weight(row) > 0; }),
              "split {} needs rows of positive weight to train on and to test on", s);
    }
  }
  return splits;
}

std::vector<Trial> search(const Dataset& data, SvmOptions options, const Grid& grid,
                          const Control& control) {
  require(options.formulation == Formulation::svc || options.formulation == Formulation::svr,
          "tuning searches C for svc and svr, not for {}", to_string(options.formulation));
  const std::vector<double> costs =
      grid.Cs.empty() ? std::vector<double>{0.1, 1, 10, 100, 1000} : sorted_axis(grid.Cs, "C");
  options.C = costs.back();
  check_device(control.device, options);
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  const std::vector<double> gammas = gammas_to_try(grid, options, set, pool);
  const std::vector<Split> splits = splits_to_use(grid, options, set);
  pool.monitor().expect_problems(gammas.size() * splits.size() *
                                 blank_machines(set.classes.size(), options).size());

  std::vector<Trial> trials(costs.size() * gammas.size());
  for (std::size_t g = 0; g < gammas.size(); ++g) {
    if (has_gamma(options.kernel)) options.kernel.gamma = gammas[g];
    const auto scores = cross_validate(set, options, costs, splits, pool);
    for (std::size_t c = 0; c < costs.size(); ++c) {
      const double sum = std::accumulate(scores[c].begin(), scores[c].end(), 0.0);
      trials[c * gammas.size() + g] = {.C = costs[c],
                                       .gamma = gammas[g],
                                       .scores = scores[c],
                                       .mean_score = sum / static_cast<double>(splits.size())};
    }
  }
  return trials;
}

}  // namespace

Tuning tune(const Dataset& data, const SvmOptions& options, const Grid& grid,
            const Control& control) {
  std::vector<Trial> trials = search(data, options, grid, control);
  const std::size_t best =
      std::ranges::max_element(trials, {}, &Trial::mean_score) - trials.begin();
  SvmOptions chosen = options;
  chosen.C = trials[best].C;
  if (has_gamma(options.kernel)) chosen.kernel.gamma = trials[best].gamma;
  return {.trials = std::move(trials), .best = best, .model = train(data, chosen, control)};
}

}  // namespace karush
