#pragma once

#include "commands.h"
#include "report.h"
#include "rows.h"

namespace karush::cli {

/// Reads a whole table, decides what its columns and its task are, and encodes it. The decisions
/// go into the report, and those that lose something are warnings too.
TrainingRows read_training_table(const TrainArguments& arguments, int threads, Report& report);

}  // namespace karush::cli
