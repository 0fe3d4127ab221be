#pragma once

#include <span>

#include "svm/model/model_data.h"

namespace karush {

/// What `Model::predict` gives for one row, from its machines' values.
double label_of(const ModelData& model, std::span<const double> values);

/// The same, but by the votes even if the model has probabilities.
double label_by_votes(const ModelData& model, std::span<const double> values);

/// What `Model::class_scores` gives for one row.
void score_classes(const ModelData& model, std::span<const double> values,
                   std::span<double> scores);

/// What `Model::probabilities` gives for one row.
void couple_probabilities(const ModelData& model, std::span<const double> values,
                          std::span<double> probabilities);

/// The class that a machine's value votes for. Exactly 0 goes to the later class, as in LIBSVM.
inline std::int32_t vote_of(const Machine& machine, double value) {
  const bool positive = machine.positive_class > machine.negative_class ? value >= 0 : value > 0;
  return positive ? machine.positive_class : machine.negative_class;
}

}  // namespace karush
