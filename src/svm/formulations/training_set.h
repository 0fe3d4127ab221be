#pragma once

#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/options.h"

namespace karush {

/// A dataset's labels and weights, checked and sorted into classes.
struct TrainingSet {
  /// Throws `InputError`.
  TrainingSet(const Dataset& data, const SvmOptions& options);
  /// A part of a training set, given the whole one's classes and their weights.
  TrainingSet(const Dataset& part, std::vector<double> all_classes,
              std::vector<double> their_weights);

  Dataset data;
  /// One for each row, as given or 1.
  std::vector<double> sample_weights;
  /// These three are empty except in a classifier. `class_of` is each row's index in `classes`.
  std::vector<double> classes;
  std::vector<double> class_weights;
  std::vector<Index> class_of;
  /// The rows of positive weight: one list for each class, or one in all.
  std::vector<std::vector<Index>> members;

  /// The sample weight times the class weight.
  [[nodiscard]] double weight(Index row) const {
    return sample_weights[row] * (classes.empty() ? 1 : class_weights[class_of[row]]);
  }

 private:
  void index_labels();
  void list_members();
};

}  // namespace karush
