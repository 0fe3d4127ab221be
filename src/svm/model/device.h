#pragma once

#include "karush/control.h"
#include "karush/options.h"

namespace karush {

/// Throws `InputError` if such a model cannot run on the device, and `Error` if it is absent.
void check_device(Device device, const SvmOptions& options);

}  // namespace karush
