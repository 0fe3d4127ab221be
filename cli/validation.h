#pragma once

// The cross-validation of `train --folds` and of `tune`. A table's filling and scaling are learnt
// inside each fold.

#include "report.h"
#include "rows.h"

namespace karush::cli {

/// Reports the scores of the rows' options on `folds` folds.
void report_cross_validation(Report& report, const TrainingRows& data, std::size_t folds,
                             const Control& control);

/// Searches the grid by the named metric, and reports the trials and the best one's scores. Without
/// a name, the metric follows the class weights. Returns the model of the best point.
Model tune_and_report(Report& report, const TrainingRows& data, Grid grid,
                      const std::string& metric, const Control& control);

}  // namespace karush::cli
