#pragma once

#include "backends/cluster/link.h"
#include "karush/model.h"

namespace karush::cluster {

/// Like `karush::train`, on rows that stay with the shards. A lost shard costs a new deal and a
/// reconstruction of the gradient. Throws `InputError` for any formulation but `svc` and `svr`.
/// Requires a callback that never abandons the call.
Model train(const Transport& transport, const SvmOptions& options, const Control& control);

}  // namespace karush::cluster
