#pragma once

#include "karush/control.h"
#include "karush/options.h"

namespace karush {

/// Throws `InputError` if the device has nothing to offer such a model, and `Error` if it is
/// absent.
void check_device(Device device, const SvmOptions& options);

}  // namespace karush
