#pragma once

// The cross-validation of `train --folds` and of `tune`. A table's words, filling and scaling are
// learnt inside each fold.

#include <vector>

#include "report.h"
#include "rows.h"

namespace karush::cli {

std::vector<Split> splits_for(const TrainingRows& data, std::size_t folds);

/// Reports the scores of the rows' options on `folds` folds.
void report_cross_validation(Report& report, const TrainingRows& data, std::size_t folds,
                             const Control& control);

/// Searches, reports the trials and the best one's scores, and gives the rows its options. Returns
/// `optimal`, or why the search stopped early.
Status choose_options(Report& report, TrainingRows& data, const TrainArguments& arguments,
                      const Control& control);

}  // namespace karush::cli
