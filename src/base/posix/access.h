#pragma once

#include <filesystem>

namespace karush {

/// Gives an open file that only its owner can read the owner, group, mode and access control list
/// of `original`, and returns whether it could. If not, the file is no more open than that one.
bool copy_access(const std::filesystem::path& original, int descriptor);

}  // namespace karush
