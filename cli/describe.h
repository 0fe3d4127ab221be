#pragma once

#include "report.h"

namespace karush::cli {

/// Adds the model's type and kernel, its support vectors, its bias and margin, and its certificate.
void describe_model(Report& report, const Model& model);

}  // namespace karush::cli
