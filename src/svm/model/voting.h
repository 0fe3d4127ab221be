#pragma once

#include <span>
#include <vector>

#include "karush/model.h"
#include "karush/scores.h"
#include "svm/model/model_data.h"

namespace karush {

// A row's values are those of one target's machines. Each of many targets has one machine.

/// What `Model::predict` gives for one row, from its machines' values.
double label_of(const ModelData& model, std::size_t target, std::span<const double> values);

/// The same, but by the votes even if the model has probabilities.
double label_by_votes(const ModelData& model, std::span<const double> values);

/// Whether any values within `errors` of these would give the same label by the votes. Requires a
/// classifier with one machine for each pair of classes.
bool has_sure_winner(const ModelData& model, std::span<const double> values,
                     std::span<const double> errors);

/// What `Model::class_scores` gives for one row.
void score_classes(const ModelData& model, std::span<const double> values,
                   std::span<double> scores);

/// What `Model::probabilities` gives for one row.
void couple_probabilities(const ModelData& model, std::size_t target,
                          std::span<const double> values, std::span<double> probabilities);

/// All of the above, from each machine's value for one row after another.
Predictions predictions_from(const ModelData& model, std::span<const double> decision_values);

/// The class that a machine's value votes for. Exactly 0 goes to the later class, as in LIBSVM.
inline std::int32_t vote_of(const Machine& machine, double value) {
  const bool positive = machine.positive_class > machine.negative_class ? value >= 0 : value > 0;
  return positive ? machine.positive_class : machine.negative_class;
}

// How each training row meets the constraint that a machine puts on it.

/// y·f(x) in a classifier, ε − |y − f(x)| in a regression, and f(x) in a one-class model. NaN if
/// the label is of neither of the machine's classes.
double margin_of(const Model& model, const Machine& machine, double label, double value);

/// The margin below which a row has slack: 1 in a classifier, and otherwise 0.
double required_margin(const Model& model);

/// For each training row in turn, one number for each machine.
struct RowMargins {
  /// The absolute value of the row's coefficient.
  std::vector<double> alpha;
  std::vector<double> margin;
  /// By how much the margin falls short of `required_margin`, or 0.
  std::vector<double> slack;
};

/// Throws `InputError` unless the model's support vectors are the data's rows.
RowMargins row_margins(const Model& model, const Dataset& data, const Control& control);

}  // namespace karush
