#pragma once

#include "backends/cluster/link.h"
#include "karush/model.h"

namespace karush::cluster {

/// Like `karush::train`, on rows that stay with the shards. If one is lost, the rows are
/// partitioned again and the fit goes on. Throws `InputError` for a ν formulation or one class. A
/// linear formulation's model has no multipliers. The callback must never return `Action::abandon`.
Model train(const Transport& transport, const SvmOptions& options, const Control& control);

}  // namespace karush::cluster
