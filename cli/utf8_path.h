#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace karush::cli {

/// The file that an argument names. On Windows, `path` may read a plain string in another encoding.
inline std::filesystem::path utf8_path(std::string_view name) {
  return std::u8string(name.begin(), name.end());
}

}  // namespace karush::cli
