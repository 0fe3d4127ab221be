#pragma once

#include "karush/matrix.h"
#include "karush/table.h"

namespace karush::cli {

TrainingSample sample_training_rows(const Dataset& data);

/// Whether the data has many more of the sample's rows than fresh rows would by chance.
bool has_training_rows(const Dataset& data, const TrainingSample& sample);

}  // namespace karush::cli
