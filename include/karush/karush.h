#pragma once

// The whole library.

#include <string_view>

#include "karush/certificate.h"
#include "karush/control.h"
#include "karush/error.h"
#include "karush/kernel.h"
#include "karush/libsvm_text.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/mps.h"
#include "karush/options.h"
#include "karush/qp.h"
#include "karush/scores.h"
#include "karush/smooth.h"
#include "karush/svm.h"
#include "karush/table.h"
#include "karush/table_prediction.h"
#include "karush/tuning.h"

namespace karush {

/// MAJOR.MINOR.PATCH.
std::string_view version();

}  // namespace karush
