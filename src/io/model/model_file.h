#pragma once

#include <optional>
#include <string>

#include "karush/model.h"

namespace karush {

/// The content of a model file, karush's or LIBSVM's. `name` is for messages, and `first_index` is
/// as for `read_libsvm_model`.
Model parse_model(std::string bytes, const std::string& name, std::optional<int> first_index = {});

/// Whether it is a regular file that starts as a model of karush or of LIBSVM does.
bool holds_model(const std::filesystem::path& path);

/// Throws `InputError` if writing to the path would destroy anything but a model.
void require_only_a_model_at(const std::filesystem::path& path);

}  // namespace karush
