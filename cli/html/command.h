#pragma once

#include "report.h"
#include "rows.h"

namespace karush::cli::html {

/// Writes `tune`'s page on the model, from predictions by the models of its folds, and adds its
/// verdict to the summary.
void write_cross_validated_page(const Model& model, const TrainingRows& data,
                                const TrainArguments& arguments, const CommonArguments& common,
                                Report& report);

}  // namespace karush::cli::html
