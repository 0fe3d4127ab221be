#pragma once

#include <span>
#include <string>

#include "karush/scores.h"

namespace karush {

/// The output file and the summary of LIBSVM's svm-predict. The model must outlive it.
class LibsvmPredictions {
 public:
  /// Throws `InputError` if probabilities are asked of a model that has none.
  LibsvmPredictions(const Model& model, bool probability);

  [[nodiscard]] std::string heading() const;
  /// Scores some more rows, and returns their lines.
  std::string add(std::span<const double> truth, std::span<const double> decision_values);
  [[nodiscard]] std::string summary() const;

 private:
  const ModelData& model_;
  bool probability_;
  Evaluation evaluation_;
};

}  // namespace karush
