#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"

namespace karush::python {
namespace {

using namespace nb::literals;

using SplitArrays = std::vector<std::pair<Vector<std::uint32_t>, Vector<std::uint32_t>>>;

nb::object tune_model(const Data& data, const SvmOptions& options, std::vector<double> costs,
                      std::vector<double> epsilons, std::vector<double> gammas,
                      const SplitArrays& splits, nb::handle scorer, const Control& resources,
                      nb::handle report) {
  Grid grid{.Cs = std::move(costs), .gammas = std::move(gammas), .epsilons = std::move(epsilons)};
  for (const auto& [train, test] : splits)
    grid.splits.push_back({vector_of(train), vector_of(test)});
  if (!scorer.is_none()) {
    grid.scorer = [scorer](const SvmOptions& point, const Split& split, const Predictions& made) {
      const nb::gil_scoped_acquire acquired;
      return nb::cast<double>(scorer(SvmOptions(point), to_array(split.train), to_array(split.test),
                                     to_array(made.labels), to_array(made.class_scores),
                                     to_array(made.probabilities)));
    };
  }
  const Control control = make_control(resources, std::nullopt, report);
  Tuning tuning = without_gil([&] { return tune(data.view(), options, grid, control); });
  nb::list trials;
  for (const Trial& trial : tuning.trials) {
    trials.append(
        nb::make_tuple(trial.C, trial.epsilon, trial.gamma, trial.mean_score, trial.scores));
  }
  return nb::make_tuple(std::move(tuning.model), trials, tuning.best);
}

}  // namespace

void bind_tuning(nb::module_& module) {
  module.def("tune", tune_model, "data"_a, "options"_a, "costs"_a, "epsilons"_a, "gammas"_a,
             "splits"_a, "scorer"_a.none(), "resources"_a, "report"_a.none());
}

}  // namespace karush::python
