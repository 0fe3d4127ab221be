#include "svm/formulations/training_set.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/require.h"
#include "svm/formulations/formulation.h"
#include "svm/formulations/options.h"

namespace karush {
namespace {

void check_dataset(const Dataset& data, const SvmOptions& options) {
  const std::size_t rows = data.rows.rows();
  require(rows > 0, "there are no rows to train on");
  require(data.rows.columns() > 0, "the rows have no features");
  require(data.labels.size() == rows ||
              (data.labels.empty() && traits_of(options.formulation).purpose == Purpose::novelty),
          "there are {} rows and {} labels", rows, data.labels.size());
  require(data.weights.empty() || data.weights.size() == rows, "there are {} rows and {} weights",
          rows, data.weights.size());
  for (std::size_t i = 0; i < data.labels.size(); ++i) {
    require(std::isfinite(data.labels[i]), "the label of row {} is {}", i, data.labels[i]);
  }
  for (std::size_t i = 0; i < data.weights.size(); ++i) {
    require(data.weights[i] >= 0 && std::isfinite(data.weights[i]),
            "the weight of row {} is {}; a weight must be finite and not negative", i,
            data.weights[i]);
  }
  require(data.weights.empty() || std::ranges::max(data.weights) > 0,
          "every sample weight is zero; at least one must be positive");
}

std::vector<double> distinct_labels(std::span<const double> labels) {
  std::set<double> distinct;
  for (const double label : labels) {
    distinct.insert(label + 0.0);  // −0 is 0.
    require(distinct.size() <= kMaxClasses,
            "there are more than {} classes; labels that are quantities call for regression",
            kMaxClasses);
  }
  return {distinct.begin(), distinct.end()};
}

std::vector<double> weigh_classes(const TrainingSet& set, const SvmOptions& options) {
  std::vector<double> weights(set.classes.size(), 1.0);
  if (options.balance_classes) {
    std::vector<double> totals(set.classes.size());
    for (std::size_t i = 0; i < set.class_of.size(); ++i) {
      totals[set.class_of[i]] += set.sample_weights[i];
    }
    const auto present = std::ranges::count_if(totals, [](double total) { return total > 0; });
    const double mean =
        std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(present);
    for (std::size_t c = 0; c < totals.size(); ++c)
      weights[c] = totals[c] > 0 ? mean / totals[c] : 0;
  }
  for (const auto& [label, weight] : options.class_weight) {
    const auto index = std::ranges::find(set.classes, label);
    require(index != set.classes.end(), "a weight is given for class {}, and no row has that label",
            label);
    weights[index - set.classes.begin()] *= weight;
  }
  return weights;
}

}  // namespace

TrainingSet::TrainingSet(const Dataset& dataset, const SvmOptions& options)
    : data(dataset), sample_weights(data.weights.begin(), data.weights.end()) {
  check_options(options);
  check_dataset(data, options);
  sample_weights.resize(data.rows.rows(), 1.0);
  if (is_classifier(options)) {
    classes = distinct_labels(data.labels);
    require(classes.size() > 1, "classification needs two classes or more, and there is 1 class");
    index_labels();
    class_weights = weigh_classes(*this, options);
  }
  list_members();

  double total = 0;
  for (Index row = 0; row < data.rows.rows(); ++row) total += weight(row);
  require(std::isfinite(total * (is_hard_margin(options) ? 1 : options.C)),
          "C times the weights is too large for float64");
  require(total > 0, "no class has rows of positive weight");
}

TrainingSet::TrainingSet(const Dataset& part, std::vector<double> all_classes,
                         std::vector<double> their_weights)
    : data(part),
      sample_weights(data.weights.begin(), data.weights.end()),
      classes(std::move(all_classes)),
      class_weights(std::move(their_weights)) {
  sample_weights.resize(data.rows.rows(), 1.0);
  if (!classes.empty()) index_labels();
  list_members();
}

void TrainingSet::index_labels() {
  class_of.reserve(data.labels.size());
  for (const double label : data.labels) {
    class_of.push_back(std::ranges::lower_bound(classes, label) - classes.begin());
  }
}

void TrainingSet::list_members() {
  members.resize(std::max<std::size_t>(classes.size(), 1));
  for (Index row = 0; row < data.rows.rows(); ++row) {
    if (weight(row) > 0) members[classes.empty() ? 0 : class_of[row]].push_back(row);
  }
}

}  // namespace karush
