#pragma once

// Whether some rows are those that a model was trained on, whose scores would flatter it.

#include <cstdint>

#include "karush/model.h"

namespace karush {

enum class TrainingOverlap : std::uint8_t {
  none_found,
  /// Every support vector is among the rows, though not at its own index. Rows with few distinct
  /// values can do that by chance.
  likely,
  /// Every support vector is at its own index or, if the model keeps no rows, the data gives the
  /// primal objective of its certificate.
  certain,
};

TrainingOverlap training_overlap(const Model& model, const Dataset& data, const Control& control);

}  // namespace karush
