#pragma once

#include <optional>
#include <string>

#include "karush/model.h"

namespace karush {

/// The content of a model file, karush's or LIBSVM's. `name` is for messages, and `first_index` is
/// as for `read_libsvm_model`.
Model parse_model(std::string bytes, const std::string& name, std::optional<int> first_index = {});

}  // namespace karush
